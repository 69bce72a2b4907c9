import type { Finding } from "../api/types";
import { useZone } from "../hooks/zone";
import { titleOf } from "../logic/facts";
import { worstOutside } from "../logic/findings";
import { duration } from "../logic/format";
import { findingRange, spanOf } from "../logic/ranges";
import { type Range, shortTimeText } from "../logic/time";

export const kindName = titleOf;

const SEVERITIES = ["critical", "warning", "info"];

export const bySeverity = (a: Finding, b: Finding) =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

/** A symptom counts as a cause when its own is not among them. */
export function causesOf(findings: Finding[]): Finding[] {
  const ids = new Set(findings.map(({ finding_id }) => finding_id));
  return findings.filter(({ cause_id }) => cause_id === null || !ids.has(cause_id));
}

export function FindingTime({ finding, now }: { finding: Finding; now: number }) {
  const lasted = duration(spanOf(findingRange(finding)));
  return (
    <span class="finding-time">
      <span class="nowrap">{shortTimeText(finding.started_ms, useZone(), now)}</span>{" "}
      {finding.ended_ms === null ? (
        <b class="nowrap">open, {lasted}</b>
      ) : (
        finding.ended_ms > finding.started_ms && <span class="nowrap">for {lasted}</span>
      )}
    </span>
  );
}

/** A long finding's worst moment can be far from the selection, and is then no account of it. */
export function useSummaries(now: number, selection?: Range) {
  const zone = useZone();
  return (finding: Finding) => {
    const worst = selection && worstOutside(finding, selection);
    return worst
      ? `At its worst (${shortTimeText(worst, zone, now)}, outside the selection): ${finding.summary}`
      : finding.summary;
  };
}

interface Props {
  findings: Finding[];
  now: number;
  selection?: Range;
  linkOf: (finding: Finding) => string;
  /** The most causes to show. */
  most?: number;
  chosen?: string;
  withService?: boolean;
}

/** Each cause as a sentence, with its symptoms named after it. */
export function FindingList({
  findings,
  now,
  selection,
  linkOf,
  most,
  chosen,
  withService,
}: Props) {
  const summaryOf = useSummaries(now, selection);
  return (
    <ul class="findings">
      {causesOf(findings)
        .slice(0, most)
        .map((finding) => (
          <li key={finding.finding_id} class={finding.severity}>
            <a
              class="finding"
              href={linkOf(finding)}
              aria-current={String(finding.finding_id) === chosen}
            >
              {withService && <b class="finding-service">{finding.service}</b>}
              <span class="finding-kind" title={finding.severity}>
                {kindName(finding.kind)}
              </span>
              <FindingTime finding={finding} now={now} />
              <span class="finding-summary">{summaryOf(finding)}</span>
            </a>
            {finding.cause_id !== null && String(finding.cause_id) !== chosen && (
              <a class="tag" href={linkOf({ ...finding, finding_id: finding.cause_id })}>
                Show its cause
              </a>
            )}
            {findings
              .filter(({ cause_id }) => cause_id === finding.finding_id)
              .slice(0, 3)
              .map((symptom) => (
                <a
                  key={symptom.finding_id}
                  class="tag"
                  href={linkOf(symptom)}
                  title={summaryOf(symptom)}
                >
                  + {kindName(symptom.kind)}
                  {symptom.service !== finding.service && ` in ${symptom.service}`}
                </a>
              ))}
          </li>
        ))}
    </ul>
  );
}
