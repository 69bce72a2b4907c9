/** Values over time, as charts take them. */

import type { Buckets, PercentileBucket, Values } from "../api/types";
import { duration, largest, sum } from "./format";
import type { Range } from "./time";

export interface Line {
  label: string;
  /** The name of a colour of the theme. */
  colour: string;
  values: Values;
  filled?: boolean;
  /** Each value is the mean of its step, so the highest of them is not the peak. */
  isMean?: boolean;
}

/** Value i of each line holds from starts[i] to ends[i]. */
export interface Steps {
  starts: number[];
  ends: number[];
  lines: Line[];
}

export const seriesColour = (index: number) => `series-${(index % 8) + 1}`;

export function evenSteps({ from_ms: from, step_ms: step }: Buckets, lines: Line[]): Steps {
  const starts = lines[0]?.values.map((_, index) => from + index * step) ?? [];
  return { starts, ends: starts.map((start) => start + step), lines };
}

/** Where dumps are about as far apart as steps, some steps have none, and that is no gap. */
function startsOf(buckets: PercentileBucket[], ends: number[]): number[] {
  const spacings = buckets.slice(1).map(({ time_ms }, at) => time_ms - (buckets[at]?.time_ms ?? 0));
  const usual = spacings.sort((a, b) => a - b)[Math.floor((spacings.length - 1) / 2)] ?? 0;
  return buckets.map(({ time_ms: start, dumps }, at) => {
    const before = ends[at - 1] ?? start;
    return dumps <= 2 && spacings.length > 2 && start - before <= usual ? before : start;
  });
}

/** With `sparse`, a step without a value had nothing to measure. */
export function percentileSteps(buckets: PercentileBucket[], step: number, sparse = false): Steps {
  const names = ["max", "p99", "p90", "p50"] as const;
  const lines: Line[] = names.map((name) => ({
    label: name,
    colour: `band-${name}`,
    values: buckets.map((bucket) => bucket[name]),
    filled: true,
  }));
  if (buckets.some(({ rollup }) => rollup)) {
    lines.push({ label: "mean", colour: "text", values: buckets.map(({ mean }) => mean ?? null) });
  }
  const ends = buckets.map(
    ({ time_ms, rollup }) => time_ms + Math.max(step, rollup ? 3_600_000 : 0),
  );
  const starts = sparse ? buckets.map(({ time_ms }) => time_ms) : startsOf(buckets, ends);
  return { starts, ends, lines };
}

/** What the largest value of each line is. */
export function highestTitle({ starts, ends, lines }: Steps): string {
  const step = (ends[0] ?? 0) - (starts[0] ?? 0);
  return lines.some(({ isMean }) => isMean) ? `highest ${duration(step)} mean` : "highest";
}

export const highestOf = (values: Values) =>
  values.reduce<number | null>((a, b) => (a === null || (b !== null && b > a) ? b : a), null);

/** How far the values reach below zero, and above it. */
export const reachOf = (values: Values): [below: number, above: number] => [
  largest(values.map((value) => value && -value)),
  largest(values),
];

/** The times between the first value and the last that have none. */
export function gapsOf({ starts, ends, lines }: Steps): Range[] {
  const known = [...starts.keys()].filter((at) => lines.some(({ values }) => values[at] !== null));
  return known
    .slice(1)
    .map((at, index) => ({ from: ends[known[index] ?? 0] ?? 0, to: starts[at] ?? 0 }))
    .filter(({ from, to }) => from < to);
}

/** Each line on top of those after it, so that drawing them in order stacks them. */
export function stacked(lines: Line[]): Line[] {
  return lines.map((line, index) => ({
    ...line,
    values: line.values.map((value, at) =>
      value === null ? null : sum(lines.slice(index).map(({ values }) => values[at])),
    ),
  }));
}

/** Columns for a plot: both ends of each step, and a null wherever steps do not touch. */
export function plotColumns({ starts, ends }: Steps, lines: Line[]): [number[], ...Values[]] {
  const points = starts.flatMap((start, index) => {
    const end = ends[index] ?? start;
    const corners = [
      { time: start, index },
      { time: end, index },
    ];
    return end < (starts[index + 1] ?? end) ? [...corners, { time: end, index: -1 }] : corners;
  });
  return [
    points.map(({ time }) => time),
    ...lines.map(({ values }) => points.map(({ index }) => values[index] ?? null)),
  ];
}
