/** What an HTML report says about its own selection. */

import type { TreeAnswer } from "../api/types";
import { CALL_KEYS, type CallKey } from "./calls";
import { timeText } from "./time";
import { stepText } from "./transforms";

export interface Side {
  service: string | null;
  pid: number | null;
  jvm_ids: number[];
  from_ms: number;
  to_ms: number;
}

type TextFilter = "pool" | "thread" | "frame" | "category" | "detail" | "search" | "transform";

export interface Report extends Side {
  title: string;
  filters: Record<TextFilter, string | null> &
    Partial<Record<CallKey, string | null>> & { activities: string[] };
  baseline?: Side;
  tree: TreeAnswer;
  inverted: TreeAnswer;
}

export const timesText = ({ from_ms: from, to_ms: to }: Side) =>
  from && to ? `${timeText(from, "UTC")} – ${timeText(to, "UTC")} UTC` : "";

const jvmsText = ({ pid, jvm_ids: ids }: Side) =>
  [pid && `pid ${pid}`, ids.length && `JVM ${ids.join(", ")}`].filter(Boolean).join(", ");

/** Pairs of a name and a value, for all that narrows or changes the tree. */
export function conditionsOf(report: Omit<Report, "tree" | "inverted">): [string, string][] {
  const { filters, baseline } = report;
  const conditions = {
    Baseline:
      baseline &&
      [baseline.service, jvmsText(baseline), timesText(baseline) || "no data"]
        .filter(Boolean)
        .join(", "),
    Only: jvmsText(report),
    Pool: filters.pool,
    "Threads that match": filters.thread,
    "Stacks with a frame that matches": filters.frame,
    Category: filters.category,
    ...Object.fromEntries(CALL_KEYS.map(([key, title]) => [title, filters[key]])),
    Activities: filters.activities.join(", "),
    Events: filters.detail,
    Search: filters.search,
    Transforms: filters.transform
      ?.split(";")
      .map((step) => stepText(step.trim()))
      .join(" › "),
  };
  return Object.entries(conditions).filter((entry): entry is [string, string] => Boolean(entry[1]));
}
