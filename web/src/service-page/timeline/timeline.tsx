import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Timeline as Answer } from "../../api/types";
import { ActivityList } from "../../components/activity";
import { Canvas } from "../../components/canvas";
import { Progress } from "../../components/states";
import { type Point, Tooltip } from "../../components/tooltip";
import type { Remote } from "../../hooks/api";
import { navigate } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import { useSize } from "../../hooks/size";
import {
  afterDrag,
  becomesLater,
  type Drag,
  dragRange,
  type Role,
  roleOf,
  startDrag,
} from "../../logic/drag";
import { decimal, duration, plural } from "../../logic/format";
import {
  movingAxis,
  NO_BASELINE,
  overlaps,
  panned,
  showing,
  sideTitles,
  spanOf,
  zoomed,
} from "../../logic/ranges";
import { type Range, SECOND, stepFor, timeText } from "../../logic/time";
import { AXIS_HEIGHT, drawTimeline, isKnown, PLOT_HEIGHT, threadsAt } from "./draw";
import { Legend } from "./legend";
import { placement, TimelineNotes } from "./notes";

const EDGE_PX = 5;
const WHEEL_DELAY_MS = 200;

/** The axis as the wheel moves it. The route, and so every query, follows once the wheel stops. */
function useWheelAxis(
  loading: boolean,
): [Range, (event: WheelEvent, pivot: number, width: number) => void] {
  const scope = useScope();
  const [moving, setMoving] = useState<Range>();
  const latest = useRef(scope);
  latest.current = scope;
  // An axis that follows the present waits for its data, or it would end in a gap.
  const answered = useRef(scope.axis);
  if (!scope.live || !loading) answered.current = scope.axis;
  useEffect(() => {
    if (!moving) return;
    const rest = setTimeout(() => {
      navigate(movingAxis(latest.current, moving));
      setMoving(undefined);
    }, WHEEL_DELAY_MS);
    return () => clearTimeout(rest);
  }, [moving]);

  const onWheel = (event: WheelEvent, pivot: number, width: number) => {
    event.preventDefault();
    const { deltaX, deltaY } = event;
    setMoving((axis = scope.axis) =>
      Math.abs(deltaX) > Math.abs(deltaY)
        ? panned(axis, deltaX / width)
        : zoomed(axis, 2 ** (deltaY / 240), pivot),
    );
  };
  return [moving ?? answered.current, onWheel];
}

function RangeBox({
  role,
  title,
  range,
  axis,
  children,
}: {
  role: Role;
  title: string;
  range: Range;
  axis: Range;
  children?: ComponentChildren;
}) {
  if (!overlaps(range, axis)) return null;
  const side =
    range.from > axis.from + 0.8 * spanOf(axis)
      ? "marked-late"
      : range.to < axis.from + 0.15 * spanOf(axis)
        ? "marked-early"
        : "";
  return (
    <div class={`marked ${role} ${side}`} style={placement(range, axis)}>
      <span class="marked-label" onPointerDown={(event) => event.stopPropagation()}>
        {title} {duration(spanOf(range))}
        {children}
      </span>
    </div>
  );
}

function RangeBoxes({ axis, drag }: { axis: Range; drag?: Drag }) {
  const scope = useScope();
  const { selection, selected, baseline } = scope;
  const dragged = drag && roleOf(drag, scope);
  const titles = sideTitles(selection, baseline);
  return (
    <>
      {baseline && dragged !== "baseline" && (
        <RangeBox role="baseline" title={titles.baseline} range={baseline} axis={axis}>
          <button
            class="bare"
            aria-label="Clear the baseline"
            onClick={() => navigate(NO_BASELINE)}
          >
            ✕
          </button>
        </RangeBox>
      )}
      {selected && dragged !== "selection" && (
        <RangeBox role="selection" title={titles.selection} range={selection} axis={axis}>
          <button
            class="bare"
            title="Zoom to the selection (z)"
            onClick={() => navigate(showing(selection))}
          >
            Zoom
          </button>
          <button
            class="bare"
            aria-label="Clear the selection"
            onClick={() => navigate(showing(axis))}
          >
            ✕
          </button>
        </RangeBox>
      )}
      {drag && dragged && (
        <RangeBox
          role={dragged}
          title={becomesLater(drag, scope) && selected ? "After" : titles[dragged]}
          range={dragRange(drag)}
          axis={axis}
        />
      )}
    </>
  );
}

function TimelineTooltip({ timeline, time, at }: { timeline: Answer; time: number; at: Point }) {
  const { zone } = useScope();
  const bucket = Math.floor((time - timeline.from_ms) / timeline.step_ms);
  const gap = timeline.events.find(
    ({ kind, time_ms, ended_ms }) =>
      kind === "gap" && time_ms <= time && time <= (ended_ms ?? Infinity),
  );
  const dumps = timeline.dumps[bucket];
  return (
    <Tooltip at={at}>
      <b>{timeText(time, zone)}</b>
      {isKnown(timeline, bucket) ? (
        <>
          <ActivityList split={threadsAt(timeline, bucket)} format={decimal} />
          <p class="muted">
            {dumps ? `Mean threads in ${plural(dumps, "dump")}` : "Threads in the next dump"}
          </p>
        </>
      ) : (
        <p>{gap ? `No dumps: ${gap.text}` : "No dumps"}</p>
      )}
    </Tooltip>
  );
}

export function Timeline({ timeline: { data, error, loading } }: { timeline: Remote<Answer> }) {
  const scope = useScope();
  const { history, now, zone } = scope;
  const element = useRef<HTMLDivElement>(null);
  const { width } = useSize(element);
  const [axis, onWheel] = useWheelAxis(loading);
  const [press, setPress] = useState<{ x: number; drag: Drag }>();
  const [pointer, setPointer] = useState<Point>();

  const shareAt = ({ clientX }: Point) =>
    Math.max(
      0,
      Math.min(1, (clientX - (element.current?.getBoundingClientRect().left ?? 0)) / width),
    );
  const timeAt = (point: Point) => axis.from + shareAt(point) * spanOf(axis);
  const dragTo = (point?: Point) =>
    press && point && Math.abs(point.clientX - press.x) > 3
      ? { ...press.drag, head: timeAt(point) }
      : undefined;

  function onPointerDown(event: PointerEvent) {
    if (event.button) return;
    element.current?.setPointerCapture(event.pointerId);
    const drag = startDrag(scope, timeAt(event), (EDGE_PX * spanOf(axis)) / width);
    setPress({ x: event.clientX, drag: event.shiftKey ? { ...drag, role: "baseline" } : drag });
  }

  function onPointerUp(event: PointerEvent) {
    const drag = dragTo(event);
    const time = timeAt(event);
    const isOutside = scope.selected && !overlaps(scope.selection, { from: time, to: time + 1 });
    setPress(undefined);
    if (drag) navigate(afterDrag(drag, scope, axis));
    else if (press && isOutside) navigate({ ...showing(axis), ...(scope.baseline && NO_BASELINE) });
  }

  // The answer is as old as one step of a range that follows the present.
  const stored = now - history.lag - 2 * stepFor(axis, 1000, 2 * SECOND);
  // The time from the last dump to the exit is no gap either.
  const last = history.to - (history.imported ? 0 : history.lag);
  const expected = { from: history.from, to: history.growing ? stored : last };
  return (
    <section class="timeline" aria-label="Timeline">
      {loading && <Progress />}
      {data && width ? (
        <TimelineNotes timeline={data} axis={axis} width={width} />
      ) : (
        <div class="timeline-notes" />
      )}
      <div
        ref={element}
        class="timeline-plot"
        onPointerDown={onPointerDown}
        onPointerMove={setPointer}
        onPointerLeave={() => setPointer(undefined)}
        onPointerUp={onPointerUp}
        onPointerCancel={() => setPress(undefined)}
        onWheel={(event) => onWheel(event, shareAt(event), width)}
      >
        <Canvas
          width={width}
          height={PLOT_HEIGHT + AXIS_HEIGHT}
          draw={(context) => drawTimeline(context, { timeline: data, axis, width, zone, expected })}
        />
        <RangeBoxes axis={axis} drag={dragTo(pointer)} />
        {error && !data && <p class="timeline-failure">{error.message}</p>}
      </div>
      {data && pointer && !press && (
        <TimelineTooltip timeline={data} time={timeAt(pointer)} at={pointer} />
      )}
      <Legend />
    </section>
  );
}
