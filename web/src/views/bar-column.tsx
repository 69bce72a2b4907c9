import { Bar } from "../components/activity";
import type { Column } from "../components/grid";

/** A column of bars. `share` is from 0 to 1. */
export function barColumn<Row>(share: (row: Row) => number, colour?: string): Column<Row> {
  return {
    title: "Bar",
    width: 80,
    minor: true,
    value: share,
    render: (row) => <Bar share={share(row)} colour={colour} />,
  };
}
