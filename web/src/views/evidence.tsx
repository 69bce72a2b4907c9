import { useEffect, useRef, useState } from "preact/hooks";
import type { EvidenceGroup, Root } from "../api/evidence-types";
import type { Finding } from "../api/types";
import { ActivityName } from "../components/activity";
import {
  bySeverity,
  causesOf,
  FindingList,
  FindingTime,
  kindName,
  useSummaries,
} from "../components/finding-list";
import { FrameName, SourceContext, SourceLink } from "../components/frame";
import { Figures, Scroller } from "../components/panel";
import { Stack } from "../components/stack";
import { Empty, Loaded } from "../components/states";
import { useApi } from "../hooks/api";
import { useKeys } from "../hooks/keys";
import { navigate, linkTo, replaceRoute } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { useIsNarrow } from "../hooks/size";
import { lastSeen, roleTitle, rootRoute, startDepth } from "../logic/evidence";
import { factTexts } from "../logic/facts";
import { evidenceRange, isDuring, isSilent, nearestFinding } from "../logic/findings";
import { count, plural } from "../logic/format";
import { parseFrame, shortName } from "../logic/frame";
import { NEAREST_FINDING } from "../logic/navigation";
import { NO_THREAD_FILTERS } from "../logic/parameters";
import {
  comparingWith,
  NO_BASELINE,
  overlaps,
  preceding,
  selectingInContext,
} from "../logic/ranges";
import { type Change, fragmentOf } from "../logic/route";
import { exactTimeText } from "../logic/time";

const REFRESH_MS = 4000;

const UNFILTERED: Change = {
  ...NO_THREAD_FILTERS,
  ...NO_BASELINE,
  search: undefined,
  cpu: undefined,
  capture: undefined,
  detail: undefined,
  node: undefined,
  transforms: [],
};

const threadText = (id: number | undefined, name: string) => name || `thread #${id}`;

function Group({ group, finding }: { group: EvidenceGroup; finding: Finding }) {
  const { zone } = useScope();
  const { threads, stack, waits_for: lock } = group;
  const start = finding.evidence && startDepth(group, finding.evidence);
  const seen = group.role === "last_seen" && lastSeen(finding);
  const frames = stack.map((text, depth) => ({
    ...parseFrame(text),
    app: depth === (start ?? group.app_frame?.depth),
  }));
  const names = threads.slice(0, 3).map((each) => threadText(each.thread_id, each.thread_name));
  return (
    <div class="card boxed">
      <h3>
        {roleTitle(finding.kind, group.role)}: {plural(group.count, "thread")}
        {seen && <span class="muted">, last seen at {exactTimeText(seen, zone)}</span>}
      </h3>
      <p class="card-facts">
        <ActivityName of={group.activity} />
        {group.category && <span class="tag">{group.category}</span>}
        {lock && <span class="nowrap">for {shortName(lock)}</span>}
        <span class="clipped muted">
          {names.join(", ")}
          {group.count > names.length && ` and ${count(group.count - names.length)} more`}
        </span>
      </p>
      <Stack frames={frames} truncated={group.truncated} start={start} />
    </div>
  );
}

function RootLine({ finding, root }: { finding: Finding; root: Root }) {
  const { zone } = useScope().route;
  const { service, pid, app_frame: frame, thread_name: name } = root;
  return (
    <p class="culprit root">
      <span>
        The wait leads to <b>{service}</b>, pid {pid}
        {name !== undefined && ":"}
      </span>
      {frame && <FrameName name={frame.method} app />}
      {/* This page's template would open the wrong service's source. */}
      <SourceContext.Provider value={{}}>
        <SourceLink frame={frame} />
      </SourceContext.Provider>
      {name !== undefined && <span class="clipped">in {threadText(root.thread_id, name)}</span>}
      <a href={fragmentOf({ ...rootRoute(finding, root), zone })}>Open {service} at that time</a>
    </p>
  );
}

function NextSteps({ finding }: { finding: Finding }) {
  const { jvms } = useScope();
  const range = evidenceRange(finding);
  // The service's other JVMs, and filters from earlier, would hide what this one did.
  const jvm = jvms.length > 1 && { "jvm-id": finding.jvm_id, pid: undefined };
  const during = { ...selectingInContext(range), ...jvm, ...UNFILTERED, finding: undefined };
  const { time_ms: time, culprit } = finding.evidence ?? {};
  const moment = {
    instant: lastSeen(finding) ?? time ?? range.from,
    "instant-jvm-id": finding.jvm_id,
    "thread-id": culprit?.thread_id,
  };
  const threadSteps = {
    [isSilent(finding) ? "Call tree of its last dumps" : "Call tree of this time"]: {
      view: "tree",
    },
    [isSilent(finding) || lastSeen(finding)
      ? "Threads in its last dump"
      : "Threads at that moment"]: {
      view: "threads",
      ...moment,
    },
    "Compare with just before": comparingWith(preceding(range)),
    Locks: { view: "locks" },
  };
  const steps =
    finding.kind === "running_out"
      ? { "Charts of this time": { view: "jvm" }, Memory: { view: "memory" }, ...threadSteps }
      : { ...threadSteps, "Heap, GC and CPU": { view: "jvm" } };
  return (
    <p class="choices">
      {Object.entries(steps).map(([title, change]) => (
        <a key={title} class="button" href={linkTo({ ...during, ...change })}>
          {title}
        </a>
      ))}
    </p>
  );
}

function FindingDetails({ finding, symptoms }: { finding: Finding; symptoms: Finding[] }) {
  const { now, zone, selection } = useScope();
  const summaryOf = useSummaries(now, selection);
  const {
    culprit,
    root,
    probable,
    groups = [],
    facts = {},
    time_ms: time,
  } = finding.evidence ?? {};
  // On a phone it opens below the edge of the screen.
  const title = useRef<HTMLDivElement>(null);
  const isNarrow = useIsNarrow();
  useEffect(() => void (isNarrow && title.current?.scrollIntoView()), [isNarrow]);
  return (
    <Scroller label="Evidence" class="evidence">
      <div ref={title} class={`evidence-title ${finding.severity}`}>
        <h2 class="finding-kind">{kindName(finding.kind)}</h2>
        <span class="muted">{finding.severity}</span>
        {probable && (
          <span class="tag" title="It rests on an inference, or on too few dumps">
            probable
          </span>
        )}
        <FindingTime finding={finding} now={now} />
        {finding.cause_id && (
          <a href={linkTo({ finding: finding.cause_id })}>Show the finding that caused this</a>
        )}
        <span class="spacer" />
        <a href={linkTo({ finding: undefined })}>Close</a>
      </div>
      <p class="evidence-summary">{summaryOf(finding)}</p>
      {root && <RootLine finding={finding} root={root} />}
      {culprit?.app_frame && (
        <p class="culprit">
          <span>{root ? `In ${finding.service}, it starts at` : "Start at"}</span>
          <FrameName name={culprit.app_frame.method} app />
          <SourceLink frame={culprit.app_frame} tabbable />
          <span class="clipped">in {threadText(culprit.thread_id, culprit.thread_name)}</span>
        </p>
      )}
      <NextSteps finding={finding} />
      <FindingList
        findings={symptoms}
        chosen={String(finding.finding_id)}
        withService={symptoms.some(({ service }) => service !== finding.service)}
        now={now}
        selection={selection}
        linkOf={({ finding_id }) => linkTo({ finding: finding_id })}
      />
      <Figures class="tiles" of={factTexts(facts, zone)} />
      {time && groups.length > 0 && (
        <p class="muted">Stacks of the dump at {exactTimeText(time, zone)}</p>
      )}
      <div class="evidence-groups">
        {groups.map((group) => (
          <Group group={group} finding={finding} />
        ))}
      </div>
    </Scroller>
  );
}

/** Opens the finding of a time that was just chosen, or else goes back to the view. */
function NearestFinding() {
  const { jvmParameters, selection } = useScope();
  const answer = useApi("findings", { ...jvmParameters, ...selection });
  const findings = answer.loading ? undefined : answer.data;
  useEffect(() => {
    if (!findings) return;
    const nearest = nearestFinding(causesOf(findings).sort(bySeverity), selection);
    replaceRoute({ finding: nearest?.finding_id });
  }, [findings, selection]);
  return <Loaded from={answer}>{() => null}</Loaded>;
}

/**
 * A finding is never shown under another time, JVM or service. One that a link opens gets its own,
 * as when a symptom here has its cause in another service.
 */
function useMatchingSelection(finding: Finding | undefined, isLink: boolean) {
  const { route, selection, service, jvms } = useScope();
  const pid = jvms.find(({ jvm_id }) => jvm_id === finding?.jvm_id)?.pid;
  const isOfJvm =
    finding?.service === service &&
    (route["jvm-id"]?.split(",").includes(String(finding.jvm_id)) ?? true) &&
    (!route.pid || route.pid === String(pid));
  const isInRange =
    !finding || isDuring(finding, selection) || overlaps(evidenceRange(finding), selection);
  useEffect(() => {
    if (!finding || (isOfJvm && isInRange)) return;
    const itsTime = { ...selectingInContext(evidenceRange(finding)), finding: finding.finding_id };
    const itsJvm = { ...UNFILTERED, service: finding.service, pid: undefined, "jvm-id": undefined };
    replaceRoute(isLink ? { ...itsTime, ...(!isOfJvm && itsJvm) } : { finding: NEAREST_FINDING });
  }, [finding, isOfJvm, isInRange, isLink]);
}

function ChosenFinding() {
  const { route, history, now, selection } = useScope();
  const answer = useApi(
    "findings",
    { "finding-id": route.finding },
    history.growing ? Math.floor(now / REFRESH_MS) : 0,
  );
  const chosen = JSON.stringify([(route.to ?? route.at) && selection, route.pid, route["jvm-id"]]);
  const [opened] = useState(chosen);
  useMatchingSelection(answer.data?.[0], opened === chosen);
  return (
    <Loaded from={answer}>
      {([finding, ...symptoms]) =>
        finding ? (
          <FindingDetails finding={finding} symptoms={symptoms} />
        ) : (
          <Empty title="The store has no such finding" />
        )
      }
    </Loaded>
  );
}

export function EvidenceView() {
  useKeys({ Escape: () => navigate({ finding: undefined }) });
  return useScope().route.finding === NEAREST_FINDING ? <NearestFinding /> : <ChosenFinding />;
}
