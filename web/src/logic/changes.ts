/** Where the changes of a comparison come from. */

import type { Spot } from "../api/types";
import { sum } from "./format";
import { changeRank, descendants, type Tree, type TreeNode } from "./tree";

/** One unchanged frame in twenty passes its error by chance, so a list must ask for more. */
const CLEARLY = 1.5;
const LEAST_UNEXPLAINED = 0.3;
const MOST_LISTED = 20;

/** A name's figures over the whole tree. */
export interface NameChange extends Spot {
  change: number;
  change_error: number;
  /** Its nodes that have no other above them. */
  nodes: TreeNode[];
  /** The one that changed most. */
  node: TreeNode;
}

function outermostByName(tree: Tree): TreeNode[][] {
  const found = new Map<string, TreeNode[]>();
  const path: TreeNode[] = [];
  for (const node of descendants(tree.top)) {
    const nodes = found.get(node.spot.name) ?? [];
    const last = nodes.at(-1);
    path.length = node.depth;
    if (!last || path[last.depth] !== last) nodes.push(node);
    found.set(node.spot.name, nodes);
    path.push(node);
  }
  return [...found.values()];
}

const changeOf = ({ spot }: TreeNode) => spot.change ?? 0;

function addUp(nodes: TreeNode[]): NameChange {
  const total = (value: (spot: Spot) => number | undefined) =>
    sum(nodes.map(({ spot }) => value(spot)));
  const change = total((spot) => spot.change);
  const node = nodes.reduce((a, b) => (change * changeOf(b) > change * changeOf(a) ? b : a));
  return {
    ...node.spot,
    rate: total((spot) => spot.rate),
    baseline_rate: total((spot) => spot.baseline_rate),
    samples: total((spot) => spot.samples),
    baseline_samples: total((spot) => spot.baseline_samples),
    change,
    change_error: Math.sqrt(total((spot) => (spot.change_error ?? 0) ** 2)),
    verdict: change > 0 ? "more" : "less",
    nodes,
    node,
  };
}

/**
 * A method's callers and callees carry its change too, but among more time that did not change.
 * Of those that are about equal, the innermost is the one to read.
 */
function sharpness({ change, rate = 0, baseline_rate: before = 0, node }: NameChange, tree: Tree) {
  const inwards = tree.summary.inverted ? -node.depth : node.depth;
  return (Math.abs(change) / Math.sqrt(rate + before)) * 1.01 ** inwards;
}

/** The names that explain the changes, each change once, and the application's where it can be. */
export function largestChanges(tree: Tree): NameChange[] {
  const candidates = outermostByName(tree)
    .map(addUp)
    .filter(({ change, change_error: error }) => Math.abs(change) > CLEARLY * error)
    .sort((a, b) => Number(b.app) - Number(a.app) || sharpness(b, tree) - sharpness(a, tree));
  const explained = { more: new Set<TreeNode>(), less: new Set<TreeNode>() };
  const listed = candidates.filter(({ nodes, change, change_error: error }) => {
    const taken = explained[change > 0 ? "more" : "less"];
    const free = nodes.flatMap((node) => [node, ...descendants(node)]).filter((n) => !taken.has(n));
    const own = sum(free.map((node) => changeOf(node) - sum(node.children.map(changeOf))));
    if (Math.sign(change) * own <= Math.max(error, LEAST_UNEXPLAINED * Math.abs(change)))
      return false;
    for (const node of free) taken.add(node);
    return true;
  });
  return listed.sort((a, b) => changeRank(b) - changeRank(a)).slice(0, MOST_LISTED);
}
