/** What else must change with a route, so that nothing outlives the selection that it came from. */

import type { Change, Key, Route } from "./route";

/** In place of a finding's id, until the findings of the new time are known. */
export const NEAREST_FINDING = "nearest";

const NO_THREAD: Change = { "instant-jvm-id": undefined, "thread-id": undefined };
export const NO_HISTOGRAMS: Change = { histogram: undefined, "baseline-histogram": undefined };

/** Moves an open finding and an open dump to the middle of these times. */
export function refocused(route: Route, times: Change): Change {
  const middle = Math.round((Number(times.from) + Number(times.to)) / 2);
  return {
    ...NO_THREAD,
    finding: route.finding && NEAREST_FINDING,
    instant: (route.instant && middle) || undefined,
  };
}

function afterMove(route: Route, times: Change): Change {
  const [from, to] = [Number(times.from), Number(times.to)];
  if (!(from < to)) return refocused(route, times);
  const instant = Number(route.instant);
  // The finding's view knows its time, and so whether it is still in the range.
  return from <= instant && instant < to
    ? {}
    : { ...refocused(route, times), finding: route.finding };
}

export function changedRoute(route: Route, change: Change): Change {
  const differs = (key: Key) => key in change && String(change[key] ?? "") !== (route[key] ?? "");
  const hasMoved = (["from", "to", "at"] as const).some(differs);
  const hasOtherJvms = (["pid", "jvm-id"] as const).some(differs);
  return {
    ...route,
    ...(hasMoved && afterMove(route, { ...route, ...change })),
    ...((hasMoved || hasOtherJvms || differs("histogram-jvm-id")) && NO_HISTOGRAMS),
    ...(hasOtherJvms && { ...NO_THREAD, "histogram-jvm-id": undefined }),
    ...change,
  };
}
