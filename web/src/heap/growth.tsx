import type { Grown } from "../api/heap-types";
import { Select } from "../components/controls";
import { type Column, Grid } from "../components/grid";
import { Empty, Loaded, Note } from "../components/states";
import { useApi } from "../hooks/api";
import { navigate } from "../hooks/route";
import { useZone } from "../hooks/zone";
import { bytes, count, signed } from "../logic/format";
import { timeText } from "../logic/time";
import type { HeapViewProps } from "./path";

const COLUMNS: Column<Grown>[] = [
  { title: "Grew by", width: 92, format: signed(bytes), value: (row) => row.bytes_change },
  { title: "Retained", width: 84, format: bytes, value: (row) => row.retained_bytes },
  { title: "New objects", width: 100, format: signed(count), value: (row) => row.count_change },
  { title: "Class", width: 320, value: (row) => row.class },
  { title: "Held by", value: (row) => row.where },
];

export function Growth({
  summary: { summary_id: id, baseline_id: baseline, growth },
}: HeapViewProps) {
  const zone = useZone();
  return (
    <Loaded from={useApi("heap/summaries", {})}>
      {(all) => {
        const options = all
          .filter((other) => other.summary_id !== id)
          .map((other): [string, string] => [
            String(other.summary_id),
            `${other.service}, ${timeText(other.time_ms, zone)}, ${bytes(other.bytes)}`,
          ]);
        return (
          <>
            <div class="toolbar heap-baseline">
              Compared with
              <Select
                label="Dump to compare with"
                value={String(baseline ?? "")}
                options={baseline ? options : [["", "no other dump"], ...options]}
                onChange={(chosen) => navigate({ "baseline-heap-summary": chosen })}
              />
              {growth && <span>the heap changed by {signed(bytes)(growth.bytes_change)}.</span>}
            </div>
            {growth?.baseline_truncated && (
              <Note warn>The other dump was truncated, so what it lacked is shown as growth.</Note>
            )}
            {!growth ? (
              <Empty title="This service has no earlier dump">
                Analyse another dump later, to see what grew between the two.
              </Empty>
            ) : growth.rows.length ? (
              <Grid label="Growth" rows={growth.rows} columns={COLUMNS} />
            ) : (
              <Empty title="Nothing grew by 0.5% of the heap" />
            )}
          </>
        );
      }}
    </Loaded>
  );
}
