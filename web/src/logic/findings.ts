/** Which times a finding is about, and which finding a time is about. */

import type { Finding } from "../api/types";
import { findingRange, overlaps } from "./ranges";
import { type Range, SECOND } from "./time";

/** No dumps are taken during these. */
const SILENT_KINDS = ["jvm_died", "unresponsive"];
const LAST_DUMPS = 60 * SECOND;

export const isSilent = ({ kind }: Finding) => SILENT_KINDS.includes(kind);

/** The finding's time, with the dumps that tell of it. */
export function evidenceRange(finding: Finding): Range {
  const { from, to } = findingRange(finding);
  const first = Math.min(from, finding.evidence?.time_ms ?? from);
  return { from: isSilent(finding) ? first - LAST_DUMPS : first, to };
}

export const isDuring = (finding: Finding, range: Range) =>
  overlaps(range, { ...findingRange(finding), ...(!finding.ended_ms && { to: Infinity }) });

/** The moment that the summary describes, if the range does not have it. */
export const worstOutside = ({ worst_ms: worst }: Finding, range: Range) =>
  worst !== null && (worst < range.from || worst >= range.to) ? worst : undefined;

/** The one nearest to the middle of the range. Of those that are equally near, the first. */
export function nearestFinding(findings: Finding[], range: Range): Finding | undefined {
  const middle = (range.from + range.to) / 2;
  const distance = (finding: Finding) => {
    const { from, to } = findingRange(finding);
    return Math.max(0, from - middle, middle - to);
  };
  return findings
    .filter((finding) => isDuring(finding, range))
    .sort((a, b) => distance(a) - distance(b))[0];
}
