import type { CallingMethod, Category } from "../api/types";
import { plural, sum } from "./format";

export type MethodRow = CallingMethod & { rest?: string };

/** A category's methods, and one row for those that were not sent, so that the rows add up. */
export function methodRows({
  methods,
  method_count: all,
  total_ms,
  samples,
}: Category): MethodRow[] {
  if (methods.length >= all) return methods;
  const unknown = {
    method: null,
    file: null,
    line: null,
    p50: null,
    p90: null,
    p99: null,
    max: null,
  };
  const rest = {
    ...unknown,
    rest: plural(all - methods.length, "other method"),
    total_ms: total_ms - sum(methods.map((method) => method.total_ms)),
    samples: samples - sum(methods.map((method) => method.samples)),
    lines: [],
  };
  return [...methods, rest];
}
