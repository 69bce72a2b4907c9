import { useRef } from "preact/hooks";
import type { Jvm, Status, Timeline as TimelineAnswer } from "../api/types";
import { Loaded, Note } from "../components/states";
import { useApi } from "../hooks/api";
import { type Scope, ScopeContext, useScope } from "../hooks/scope";
import { useZone } from "../hooks/zone";
import { callFiltersOf } from "../logic/calls";
import { awaitsExit, historyOf, jvmsIn, jvmStatuses, STORE_DELAY } from "../logic/jvms";
import { rangesOf, spanOf, withNextDump } from "../logic/ranges";
import type { Route } from "../logic/route";
import { type Range, SECOND, stepFor } from "../logic/time";
import { CallFilters } from "./call-filters";
import { Filters } from "./filters";
import { FindingsStrip } from "./findings-strip";
import { SourceSetting } from "./source-setting";
import { Tabs } from "./tabs";
import { TimeControls } from "./time-controls";
import { Timeline } from "./timeline/timeline";

const JVMS_REFRESH_MS = 30 * SECOND;
const TIMELINE_POINTS = 600;

interface Props {
  service: string;
  route: Route;
  status: Status;
}

/** Changes with each start and exit, and while new samples may fall into a range that stays. */
function revisionOf(range: Range, scope: Pick<Scope, "history" | "live" | "now" | "jvms">): number {
  const { history, live, now, jvms } = scope;
  const mayChange = history.growing && !live && range.to > now - STORE_DELAY - history.lag;
  const exits = jvms.filter(({ ended_ms }) => ended_ms).length;
  return jvms.length + exits + (mayChange ? Math.floor(now / stepFor(range, 1000, SECOND)) : 0);
}

function scopeOf({ service, route, status }: Props, jvms: Jvm[], zone: string): Scope {
  const now = status.now_ms;
  const chosen = jvms.filter(
    ({ jvm_id, pid }) =>
      (route["jvm-id"]?.split(",").includes(String(jvm_id)) ?? true) &&
      (!route.pid || route.pid === String(pid)),
  );
  const history = historyOf(chosen, status);
  const ranges = rangesOf(route, history, now, zone);
  const jvmParameters = { service, pid: route.pid, "jvm-id": route["jvm-id"] };
  const { pool, thread, activity } = route;
  return {
    ...ranges,
    route,
    service,
    status,
    now,
    zone,
    history,
    jvms,
    selectedJvms: jvmsIn(chosen, ranges.selection),
    jvmParameters,
    parameters: {
      ...jvmParameters,
      ...ranges.selection,
      pool,
      thread,
      activity,
      ...callFiltersOf(route),
    },
    revision: revisionOf(ranges.selection, { history, live: ranges.live, now, jvms }),
  };
}

function SamplingNotes({ timeline }: { timeline?: TimelineAnswer }) {
  const { status, service, selection, now, history } = useScope();
  const seen = selection.to > now - STORE_DELAY - history.lag ? jvmStatuses(status, service) : [];
  const hidden = timeline?.events.findLast(({ kind }) => kind === "virtual_threads")?.text;
  const hiddenNow = seen.some((jvm) => jvm.hidden_virtual_threads);
  const withProblem = seen.filter(({ state, reason }) => reason && state !== "stretched");
  return (
    <>
      {withProblem.slice(0, 2).map(({ pid, state, reason }) => (
        <Note key={pid} warn>
          pid {pid}, {state}: {reason}
        </Note>
      ))}
      {(hidden || hiddenNow) && (
        <Note>{hidden ?? "This JVM has virtual threads, which these dumps do not show."}</Note>
      )}
    </>
  );
}

function Workspace() {
  const scope = useScope();
  const { axis, parameters, history } = scope;
  const asked = withNextDump(axis, history);
  const points = Math.round((TIMELINE_POINTS * spanOf(asked)) / spanOf(axis));
  const timeline = useApi(
    "timeline",
    { ...parameters, ...asked, points },
    revisionOf(asked, scope),
  );
  return (
    <>
      <div class="toolbar">
        <TimeControls />
        <span class="spacer" />
        <Filters />
      </div>
      <CallFilters />
      <Timeline timeline={timeline} />
      <SamplingNotes timeline={timeline.data} />
      {timeline.data && <FindingsStrip findings={timeline.data.findings} />}
      <Tabs />
    </>
  );
}

/** Asks again at each start and exit, and goes on asking until the store knows of the exit. */
function useJvms(service: string, status: Status) {
  const known = useRef<Jvm[]>([]);
  const running = jvmStatuses(status, service).reduce((sum, { jvm_id }) => sum + (jvm_id ?? 0), 0);
  const period = known.current.some((jvm) => awaitsExit(jvm, status)) ? SECOND : JVMS_REFRESH_MS;
  const jvms = useApi("jvms", { service }, running + Math.floor(status.now_ms / period));
  known.current = jvms.data ?? [];
  return jvms;
}

export function ServicePage(props: Props) {
  const { service, status } = props;
  const zone = useZone();
  const jvms = useJvms(service, status);
  return (
    <Loaded from={jvms}>
      {(data) => (
        <ScopeContext.Provider value={scopeOf(props, data, zone)}>
          <SourceSetting service={service} configured={data[0]?.source_url ?? undefined}>
            <Workspace />
          </SourceSetting>
        </ScopeContext.Provider>
      )}
    </Loaded>
  );
}
