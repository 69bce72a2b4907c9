import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import {
  awaitsExit,
  differences,
  hidesCountedLoops,
  historyOf,
  jvmsIn,
  previousStart,
} from "../src/logic/jvms";
import { jvm, NOW, status } from "./examples";

const FIRST = jvm({ jvm_id: 1, first_ms: 10, last_ms: 20, ended_ms: 20, flags: "-Xmx1g\n-ea" });
const BESIDE = jvm({ jvm_id: 2, first_ms: 15, last_ms: 90 });
const LAST = jvm({ jvm_id: 3, first_ms: 30, last_ms: NOW, flags: "-Xmx2g\n-ea" });

test("the previous start is the one that had ended, not one beside it", () => {
  deepEqual(previousStart([LAST, BESIDE, FIRST], LAST), FIRST);
  deepEqual(previousStart([LAST, BESIDE, FIRST], FIRST), undefined);
  deepEqual(differences(FIRST, LAST), [{ name: "Flags", removed: ["-Xmx1g"], added: ["-Xmx2g"] }]);
});

test("a range has the JVMs that ran in it", () => {
  deepEqual(jvmsIn([FIRST, BESIDE, LAST], { from: 21, to: 30 }), [BESIDE]);
});

test("a served store counts as growing while its dumps are fresh", () => {
  deepEqual(historyOf([FIRST, LAST], status({ daemon: null })).growing, true);
  deepEqual(historyOf([FIRST, BESIDE], status({ daemon: null })).growing, false);
});

test("safepoint bias depends on the collector and its flag", () => {
  const hides = (collector: string, flags = "") => hidesCountedLoops(jvm({ collector, flags }));
  deepEqual(
    [hides("G1"), hides("Serial"), hides("Serial", "-XX:+UseCountedLoopSafepoints")],
    [false, true, false],
  );
});

test("a JVM that has just gone is followed until its exit is stored and shown", () => {
  const daemon = status({ daemon: {} });
  const endedAgo = (ms: number) => jvm({ ...LAST, ended_ms: NOW - ms });
  deepEqual([awaitsExit(LAST, daemon), awaitsExit(endedAgo(0), daemon)], [true, false]);
  deepEqual(
    [LAST, endedAgo(3000), endedAgo(30_000)].map((each) => historyOf([each], daemon).growing),
    [true, true, false],
  );
});
