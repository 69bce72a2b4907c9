/** All of the UI's state, as it is kept in the URL's fragment. Links rely on these names. */

const KEYS = [
  "service",
  "view",
  "from",
  "to",
  "at",
  "axis-from",
  "axis-to",
  "zone",
  "pid",
  "jvm-id",
  "pool",
  "thread",
  "activity",
  "peer",
  "path",
  "statement",
  "request",
  "baseline-from",
  "baseline-to",
  "baseline-service",
  "baseline-jvm-id",
  "finding",
  "cpu",
  "capture",
  "detail",
  "by",
  "inverted",
  "search",
  "node",
  "zoom",
  "shape",
  "sort",
  "spot",
  "method",
  "series",
  "measure",
  "calls-by",
  "category",
  "level-pool",
  "whole-host",
  "instant",
  "instant-jvm-id",
  "thread-id",
  "lock",
  "histogram-jvm-id",
  "baseline-histogram",
  "histogram",
  "heap-summary",
  "baseline-heap-summary",
  "class",
  "query",
  "chart",
] as const;

export type Key = (typeof KEYS)[number];
export type Route = Partial<Record<Key, string>> & { transforms: string[] };

/** A key that is set to undefined or "" is removed. */
export type Change = Partial<Record<Key, string | number | undefined>> & { transforms?: string[] };

export function parseRoute(fragment: string): Route {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const route: Route = { transforms: parameters.getAll("transform") };
  for (const key of KEYS) {
    const value = parameters.get(key);
    if (value) route[key] = value;
  }
  return route;
}

export function fragmentOf(route: Change): string {
  const parameters = new URLSearchParams();
  for (const key of KEYS) {
    const value = route[key];
    if (value !== undefined && value !== "") parameters.set(key, String(value));
  }
  for (const transform of route.transforms ?? []) parameters.append("transform", transform);
  return `#${parameters}`;
}
