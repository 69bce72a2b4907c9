import { useId, useMemo, useRef, useState } from "preact/hooks";
import type { Lane, Lanes } from "../../api/types";
import { ThreadName } from "../../components/thread-name";
import { VirtualList } from "../../components/virtual-list";
import { replaceRoute, navigate } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import { useSize } from "../../hooks/size";
import { count, duration, percent, plural } from "../../logic/format";
import { jvmName } from "../../logic/jvms";
import {
  LANE_RANKS,
  type LaneOrder,
  lanePaths,
  type LaneRow,
  laneRows,
  poolPaths,
  poolsOf,
  threadKey,
} from "../../logic/lanes";
import { spanOf } from "../../logic/ranges";
import { type Range, ticksOf } from "../../logic/time";

const ORDERS = Object.keys(LANE_RANKS) as LaneOrder[];

const place = (time: number, range: Range) => `${(100 * (time - range.from)) / spanOf(range)}%`;

function Track({
  row: { thread, pool },
  lanes,
  range,
}: {
  row: LaneRow;
  lanes: Lanes;
  range: Range;
}) {
  const paths = useMemo(
    () => (thread ? lanePaths(thread.lane) : poolPaths(pool.threads)),
    [thread, pool],
  );
  const box = `${(range.from - lanes.from_ms) / lanes.step_ms} 0 ${spanOf(range) / lanes.step_ms} 1`;
  return (
    <svg viewBox={box} preserveAspectRatio="none" aria-hidden="true">
      {paths.map(([activity, path]) => (
        <path
          key={activity}
          d={path}
          data-activity={activity}
          style={{ fill: `var(--${activity})` }}
        />
      ))}
    </svg>
  );
}

function Figures({
  cpuUs,
  busyMs,
  totalMs,
}: {
  cpuUs: number | null;
  busyMs: number;
  totalMs: number;
}) {
  return (
    <>
      <div class="number">{cpuUs === null ? "–" : duration(cpuUs / 1000)}</div>
      <div class="number">{busyMs ? percent(busyMs / totalMs) : "–"}</div>
    </>
  );
}

/** A lane for each thread, under its pool. */
export function LaneList({ lanes }: { lanes: Lanes }) {
  const { route, selection, zone, live, jvms } = useScope();
  const id = useId();
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const [poolKey, setPoolKey] = useState<string>();
  const ruler = useRef<HTMLDivElement>(null);
  const { width } = useSize(ruler);
  // While the present is followed, lanes that changed places could not be clicked.
  const order = ORDERS.find((title) => title === route.sort) ?? (live ? "Thread" : "Busy");
  const pools = useMemo(() => poolsOf(lanes.threads, order), [lanes, order]);
  const rows = useMemo(() => laneRows(pools, closed), [pools, closed]);
  const currentKey = poolKey ?? threadKey(route["instant-jvm-id"], route["thread-id"]);
  const current = rows.findIndex(({ key }) => key === currentKey);
  const instant = Number(route.instant);

  const hasSeveralJvms = lanes.threads.some(({ jvm_id }) => jvm_id !== lanes.threads[0]?.jvm_id);
  const jvmOf = ({ jvm_id: id }: Lane) => {
    const jvm = jvms.find(({ jvm_id }) => jvm_id === id);
    return jvm && jvmName(jvm);
  };

  function toggle({ pool, key }: LaneRow) {
    const next = new Set(closed);
    if (!next.delete(pool.name)) next.add(pool.name);
    setClosed(next);
    setPoolKey(key);
  }

  function choose({ key, thread }: LaneRow, time = instant || selection.to - 1) {
    setPoolKey(thread ? undefined : key);
    if (!thread) return;
    (route.instant ? replaceRoute : navigate)({
      instant: Math.round(time),
      "instant-jvm-id": thread.jvm_id,
      "thread-id": thread.thread_id,
    });
  }

  function onClick(row: LaneRow, event: MouseEvent) {
    const track = (event.target as Element).closest(".track")?.getBoundingClientRect();
    if (!row.thread) toggle(row);
    else
      choose(
        row,
        track && selection.from + ((event.clientX - track.left) / track.width) * spanOf(selection),
      );
  }

  const renderRow = (row: LaneRow) => {
    const { key, pool, thread } = row;
    return (
      <div
        key={key}
        id={key === currentKey ? id : undefined}
        class={thread ? "row lane choosable" : "row lane pool choosable"}
        role="treeitem"
        aria-level={thread ? 2 : 1}
        aria-expanded={thread ? undefined : !closed.has(pool.name)}
        aria-selected={key === currentKey}
        onClick={(event) => onClick(row, event)}
      >
        <div class="tree-name" title={thread?.name ?? pool.name}>
          <span class="twisty" />
          <ThreadName name={thread?.name ?? (pool.name || "Other threads")} />
          {thread && hasSeveralJvms && <span class="pool-size"> · {jvmOf(thread)}</span>}
          {!thread && (
            <span class="pool-size" title={plural(pool.threads.length, "thread")}>
              {" "}
              ({count(pool.threads.length)})
            </span>
          )}
        </div>
        {thread ? (
          <Figures cpuUs={thread.cpu_us} busyMs={thread.busy_ms} totalMs={thread.total_ms} />
        ) : (
          <Figures {...pool} />
        )}
        <div class="track">
          <Track row={row} lanes={lanes} range={selection} />
          {instant >= selection.from && instant < selection.to && (
            <i style={{ left: place(instant, selection) }} />
          )}
        </div>
      </div>
    );
  };

  const row = rows[current];
  const toggling = row && !row.thread ? () => toggle(row) : undefined;
  return (
    <>
      <div class="row row-header lane" role="group" aria-label="Sort by">
        {ORDERS.map((title) => (
          <div key={title} class={title === "Thread" ? undefined : "number"}>
            <button
              class="bare"
              aria-pressed={title === order}
              title={
                title === "Busy" ? "The share of its time in which it was not idle" : undefined
              }
              onClick={() => navigate({ sort: title })}
            >
              {title}
            </button>
          </div>
        ))}
        <div class="track" ref={ruler} aria-hidden="true">
          {ticksOf(selection, width / 90, zone).map(({ time, label }) => (
            <span key={time} class="tick" style={{ left: place(time, selection) }}>
              {label}
            </span>
          ))}
        </div>
      </div>
      <VirtualList
        count={rows.length}
        current={current}
        currentKey={currentKey}
        currentId={id}
        onMove={(index) => choose(rows[index] as LaneRow)}
        keys={{ Enter: toggling, ArrowLeft: toggling, ArrowRight: toggling }}
        attributes={{ role: "tree", "aria-label": "Threads" }}
      >
        {({ first, end }) => rows.slice(first, end).map(renderRow)}
      </VirtualList>
    </>
  );
}
