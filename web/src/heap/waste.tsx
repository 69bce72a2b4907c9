import type { Waste, Wasted } from "../api/heap-types";
import { type Column, Grid } from "../components/grid";
import { Panel } from "../components/panel";
import { bytes, count } from "../logic/format";
import type { HeapViewProps } from "./path";

const COLUMNS: Column<Wasted>[] = [
  { title: "Wasted", width: 84, format: bytes, value: (row) => row.wasted_bytes },
  { title: "Count", width: 92, format: count, value: (row) => row.count },
  {
    title: "What",
    width: 320,
    value: (row) => row.class ?? `A text of length ${count(row.length ?? 0)}`,
  },
  { title: "One is in", value: (row) => row.field },
];

function Section({ title, waste }: { title: string; waste: Waste }) {
  return (
    <Panel title={`${title}: ${count(waste.count)} waste ${bytes(waste.wasted_bytes)}`}>
      {waste.rows.length ? (
        <Grid label={title} rows={waste.rows} columns={COLUMNS} />
      ) : (
        <p class="padded muted">No single place wastes 0.1% of the heap.</p>
      )}
    </Panel>
  );
}

export function WasteView({ summary: { waste } }: HeapViewProps) {
  return (
    <>
      <Section title="Duplicate strings" waste={waste.duplicate_strings} />
      <Section title="Empty collections" waste={waste.empty_collections} />
      <Section title="Sparse collections" waste={waste.sparse_collections} />
    </>
  );
}
