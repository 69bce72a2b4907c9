import type { Jvm, JvmStatus, Status } from "../api/types";
import type { History } from "./ranges";
import { MINUTE, type Range, SECOND, shortTimeText } from "./time";
import { largest } from "./format";

export const startOf = (jvm: Jvm) => jvm.started_ms ?? jvm.first_ms ?? 0;
export const jvmName = (jvm: Jvm) => (jvm.pid ? `pid ${jvm.pid}` : `JVM ${jvm.jvm_id}`);

export const jvmStatuses = (status: Status, service: string): JvmStatus[] =>
  status.jvms.filter((jvm) => jvm.service === service);

/** Samples reach the store a few seconds after their time. */
export const STORE_DELAY = 10 * SECOND;
const USUAL_COMMIT_DELAY = 3 * SECOND;

const isWatched = (jvm: Jvm, status: Status) =>
  status.jvms.some(({ jvm_id }) => jvm_id === jvm.jvm_id);
const isFresh = (jvm: Jvm, status: Status) => (jvm.last_ms ?? 0) > status.now_ms - MINUTE;

/** The daemon has let go of it, but its exit has not reached the store yet. */
export const awaitsExit = (jvm: Jvm, status: Status) =>
  !jvm.imported &&
  !jvm.ended_ms &&
  !isWatched(jvm, status) &&
  (Boolean(status.daemon) || isFresh(jvm, status));

function mayGrow(jvm: Jvm, status: Status): boolean {
  if (jvm.imported || isWatched(jvm, status)) return !jvm.imported;
  // A store that is only served may be growing all the same.
  return jvm.ended_ms ? jvm.ended_ms > status.now_ms - STORE_DELAY : isFresh(jvm, status);
}

export function historyOf(jvms: Jvm[], status: Status): History {
  const times = jvms
    .flatMap((jvm) => [jvm.first_ms, jvm.last_ms, jvm.imported ? null : jvm.ended_ms])
    .filter((time) => time !== null);
  const intervals = status.jvms
    .filter((seen) => jvms.some(({ jvm_id }) => jvm_id === seen.jvm_id))
    .filter(({ state }) => state === "sampling" || state === "stretched")
    .map((seen) => seen.actual_interval_ms);
  return {
    from: times.reduce((a, b) => Math.min(a, b), times[0] ?? status.now_ms),
    to: times.reduce((a, b) => Math.max(a, b), times[0] ?? status.now_ms),
    growing: jvms.some((jvm) => mayGrow(jvm, status)),
    imported: jvms.every((jvm) => jvm.imported),
    lag: USUAL_COMMIT_DELAY + Math.max(1, Math.round(largest(intervals) / SECOND)) * SECOND,
  };
}

/** With the time that tells it from the service's other JVMs. */
export const jvmLabel = (jvm: Jvm, zone: string, now: number) =>
  `${jvmName(jvm)}, ${shortTimeText(startOf(jvm), zone, now)}${jvm.ended_ms ? ", exited" : ""}`;

/** When it exited, as exactly as that is known. */
export function exitText(from: number, by: number | null, text: (time: number) => string): string {
  return by ? `between ${text(from)} and ${text(by)}, while jstrata was not running` : text(from);
}

/** Those that ran during the range. */
export function jvmsIn(jvms: Jvm[], { from, to }: Range): Jvm[] {
  return jvms.filter(
    (jvm) =>
      (jvm.first_ms ?? startOf(jvm)) < to &&
      ((jvm.imported ? jvm.last_ms : jvm.ended_ms) ?? to) >= from,
  );
}

/** The start that this one replaced: the latest that had ended by then, or else the latest before. */
export function previousStart(jvms: Jvm[], jvm: Jvm): Jvm | undefined {
  const earlier = jvms
    .filter((other) => startOf(other) < startOf(jvm))
    .sort((a, b) => startOf(b) - startOf(a));
  return (
    earlier.find((other) => (other.ended_ms ?? Infinity) <= (jvm.first_ms ?? startOf(jvm))) ??
    earlier[0]
  );
}

/** Whether compiled counted loops have no safepoints, so that dumps never see inside them. */
export function hidesCountedLoops({ collector, java_version: version, flags }: Jvm): boolean {
  if (flags?.includes("-XX:+UseCountedLoopSafepoints")) return false;
  return Boolean(
    flags?.includes("-XX:-UseCountedLoopSafepoints") ||
    /parallel|serial|cms|concmark/i.test(collector ?? "") ||
    version?.startsWith("1."),
  );
}

const FACTS = [
  ["Java", "java_version"],
  ["VM", "vm_name"],
  ["Collector", "collector"],
  ["Main class", "main_class"],
  ["Host", "host"],
  ["User", "user"],
  ["Unit", "unit"],
  ["Container", "container"],
  ["Pod", "pod"],
  ["Command", "command"],
] as const;

export const factsOf = (jvm: Jvm) =>
  FACTS.map(([name, key]) => ({ name, value: jvm[key] })).filter(({ value }) => value);

export const flagsOf = (jvm: Jvm) => jvm.flags?.split("\n").filter(Boolean) ?? [];

export interface Difference {
  name: string;
  removed: string[];
  added: string[];
}

export function differences(before: Jvm, after: Jvm): Difference[] {
  const between = (name: string, old: (string | null)[], now: (string | null)[]) => ({
    name,
    removed: old.filter((value) => value !== null).filter((value) => !now.includes(value)),
    added: now.filter((value) => value !== null).filter((value) => !old.includes(value)),
  });
  return [
    ...FACTS.map(([name, key]) => between(name, [before[key]], [after[key]])),
    between("Flags", flagsOf(before), flagsOf(after)),
  ].filter(({ removed, added }) => removed.length || added.length);
}
