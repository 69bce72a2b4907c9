import type { Finding } from "../api/types";
import { useZone } from "../hooks/zone";
import { titleOf } from "../logic/facts";
import { duration } from "../logic/format";
import { findingRange, spanOf } from "../logic/ranges";
import { shortTimeText } from "../logic/time";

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

interface Props {
  findings: Finding[];
  now: number;
  linkOf: (finding: Finding) => string;
  /** The most causes to show. */
  most?: number;
  chosen?: string;
  withService?: boolean;
}

/** Each cause as a sentence, with its symptoms named after it. */
export function FindingList({ findings, now, linkOf, most, chosen, withService }: Props) {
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
              <span class="finding-summary">{finding.summary}</span>
            </a>
            {findings
              .filter(({ cause_id }) => cause_id === finding.finding_id)
              .slice(0, 3)
              .map((symptom) => (
                <a
                  key={symptom.finding_id}
                  class="tag"
                  href={linkOf(symptom)}
                  title={symptom.summary}
                >
                  + {kindName(symptom.kind)}
                </a>
              ))}
          </li>
        ))}
    </ul>
  );
}
