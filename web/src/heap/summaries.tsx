import { useEffect, useState } from "preact/hooks";
import type { ListedSummary } from "../api/heap-types";
import type { Status } from "../api/types";
import { type Column, Grid } from "../components/grid";
import { Panel } from "../components/panel";
import { Note } from "../components/states";
import { useApi } from "../hooks/api";
import { usePollCount } from "../hooks/poll";
import { linkTo, navigate, replaceRoute } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { bytes } from "../logic/format";
import { timeText } from "../logic/time";
import { LATEST, openingSummary } from "./analysis";

/** For the Memory view: the service's analysed heap dumps, of any time. */
export function HeapSummaries() {
  const { service, zone } = useScope();
  const latest = useApi("heap/analysis", {}, usePollCount(2000)).data?.latest;
  const { data: rows = [], error } = useApi("heap/summaries", { service }, latest?.summary_id ?? 0);
  const columns: Column<ListedSummary>[] = [
    { title: "Taken", width: 150, value: (row) => timeText(row.time_ms, zone) },
    { title: "Heap", width: 84, format: bytes, value: (row) => row.bytes },
    { title: "Largest suspect", value: (row) => row.first_suspect },
  ];
  return (
    <>
      {error && <Note warn>{error.message}</Note>}
      {latest?.service === service && !latest.summary_id && latest.state !== "cancelled" && (
        <Note warn={latest.state === "failed"}>
          <a href={linkTo(openingSummary(LATEST))}>
            {latest.state === "failed"
              ? "The analysis of a heap dump failed."
              : "A heap dump is being analysed."}
          </a>
        </Note>
      )}
      {rows.length > 0 && (
        <Panel title="Analysed heap dumps" class="heap-summaries">
          <Grid
            label="Analysed heap dumps"
            rows={rows}
            columns={columns}
            maxRows={3}
            onOpen={(row) => navigate(openingSummary(row.summary_id))}
          />
        </Panel>
      )}
    </>
  );
}

/** After `jstrata open FILE.hprof` there is no history, so a bare address goes to the dump. */
export function useOpenedHeapDump(status: Status | undefined) {
  const [isBare] = useState(!location.hash);
  const hasNoHistory =
    status &&
    !status.daemon &&
    status.store.services.every((each) => each.rollups_from_ms === null);
  const newest = useApi("heap/summaries", isBare && hasNoHistory ? {} : undefined).data?.[0];
  useEffect(() => {
    if (newest) replaceRoute({ service: newest.service, "heap-summary": newest.summary_id });
  }, [newest]);
}
