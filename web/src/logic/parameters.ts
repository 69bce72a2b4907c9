/** The API's parameters for what a route says. */

import type { Parameters } from "../api/client";
import type { Spot } from "../api/types";
import { CALL_KEYS, NO_CALL_FILTERS } from "./calls";
import type { Change, Route } from "./route";
import type { Range } from "./time";
import { transformParameter } from "./transforms";

export function profileParameters({ by, cpu, capture, detail, transforms }: Route): Parameters {
  const source = capture
    ? { capture, detail, activity: undefined }
    : cpu && { activity: "running" };
  return { by, transform: transformParameter(transforms), ...source };
}

export function baselineParameters(route: Route, range: Range | undefined): Parameters | undefined {
  const { "baseline-service": service, "baseline-jvm-id": jvm } = route;
  if (!range && !service && !jvm) return undefined;
  return {
    "baseline-from": range?.from,
    "baseline-to": range?.to,
    "baseline-service": service,
    "baseline-jvm-id": jvm,
  };
}

/** The series that counts the threads in a row of a tree, or in a hot spot. */
export function seriesOf({ name, method }: Spot, by: string): string | undefined {
  if (!method || name.startsWith("[")) return undefined;
  return by === "class" || by === "package" ? `${by}:${name}` : `method:${method}`;
}

/** The route that charts such a series. */
export function charting(series: string): Change {
  const method = /^method:(.*)/s.exec(series)?.[1];
  return { view: "percentiles", method, series: method ? undefined : series };
}

export const NO_THREAD_FILTERS: Change = {
  pool: undefined,
  thread: undefined,
  activity: undefined,
  ...NO_CALL_FILTERS,
};

/** Which threads the filters leave; "" for all. */
export function threadFiltersText(route: Route): string {
  const { pool, thread, activity } = route;
  const parts = [
    pool && `in the pool ${pool}`,
    thread && `whose names match ${thread}`,
    activity && activity !== "all" && `with the activity ${activity.replaceAll(",", " or ")}`,
    ...CALL_KEYS.map(([key]) => route[key] && `with the ${key} ${route[key]}`),
  ].filter(Boolean);
  return parts.length ? `threads ${parts.join(", ")}` : "";
}
