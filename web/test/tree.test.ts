import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { layOutFlame } from "../src/logic/flame";
import { initialView } from "../src/logic/initial-view";
import { addNodes, type Tree, type TreeNode, treeOf, visibleRows } from "../src/logic/tree";
import { treeAnswer } from "./examples";

const example = () =>
  treeOf(
    treeAnswer([
      ["main", 100],
      ["main/small", 25],
      ["main/big", 70, { app: true }],
      ["main/big/leaf", 50, { children: 2 }],
    ]),
  );
const node = (tree: Tree, id: string) => tree.byId.get(id) as TreeNode;
const rowKeys = (tree: Tree) => visibleRows(tree, new Set(tree.byId.keys())).map(({ key }) => key);

test("a tree starts at the last application frame of its heaviest path", () => {
  deepEqual(initialView(example()).start?.id, "main/big");
});

test("a search starts at its first match", () => {
  const tree = treeOf(
    treeAnswer([
      ["a", 90],
      ["b", 10, { match: true }],
    ]),
  );
  deepEqual(initialView(tree).start?.id, "b");
});

test("pruned children have a row until they are loaded", () => {
  const tree = example();
  deepEqual(rowKeys(tree), ["main", "main/big", "main/big/leaf", "main/big/leaf+", "main/small"]);
  addNodes(
    tree,
    node(tree, "main/big/leaf"),
    treeAnswer([
      ["x", 10],
      ["y", 30],
    ]),
  );
  deepEqual(rowKeys(tree).slice(3), ["y", "x", "main/small"]);
});

test("flame boxes are as wide as their share of the zoomed node", () => {
  const tree = example();
  const boxes = (zoom = tree.top) =>
    layOutFlame(tree, zoom, 700).map((level) => level.map(({ x, width }) => [x, width]));
  deepEqual(boxes(), [
    [[0, 700]],
    [
      [0, 490],
      [490, 175],
    ],
    [[0, 350]],
  ]);
  deepEqual(boxes(node(tree, "main/big")).at(-1), [[0, 500]]);
});
