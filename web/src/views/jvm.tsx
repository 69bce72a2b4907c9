import type { Jvm, Metrics, JvmStatus } from "../api/types";
import { type Figure, Figures, Panel, Scroller } from "../components/panel";
import { Loaded } from "../components/states";
import { useMetrics } from "../hooks/metrics";
import { useScope } from "../hooks/scope";
import { count, duration, finePercent } from "../logic/format";
import {
  differences,
  exitText,
  factsOf,
  flagsOf,
  jvmName,
  previousStart,
  startOf,
} from "../logic/jvms";
import { METRIC_CHARTS, metricSteps } from "../logic/metric-charts";
import { timeText } from "../logic/time";
import { EmptySelection, WholeJvmNote } from "./empty-selection";
import { SelectionChart } from "./selection-chart";

const MAX_JVMS = 10;
const SOURCES: Record<string, string> = {
  dump: "thread dumps",
  memory: "memory",
  both: "thread dumps and memory",
};

function Charts({ metrics }: { metrics: Metrics }) {
  const { history } = useScope();
  const charts = METRIC_CHARTS.flatMap((chart) => {
    const steps = metricSteps(chart, metrics);
    return steps ? [{ ...chart, steps }] : [];
  });
  if (!charts.length)
    return (
      <EmptySelection title="No metrics in this selection" wholeJvm>
        {history.imported && "Imported dumps have no metrics."}
      </EmptySelection>
    );
  return (
    <Scroller label="Metrics" class="charts">
      {charts.map(({ title, steps, format }) => (
        <Panel
          key={title}
          title={title}
          aside={metrics.jvms > 1 && (steps.lines[0]?.isMean ? "per JVM" : "the highest JVM")}
        >
          <SelectionChart label={title} steps={steps} format={format} />
        </Panel>
      ))}
    </Scroller>
  );
}

function costOf(seen: JvmStatus | undefined): Figure[] {
  if (!seen) return [];
  const {
    actual_interval_ms: interval,
    pause_share: share,
    pause_budget: budget,
    last_pause_us: pause,
  } = seen;
  const figures = {
    State: seen.reason ? `${seen.state}: ${seen.reason}` : seen.state,
    "Samples from":
      seen.source && [SOURCES[seen.source], seen.source_reason].filter(Boolean).join(": "),
    "Unread threads": seen.unread_threads && count(seen.unread_threads),
    "A dump every": interval && duration(interval),
    "Last pause": pause && duration(pause / 1000),
    "Dump pause":
      share !== null &&
      budget &&
      `${finePercent(share)} of the time; the budget is ${finePercent(budget)}`,
    "Missed dumps": seen.missed_dumps && count(seen.missed_dumps),
  };
  return Object.entries(figures).filter(([, value]) => value);
}

function Changes({ before, after }: { before: Jvm; after: Jvm }) {
  const changes = differences(before, after);
  return (
    <>
      <h3 title={jvmName(before)}>Changed since the previous start</h3>
      {!changes.length && <p class="muted">The version, flags and command are the same.</p>}
      <Figures
        class="facts changes"
        of={changes.map((change) => [
          change.name,
          <>
            {change.removed.map((value) => (
              <del>{value}</del>
            ))}
            {change.added.map((value) => (
              <ins>{value}</ins>
            ))}
          </>,
        ])}
      />
    </>
  );
}

function Facts({ jvm }: { jvm: Jvm }) {
  const { jvms, status, zone } = useScope();
  const before = previousStart(jvms, jvm);
  const flags = flagsOf(jvm);
  const life: Figure[] = [
    [jvm.started_ms ? "Started" : "First seen", timeText(startOf(jvm), zone)],
    ...(jvm.ended_ms
      ? [
          [
            "Ended",
            exitText(jvm.ended_ms, jvm.ended_by_ms, (time) => timeText(time, zone)),
          ] as const,
        ]
      : []),
    ...costOf(status.jvms.find(({ jvm_id }) => jvm_id === jvm.jvm_id)),
  ];
  const setup: Figure[] = [
    ...factsOf(jvm).map(({ name, value }) => [name, value] as const),
    ...(flags.length ? [["Flags", flags.map((flag) => <code>{flag}</code>)] as const] : []),
  ];
  return (
    <div class="card">
      <h2>{jvmName(jvm)}</h2>
      <Figures class="facts" of={life} />
      {before && <Changes before={before} after={jvm} />}
      <h3>Version and flags</h3>
      <Figures class="facts" of={setup} />
    </div>
  );
}

export function JvmView() {
  const { selectedJvms, jvms } = useScope();
  const metrics = useMetrics();
  const shown = selectedJvms.length ? selectedJvms : jvms.slice(0, 1);
  return (
    <div class="split">
      <div class="column">
        <WholeJvmNote />
        <Loaded from={metrics}>{(data) => <Charts metrics={data} />}</Loaded>
      </div>
      <Scroller label="Facts" class="side narrow">
        {shown.slice(0, MAX_JVMS).map((jvm) => (
          <Facts key={jvm.jvm_id} jvm={jvm} />
        ))}
        {shown.length > MAX_JVMS && (
          <p class="padded muted">
            Choose any of {shown.length - MAX_JVMS} more with the JVM filter.
          </p>
        )}
      </Scroller>
    </div>
  );
}
