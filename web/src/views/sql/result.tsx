import type { SqlResult, SqlRow } from "../../api/types";
import { SignedBar } from "../../components/activity";
import { type Column, Grid } from "../../components/grid";
import { Empty } from "../../components/states";
import { TimeChart } from "../../components/time-chart";
import { useZone } from "../../hooks/zone";
import { decimal, largest } from "../../logic/format";
import { reachOf } from "../../logic/series";
import { measureColumns, numberColumns, resultSteps, timeColumns } from "../../logic/sql";
import { timeText } from "../../logic/time";

const CHARACTER_PX = 7.2;

export function ResultTable({ result }: { result: SqlResult }) {
  const numbers = numberColumns(result);
  const columns = result.columns.map((name): Column<SqlRow> => {
    const longest = largest([
      name.length + 2,
      ...result.rows.slice(0, 200).map((row) => String(row[name]).length),
    ]);
    return {
      title: name,
      width: Math.min(640, 24 + longest * CHARACTER_PX),
      value: (row) => row[name],
      format: numbers.includes(name) ? String : undefined,
      render: (row) => row[name]?.toString() ?? <span class="muted">NULL</span>,
    };
  });
  return <Grid label="Result" rows={result.rows} columns={columns} />;
}

/** Lines where the result has times, and otherwise bars of its first number. */
export function ResultChart({ result }: { result: SqlResult }) {
  const zone = useZone();
  const steps = resultSteps(result);
  if (steps) {
    const range = { from: steps.starts[0] ?? 0, to: steps.ends.at(-1) ?? 1 };
    return <TimeChart label="Result" steps={steps} range={range} format={decimal} sparse />;
  }
  const [measure, ...others] = measureColumns(result);
  if (!measure) return <Empty title="A chart needs a column of numbers" />;
  const labels = result.columns.filter((name) => name !== measure && !others.includes(name));
  const times = timeColumns(result);
  const textOf = (row: SqlRow, name: string) =>
    times.includes(name) && typeof row[name] === "number" ? timeText(row[name], zone) : row[name];
  const value = (row: SqlRow) => (row[measure] === null ? null : Number(row[measure]));
  const [below, above] = reachOf(result.rows.map(value));
  const columns: Column<SqlRow>[] = [
    {
      title: labels.join(", ") || "Row",
      value: (row) => labels.map((name) => textOf(row, name)).join(", "),
    },
    { title: measure, width: 140, format: decimal, value },
    {
      title: "Bar",
      value,
      render: (row) => <SignedBar value={value(row) ?? 0} below={below} above={above} />,
    },
  ];
  return <Grid label="Result" rows={result.rows} columns={columns} />;
}
