/** Lays out which service waits for which, with callers to the left of what they call. */

import type { Dependency } from "../api/call-types";
import { sum } from "./format";

export interface MapNode {
  /** A service's name can look like an address, so the key tells them apart. */
  key: string;
  name: string;
  isService: boolean;
  category: string | null;
  column: number;
  row: number;
}

export interface MapEdge {
  from: MapNode;
  to: MapNode;
  /** One for each address of the target. */
  parts: Dependency[];
  total_ms: number;
  mean: number;
}

const callerOf = ({ service }: Dependency) => `service ${service}`;
const targetOf = ({ peer_service: service, peer }: Dependency) =>
  service ? `service ${service}` : `peer ${peer}`;

type End = (dependency: Dependency) => string;

/** The chains that lead from a service, and those that lead to it. */
export function around(service: string, all: Dependency[]): Dependency[] {
  const reach = (near: End, far: End) => {
    const reached = new Set([`service ${service}`]);
    for (const key of reached) all.forEach((each) => near(each) === key && reached.add(far(each)));
    return reached;
  };
  const [below, above] = [reach(callerOf, targetOf), reach(targetOf, callerOf)];
  return all.filter((each) => below.has(callerOf(each)) || above.has(targetOf(each)));
}

/** Each node after all that call it, except where they call each other. */
function callersFirst(nodes: MapNode[], edges: MapEdge[]): MapNode[] {
  const [order, seen] = [[] as MapNode[], new Set<MapNode>()];
  function visit(node: MapNode) {
    if (seen.has(node)) return;
    seen.add(node);
    for (const { to } of edges.filter(({ from }) => from === node).reverse()) visit(to);
    order.unshift(node);
  }
  nodes.filter((node) => !edges.some(({ to }) => to === node)).forEach(visit);
  nodes.forEach(visit);
  return order;
}

/** `dependencies` come largest first, and so do the edges. */
export function layOut(dependencies: Dependency[]): { nodes: MapNode[]; edges: MapEdge[] } {
  const byKey = new Map<string, MapNode>();
  function nodeFor(key: string, name: string, isService: boolean, category: string | null) {
    const node = byKey.get(key) ?? { key, name, isService, category, column: 0, row: 0 };
    byKey.set(key, node);
    return node;
  }
  const edges: MapEdge[] = [];
  for (const each of dependencies) {
    const from = nodeFor(callerOf(each), each.service, true, null);
    const { peer_service: service, peer, category } = each;
    const to = nodeFor(
      targetOf(each),
      service ?? peer,
      Boolean(service),
      service ? null : category,
    );
    let edge = edges.find((known) => known.from === from && known.to === to);
    if (!edge) edges.push((edge = { from, to, parts: [], total_ms: 0, mean: 0 }));
    edge.parts.push(each);
    edge.total_ms += each.total_ms;
    edge.mean = sum(edge.parts.map(({ mean }) => mean));
  }
  const nodes = callersFirst([...byKey.values()], edges);
  nodes.forEach((node, index) => {
    const calls = edges.filter(({ from, to }) => to === node && nodes.indexOf(from) < index);
    node.column = Math.max(0, ...calls.map(({ from }) => from.column + 1));
  });
  // An arrow that skips a column must not run behind a box there, so it keeps its row free.
  const taken = new Set<string>();
  nodes.forEach((node, index) => {
    const calls = edges.filter(({ from, to }) => to === node && nodes.indexOf(from) < index);
    const first = Math.min(node.column, ...calls.map(({ from }) => from.column + 1));
    const cells = (row: number) =>
      Array.from({ length: node.column - first + 1 }, (_, step) => `${first + step} ${row}`);
    while (cells(node.row).some((cell) => taken.has(cell))) node.row++;
    cells(node.row).forEach((cell) => taken.add(cell));
  });
  return { nodes, edges };
}
