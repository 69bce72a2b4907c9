import { useState } from "preact/hooks";
import type { Caller, CallTime, Categories, Category, Timeline } from "../api/types";
import { Swatch } from "../components/activity";
import { FrameLine, SourceLink } from "../components/frame";
import { type Column, Grid } from "../components/grid";
import { Panel } from "../components/panel";
import { Loaded, Note } from "../components/states";
import { replaceRoute } from "../hooks/route";
import { useScope, useSelection } from "../hooks/scope";
import { frameOf } from "../logic/amounts";
import { type MethodRow, methodRows } from "../logic/calls";
import { count, decimal, threadTime } from "../logic/format";
import { evenSteps, seriesColour } from "../logic/series";
import { ExpiredNote, EmptySelection } from "./empty-selection";
import { percentileColumns } from "./percentile-columns";
import { PercentileBands, SelectionChart } from "./selection-chart";

const TIME_COLUMNS: Column<CallTime>[] = [
  { title: "Total", width: 68, format: threadTime, value: (row) => row.total_ms },
  { title: "Samples", width: 68, format: count, value: (row) => row.samples },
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
const FUTURES = {
  title: "waiting for a future",
  series: "activity:waiting",
  frame: "^java\\.util\\.concurrent\\.(CompletableFuture|FutureTask)\\.(join|get)$",
};

function Callers({ category }: { category: Category }) {
  const rows = methodRows(category);
  const keyOf = ({ method, rest }: MethodRow) => rest ?? String(method);
  const [key, setKey] = useState<string>();
  const chosen = rows.find((row) => keyOf(row) === key) ?? rows[0];
  return (
    <Panel title={`Callers: ${category.category}`} class="wide">
      <Grid
        label="Callers"
        rows={rows}
        columns={[...TIME_COLUMNS, METHOD_COLUMN]}
        keyOf={keyOf}
        chosen={chosen && keyOf(chosen)}
        onChoose={(row) => setKey(keyOf(row))}
      />
      {chosen && chosen.lines.length > 1 && (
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

function OverTime({ names }: { names: string[] }) {
  const timeline = useSelection("timeline", { by: "category", points: 200 });
  const linesOf = ({ series }: Timeline) =>
    series
      .filter(({ name }) => names.includes(name))
      .map(({ name, values }) => ({
        label: name,
        colour: seriesColour(names.indexOf(name)),
        values,
        isMean: true,
      }));
  return (
    <Panel title="Mean threads in each category">
      <Loaded from={timeline}>
        {(data) => (
          <SelectionChart
            label="Threads by category"
            steps={evenSteps(data, linesOf(data))}
            format={decimal}
            stack
          />
        )}
      </Loaded>
    </Panel>
  );
}

export function CallsView() {
  const { route } = useScope();
  const answer = useSelection("categories");
  const show = ({ categories: known, futures, jvms }: Categories) => {
    const categories = futures ? [...known, { ...futures, category: FUTURES.title }] : known;
    const chosen = categories.find(({ category }) => category === route.category) ?? categories[0];
    if (!chosen) {
      return (
        <EmptySelection title="No external calls in this selection">
          This view shows time in JDBC, HTTP and other known client libraries.
        </EmptySelection>
      );
    }
    const isFutures = !known.includes(chosen);
    const names = known.map(({ category }) => category).sort();
    const nameColumn: Column<Category> = {
      title: "Category",
      value: ({ category }) => category,
      render: ({ category }) => (
        <>
          <Swatch
            of={names.includes(category) ? seriesColour(names.indexOf(category)) : "waiting"}
          />
          {category}
        </>
      ),
    };
    const title = `Threads ${isFutures ? "" : "in "}${chosen.category}${jvms > 1 ? ", per JVM" : ""}`;
    return (
      <>
        {isFutures && (
          <Note>
            A stack does not show what will complete a future. It can be an external call, as after
            sendAsync(…).join(), or other work in this JVM.
          </Note>
        )}
        <div class="split">
          {names.length > 0 && <OverTime names={names} />}
          <Panel title={title} class="wide">
            <PercentileBands
              label={title}
              series={isFutures ? FUTURES.series : `category:${chosen.category}`}
              frame={isFutures ? FUTURES.frame : undefined}
              format={decimal}
            />
          </Panel>
        </div>
        <div class="split">
          <Panel title="Categories">
            <Grid
              label="Categories"
              rows={categories}
              columns={[...TIME_COLUMNS, nameColumn]}
              keyOf={({ category }) => category}
              chosen={chosen.category}
              onChoose={({ category }) => replaceRoute({ category })}
            />
          </Panel>
          <Callers key={chosen.category} category={chosen} />
        </div>
      </>
    );
  };
  return (
    <>
      <ExpiredNote until={answer.data?.rollups_until_ms} />
      <Loaded from={answer}>{show}</Loaded>
    </>
  );
}
