import { useState } from "preact/hooks";
import type { Caller, CallTime, Categories, Category, Timeline } from "../../api/types";
import { Swatch } from "../../components/activity";
import { Segments } from "../../components/controls";
import { FrameLine, SourceLink } from "../../components/frame";
import { type Column, Grid } from "../../components/grid";
import { Panel } from "../../components/panel";
import { Loaded, Note } from "../../components/states";
import { linkTo, navigate, replaceRoute } from "../../hooks/route";
import { useChartRange, useScope, useSelection } from "../../hooks/scope";
import { frameOf } from "../../logic/amounts";
import { CALL_KEYS, type CallKey, type MethodRow, methodRows } from "../../logic/calls";
import { count, decimal, partOf, threadTime } from "../../logic/format";
import { evenSteps, seriesColour } from "../../logic/series";
import { ExpiredNote, EmptySelection } from "../empty-selection";
import { percentileColumns } from "../percentile-columns";
import { PercentileBands, SelectionChart } from "../selection-chart";

type Grouping = CallKey | "category";

const GROUPINGS: (readonly [Grouping, string])[] = [["category", "Category"], ...CALL_KEYS];

/** As many as there are colours, less one for the rest. */
const CHARTED = 7;
const OTHER = "(other)";

const NEEDS_SETTING =
  "jstrata reads these from a live JVM, and only with the setting read-requests.";
const WHY_EMPTY: Record<CallKey, string> = {
  peer: "Only the samples of a live JVM have peers.",
  path: "Only the samples of a live JVM have files.",
  statement: NEEDS_SETTING,
  request: NEEDS_SETTING,
};

const TOTAL_COLUMNS: Column<CallTime>[] = [
  { title: "Total", width: 68, format: threadTime, value: (row) => row.total_ms },
  { title: "Samples", width: 68, format: count, value: (row) => row.samples },
];

const TIME_COLUMNS: Column<CallTime>[] = [
  ...TOTAL_COLUMNS,
  ...percentileColumns(decimal, 40, "Threads in it at once, per JVM"),
];

const METHOD_COLUMN: Column<MethodRow> = {
  title: "Application method",
  value: ({ method }) => method,
  render: (row) =>
    row.method ? (
      <FrameLine frame={frameOf(row)} app />
    ) : (
      <span class="muted">{row.rest ?? "no application frame"}</span>
    ),
};

const LINE_COLUMN: Column<Caller> = {
  title: "Line",
  value: ({ line }) => line,
  render: (caller) => <SourceLink frame={frameOf(caller)} />,
};

/** The daemon counts them beside the categories, and not as one. */
const FUTURES = "waiting for a future";

const colourOf = (name: string, charted: string[]) =>
  seriesColour(charted.includes(name) ? charted.indexOf(name) : CHARTED);

function Callers({ category, title }: { category: Category; title: string }) {
  const rows = methodRows(category);
  const keyOf = ({ method, rest }: MethodRow) => rest ?? String(method);
  const [key, setKey] = useState<string>();
  const chosen = rows.find((row) => keyOf(row) === key) ?? rows[0];
  return (
    <Panel title={title} class="wide">
      <Grid
        label="Callers"
        rows={rows}
        columns={[...TIME_COLUMNS, METHOD_COLUMN]}
        keyOf={keyOf}
        chosen={chosen && keyOf(chosen)}
        onChoose={(row) => setKey(keyOf(row))}
      />
      {category.category && chosen && chosen.lines.length > 1 && (
        <Grid
          label="Lines"
          rows={chosen.lines}
          maxRows={3}
          columns={[...TIME_COLUMNS, LINE_COLUMN]}
        />
      )}
    </Panel>
  );
}

function OverTime({ by, names, title }: { by: Grouping; names: string[]; title: string }) {
  const limit = by === "category" ? undefined : CHARTED;
  const timeline = useSelection("timeline", { ...useChartRange(), by, limit, points: 200 });
  const linesOf = ({ series, futures }: Timeline) =>
    (futures ? [...series, { name: FUTURES, values: futures }] : series)
      .filter(({ name }) => limit ?? names.includes(name))
      .map(({ name, values }) => ({
        label: limit && name.length > 22 ? `${name.slice(0, 21)}…` : name,
        colour: colourOf(name, names),
        values,
        isMean: true,
      }));
  return (
    <Panel title={`Mean threads by ${title}`} class={limit ? "by-call" : ""}>
      <Loaded from={timeline}>
        {(data) => (
          <SelectionChart
            label={`Threads by ${title}`}
            steps={evenSteps(data, linesOf(data))}
            format={decimal}
            stack
          />
        )}
      </Loaded>
    </Panel>
  );
}

/** The chosen value in full, and the views that it can be followed into. */
function Chosen({ by, name }: { by: CallKey; name: string }) {
  const only = { [by]: name, category: undefined };
  return (
    <div class="chosen-call">
      <code tabIndex={0}>{name}</code>
      <p class="choices">
        <a href={linkTo({ ...only, view: "tree" })}>Call tree</a>
        <a href={linkTo({ ...only, view: "percentiles", series: `${by}:${name}` })}>Percentiles</a>
        <a href={linkTo({ ...only, view: "compare" })}>Compare</a>
        {CALL_KEYS.filter(([key]) => key !== by).map(([key, title]) => (
          <a href={linkTo({ ...only, "calls-by": key })}>Its {title.toLowerCase()}s</a>
        ))}
      </p>
    </div>
  );
}

function Groups({ by, answer }: { by: Grouping; answer: Categories }) {
  const { route } = useScope();
  const { categories: known, futures, jvms, total } = answer;
  const heading = GROUPINGS.find(([key]) => key === by)?.[1] ?? "";
  const noun = heading.toLowerCase();
  const plural = by === "category" ? "Categories" : `${heading}s`;
  const nameOf = (row: Category) => row[by] ?? "";
  const rows = futures
    ? [...known, { ...futures, category: FUTURES }].sort((a, b) => b.total_ms - a.total_ms)
    : known;
  const chosen = rows.find((row) => nameOf(row) === route.category) ?? rows[0];
  if (!chosen)
    return by === "category" ? (
      <EmptySelection title="No known client library in this selection">
        The categories are JDBC, HTTP and other common clients. For calls over plain sockets, see
        the <a href={linkTo({ "calls-by": "peer" })}>time by peer</a>.
      </EmptySelection>
    ) : (
      <EmptySelection title={`No ${plural.toLowerCase()} in this selection`}>
        {WHY_EMPTY[by]}
      </EmptySelection>
    );
  const [name, isFutures] = [nameOf(chosen), !known.includes(chosen)];
  const all = rows.map(nameOf).filter((each) => each !== OTHER);
  const names = (by === "category" ? all : all.slice(0, CHARTED)).sort();
  const nameColumn: Column<Category> = {
    title: heading,
    value: nameOf,
    render: (row) => (
      <>
        <Swatch of={colourOf(nameOf(row), names)} />
        <span class="clipped">
          {row.peer_service && <b>{row.peer_service} </b>}
          {nameOf(row)}
        </span>
      </>
    ),
  };
  // Statements often differ only late, so they get the room. The chart has their percentiles.
  const figures = by === "statement" ? TOTAL_COLUMNS : TIME_COLUMNS;
  const subject = by === "category" ? `${isFutures ? "" : "in "}${name}` : `with this ${noun}`;
  const title = `Threads ${subject}${jvms > 1 ? ", per JVM" : ""}`;
  return (
    <>
      {Object.values(answer.peer_notes).map((note) => (
        <Note warn>{note}</Note>
      ))}
      {isFutures && (
        <Note>
          A stack does not show what will complete a future. It can be an external call, as after
          sendAsync(…).join(), or other work in this JVM.
        </Note>
      )}
      {name === OTHER && (
        <Note>
          This row holds the values that the store did not keep, because there were too many
          different ones.
        </Note>
      )}
      <div class="split">
        <OverTime by={by} names={names} title={noun} />
        <Panel title={title} class="wide">
          <PercentileBands
            label={title}
            series={isFutures ? "futures" : `${by}:${name}`}
            format={decimal}
          />
        </Panel>
      </div>
      <div class="split">
        <Panel
          title={plural}
          class={by === "category" ? "" : "wide"}
          aside={total > known.length && partOf(known.length, total, noun)}
        >
          <Grid
            label={plural}
            rows={rows}
            columns={[...figures, nameColumn]}
            keyOf={nameOf}
            chosen={name}
            onChoose={(row) => replaceRoute({ category: nameOf(row) })}
          />
        </Panel>
        <Callers
          key={name}
          category={chosen}
          title={by === "category" ? `Callers: ${name}` : "Where in the application"}
        />
      </div>
      {by !== "category" && <Chosen by={by} name={name} />}
    </>
  );
}

function Grouped({ by }: { by: Grouping }) {
  const answer = useSelection("categories", { by });
  return (
    <>
      <ExpiredNote until={answer.data?.rollups_until_ms} />
      <Loaded from={answer}>{(data) => <Groups by={by} answer={data} />}</Loaded>
    </>
  );
}

export function CallsView() {
  const { route } = useScope();
  const by = GROUPINGS.find(([key]) => key === route["calls-by"])?.[0] ?? "category";
  return (
    <>
      <div class="toolbar">
        <span class="muted">Time by</span>
        <Segments
          label="Time by"
          value={by}
          options={GROUPINGS}
          onChange={(key) => navigate({ "calls-by": key, category: undefined })}
        />
      </div>
      <Grouped key={by} by={by} />
    </>
  );
}
