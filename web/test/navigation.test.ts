import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { evidenceRange, nearestFinding } from "../src/logic/findings";
import { changedRoute, NEAREST_FINDING, refocused } from "../src/logic/navigation";
import { charting, profileParameters, seriesOf } from "../src/logic/parameters";
import { following, showing } from "../src/logic/ranges";
import { type Change, fragmentOf, parseRoute } from "../src/logic/route";
import { adding } from "../src/logic/transforms";
import { finding, spot } from "./examples";

const OPEN = parseRoute("from=1000&to=2000&instant=1500&thread-id=7&finding=3&histogram=9");
const after = (change: Change) => parseRoute(fragmentOf(changedRoute(OPEN, change)));

test("an open dump stays while it is in the range, and then follows it", () => {
  const shown = ({ instant, "thread-id": thread }: typeof OPEN) => [instant, thread];
  deepEqual(shown(after(showing({ from: 0, to: 4000 }))), ["1500", "7"]);
  deepEqual(shown(after(showing({ from: 3000, to: 4000 }))), ["3500", undefined]);
  deepEqual(shown(after(following("-1m"))), [undefined, undefined]);
  deepEqual(shown(after({ "jvm-id": 2 })), ["1500", undefined]);
});

test("a typed time takes the finding and the dump with it", () => {
  const times = showing({ from: 0, to: 8000 });
  const { finding, instant } = after({ ...times, ...refocused(OPEN, times) });
  deepEqual([finding, instant], [NEAREST_FINDING, "4000"]);
});

test("a chosen histogram lasts as long as its time and JVM", () => {
  const changes = [{ view: "jvm" }, { from: 1000 }, { from: 5 }, { "histogram-jvm-id": 2 }];
  deepEqual(
    changes.map((change) => after(change).histogram),
    ["9", "9", undefined, undefined],
  );
});

test("the nearest finding is that of the middle of the range", () => {
  const findings = [10, 55, 200].map((second) =>
    finding({ started_ms: 1000 * second, seen_ms: 1000 * second, ended_ms: 1000 * second + 1 }),
  );
  deepEqual(nearestFinding(findings, { from: 0, to: 100_000 }), findings[1]);
  deepEqual(nearestFinding(findings, { from: 100_000, to: 150_000 }), undefined);
});

test("the range of a death holds the last dumps, even after a long silence", () => {
  const evidence = { time_ms: 100_000, culprit: null, groups: [], facts: {} };
  const died = finding({ kind: "jvm_died", started_ms: 500_000, seen_ms: 500_000, evidence });
  deepEqual(evidenceRange(died), { from: 40_000, to: 501_000 });
});

test("CPU time is a measure of profiles, and no filter of other views", () => {
  deepEqual(profileParameters(parseRoute("cpu=1")).activity, "running");
  deepEqual("activity" in profileParameters(parseRoute("")), false);
});

test("a step that may remove the matches ends the search", () => {
  const route = parseRoute("search=Cart&transform=fold:a");
  deepEqual(adding("focus:b", route), { transforms: ["fold:a", "focus:b"], search: undefined });
  deepEqual(adding("drop:b", route).search, "Cart");
});

test("a class or package is charted as itself", () => {
  const row = (name: string) => spot({ name, method: "a.Cart.add" });
  deepEqual(charting(seriesOf(row("a.Cart"), "class") ?? "").series, "class:a.Cart");
  deepEqual(charting(seriesOf(row("a.Cart.add:7"), "line") ?? "").method, "a.Cart.add");
});
