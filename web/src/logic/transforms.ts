/**
 * The steps of the `transform` parameter. In a route a step may be followed by a space and the
 * name to show for it, because a subtree's id is not readable.
 */

import { shortName } from "./frame";
import type { Change, Route } from "./route";

export const FOLD_LIBRARIES = "fold-libraries";

const VERBS: Record<string, string> = {
  focus: "Focus",
  callers: "Callers of",
  subtree: "Subtree",
  merge: "Merge",
  drop: "Drop",
  fold: "Fold",
};

export const subtreeStep = (by: string, id: string, name: string) => `subtree:${by}:${id} ${name}`;

/**
 * The route after one more step. A search keeps only the stacks with a match, and would keep none
 * once the step has taken that frame away.
 */
export function adding(step: string, { transforms, search }: Route): Change {
  return {
    transforms: [...transforms, step],
    search: step.startsWith("drop:") ? search : undefined,
  };
}

export function transformParameter(steps: string[]): string | undefined {
  return steps.map((step) => step.replace(/^(subtree:\S+) .*/s, "$1")).join(";") || undefined;
}

export function stepText(step: string): string {
  if (step === FOLD_LIBRARIES) return "Fold libraries";
  if (/^subtree:\S+$/.test(step)) return "One subtree";
  const [, verb = "", name = step] =
    /^(subtree):\S+ (.*)/s.exec(step) ?? /^(\w+):(.*)/s.exec(step) ?? [];
  return `${VERBS[verb] ?? verb} ${verb === "fold" ? `${name}.*` : shortName(name)}`;
}
