import type { Jvm, Status, Timeline as TimelineAnswer } from "../api/types";
import { Loaded, Note } from "../components/states";
import { useApi } from "../hooks/api";
import { type Scope, ScopeContext, useScope } from "../hooks/scope";
import { useZone } from "../hooks/zone";
import { historyOf, jvmsIn, jvmStatuses } from "../logic/jvms";
import { rangesOf } from "../logic/ranges";
import type { Route } from "../logic/route";
import { SECOND, stepFor } from "../logic/time";
import { Filters } from "./filters";
import { FindingsStrip } from "./findings-strip";
import { SourceSetting } from "./source-setting";
import { Tabs } from "./tabs";
import { TimeControls } from "./time-controls";
import { Timeline } from "./timeline/timeline";

/** Samples reach the store a few seconds after their time. */
const STORE_DELAY_MS = 10 * SECOND;
const JVMS_REFRESH_MS = 30 * SECOND;
const TIMELINE_POINTS = 600;

interface Props {
  service: string;
  route: Route;
  status: Status;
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
  const mayChange = history.growing && !ranges.live && ranges.selection.to > now - STORE_DELAY_MS;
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
    parameters: { ...jvmParameters, ...ranges.selection, pool, thread, activity },
    revision: mayChange ? Math.floor(now / stepFor(ranges.selection, 1000, SECOND)) : 0,
  };
}

function SamplingNotes({ timeline }: { timeline?: TimelineAnswer }) {
  const { status, service, selection, now } = useScope();
  const seen = selection.to > now - STORE_DELAY_MS ? jvmStatuses(status, service) : [];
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
  const { axis, parameters, history, live, now } = useScope();
  const mayChange = history.growing && !live && axis.to > now - STORE_DELAY_MS;
  const timeline = useApi(
    "timeline",
    { ...parameters, ...axis, points: TIMELINE_POINTS },
    mayChange ? Math.floor(now / stepFor(axis, 1000, SECOND)) : 0,
  );
  return (
    <>
      <div class="toolbar">
        <TimeControls />
        <span class="spacer" />
        <Filters />
      </div>
      <Timeline timeline={timeline} />
      <SamplingNotes timeline={timeline.data} />
      {timeline.data && <FindingsStrip findings={timeline.data.findings} />}
      <Tabs />
    </>
  );
}

export function ServicePage(props: Props) {
  const { service, status } = props;
  const zone = useZone();
  const running = jvmStatuses(status, service).reduce((sum, { jvm_id }) => sum + (jvm_id ?? 0), 0);
  const jvms = useApi("jvms", { service }, running + Math.floor(status.now_ms / JVMS_REFRESH_MS));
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
