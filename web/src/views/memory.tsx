import { useState } from "preact/hooks";
import type { ClassCount, GrowingClass, Memory } from "../api/types";
import { Select } from "../components/controls";
import { FrameLine } from "../components/frame";
import { type Column, Grid } from "../components/grid";
import { WaitingHeapDumps } from "../components/heap-dumps";
import { Panel } from "../components/panel";
import { Sparkline } from "../components/sparkline";
import { Loaded, Note } from "../components/states";
import { HeapSummaries } from "../heap/summaries";
import { useApi } from "../hooks/api";
import { useMetrics } from "../hooks/metrics";
import { linkTo, navigate } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { bytes, count, type Format, partOf, plural, signed } from "../logic/format";
import { className } from "../logic/frame";
import { jvmLabel } from "../logic/jvms";
import { HEAP_AFTER_GC, metricSteps } from "../logic/metric-charts";
import { NO_HISTOGRAMS } from "../logic/navigation";
import { following, showing, wholeRange } from "../logic/ranges";
import type { Change, Route } from "../logic/route";
import { shortTimeText } from "../logic/time";
import { OperationButton } from "./operation-button";
import { EmptySelection, WholeJvmNote } from "./empty-selection";
import { SelectionChart } from "./selection-chart";

const MAX_CLASSES = 1000;

const NAME: Column<ClassCount> = {
  title: "Class",
  value: (row) => row.class,
  render: (row) => <FrameLine name={className(row.class)} />,
};

const SIZES: Column<ClassCount>[] = [
  { title: "Size", width: 80, format: bytes, value: (row) => row.bytes },
  { title: "Instances", width: 88, format: count, value: (row) => row.instances },
];

function changeColumn(
  title: string,
  format: Format,
  value: (row: ClassCount) => number | null,
): Column<ClassCount> {
  const render = (row: ClassCount) => {
    const change = value(row) ?? 0;
    return (
      <span class={`verdict-${change > 0 ? "more" : change < 0 ? "less" : "noise"}`}>
        {signed(format)(change)}
      </span>
    );
  };
  return { title, width: 92, format, value, render };
}

const CHANGES = [
  changeColumn("Δ size", bytes, (row) => row.bytes_change),
  changeColumn("Δ instances", count, (row) => row.instances_change),
];

const GROWTH: Column<GrowingClass>[] = [
  changeColumn("Grew by", bytes, (row) => row.bytes_change),
  {
    title: "Increases",
    hint: "How often it grew from one histogram to the next",
    width: 72,
    value: (row) => row.rises / row.steps,
    render: (row) => `${row.rises} of ${row.steps}`,
  },
  {
    title: "Trend",
    width: 80,
    value: (row) => row.steady_bytes,
    render: (row) => <Sparkline values={row.history_bytes} label={`Now ${bytes(row.bytes)}`} />,
  },
  NAME,
];

function HeapActions() {
  const { status } = useScope();
  const [all, setAll] = useState(false);
  const garbage = (
    <label>
      <input type="checkbox" checked={all} onChange={() => setAll(!all)} /> Count garbage too, and
      force no GC
    </label>
  );
  return (
    <>
      <OperationButton
        title="Take a histogram"
        route="heap/histogram"
        request={{ all }}
        outcome={() => <p>The histogram is stored.</p>}
        noun="histogram"
        leadsTo={({ histogram_id: histogram }, jvm) => ({
          ...following(),
          view: "memory",
          "histogram-jvm-id": jvm,
          histogram,
        })}
      >
        {garbage}
      </OperationButton>
      <OperationButton
        title="Take a heap dump"
        route="heap/dump"
        request={{ all }}
        noun="heap dump"
        outcome={() => <WaitingHeapDumps status={status} />}
      >
        {garbage}
      </OperationButton>
    </>
  );
}

/** Histograms of different JVMs cannot be compared, so the view is about one. */
function JvmChoice({ memory }: { memory: Memory }) {
  const { jvms, zone, now } = useScope();
  const options = jvms.flatMap((jvm) => {
    const taken = memory.jvms.find(({ jvm_id }) => jvm_id === jvm.jvm_id)?.histograms;
    return taken
      ? [
          [
            String(jvm.jvm_id),
            `${jvmLabel(jvm, zone, now)}: ${plural(taken, "histogram")}`,
          ] as const,
        ]
      : [];
  });
  return (
    <Select
      label="JVM of the histograms"
      value={String(memory.jvm_id)}
      options={options}
      onChange={(id) => navigate({ "histogram-jvm-id": id })}
    />
  );
}

function HistogramChoice({
  memory: { jvm_id: jvm, histograms, histogram_id: shown, baseline_id: baseline },
}: {
  memory: Memory;
}) {
  const { route, zone, now } = useScope();
  const options = histograms.map(
    ({ histogram_id: id, time_ms: time, bytes: size, live }) =>
      [
        String(id),
        `${shortTimeText(time, zone, now)}, ${bytes(size)}${live ? "" : " with garbage"}`,
      ] as const,
  );
  // Otherwise another JVM's next histogram would be compared with this one's.
  const choose = (change: Change) =>
    navigate({
      "histogram-jvm-id": jvm ?? undefined,
      histogram: route.histogram,
      "baseline-histogram": route["baseline-histogram"],
      ...change,
    });
  return (
    <>
      <Select
        label="Histogram"
        value={String(shown)}
        options={options}
        onChange={(histogram) => choose({ histogram })}
      />
      {baseline !== null && <span class="muted">minus</span>}
      <Select
        label="Earlier histogram to subtract"
        value={String(baseline ?? "")}
        options={[["", "Subtract another…"], ...options.filter(([id]) => id !== String(shown))]}
        onChange={(id) => choose({ "baseline-histogram": id })}
      />
    </>
  );
}

function Classes({ memory }: { memory: Memory }) {
  const { classes, histograms, histogram_id: shown, baseline_id: baseline } = memory;
  if (shown === null) {
    return (
      <EmptySelection title="No class histogram in this selection" wholeJvm>
        Take one to see what fills the heap, and three or more to see what keeps growing.
      </EmptySelection>
    );
  }
  const hasGarbage = histograms.some(
    ({ histogram_id: id, live }) => !live && (id === shown || id === baseline),
  );
  return (
    <Panel
      title={baseline === null ? "Classes by size" : "Classes by change"}
      class="wide"
      aside={partOf(classes.length, memory.class_count, "class", "classes")}
    >
      {hasGarbage && (
        <Note>
          No GC ran before{" "}
          {baseline === null ? "this histogram" : "one or both of these histograms"}, so the figures
          count garbage too.
        </Note>
      )}
      <Grid
        label="Classes"
        rows={classes}
        columns={[...(baseline === null ? [] : CHANGES), ...SIZES, NAME]}
      />
    </Panel>
  );
}

function Growth({ memory }: { memory: Memory }) {
  const { zone, now } = useScope();
  const { 0: first = 0, length: used } = memory.growing_times_ms;
  const metrics = useMetrics({
    names: "heap_after_gc_bytes",
    ...(memory.jvm_id && { "jvm-id": memory.jvm_id }),
  });
  return (
    <div class="column">
      <Panel title={HEAP_AFTER_GC.title}>
        <Loaded from={metrics}>
          {(data) => {
            const steps = metricSteps(HEAP_AFTER_GC, data);
            return steps ? (
              <SelectionChart label={HEAP_AFTER_GC.title} steps={steps} format={bytes} />
            ) : (
              <p class="padded muted">No GC was measured in this selection.</p>
            );
          }}
        </Loaded>
      </Panel>
      <Panel
        title="Classes that keep growing"
        aside={
          used >= 3 &&
          `${used} histograms since ${shortTimeText(first, zone, now)}${memory.growing_live ? "" : ", garbage included"}`
        }
      >
        {memory.growing.length ? (
          <Grid label="Growing classes" rows={memory.growing} columns={GROWTH} />
        ) : (
          <p class="padded muted">
            {used < 3
              ? "This needs three histograms of one JVM."
              : "No class grew steadily over these histograms."}
          </p>
        )}
      </Panel>
    </div>
  );
}

function OtherHistograms({ memory }: { memory: Memory }) {
  const { selection, route } = useScope();
  const id = memory.jvm_id ?? Number(route["histogram-jvm-id"]);
  const jvm = memory.jvms.find(({ jvm_id }) => jvm_id === id) ?? memory.jvms.at(-1);
  if (!jvm || !hasTimes(route) || (jvm.first_ms >= selection.from && jvm.last_ms < selection.to))
    return null;
  const all = showing(wholeRange({ from: jvm.first_ms, to: jvm.last_ms }));
  return (
    <Note>
      There are histograms outside the selection, and a slow leak may show only with them.{" "}
      <a href={linkTo({ ...all, "histogram-jvm-id": jvm.jvm_id })}>
        Show all {count(jvm.histograms)}
      </a>
    </Note>
  );
}

const hasTimes = (route: Route) => Boolean(route.from ?? route.at);

/** Until the user chooses a time, it reads all histograms: a leak takes longer than the default. */
export function MemoryView() {
  const { jvmParameters, selection, revision, route, live } = useScope();
  const moments = { histogram: route.histogram, baseline: route["baseline-histogram"] };
  const range = hasTimes(route) && { from: selection.from, to: live ? undefined : selection.to };
  const memory = useApi(
    "memory",
    {
      ...jvmParameters,
      ...range,
      ...moments,
      "histogram-jvm-id": route["histogram-jvm-id"],
      limit: MAX_CLASSES,
    },
    revision + (live ? selection.to : 0),
  );
  return (
    <>
      <div class="toolbar">
        {memory.data?.histogram_id && (
          <>
            <JvmChoice memory={memory.data} />
            <HistogramChoice memory={memory.data} />
          </>
        )}
        {(moments.histogram ?? moments.baseline) && (
          <button class="bare link" onClick={() => navigate(NO_HISTOGRAMS)}>
            Show the latest
          </button>
        )}
        <span class="spacer" />
        <HeapActions />
      </div>
      <WholeJvmNote />
      <HeapSummaries />
      <Loaded from={memory}>
        {(data) => (
          <>
            <OtherHistograms memory={data} />
            <div class="split">
              <Classes memory={data} />
              <Growth memory={data} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
