import type { Lanes } from "../../api/types";
import { Loaded } from "../../components/states";
import { navigate } from "../../hooks/route";
import { useChartRange, useScope, useSelection } from "../../hooks/scope";
import { duration, partOf } from "../../logic/format";
import { ExpiredNote, EmptySelection } from "../empty-selection";
import { Instant } from "./instant";
import { LaneList } from "./lanes";

const POINTS = 300;
const MAX_THREADS = 20_000;

export function ThreadsView() {
  const { route, selection } = useScope();
  const lanes = useSelection("threads", { ...useChartRange(), points: POINTS, limit: MAX_THREADS });
  const show = (data: Lanes) => {
    const { threads, total, step_ms: step } = data;
    if (!threads.length) return <EmptySelection title="No threads in this selection" />;
    return (
      <>
        <LaneList lanes={data} />
        <p class="status-line">
          {threads.length < total && "The busiest "}
          {partOf(threads.length, total, "thread")} · each {duration(step)} shows its main activity
          · click a lane for its stack, or see{" "}
          <button
            class="bare link"
            onClick={() =>
              navigate({
                instant: selection.to - 1,
                "thread-id": undefined,
                "instant-jvm-id": undefined,
              })
            }
          >
            the last dump
          </button>
        </p>
      </>
    );
  };
  return (
    <>
      <ExpiredNote until={lanes.data?.rollups_until_ms} />
      <div class="split">
        <div class="column">
          <Loaded from={lanes}>{show}</Loaded>
        </div>
        {route.instant && <Instant at={route.instant} stepMs={lanes.data?.step_ms ?? 0} />}
      </div>
    </>
  );
}
