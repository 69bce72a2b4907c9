/** Which times a route means, and the routes that move them. */

import type { Finding } from "../api/types";
import type { Change, Route } from "./route";
import {
  DAY,
  dateText,
  exactTimeText,
  HOUR,
  isRelative,
  MINUTE,
  parseTime,
  type Range,
  SECOND,
  stepFor,
} from "./time";

const SHORTEST = SECOND;
const LONGEST = 3660 * DAY;
const AROUND_A_MOMENT = 5 * MINUTE;
/** Waiting longer for the next dump would hold back marks and findings. */
const LONGEST_LAG = 15 * SECOND;

/** The time that a service's data covers. */
export interface History extends Range {
  growing: boolean;
  imported: boolean;
  /** How far the store may be behind the present, while all is well. */
  lag: number;
}

export interface Ranges {
  /** What the timeline shows. */
  axis: Range;
  /** What the views are about: the axis, unless a part of it is selected. */
  selection: Range;
  selected: boolean;
  baseline?: Range;
  live: boolean;
}

export const spanOf = ({ from, to }: Range) => to - from;
export const overlaps = (a: Range, b: Range) => a.from < b.to && b.from < a.to;
export const around = (time: number, reach: number): Range => ({
  from: time - reach,
  to: time + reach,
});

/** Ends where the store does, rounded up so that a long range is not asked for every second. */
function endingNow(span: number, now: number, history: History): Range {
  const step = stepFor({ from: 0, to: span }, 1000, SECOND);
  const to = Math.ceil((now - Math.min(history.lag, LONGEST_LAG)) / step) * step;
  return { from: Math.max(0, to - span), to };
}

function defaultRange(history: History, now: number): Range {
  if (history.growing) {
    const age = Math.ceil((now - history.from) / SECOND + 2) * SECOND;
    return endingNow(Math.min(15 * MINUTE, Math.max(30 * SECOND, age)), now, history);
  }
  const lastHour = { from: Math.max(history.from, history.to - HOUR), to: history.to };
  return wholeRange(history.imported ? history : lastHour);
}

/**
 * A dump stands for the time before it, so a short axis ends in one that is taken after it. On a
 * long axis that is too little to see.
 */
export function withNextDump(axis: Range, { lag }: History): Range {
  const span = spanOf(axis);
  return span > HOUR
    ? axis
    : { ...axis, to: axis.to + Math.round(Math.max(Math.min(lag, 5 * span), span / 10)) };
}

/** The times to ask for, so that a chart which follows the present has data to its right edge. */
export const chartRange = ({ live, selection, history }: Ranges & { history: History }) =>
  live ? withNextDump(selection, history) : selection;

export function wholeRange({ from, to }: Range): Range {
  const margin = Math.max(SECOND, (to - from) / 100);
  return {
    from: Math.floor((from - margin) / SECOND) * SECOND,
    to: Math.ceil((to + margin) / SECOND) * SECOND,
  };
}

export function rangesOf(route: Route, history: History, now: number, zone: string): Ranges {
  const time = (text?: string) => (text ? parseTime(text, zone, now) : undefined);
  const range = (fromText?: string, toText?: string) => {
    const [from, to] = [time(fromText), time(toText)];
    return from !== undefined && to !== undefined && from < to ? { from, to } : undefined;
  };
  const baseline = range(route["baseline-from"], route["baseline-to"] ?? route.from);
  const [from, at] = [time(route.from), time(route.at)];
  const fixed = at === undefined ? range(route.from, route.to) : around(at, AROUND_A_MOMENT);
  if (fixed) {
    const axis = range(route["axis-from"], route["axis-to"]);
    return {
      axis: axis ?? fixed,
      selection: fixed,
      selected: Boolean(axis),
      baseline,
      live: false,
    };
  }
  const open = from !== undefined && from < now;
  const axis = !open
    ? defaultRange(history, now)
    : isRelative(route.from ?? "")
      ? endingNow(now - from, now, history)
      : { from, to: Math.max(from + SHORTEST, endingNow(now - from, now, history).to) };
  return { axis, selection: axis, selected: false, baseline, live: open || history.growing };
}

const NO_TIMES: Change = {
  from: undefined,
  to: undefined,
  at: undefined,
  "axis-from": undefined,
  "axis-to": undefined,
};

export const NO_BASELINE: Change = {
  "baseline-from": undefined,
  "baseline-to": undefined,
  "baseline-service": undefined,
  "baseline-jvm-id": undefined,
};

const whole = ({ from, to }: Range) => ({ from: Math.max(0, Math.floor(from)), to: Math.ceil(to) });

export const showing = (range: Range): Change => ({ ...NO_TIMES, ...whole(range) });

/** Without `from` it is the default, which follows a service that is being sampled. */
export const following = (from?: string): Change => ({ ...NO_TIMES, from });

export function selecting(selection: Range, axis: Range): Change {
  const { from, to } = whole(axis);
  return { ...showing(selection), "axis-from": from, "axis-to": to };
}

export function comparingWith(baseline: Range): Change {
  const { from, to } = whole(baseline);
  return {
    ...NO_BASELINE,
    "baseline-from": from,
    "baseline-to": to,
    view: "compare",
    finding: undefined,
  };
}

/** "Before" and "After" only where that is true. */
export function sideTitles(selection: Range, baseline?: Range) {
  return baseline && baseline.from < selection.from && baseline.to < selection.to
    ? { baseline: "Before", selection: "After" }
    : { baseline: "Baseline", selection: "Selection" };
}

/** The selection becomes the baseline, and the baseline the selection. */
export function swapping(selection: Range, baseline: Range, axis: Range): Change {
  return { ...selecting(baseline, spanning(axis, baseline)), ...comparingWith(selection) };
}

export const spanning = (a: Range, b: Range): Range => ({
  from: Math.min(a.from, b.from),
  to: Math.max(a.to, b.to),
});

const AROUND_A_MARK = 30 * MINUTE;
const SAME_DEPLOY = 30 * SECOND;

/** Compares the time after a mark with the time before it, each up to the next mark. */
export function comparingAcross(mark: number, marks: number[], known: Range, axis: Range): Change {
  const others = marks.filter((other) => Math.abs(other - mark) > SAME_DEPLOY);
  const from = Math.max(known.from, mark - AROUND_A_MARK, ...others.filter((time) => time < mark));
  const to = Math.min(known.to, mark + AROUND_A_MARK, ...others.filter((time) => time > mark));
  const before = { from: Math.min(from, mark - SECOND), to: mark };
  const after = { from: mark, to: Math.max(to, mark + SECOND) };
  return {
    ...selecting(after, spanning(axis, spanning(before, after))),
    ...comparingWith(before),
  };
}

export const preceding = (range: Range): Range => ({
  from: range.from - spanOf(range),
  to: range.from,
});

export function movingAxis(ranges: Ranges, axis: Range): Change {
  return ranges.selected ? selecting(ranges.selection, axis) : showing(axis);
}

/** Selects a range, with room on both sides to see what led to it. */
export function selectingInContext(range: Range): Change {
  const margin = Math.max(15 * SECOND, spanOf(range));
  return selecting(range, { from: range.from - margin, to: range.to + margin });
}

/** Scales the range by `factor`, leaving the time at `pivot` (0 to 1) where it is. */
export function zoomed(range: Range, factor: number, pivot = 0.5): Range {
  const span = Math.min(LONGEST, Math.max(SHORTEST, spanOf(range) * factor));
  const from = Math.max(0, range.from + (spanOf(range) - span) * pivot);
  return { from, to: from + span };
}

export function panned(range: Range, share: number): Range {
  const from = Math.max(0, range.from + spanOf(range) * share);
  return { from, to: from + spanOf(range) };
}

export function findingRange({ started_ms: from, ended_ms: ended, seen_ms: seen }: Finding): Range {
  return { from, to: Math.max(ended ?? 0, seen + 1, from + SECOND) };
}

/** As `typedRange` reads it. */
export function editableRangeText({ from, to }: Range, zone: string): string {
  const precision = to - from < 10 * SECOND ? undefined : 19;
  const [first, last] = [from, to].map((time) => exactTimeText(time, zone).slice(0, precision));
  return `${first} – ${last?.slice(dateText(from, zone) === dateText(to, zone) ? 11 : 0)}`;
}

/** Reads "03:12" as the minutes around it, "-2h" as up to now, and "03:10 - 03:20" as it says. */
export function typedRange(
  text: string,
  zone: string,
  now: number,
  history: History,
): Change | undefined {
  const parts = text
    .trim()
    .replace(/^([\d:.]+:\d\d)-([\d:.]+:\d\d)$/, "$1 - $2")
    .split(/\s*(?:–|\s-\s|\sto\s)\s*/);
  const [first = "", second] = parts;
  if (second === undefined && first.startsWith("-") && isRelative(first)) return following(first);
  const from = parseTime(first, zone, now, history.growing ? now : history.to + HOUR);
  if (from === undefined || parts.length > 2) return undefined;
  if (second === undefined) {
    const isDate = /^\d{4}-\d\d-\d\d$/.test(first);
    return showing(isDate ? { from, to: from + DAY } : around(from, AROUND_A_MOMENT));
  }
  const to = parseTime(second, zone, now, from + DAY - 1);
  return to !== undefined && to > from ? showing({ from, to }) : undefined;
}
