import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import type { Metrics, PercentileBucket, Values } from "../src/api/types";
import { metricSteps } from "../src/logic/metric-charts";
import {
  evenSteps,
  gapsOf,
  highestOf,
  highestTitle,
  percentileSteps,
  plotColumns,
  stacked,
} from "../src/logic/series";
import { placed } from "../src/logic/timeline-notes";

const line = (...values: Values) => ({ label: "", colour: "", values });

test("a gap is neither zero nor bridged", () => {
  deepEqual(gapsOf(evenSteps({ from_ms: 0, step_ms: 10 }, [line(null, 0, null, 2)])), [
    { from: 20, to: 30 },
  ]);
  const apart = { starts: [0, 20], ends: [10, 30], lines: [line(1, 2)] };
  deepEqual(plotColumns(apart, apart.lines), [
    [0, 10, 10, 20, 30],
    [1, 1, null, 2, 2],
  ]);
  deepEqual(stacked([line(1, null), line(2, null)])[0]?.values, [3, null]);
});

test("counters of time are charted as a share", () => {
  const chart = { title: "", format: String, lines: { gc_pause_us: "all" } };
  const answer = (mean: Values) =>
    ({
      from_ms: 0,
      step_ms: 1,
      spanned: [false],
      metrics: [{ name: "gc_pause_us", counter: true, mean }],
    }) as Metrics;
  deepEqual(metricSteps(chart, answer([500_000, null]))?.lines[0]?.values, [0.5, null]);
  deepEqual(metricSteps(chart, answer([null])), undefined);
});

test("the highest level is its peak, and the highest rate says that it is a mean", () => {
  const stepsOf = (counter: boolean) => {
    const metrics = [{ name: "m", counter, mean: [103], max: [164] }];
    const answer = { from_ms: 0, step_ms: 60_000, jvms: 1, spanned: [], metrics };
    const steps = metricSteps({ title: "", format: String, lines: { m: "" } }, answer);
    return steps && [highestTitle(steps), highestOf(steps.lines[0]?.values ?? [])];
  };
  deepEqual(stepsOf(false), ["highest", 164]);
  deepEqual(stepsOf(true), ["highest 60 s mean", 103]);
  deepEqual(highestOf([-5, null, -2]), -2);
});

test("no label hides another, and those without room are counted", () => {
  const notes = ["exit", "mark", "mark", "mark", "mark", "mark"].map((kind, from) => ({
    kind,
    from,
    to: from + 10,
  }));
  deepEqual(
    placed([...notes, { kind: "mark", from: 20, to: 30 }]).map(({ row, others }) => [
      row,
      others.length,
    ]),
    [
      [0, 0],
      [1, 0],
      [2, 0],
      [3, 2],
      [0, 0],
    ],
  );
});

test("a step between two dumps is no gap, but a longer silence is", () => {
  const max = [1, null, 2, null, null, 3];
  const spanned = [true, true, false, false, true, false];
  const metrics = [{ name: "m", counter: false, mean: max, max }];
  const chart = { title: "", format: String, lines: { m: "" } };
  const steps = metricSteps(chart, { from_ms: 0, step_ms: 1, jvms: 1, spanned, metrics });
  deepEqual(steps?.lines[0]?.values, [1, 2, 2, null, 3, 3]);

  const gaps = (dumps: number, ...times: number[]) =>
    gapsOf(
      percentileSteps(
        times.map((time_ms) => ({ time_ms, dumps, max: 1 }) as PercentileBucket),
        5,
      ),
    );
  deepEqual(gaps(1, 0, 10, 20, 30, 90), [{ from: 35, to: 90 }]);
  deepEqual(gaps(5, 0, 5, 10, 20), [{ from: 15, to: 20 }]);
});
