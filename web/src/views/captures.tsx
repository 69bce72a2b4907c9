import { useState } from "preact/hooks";
import type {
  Capture,
  CaptureDetail,
  CaptureKind,
  Captures,
  Hotspots,
  MethodTiming,
  Spot,
} from "../api/types";
import { Field, Segments, Select } from "../components/controls";
import { FrameLine, FrameName } from "../components/frame";
import { type Column, Grid } from "../components/grid";
import { Panel } from "../components/panel";
import { Loaded, Note } from "../components/states";
import type { Remote } from "../hooks/api";
import { navigate, linkTo } from "../hooks/route";
import { useScope, useSelection } from "../hooks/scope";
import { selfOf, totalOf } from "../logic/amounts";
import { bytes, count, duration, type Format, partOf, percent, plural } from "../logic/format";
import { className, parseFrame } from "../logic/frame";
import { selectingInContext } from "../logic/ranges";
import { barColumn } from "./bar-column";
import { OperationButton } from "./operation-button";
import { EmptySelection } from "./empty-selection";
import { percentileColumns } from "./percentile-columns";
import { nameColumn } from "./profile/columns";
import { CAPTURE_KINDS } from "./profile/controls";

const nanoseconds: Format = (value) => duration(value / 1e6);
const UNIT_FORMATS = { ns: nanoseconds, bytes, count };
const DURATIONS = ["5s", "30s", "1m", "2m", "5m"].map((text) => [text, `for ${text}`] as const);

const DETAIL_TITLES: Record<string, string> = {
  io: "Peer or path",
  lock: "Lock",
  method: "Method",
  wall: "Thread state",
};

const TIMING_COLUMNS: Column<MethodTiming>[] = [
  { title: "Calls", width: 88, format: count, value: (row) => row.calls },
  ...(["total", "mean", "min", "max"] as const).map((name) => ({
    title: name,
    width: 76,
    format: nanoseconds,
    value: (row: MethodTiming) => row[`${name}_ns`],
  })),
  { title: "Method", value: (row) => row.method, render: (row) => <FrameName name={row.method} /> },
];

function detailColumns({ kind, unit, total }: CaptureKind): Column<CaptureDetail>[] {
  const share = (row: CaptureDetail) => row.total / (total || 1);
  const only = (applies: boolean, ...columns: Column<CaptureDetail>[]) => (applies ? columns : []);
  return [
    { title: "Total", width: 80, format: UNIT_FORMATS[unit], value: (row) => row.total },
    { title: "Share", width: 62, format: percent, value: share },
    barColumn(share),
    { title: "Events", width: 72, format: count, value: (row) => row.events },
    ...only(unit === "ns", ...percentileColumns(nanoseconds, 72, "Duration of one event")),
    ...only(kind === "io", { title: "Bytes", width: 80, format: bytes, value: (row) => row.bytes }),
    {
      title: DETAIL_TITLES[kind] ?? "Class",
      value: (row) => row.detail,
      render: ({ detail }) =>
        kind === "io" ? detail : <FrameName name={className(detail ?? "unknown")} />,
    },
    ...only(kind === "exception", {
      title: "Thrown in",
      value: (row) => row.site,
      render: ({ site }) => site && <FrameLine frame={parseFrame(site)} />,
    }),
  ];
}

function TakeCapture() {
  const [length, setLength] = useState<string>("30s");
  const [methods, setMethods] = useState("");
  return (
    <OperationButton
      title="Take a capture"
      route="captures"
      request={{
        duration: length,
        methods: methods ? methods.split(/[\s,]+/).filter(Boolean) : undefined,
      }}
      outcome={({ events, untimed_methods: untimed }) => (
        <>
          <p>{plural(events, "event")} were stored, and their time is now selected.</p>
          {untimed.length > 0 && (
            <Note warn>No calls were timed of {untimed.join(", ")}. Check the spelling.</Note>
          )}
        </>
      )}
      noun="capture"
      leadsTo={({ from_ms: from, to_ms: to }) => ({
        ...selectingInContext({ from, to: to + 1 }),
        view: "captures",
      })}
    >
      <Select<string> label="Duration" value={length} options={DURATIONS} onChange={setLength} />
      <Field
        label="Methods to time exactly, on JDK 25: com.acme.Cart::add"
        value={methods}
        onCommit={setMethods}
      />
    </OperationButton>
  );
}

function SelfTimes({ title, answer }: { title: string; answer: Remote<Hotspots> }) {
  const columnsOf = (data: Hotspots): Column<Spot>[] => {
    const share = (spot: Spot) => selfOf(spot, data.unit) / totalOf(data, data.unit);
    return [
      { title: "Self", width: 62, format: percent, value: share },
      barColumn(share, "running"),
      nameColumn("Method"),
    ];
  };
  return (
    <Panel title={title} aside={answer.data && plural(answer.data.samples, "sample")}>
      <Loaded from={answer}>
        {(data) => (
          <Grid
            label={title}
            rows={data.hotspots.filter((spot) => selfOf(spot, data.unit))}
            columns={columnsOf(data)}
          />
        )}
      </Loaded>
    </Panel>
  );
}

/** The latest capture's samples, beside what dumps saw running in the same seconds. */
function CpuBesideDumps({ captures }: { captures: Capture[] }) {
  const { selection } = useScope();
  const byTime = [...captures].sort((a, b) => b.to_ms - a.to_ms);
  const to = byTime[0]?.to_ms ?? selection.to;
  // One recording may be stored as several chunks that touch.
  const from = byTime.reduce(
    (start, chunk) => (chunk.to_ms >= start - 1000 ? Math.min(start, chunk.from_ms) : start),
    to,
  );
  const seconds = { from: Math.max(from, selection.from), to: Math.min(to + 1, selection.to) };
  const captured = useSelection("hotspots", {
    ...seconds,
    capture: "cpu",
    activity: undefined,
  });
  const dumped = useSelection("hotspots", { ...seconds, activity: "running" });
  return (
    <div class="split">
      <SelfTimes title="The latest capture, without safepoints" answer={captured} />
      <SelfTimes title="Dumps of the same seconds, at safepoints" answer={dumped} />
    </div>
  );
}

function Events({ answer, kind }: { answer: Captures; kind: CaptureKind }) {
  const timings = kind.kind === "method" ? answer.method_timings : [];
  const open = ({ detail }: CaptureDetail) =>
    navigate({ view: "tree", capture: kind.kind, detail: detail ?? undefined });
  if (!kind.events && !timings.length)
    return <EmptySelection title="The captures have no such events" />;
  if (kind.kind === "cpu") return <CpuBesideDumps captures={answer.captures} />;
  return (
    <>
      {timings.length > 0 && (
        <Panel title="Exact counts and times of all calls">
          <Grid label="Method timings" rows={timings} columns={TIMING_COLUMNS} />
        </Panel>
      )}
      <Grid
        key={kind.kind}
        label="Captured events"
        rows={kind.details}
        columns={detailColumns(kind)}
        onOpen={open}
      />
      <p class="status-line">
        {plural(kind.events, "event")} · {partOf(kind.details.length, kind.detail_count, "row")} ·
        click one for its call tree
      </p>
    </>
  );
}

export function CapturesView() {
  const { route } = useScope();
  const answer = useSelection("captures", { activity: undefined, limit: 1000 });
  const chosen = route.capture ?? "cpu";
  const kindOf = (name: string) => answer.data?.kinds.find(({ kind }) => kind === name);
  const kinds = CAPTURE_KINDS.map(
    ([name, title]) => [name, `${title} (${count(kindOf(name)?.events ?? 0)})`] as const,
  );
  const show = (data: Captures) => {
    const kind = kindOf(chosen);
    if (!data.captures.length || !kind) {
      return (
        <EmptySelection title="No capture in this selection" wholeJvm>
          A Flight Recorder capture shows what dumps cannot: CPU without safepoint bias,
          allocations, exceptions, and true durations of I/O and lock waits.
        </EmptySelection>
      );
    }
    const notes = [...new Set(data.captures.flatMap((capture) => capture.notes ?? []))];
    return (
      <>
        {notes.length > 0 && <Note>{notes.join(" ")}</Note>}
        <Events answer={data} kind={kind} />
      </>
    );
  };
  return (
    <>
      <div class="toolbar">
        {Boolean(answer.data?.captures.length) && (
          <>
            <Segments<string>
              label="Kind of event"
              value={chosen}
              options={kinds}
              onChange={(capture) => navigate({ capture, detail: undefined })}
            />
            <a href={linkTo({ view: "tree", capture: chosen, detail: undefined })}>Call tree</a>
            <a href={linkTo({ view: "flame", capture: chosen, detail: undefined })}>Flame graph</a>
          </>
        )}
        <span class="spacer" />
        <TakeCapture />
      </div>
      <Loaded from={answer}>{show}</Loaded>
    </>
  );
}
