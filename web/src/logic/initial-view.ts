import { largestChanges } from "./changes";
import { descendants, type Tree, type TreeNode } from "./tree";

function heavyPath(tree: Tree): TreeNode[] {
  const path = [];
  for (let node = tree.top.children[0]; node; node = node.children[0]) path.push(node);
  return path;
}

/** How a tree is first shown: open down to these nodes, with the cursor on `start`. */
export function initialView(tree: Tree): { reveal: TreeNode[]; start?: TreeNode } {
  const matches = descendants(tree.top).filter(({ spot }) => spot.match);
  if (matches.length) return { reveal: matches.slice(0, 100), start: matches[0] };
  // An inverted tree's answer is its list of roots, which one long chain of callers would push out of view.
  if (tree.summary.inverted) return { reveal: [], start: tree.top.children[0] };
  const changed = tree.summary.baseline && largestChanges(tree)[0]?.node;
  if (changed) return { reveal: [changed.children[0] ?? changed], start: changed };
  const path = heavyPath(tree);
  return { reveal: path.slice(-1), start: path.findLast(({ spot }) => spot.app) ?? path.at(-1) };
}
