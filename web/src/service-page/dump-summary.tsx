import { useState } from "preact/hooks";
import type { DumpSummary, Jvm } from "../api/types";
import { useApi } from "../hooks/api";
import { useScope } from "../hooks/scope";
import { plural } from "../logic/format";
import { shortTimeText } from "../logic/time";

const BRIEF_MS = 30_000;

const isBrief = ({ first_ms, last_ms }: Jvm) => (last_ms ?? 0) - (first_ms ?? 0) < BRIEF_MS;

function Sentences({ title, lines }: { title: string; lines: string[] }) {
  if (!lines.length) return null;
  return (
    <div>
      <b>{title}</b>
      <ul>
        {lines.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ul>
    </div>
  );
}

function OneJvm({ summary }: { summary: DumpSummary }) {
  const { zone, now } = useScope();
  const jvm = summary.pid ? `pid ${summary.pid}` : `JVM ${summary.jvm_id}`;
  const which = summary.dumps === 1 ? "The dump" : `The last of ${plural(summary.dumps, "dump")}`;
  return (
    <div class="dump-summary-jvm">
      <Sentences
        title={`${which} of ${jvm}, at ${shortTimeText(summary.time_ms, zone, now)}`}
        lines={summary.shows}
      />
      <Sentences title="What jstrata cannot see" lines={summary.limits} />
    </div>
  );
}

/** Stands in for findings. It starts open for a few saved dumps, where it may be all there is to say. */
export function DumpSummaries({ hasFindings }: { hasFindings: boolean }) {
  const { selectedJvms, jvmParameters, selection } = useScope();
  const imported = selectedJvms.length > 0 && selectedJvms.every((jvm) => jvm.imported);
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? (imported && !hasFindings && selectedJvms.every(isBrief));
  const { data, error, loading } = useApi(
    "summary",
    open ? { ...jvmParameters, from: selection.from, to: selection.to } : undefined,
  );
  if (!selectedJvms.length || (hasFindings && !imported)) return null;
  return (
    <section class="dump-summary" aria-label="Summary of the dumps">
      <button class="bare link" aria-expanded={open} onClick={() => setChosen(!open)}>
        {hasFindings ? "" : "No findings in this range. "}
        {open ? "Hide" : "Show"} the summary of the last dump
      </button>
      {open && error && <p class="muted">{error.message}</p>}
      {open && !loading && data?.length === 0 && <p class="muted">This range has no dump.</p>}
      {open && data?.map((summary) => <OneJvm key={summary.jvm_id} summary={summary} />)}
    </section>
  );
}
