import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import type { Dominator, Retainer } from "../src/api/heap-types";
import {
  dominatorRows,
  heaviestIds,
  isJdkClass,
  layOutRetainers,
  shortClass,
} from "../src/logic/heap";

const object = (id: string, children: Dominator[] = [], rest = 0): Dominator => ({
  id,
  class: "A",
  field: null,
  bytes: 8,
  retained_bytes: 8,
  children,
  other_children: rest,
  other_bytes: 8 * rest,
});

const retainer = (bytes: number, ...children: Retainer[]): Retainer => ({
  field: null,
  class: "A",
  count: 1,
  retained_bytes: bytes,
  children,
});

test("the tree shows open objects' children, loaded ones first, and a row for the rest", () => {
  const top = object("top", [object("a", [object("b", [], 2)], 1), object("c", [object("d")])]);
  const keys = (loaded: Map<string, Dominator>) =>
    dominatorRows(top, new Set(heaviestIds(top)), loaded).map((row) => `${row.depth}${row.key}`);
  deepEqual(keys(new Map()), ["0a", "1b", "1a+", "0c"]);
  const loaded = new Map([["a", object("a", [object("b"), object("e")])]]);
  deepEqual(keys(loaded), ["0a", "1b", "1e", "0c"]);
});

test("a flame graph's widths are shares of the heap, or of the box that it zooms to", () => {
  const roots = [
    retainer(512, retainer(256), retainer(1)),
    retainer(256, retainer(64), retainer(32)),
  ];
  const boxes = (zoom?: string) =>
    layOutRetainers(roots, 1024, zoom).map(({ key, x, width }) => `${key} ${x} ${width}`);
  deepEqual(boxes(), [
    "0 0 0.5",
    "0.0 0 0.25",
    "1 0.5 0.25",
    "1.0 0.5 0.0625",
    "1.1 0.5625 0.03125",
  ]);
  deepEqual(boxes("1"), ["1 0 1", "1.0 0 0.25", "1.1 0.25 0.125"]);
  deepEqual(boxes("7.x"), boxes());
});

test("classes are shortened, and told from the JDK's", () => {
  deepEqual(shortClass("class com.shop.Orders$Line[]"), "class Orders$Line[]");
  const names = ["byte[][]", "class java.util.Map", "Order[]", "javafx.Node", "shop.Order[]"];
  deepEqual(names.map(isJdkClass), [true, true, false, false, false]);
});
