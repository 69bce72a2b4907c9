import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { csvOf, measureColumns, parseResult, resultSteps, starterQuery } from "../src/logic/sql";
import { NOW } from "./examples";

test("the first query quotes the service", () => {
  deepEqual(starterQuery("it's", { from: 1, to: 2 }).includes("service = 'it''s'"), true);
});

test("a result with one row for each time is charted over time", () => {
  const rows = [2000, 0, 1000, 60_000].map((ms) => ({ time_ms: NOW + ms, jvm_id: 1, n: ms }));
  const steps = resultSteps({ columns: ["time_ms", "jvm_id", "n"], rows });
  deepEqual(
    steps?.lines.map(({ label, values }) => [label, values]),
    [["n", [0, 1000, 2000, 60_000]]],
  );
  deepEqual(
    steps?.ends.map((end) => end - NOW),
    [1000, 2000, 3000, 61_000],
  );
});

test("large integers keep their digits, also in CSV, where no text is a formula", () => {
  const row = `{"n": -9007199254740993, "t": "=1 \\"9007199254740993\\"", "x": 0.12345678901234567, "e": null}`;
  const result = parseResult(`{"columns": ["n", "t", "x", "e"], "rows": [${row}]}`);
  deepEqual(
    csvOf(result),
    `n,t,x,e\n-9007199254740993,"'=1 ""9007199254740993""",0.12345678901234566,\n`,
  );
});

test("a time is never charted as an amount", () => {
  const rows = [NOW, null].map((ended) => ({ time_ms: NOW, ended_ms: ended, pid: 1, wait_ms: -5 }));
  deepEqual(measureColumns({ columns: Object.keys(rows[0] ?? {}), rows }), ["wait_ms"]);
});
