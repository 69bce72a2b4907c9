import type { Percentiles } from "../api/types";
import type { Column } from "../components/grid";
import type { Format } from "../logic/format";

export function percentileColumns(
  format: Format,
  width: number,
  hint: string,
): Column<Percentiles>[] {
  return (["p50", "p90", "p99", "max"] as const).map((name) => ({
    title: name,
    hint,
    width,
    minor: true,
    format,
    value: (row) => row[name],
  }));
}
