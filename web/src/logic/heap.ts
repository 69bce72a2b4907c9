import type { Dominated, Dominator, Retainer } from "../api/heap-types";

/** An object, or with `rest` the line for those children of it that are not shown. */
export interface DominatorRow {
  key: string;
  depth: number;
  bytes: number;
  parentId?: string;
  object?: Dominator;
  rest?: number;
}

export const hasChildren = (object: Dominated) =>
  object.children.length + object.other_children > 0;

/** `loaded` has fuller lists of children than the objects themselves, by id. */
export function dominatorRows(
  parent: Dominated & { id?: string },
  open: ReadonlySet<string>,
  loaded: ReadonlyMap<string, Dominated>,
  depth = 0,
): DominatorRow[] {
  const parentId = parent.id;
  const {
    children,
    other_children: rest,
    other_bytes: bytes,
  } = loaded.get(parentId ?? "") ?? parent;
  return [
    ...children.flatMap((object) => [
      { key: object.id, depth, bytes: object.retained_bytes, parentId, object },
      ...(open.has(object.id) ? dominatorRows(object, open, loaded, depth + 1) : []),
    ]),
    ...(rest ? [{ key: `${parentId}+`, depth, bytes, parentId, rest }] : []),
  ];
}

/** The ids along the largest children, for as long as their own children are known. */
export function heaviestIds({ children: [largest] }: Dominated): string[] {
  return largest?.children.length ? [largest.id, ...heaviestIds(largest)] : [];
}

export interface RetainerBox {
  retainer: Retainer;
  /** The index at each depth, joined with dots. */
  key: string;
  depth: number;
  /** As parts of the graph's width. */
  x: number;
  width: number;
}

const NARROWEST = 0.002;

function boxesBelow(retainers: Retainer[], above: Omit<RetainerBox, "retainer">, scale: number) {
  let { x } = above;
  return retainers.flatMap((retainer, index): RetainerBox[] => {
    const key = above.key ? `${above.key}.${index}` : String(index);
    const width = retainer.retained_bytes * scale;
    const box = { retainer, key, depth: above.depth + 1, x, width };
    x += width;
    return width < NARROWEST ? [] : [box, ...boxesBelow(retainer.children, box, scale)];
  });
}

/** The boxes of a flame graph, in which the box `zoom` and those above it have the whole width. */
export function layOutRetainers(roots: Retainer[], heapBytes: number, zoom = ""): RetainerBox[] {
  const trail: RetainerBox[] = [];
  const indexes = zoom ? zoom.split(".") : [];
  for (const [depth, index] of indexes.entries()) {
    const retainer = (trail.at(-1)?.retainer.children ?? roots)[Number(index)];
    if (!retainer) break;
    trail.push({ retainer, key: indexes.slice(0, depth + 1).join("."), depth, x: 0, width: 1 });
  }
  const last = trail.at(-1);
  const top = last ?? { key: "", depth: -1, x: 0, width: 1 };
  const scale = 1 / (last?.retainer.retained_bytes ?? heapBytes);
  return [...trail, ...boxesBelow(last?.retainer.children ?? roots, top, scale)];
}

/** "class Orders" for "class com.shop.Orders". */
export const shortClass = (name: string) => name.replace(/\S*\./, "");

export const isJdkClass = (name: string) =>
  /^(class )?((java|jdk|sun)\.|[a-z]+(\[\])+$)/.test(name);
