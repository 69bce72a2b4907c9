/** What a drag on the timeline means. */

import { comparingWith, overlaps, type Ranges, selecting, swapping } from "./ranges";
import type { Change } from "./route";
import type { Range } from "./time";

export type Role = "selection" | "baseline";

export interface Drag {
  anchor: number;
  head: number;
  /** Set when it moves an edge, or a key has decided. */
  role?: Role;
}

export const dragRange = ({ anchor, head }: Drag): Range => ({
  from: Math.min(anchor, head),
  to: Math.max(anchor, head),
});

/** Within `reach` of an edge, a drag moves that edge. */
export function startDrag(ranges: Ranges, time: number, reach: number): Drag {
  const marked = {
    selection: ranges.selected ? ranges.selection : undefined,
    baseline: ranges.baseline,
  };
  for (const role of ["selection", "baseline"] as const) {
    const range = marked[role];
    if (range && Math.abs(time - range.from) < reach) return { anchor: range.to, head: time, role };
    if (range && Math.abs(time - range.to) < reach) return { anchor: range.from, head: time, role };
  }
  return { anchor: time, head: time };
}

/** The first drag selects, and a second one beside it starts a comparison. Any other corrects one. */
export function roleOf(drag: Drag, { selected, selection, baseline }: Ranges): Role {
  const range = dragRange(drag);
  if (drag.role) return drag.role;
  if (!selected || overlaps(range, selection)) return "selection";
  return !baseline || overlaps(range, baseline) ? "baseline" : "selection";
}

/** Of two ranges the earlier is the baseline, whichever came first, unless the user says so. */
export const becomesLater = (drag: Drag, ranges: Ranges) =>
  !drag.role && !ranges.baseline && dragRange(drag).from >= ranges.selection.to;

export function afterDrag(drag: Drag, ranges: Ranges, axis: Range): Change {
  const range = dragRange(drag);
  if (roleOf(drag, ranges) === "selection") return selecting(range, axis);
  return becomesLater(drag, ranges)
    ? swapping(ranges.selection, range, axis)
    : comparingWith(range);
}
