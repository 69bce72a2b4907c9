import { useState } from "preact/hooks";
import { Field, type Options, Select } from "../components/controls";
import { useApi } from "../hooks/api";
import { navigate } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { jvmLabel } from "../logic/jvms";
import { NO_THREAD_FILTERS, threadFiltersText } from "../logic/parameters";

const POOLS_REFRESH_MS = 30_000;

/** The pools of the axis. They cost a query, so a range that only slides does not ask again. */
function usePools(): Options {
  const { jvmParameters, axis, live, now, route } = useScope();
  const [asked, setAsked] = useState({ queryKey: "", range: axis });
  const queryKey = live
    ? `${route.from} ${Math.floor(now / POOLS_REFRESH_MS)}`
    : JSON.stringify(axis);
  if (asked.queryKey !== queryKey) setAsked({ queryKey, range: axis });
  const { data } = useApi("timeline", {
    ...jvmParameters,
    ...asked.range,
    by: "pool",
    activity: "all",
    points: 1,
  });
  const names = data?.series.map(({ name }) => name).filter(Boolean) ?? [];
  return names.sort((a, b) => a.localeCompare(b)).map((name) => [name, name]);
}

export function Filters() {
  const { route, jvms, zone, now } = useScope();
  const pools = usePools();
  const jvmOptions: Options = jvms.map((jvm) => [String(jvm.jvm_id), jvmLabel(jvm, zone, now)]);
  const ofPid = jvms.find(({ pid }) => String(pid) === route.pid)?.jvm_id;
  const isFiltered = route["jvm-id"] ?? route.pid ?? route.activity ?? threadFiltersText(route);
  const none = { "jvm-id": "", pid: "", ...NO_THREAD_FILTERS };
  return (
    <div class="filters" role="group" aria-label="Filters">
      {isFiltered && (
        <button class="bare link" onClick={() => navigate(none)}>
          Clear filters
        </button>
      )}
      <Select
        label="JVM"
        value={route["jvm-id"] ?? String(ofPid ?? "")}
        options={[["", "All JVMs"], ...jvmOptions]}
        onChange={(id) => navigate({ "jvm-id": id, pid: undefined })}
      />
      <Select
        label="Pool"
        value={route.pool ?? ""}
        options={[["", "All pools"], ...pools]}
        onChange={(pool) => navigate({ pool })}
      />
      <Field
        label="Thread regex"
        value={route.thread ?? ""}
        onCommit={(thread) => navigate({ thread })}
      />
    </div>
  );
}
