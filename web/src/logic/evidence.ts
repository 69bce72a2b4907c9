/** What the evidence of a finding points to. */

import type { Evidence, EvidenceGroup, Root } from "../api/evidence-types";
import type { Finding } from "../api/types";
import { titleOf } from "./facts";
import { evidenceRange } from "./findings";
import { parseFrame } from "./frame";
import { selectingInContext } from "./ranges";
import type { Change } from "./route";

/** Where a kind gives a role a narrower meaning. */
const ROLE_TITLES: Record<string, string> = {
  "event_loop_blocked stalled": "Blocked event loop",
  "carriers_pinned stalled": "Pinned",
  "running_out leaked": "In the largest pool",
  "thread_died last_seen": "Before it ended",
};

export const roleTitle = (kind: string, role: string) =>
  ROLE_TITLES[`${kind} ${role}`] ?? titleOf(role);

/**
 * The depth of the culprit's line, in its own group and in those that are in the same method.
 * That line is often a caller of the innermost application frame, or in a library.
 */
export function startDepth(group: EvidenceGroup, { culprit, groups }: Evidence) {
  const own = groups.find(({ threads }) =>
    threads.some(({ thread_id }) => thread_id === culprit?.thread_id),
  );
  if (!own || own.role !== group.role || own.app_frame?.method !== group.app_frame?.method)
    return undefined;
  const { method, line } = culprit?.app_frame ?? {};
  const depth = group.stack
    .map(parseFrame)
    .findIndex((frame) => frame.method === method && frame.line === line);
  return depth < 0 ? undefined : depth;
}

/** When a thread that has died was last in a dump. */
export function lastSeen({ evidence }: Finding): number | undefined {
  const time = evidence?.facts.last_seen_ms;
  return typeof time === "number" ? time : undefined;
}

/** A whole route: the other JVM's threads, at the time of the finding. */
export const rootRoute = (finding: Finding, root: Root): Change => ({
  ...selectingInContext(evidenceRange(finding)),
  service: root.service,
  pid: root.pid,
  view: "threads",
  instant: finding.evidence?.time_ms ?? finding.started_ms,
  "thread-id": root.thread_id,
});
