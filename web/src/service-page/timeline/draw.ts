import type { Timeline } from "../../api/types";
import type { Context2D } from "../../components/canvas";
import { hatch } from "../../components/hatch";
import { colour } from "../../hooks/theme";
import { ACTIVITIES } from "../../logic/activity";
import { decimal, largest, roundUp, sum } from "../../logic/format";
import { spanOf } from "../../logic/ranges";
import { type Range, ticksOf } from "../../logic/time";

export const PLOT_HEIGHT = 76;
export const AXIS_HEIGHT = 18;
const NEAR_DUMP_MS = 3000;

export interface Plot {
  timeline?: Timeline;
  axis: Range;
  width: number;
  zone: string;
  /** When samples were to be expected. Outside it a lack of them is no gap. */
  expected: Range;
}

const xOf = ({ axis, width }: Plot, time: number) =>
  Math.round(((time - axis.from) / spanOf(axis)) * width);

export const isKnown = (timeline: Timeline, bucket: number) =>
  Boolean(timeline.dumps[bucket]) ||
  timeline.series.some(({ values }) => typeof values[bucket] === "number");

export function threadsAt(timeline: Timeline, bucket: number) {
  return Object.fromEntries(timeline.series.map(({ name, values }) => [name, values[bucket] ?? 0]));
}

/** A dump stands for the time before it, but says little about what was long before. */
function isFarFromDump({ dumps, step_ms: step }: Timeline, bucket: number): boolean {
  return !dumps.slice(bucket, bucket + Math.ceil(NEAR_DUMP_MS / step) + 1).some(Boolean);
}

function drawGaps(context: Context2D, plot: Plot, timeline: Timeline) {
  const pattern = timeline.dumps
    .map((_, bucket) => (isKnown(timeline, bucket) ? "x" : " "))
    .join("");
  for (const { 0: run, index } of pattern.matchAll(/ +/g)) {
    const from = Math.max(plot.expected.from, timeline.from_ms + index * timeline.step_ms);
    const to = Math.min(
      plot.expected.to,
      timeline.from_ms + (index + run.length) * timeline.step_ms,
    );
    const [left, right] = [Math.max(0, xOf(plot, from)), Math.min(plot.width, xOf(plot, to))];
    if (left < right) hatch(context, left, 0, right - left, PLOT_HEIGHT);
  }
}

/** Returns the number of threads at the top. */
function drawThreads(context: Context2D, plot: Plot, timeline: Timeline): number {
  const buckets = timeline.dumps.map((_, bucket) => threadsAt(timeline, bucket));
  const inSight = buckets.slice(0, Math.ceil((plot.axis.to - timeline.from_ms) / timeline.step_ms));
  const top = roundUp(Math.max(1, largest(inSight.map((threads) => sum(Object.values(threads))))));
  buckets.forEach((threads, bucket) => {
    const start = timeline.from_ms + bucket * timeline.step_ms;
    const left = xOf(plot, start);
    const width = Math.max(1, xOf(plot, start + timeline.step_ms) - left);
    context.globalAlpha = isFarFromDump(timeline, bucket) ? 0.4 : 1;
    let y = PLOT_HEIGHT;
    for (const activity of ACTIVITIES) {
      const height = ((threads[activity] ?? 0) / top) * PLOT_HEIGHT;
      y -= height;
      context.fillStyle = colour(activity);
      context.fillRect(left, y, width, height);
    }
  });
  context.globalAlpha = 1;
  return top;
}

function drawAxis(context: Context2D, plot: Plot) {
  for (const { time, label } of ticksOf(plot.axis, plot.width / 90, plot.zone)) {
    const x = xOf(plot, time);
    context.fillStyle = colour("line-soft");
    context.fillRect(x, 0, 1, PLOT_HEIGHT + AXIS_HEIGHT - 3);
    context.fillStyle = colour("muted");
    if (x + 4 + context.measureText(label).width < plot.width)
      context.fillText(label, x + 4, PLOT_HEIGHT + 10);
  }
  context.fillStyle = colour("line");
  context.fillRect(0, PLOT_HEIGHT, plot.width, 1);
}

function drawScale(context: Context2D, top: number) {
  const label = `${decimal(top)} ${top === 1 ? "thread" : "threads"}`;
  context.globalAlpha = 0.8;
  context.fillStyle = colour("surface");
  context.fillRect(0, 0, context.measureText(label).width + 8, 15);
  context.globalAlpha = 1;
  context.fillStyle = colour("muted");
  context.fillText(label, 4, 8);
}

export function drawTimeline(context: Context2D, plot: Plot) {
  drawAxis(context, plot);
  if (!plot.timeline) return;
  drawGaps(context, plot, plot.timeline);
  drawScale(context, drawThreads(context, plot, plot.timeline));
}
