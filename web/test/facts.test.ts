import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { methodRows } from "../src/logic/calls";
import { factTexts } from "../src/logic/facts";
import { conditionsOf } from "../src/logic/report";
import type { Category } from "../src/api/types";
import { at } from "./examples";

test("facts of any key and shape are words", () => {
  const facts = {
    cpu_known: true,
    heap_known: false,
    owner: null,
    peers: [],
    gc_share: 0.5,
    during_dump: false,
    cause: "oom_kill",
    pool: "db_pool",
    holder_thread_id: 12345,
    unsampled_ms: 1500,
    full_at_ms: at("03:12"),
    pools: [{ name: "web", heap_bytes: 2048 }, { name: "job" }],
  };
  deepEqual(Object.fromEntries(factTexts(facts, "UTC")), {
    Heap: "not known",
    "GC share": "50.0%",
    "During dump": "no",
    Cause: "out-of-memory kill",
    Pool: "db_pool",
    "Holder thread id": "12345",
    Unsampled: "1.5 s",
    "Full at": "2025-03-04 03:12:00",
    Pools: "Name: web, Heap: 2 KiB\nName: job",
  });
});

test("amounts are in the unit that a fact names", () => {
  const facts = { resource: "direct_memory", used: 2048, rise_per_hour: 3072, left_ms: 300_000 };
  deepEqual(factTexts({ ...facts, unit: "bytes" }, "UTC"), [
    ["Resource", "direct memory"],
    ["Used", "2 KiB"],
    ["Rise per hour", "3 KiB"],
    ["Time left then", "5 min"],
  ]);
  deepEqual(factTexts({ unit: "count", limit: 4096 }, "UTC"), [["Limit", "4,096"]]);
});

test("the callers that were not sent have a row", () => {
  const methods = [{ total_ms: 70, samples: 7 }];
  const rest = methodRows({ methods, method_count: 4, total_ms: 100, samples: 10 } as Category)[1];
  deepEqual([rest?.rest, rest?.total_ms, rest?.samples], ["3 other methods", 30, 3]);
});

test("a report names its baseline, filters and transforms", () => {
  const side = {
    service: "shop",
    pid: null,
    jvm_ids: [],
    from_ms: at("03:00"),
    to_ms: at("04:00"),
  };
  const unset = { thread: null, frame: null, category: null, detail: null, search: null };
  const filters = {
    ...unset,
    pool: "web-*",
    activities: [],
    transform: "drop:a.B.c;fold-libraries",
  };
  deepEqual(conditionsOf({ ...side, title: "", filters, baseline: { ...side, pid: 7 } }), [
    ["Baseline", "shop, pid 7, 2025-03-04 03:00:00 – 2025-03-04 04:00:00 UTC"],
    ["Pool", "web-*"],
    ["Transforms", "Drop B.c › Fold libraries"],
  ]);
});
