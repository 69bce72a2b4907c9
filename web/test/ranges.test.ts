import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { afterDrag, roleOf, startDrag } from "../src/logic/drag";
import {
  chartRange,
  comparingAcross,
  editableRangeText,
  findingRange,
  rangesOf,
  selecting,
  showing,
  typedRange,
  zoomed,
} from "../src/logic/ranges";
import { type Change, fragmentOf, parseRoute } from "../src/logic/route";
import { MINUTE } from "../src/logic/time";
import { at, finding, IMPORTED, LIVE, NOW } from "./examples";

const rangesFor = (change: Change, history = IMPORTED) =>
  rangesOf(parseRoute(fragmentOf(change)), history, NOW, "UTC");
const AXIS = { from: at("03:00"), to: at("04:00") };
const PART = { from: at("03:30"), to: at("03:40") };

test("without times, a live service is followed and an import is shown whole", () => {
  const { selection, live } = rangesFor({}, LIVE);
  deepEqual([selection, live], [{ from: NOW - 15 * MINUTE, to: NOW }, true]);
  deepEqual(rangesFor({}).selection, { from: at("02:59"), to: at("04:41") });
  deepEqual(rangesFor({ from: "soon", to: 1 }), rangesFor({}));
});

test("a service that has ended shows its last hour, however long its history", () => {
  const ended = { ...LIVE, growing: false, from: NOW - 10_000 * MINUTE };
  deepEqual(rangesFor({}, ended).selection, { from: at("10:59:24"), to: at("12:00:36") });
});

test("a selection keeps its axis", () => {
  const { axis, selection, selected } = rangesFor(selecting(PART, AXIS));
  deepEqual([axis, selection, selected], [AXIS, PART, true]);
});

test("the time field reads what it shows", () => {
  for (const range of [
    PART,
    { from: at("03:00:00.250"), to: at("03:00:01") },
    { ...PART, to: NOW + 2e8 },
  ]) {
    const text = editableRangeText(range, "Asia/Tokyo");
    deepEqual(
      rangesFor(typedRange(text, "Asia/Tokyo", NOW, IMPORTED) ?? {}).selection,
      range,
      text,
    );
  }
  deepEqual(typedRange("03:12", "UTC", NOW, IMPORTED)?.from, at("03:07"));
  deepEqual(typedRange("-2h", "UTC", NOW, LIVE)?.from, "-2h");
});

test("zooming keeps the pivot, and stops at a second", () => {
  deepEqual(zoomed({ from: 0, to: 8000 }, 0.5, 1), { from: 4000, to: 8000 });
  deepEqual(zoomed({ from: 0, to: 2000 }, 0.01), { from: 500, to: 1500 });
});

test("a finding's range holds its last dump", () => {
  deepEqual(findingRange(finding({ started_ms: 0, seen_ms: 5000, ended_ms: null })).to, 5001);
});

test("a drag selects, a second one sets the baseline, and one at an edge moves it", () => {
  const selected = rangesFor(selecting(PART, AXIS));
  const early = { anchor: at("03:05"), head: at("03:10") };
  deepEqual(roleOf(early, rangesFor(showing(AXIS))), "selection");
  deepEqual(roleOf(early, selected), "baseline");
  deepEqual(roleOf({ ...early, head: at("03:35") }, selected), "selection");
  deepEqual(startDrag(selected, PART.to + 5, 10), {
    anchor: PART.from,
    head: PART.to + 5,
    role: "selection",
  });
});

test("of two dragged ranges the earlier is the baseline, unless Shift says otherwise", () => {
  const early = { from: at("03:05"), to: at("03:10") };
  const sides = (first: typeof PART, { from, to }: typeof PART, role?: "baseline") => {
    const start = selecting(first, AXIS);
    const change = afterDrag({ anchor: from, head: to, role }, rangesFor(start), AXIS);
    const { baseline, selection } = rangesFor({ ...start, ...change });
    return [baseline, selection];
  };
  deepEqual(sides(PART, early), [early, PART]);
  deepEqual(sides(early, PART), [early, PART]);
  deepEqual(sides(early, PART, "baseline"), [PART, early]);
});

test("a mark is compared up to the next mark, but past those of the same deploy", () => {
  const marks = ["03:20", "03:20:05", "03:25"].map(at);
  const { baseline, selection } = rangesFor(comparingAcross(at("03:20"), marks, AXIS, AXIS));
  deepEqual(baseline, { from: at("03:00"), to: at("03:20") });
  deepEqual(selection, { from: at("03:20"), to: at("03:25") });
});

test("following the present ends where the store does", () => {
  deepEqual(rangesFor({ from: "-1m" }, { ...LIVE, lag: 4000 }).axis, {
    from: NOW - 64_000,
    to: NOW - 4000,
  });
});

test("a chart asks for the next dump only while it follows the present", () => {
  const history = { ...LIVE, lag: 4000 };
  const ranges = rangesFor({ from: "-30s" }, history);
  deepEqual(chartRange({ ...ranges, history }), { from: NOW - 34_000, to: NOW });
  deepEqual(chartRange({ ...ranges, live: false, history }), ranges.selection);
});
