import { useState } from "preact/hooks";
import type { Finding } from "../api/types";
import { bySeverity, causesOf, FindingList } from "../components/finding-list";
import { linkTo } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { isDuring } from "../logic/findings";
import { plural } from "../logic/format";
import { DumpSummaries } from "./dump-summary";

const FIRST_FINDINGS = 2;

/** The findings of the selection, the most severe first. */
export function FindingsStrip({ findings }: { findings: Finding[] }) {
  const { selection, now, route } = useScope();
  const [all, setAll] = useState(false);
  const during = findings.filter((finding) => isDuring(finding, selection)).sort(bySeverity);
  const others = causesOf(during).length - FIRST_FINDINGS;
  if (!during.length) return <DumpSummaries hasFindings={false} />;
  return (
    <>
      <section class="findings-strip" aria-label="Findings">
        <FindingList
          findings={during}
          now={now}
          selection={selection}
          most={all ? undefined : FIRST_FINDINGS}
          chosen={route.finding}
          linkOf={({ finding_id }) => linkTo({ finding: finding_id })}
        />
        {others > 0 && (
          <button class="bare link" onClick={() => setAll(!all)}>
            {all ? "Show fewer" : plural(others, "more finding")}
          </button>
        )}
      </section>
      <DumpSummaries hasFindings />
    </>
  );
}
