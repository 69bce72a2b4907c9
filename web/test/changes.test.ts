import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { largestChanges } from "../src/logic/changes";
import { initialView } from "../src/logic/initial-view";
import { treeOf } from "../src/logic/tree";
import { treeAnswer } from "./examples";

/** Each node has its samples before and after. Names in capitals are a library's. */
function comparison(...nodes: [path: string, before: number, after: number][]) {
  const answer = treeAnswer(
    nodes.map(([path, before, after]) => {
      const [change, error] = [after - before, 2 * Math.sqrt(before + after)];
      const verdict = Math.abs(change) <= error ? "noise" : change > 0 ? "more" : "less";
      const app = !/[A-Z]$/.test(path);
      return [
        path,
        after,
        { rate: after, baseline_rate: before, change, change_error: error, verdict, app },
      ];
    }),
    { baseline: { samples: 1, dumps: 1 } },
  );
  return treeOf(answer);
}

const listed = (tree: ReturnType<typeof comparison>) =>
  largestChanges(tree).map(({ name, change }) => `${name} ${change}`);

test("a slower method comes first in a pool that is as busy as before", () => {
  const tree = comparison(
    ["other", 5000, 5100],
    ["RUN", 1000, 1000],
    ["RUN/handle", 1000, 1000],
    ["RUN/handle/fast", 800, 400],
    ["RUN/handle/fast/SLEEP", 800, 400],
    ["RUN/handle/slow", 200, 600],
    ["RUN/handle/slow/SLEEP", 200, 600],
  );
  deepEqual(listed(tree), ["slow 400", "fast -400"]);
  deepEqual(tree.top.children[0]?.id, "RUN");
  deepEqual(initialView(tree).start?.id, "RUN/handle/slow");
});

test("callers and shared helpers do not repeat a change", () => {
  const tree = comparison(
    ["RUN", 1000, 1402],
    ["RUN/handle", 1000, 1402],
    ["RUN/handle/fast", 800, 800],
    ["RUN/handle/fast/burn", 800, 800],
    ["RUN/handle/wrapper", 200, 602],
    ["RUN/handle/wrapper/slow", 200, 600],
    ["RUN/handle/wrapper/slow/burn", 200, 600],
  );
  deepEqual(listed(tree), ["slow 400"]);
});

test("a method is summed over its callers, and once in recursion", () => {
  const tree = comparison(
    ["a", 900, 1000],
    ["a/slow", 100, 200],
    ["a/slow/slow", 100, 200],
    ["b", 900, 1000],
    ["b/slow", 100, 200],
  );
  deepEqual(listed(tree), ["slow 200"]);
});

test("a change just past its error is not listed", () => {
  deepEqual(listed(comparison(["a", 100, 135])), []);
});
