/** Where the findings, captures and events above the timeline go. */

import { overlaps, spanOf } from "./ranges";
import type { Range } from "./time";

/** How many of a kind may stand on top of each other. Of other kinds, one. */
const MOST_STACKED: Record<string, number> = { mark: 3, finding: 2 };

/** At most one of each kind in every few pixels, since more could not be told apart. */
export function thinned<T extends Range & { kind: string }>(items: T[], axis: Range): T[] {
  const slotOf = ({ kind, from }: T) =>
    `${kind} ${Math.floor((200 * (from - axis.from)) / spanOf(axis))}`;
  return [...new Map(items.map((item) => [slotOf(item), item])).values()];
}

export interface Placed<T> {
  note: T;
  row: number;
  /** Those of its kind that found no room, and that it stands for too. */
  others: T[];
}

/** A row for each note, so that none hides another. Earlier ones choose first. */
export function placed<T extends Range & { kind: string }>(notes: T[]): Placed<T>[] {
  const all: Placed<T>[] = [];
  for (const note of notes) {
    const inTheWay = all.filter((other) => overlaps(other.note, note));
    const alike = inTheWay.filter((other) => other.note.kind === note.kind);
    let row = 0;
    while (inTheWay.some((other) => other.row === row)) row++;
    if (alike.length < (MOST_STACKED[note.kind] ?? 1)) all.push({ note, row, others: [] });
    else alike.at(-1)?.others.push(note);
  }
  return all;
}
