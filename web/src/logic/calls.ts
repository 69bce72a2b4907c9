import type { Call } from "../api/call-types";
import type { CallingMethod, Category } from "../api/types";
import { plural, sum } from "./format";
import type { Change, Route } from "./route";

/** What a sample's call can be selected and grouped by, with its title. */
export const CALL_KEYS = [
  ["request", "Request"],
  ["statement", "Statement"],
  ["peer", "Peer"],
  ["path", "File"],
] as const;

export type CallKey = (typeof CALL_KEYS)[number][0];

export const callFiltersOf = (route: Partial<Route>): Partial<Record<CallKey, string>> =>
  Object.fromEntries(CALL_KEYS.map(([key]) => [key, route[key]]));

export const NO_CALL_FILTERS: Change = callFiltersOf({});

export interface CallPart {
  words: string;
  key: CallKey;
  value: string;
  remark?: string | null;
}

const IO_WORDS = { connecting: "connecting to", reading: "reading from", writing: "writing to" };

/** The parts of "reading from 10.0.3.7:5432, running SELECT ?, for GET /cart/{id}". */
export function callParts(call: Call): CallPart[] {
  const parts: CallPart[] = [];
  const add = (words: string, key: CallKey, remark?: string | null) => {
    const value = call[key];
    if (value) parts.push({ words, key, value, remark });
  };
  const io = call.io ? IO_WORDS[call.io] : "waiting for";
  add(io, "peer", call.inbound ? "a client" : call.peer_service);
  add(io, "path");
  add("running", "statement");
  add(parts.length ? "for" : "working on", "request");
  return parts;
}

/** The different calls of some threads, the most common first. */
export function countCalls(threads: Call[]): { call: Call; threads: number }[] {
  const counts = new Map<string, { call: Call; threads: number }>();
  for (const call of threads) {
    const parts = callParts(call);
    const key = JSON.stringify(parts);
    if (parts.length) counts.set(key, { call, threads: 1 + (counts.get(key)?.threads ?? 0) });
  }
  return [...counts.values()].sort((a, b) => b.threads - a.threads);
}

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
