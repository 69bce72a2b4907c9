import type { Dwell, Histogram, Spot } from "../api/types";
import { Segments } from "../components/controls";
import { FrameLine } from "../components/frame";
import { type Column, Grid } from "../components/grid";
import { Figures, Panel } from "../components/panel";
import { Loaded } from "../components/states";
import { ThreadName } from "../components/thread-name";
import { replaceRoute, navigate } from "../hooks/route";
import { useScope, useSelection } from "../hooks/scope";
import { CALL_KEYS } from "../logic/calls";
import { count, decimal, duration, type Format, largest, percent, plural } from "../logic/format";
import { shortName } from "../logic/frame";
import { shortTimeText } from "../logic/time";
import { ExpiredNote, EmptySelection } from "./empty-selection";
import { Search } from "./profile/controls";
import { PercentileBands } from "./selection-chart";

const MEASURES = [
  ["", "Threads"],
  ["dwell", "Dwell"],
] as const;

const METHOD_COLUMNS: Column<Spot>[] = [
  { title: "Share", width: 60, format: percent, value: ({ share }) => share },
  {
    title: "Method",
    value: ({ name }) => name,
    render: ({ name, app }) => <FrameLine name={name} app={app} />,
  },
];

function Distribution({
  histogram,
  format,
  noun,
}: {
  histogram: Histogram;
  format: Format;
  noun: string;
}) {
  const { bins, dumps, jvms } = histogram;
  if (!dumps) return <p class="padded muted">No {noun}s in this selection.</p>;
  const top = largest(bins.map(({ share }) => share));
  const labelEvery = Math.ceil(bins.length / 7);
  return (
    <>
      <Figures
        class="tiles"
        of={[
          ...(["p50", "p90", "p99", "max"] as const).map(
            (name) => [name, format(histogram[name] ?? 0)] as const,
          ),
          [jvms > 1 ? `${noun}s, per JVM` : `${noun}s`, count(dumps)],
        ]}
      />
      <div class="histogram" role="list">
        {bins.map((bin, index) => {
          const values =
            bin.to - bin.from > 1
              ? `${format(bin.from)} to under ${format(bin.to)}`
              : format(bin.from);
          const text = `${values}: ${percent(bin.share)}, ${plural(bin.dumps, noun)}`;
          return (
            <div role="listitem" title={text} aria-label={text}>
              {bin.dumps > 0 && <i style={{ height: `${(100 * bin.share) / top}%` }} />}
              {index % labelEvery === 0 && <span>{format(bin.from)}</span>}
            </div>
          );
        })}
      </div>
    </>
  );
}

function Dwells({ method }: { method: string }) {
  const { zone, now, selection } = useScope();
  const startText = (time: number) => shortTimeText(time, zone, now);
  const dwells = useSelection("dwells", { method, limit: 100 });
  const columns: Column<Dwell>[] = [
    {
      title: "Dwell",
      width: 76,
      format: duration,
      value: (dwell) => dwell.dwell_ms,
      render: (dwell) => `${dwell.ongoing ? "≥ " : ""}${duration(dwell.dwell_ms)}`,
    },
    { title: "Dumps", width: 60, format: count, value: (dwell) => dwell.dumps },
    {
      title: "From",
      width: 24 + 7 * startText(selection.from).length,
      value: (dwell) => dwell.started_ms,
      render: (dwell) => startText(dwell.started_ms),
    },
    {
      title: "Thread",
      value: (dwell) => dwell.thread_name,
      render: (dwell) => <ThreadName name={dwell.thread_name} />,
    },
  ];
  const openDump = (dwell: Dwell) =>
    navigate({
      view: "threads",
      instant: dwell.started_ms,
      "instant-jvm-id": dwell.jvm_id,
      "thread-id": dwell.thread_id,
    });
  return (
    <Panel
      title="Longest dwells"
      class="wide"
      aside="This is not latency: one dwell can cover several calls"
    >
      <Loaded from={dwells}>
        {(rows) => <Grid label="Longest dwells" rows={rows} columns={columns} onOpen={openDump} />}
      </Loaded>
    </Panel>
  );
}

/** `subject` is the series of a method, a class or a package. Only a method has dwells. */
function OverTime({ subject }: { subject: string }) {
  const [, kind, name = subject] = /^(\w+):(.*)/s.exec(subject) ?? [];
  const method = kind === "method" ? name : undefined;
  const { route } = useScope();
  const isDwell = route.measure === "dwell" && Boolean(method);
  const series = isDwell ? `dwell:${name}` : subject;
  const format = isDwell ? duration : decimal;
  const histogram = useSelection("histogram", { series, bins: 30 });
  const isCall = CALL_KEYS.some(([key]) => key === kind);
  const title = `${isDwell ? "Dwell" : "Threads"} ${isCall ? "with" : "in"} ${method ? shortName(method) : `the ${kind} ${name}`}${(histogram.data?.jvms ?? 0) > 1 ? ", per JVM" : ""}`;
  const measures = (
    <Segments
      label="Measure"
      value={isDwell ? "dwell" : ""}
      options={MEASURES}
      onChange={(measure) => navigate({ measure })}
    />
  );
  // The row that was charted has neither.
  const also = [
    kind === "package" && "the packages below it",
    !isCall && (route.activity ?? "all") === "all" && "idle threads",
  ].filter(Boolean);
  return (
    <div class="column">
      <ExpiredNote until={histogram.data?.rollups_until_ms} />
      <Panel
        title={title}
        aside={method ? measures : also.length > 0 && `with ${also.join(", and ")}`}
      >
        <PercentileBands key={isDwell} label={title} series={series} format={format} />
      </Panel>
      <div class="split">
        <Panel title="Histogram">
          <Loaded from={histogram}>
            {(data) => (
              <Distribution histogram={data} format={format} noun={isDwell ? "dwell" : "dump"} />
            )}
          </Loaded>
        </Panel>
        {method && <Dwells method={method} />}
      </div>
    </div>
  );
}

export function PercentilesView() {
  const { route } = useScope();
  const methods = useSelection("hotspots", {
    sort: "total",
    limit: 2000,
    search: route.search,
  });
  const spots = methods.data?.hotspots ?? [];
  const isOwn = ({ app, file }: Spot) => Number(Boolean(app && file));
  const rows = [...spots].sort((a, b) => isOwn(b) - isOwn(a));
  const method = route.series ? undefined : (route.method ?? rows[0]?.name);
  const subject = route.series ?? (method && `method:${method}`);
  return (
    <div class="split">
      <div class="column picker">
        <div class="toolbar">
          <Search label="Search methods" />
        </div>
        <Loaded from={methods}>
          {() => (
            <Grid
              label="Methods"
              rows={rows}
              columns={METHOD_COLUMNS}
              keyOf={({ name }) => name}
              chosen={method}
              onChoose={({ name }) => replaceRoute({ method: name, series: undefined })}
            />
          )}
        </Loaded>
      </div>
      {subject ? (
        <OverTime key={subject} subject={subject} />
      ) : (
        methods.data && <EmptySelection title="No busy methods in this selection" />
      )}
    </div>
  );
}
