import type { SqlResult, SqlRow } from "../api/types";
import { seriesColour, type Steps } from "./series";
import type { Range } from "./time";

const EARLIEST_EPOCH_MS = 1e11;
const MAX_LINES = 8;

export function starterQuery(service: string, { from, to }: Range): string {
  return `SELECT pool, activity, sum(weight_ms) / 1000.0 AS thread_seconds
FROM samples
WHERE service = '${service.replaceAll("'", "''")}' AND time_ms >= ${from} AND time_ms < ${to} AND activity != 'idle'
GROUP BY pool, activity ORDER BY thread_seconds DESC`;
}

const TEXT_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON.parse would round integers past 2^53. No cell is a list, so a list marks one. */
export function parseResult(json: string): SqlResult {
  const isLarge = (token: string) => /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(+token);
  const result: SqlResult = JSON.parse(
    json.replace(TEXT_OR_NUMBER, (token) => (isLarge(token) ? `["${token}"]` : token)),
  );
  for (const row of result.rows) {
    for (const [name, cell] of Object.entries(row))
      if (Array.isArray(cell)) row[name] = BigInt(cell[0]);
  }
  return result;
}

/** As the daemon writes it: a spreadsheet must not take text for a formula. */
function csvCell(cell: SqlRow[string] | undefined): string {
  if (typeof cell !== "string") return String(cell ?? "");
  const text = /^ *[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
  return text !== cell || /^$|[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvOf = ({ columns, rows }: SqlResult) =>
  [columns, ...rows.map((row) => columns.map((name) => row[name]))]
    .map((cells) => `${cells.map(csvCell).join()}\n`)
    .join("");

export const numberColumns = ({ columns, rows }: SqlResult) =>
  columns.filter(
    (name) =>
      rows.some((row) => row[name] !== null) && rows.every((row) => typeof row[name] !== "string"),
  );

/** Epoch milliseconds, or UTC text as SQLite writes it. NaN for anything else. */
function timeOf(value: unknown): number {
  if (typeof value === "number")
    return value > EARLIEST_EPOCH_MS && value < 100 * EARLIEST_EPOCH_MS ? value : NaN;
  const text = String(value);
  return /^\d{4}-\d\d-\d\d \d\d:\d\d/.test(text) ? Date.parse(`${text.replace(" ", "T")}Z`) : NaN;
}

export const timeColumns = ({ columns, rows }: SqlResult) =>
  columns.filter(
    (name) =>
      rows.some(
        (row) => timeOf(row[name]) && (typeof row[name] === "string" || /_ms$/.test(name)),
      ) && rows.every((row) => row[name] === null || timeOf(row[name])),
  );

/** The numbers that are amounts, and not times or names of things. */
export function measureColumns(result: SqlResult): string[] {
  const times = timeColumns(result);
  return numberColumns(result).filter(
    (name) => !times.includes(name) && !/(^|_)(id|pid|tid|line)$/.test(name),
  );
}

/** The result's numbers over time, if it has one row for each of several times. */
export function resultSteps(result: SqlResult): Steps | undefined {
  const time = timeColumns(result).find((name) => result.rows.every((row) => row[name] !== null));
  const measures = measureColumns(result);
  if (!time || !measures.length || result.rows.length < 2) return undefined;
  const rows = [...result.rows].sort((a, b) => timeOf(a[time]) - timeOf(b[time]));
  const starts = rows.map((row) => timeOf(row[time]));
  const spacings = starts.slice(1).map((start, index) => start - (starts[index] ?? 0));
  if (spacings.includes(0)) return undefined;
  const usual = [...spacings].sort((a, b) => a - b)[Math.floor((spacings.length - 1) / 2)] ?? 0;
  return {
    starts,
    ends: starts.map((start, index) => {
      const spacing = spacings[index] ?? usual;
      return start + (spacing < 2 * usual ? spacing : usual);
    }),
    lines: measures.slice(0, MAX_LINES).map((name, index) => ({
      label: name,
      colour: seriesColour(index),
      values: rows.map((row) => (row[name] === null ? null : Number(row[name]))),
    })),
  };
}
