/** A call tree as far as the server has sent it, and the rows that it shows. */

import type { Spot, TreeAnswer } from "../api/types";

export interface Branch {
  id: string;
  /** -1 for the tree itself, whose children are the roots. */
  depth: number;
  children: TreeNode[];
  /** More than `children` where the server has pruned. */
  childCount: number;
}

export interface TreeNode extends Branch {
  spot: Spot;
  parent: Branch | TreeNode;
}

export interface Tree {
  summary: Omit<TreeAnswer, "nodes">;
  top: Branch;
  byId: Map<string, TreeNode>;
}

export const isNode = (branch: Branch): branch is TreeNode => branch.depth >= 0;
export const isPruned = (branch: Branch) => branch.children.length < branch.childCount;
export const branchOf = (tree: Tree, id: string) => (id ? tree.byId.get(id) : tree.top);

/** Adds the answer's nodes below `branch`. Nodes that are there already keep what is below them. */
export function addNodes(tree: Tree, branch: Branch, answer: TreeAnswer) {
  const nodes: TreeNode[] = [];
  for (const spot of answer.nodes) {
    const parent = nodes[spot.parent] ?? branch;
    let node = tree.byId.get(spot.id);
    if (!node) {
      node = { id: spot.id, depth: parent.depth + 1, children: [], childCount: 0, spot, parent };
      tree.byId.set(node.id, node);
      parent.children.push(node);
    }
    node.childCount = spot.children;
    nodes.push(node);
  }
  branch.childCount = answer.children;
  if (tree.summary.baseline) sortByChange(tree);
  else for (const { children } of [branch, ...nodes]) children.sort(byShare);
}

const byShare = (a: TreeNode, b: TreeNode) => b.spot.share - a.spot.share;

/** In a fixed pool, what one method gains the others lose. The gain is the news. */
export const changeRank = ({ change = 0, verdict }: Spot) =>
  verdict === "more" ? change : verdict === "less" ? -change / 2 : 0;

/** By the largest change in or below each node, because changes below it may cancel out. */
function sortByChange(tree: Tree) {
  const ranks = new Map<TreeNode | undefined, number>();
  const rank = (node?: TreeNode) => ranks.get(node) ?? 0;
  const sort = ({ children }: Branch) =>
    children.sort((a, b) => rank(b) - rank(a) || byShare(a, b));
  for (const node of descendants(tree.top).reverse())
    ranks.set(node, Math.max(changeRank(node.spot), rank(sort(node)[0])));
  sort(tree.top);
}

export function treeOf(answer: TreeAnswer): Tree {
  const top = { id: "", depth: -1, children: [], childCount: 0 };
  const tree = { summary: answer, top, byId: new Map() };
  addNodes(tree, top, answer);
  return tree;
}

/** From the root down to the node itself. */
export function pathTo(node: Branch | undefined): TreeNode[] {
  const path = [];
  for (let step = node; step && isNode(step); step = step.parent) path.push(step);
  return path.reverse();
}

export function descendants(branch: Branch): TreeNode[] {
  const found: TreeNode[] = [];
  const pending = [...branch.children].reverse();
  for (let node = pending.pop(); node; node = pending.pop()) {
    found.push(node);
    for (const child of [...node.children].reverse()) pending.push(child);
  }
  return found;
}

/** A node, or with `rest` the children of `branch` that the server has not sent. */
export interface Row {
  key: string;
  branch: Branch;
  rest: boolean;
  depth: number;
  position: number;
}

export function visibleRows(tree: Tree, open: ReadonlySet<string>): Row[] {
  const rows: Row[] = [];
  const pending: Row[] = [];
  const enter = (branch: Branch) => {
    const depth = branch.depth + 1;
    const { length } = branch.children;
    if (isPruned(branch)) {
      pending.push({ key: `${branch.id}+`, branch, rest: true, depth, position: length + 1 });
    }
    for (let position = length; position > 0; position--) {
      const child = branch.children[position - 1] as TreeNode;
      pending.push({ key: child.id, branch: child, rest: false, depth, position });
    }
  };
  enter(tree.top);
  for (let row = pending.pop(); row; row = pending.pop()) {
    rows.push(row);
    if (!row.rest && open.has(row.key)) enter(row.branch);
  }
  return rows;
}
