/** Replies with only the keys that a test cares about. */

import type { Finding, Jvm, Lane, Spot, Status, TreeAnswer } from "../src/api/types";
import type { History } from "../src/logic/ranges";
import { HOUR } from "../src/logic/time";

export const NOW = Date.parse("2025-03-04T12:00:00Z");
export const at = (clock: string) => Date.parse(`2025-03-04T${clock}Z`);

export const LIVE: History = {
  from: NOW - 5 * HOUR,
  to: NOW,
  growing: true,
  imported: false,
  lag: 0,
};
export const IMPORTED: History = {
  from: at("03:00"),
  to: at("04:40"),
  growing: false,
  imported: true,
  lag: 0,
};

export const jvm = (keys: Partial<Jvm>) =>
  ({ started_ms: null, ended_ms: null, flags: null, collector: null, ...keys }) as Jvm;
export const status = (keys: Partial<Status>) => ({ now_ms: NOW, jvms: [], ...keys }) as Status;
export const finding = (keys: Partial<Finding>) => ({ cause_id: null, ...keys }) as Finding;
export const lane = (keys: Partial<Lane>) =>
  ({ jvm_id: 1, cpu_us: null, total_ms: 10, busy_ms: 0, lane: "", ...keys }) as Lane;
export const spot = (keys: Partial<Spot>) => keys as Spot;

/** Each node is its path, such as "main/work", with its total and any further keys. */
export function treeAnswer(
  nodes: [path: string, total: number, keys?: Partial<TreeAnswer["nodes"][number]>][],
  summary: Partial<TreeAnswer> = {},
): TreeAnswer {
  const paths = nodes.map(([path]) => path);
  const parentOf = (path: string) => paths.indexOf(path.split("/").slice(0, -1).join("/"));
  const childCount = (index: number) => paths.filter((path) => parentOf(path) === index).length;
  return {
    unit: "ms",
    total_ms: 100,
    children: childCount(-1),
    nodes: nodes.map(([path, total, keys], index) => ({
      id: path,
      name: path.split("/").at(-1),
      parent: parentOf(path),
      children: childCount(index),
      total_ms: total,
      share: total / 100,
      ...keys,
    })),
    ...summary,
  } as TreeAnswer;
}
