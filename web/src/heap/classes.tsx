import type { HeapClass } from "../api/heap-types";
import { Field } from "../components/controls";
import { FrameLine } from "../components/frame";
import { type Column, Grid } from "../components/grid";
import { Panel, Scroller } from "../components/panel";
import { Loaded } from "../components/states";
import { useApi } from "../hooks/api";
import { navigate, replaceRoute } from "../hooks/route";
import { bytes, count, plural } from "../logic/format";
import { type HeapViewProps, NotOpen, Path } from "./path";

const MOST_PATHS = 10;

const COLUMNS: Column<HeapClass>[] = [
  {
    title: "Retained",
    hint: "What its objects keep alive, each by itself",
    width: 84,
    format: bytes,
    value: (row) => row.retained_bytes,
  },
  { title: "Own size", width: 84, format: bytes, value: (row) => row.bytes },
  { title: "Objects", width: 92, format: count, value: (row) => row.instances },
  { title: "Unreachable", width: 96, format: bytes, value: (row) => row.unreachable_bytes },
  { title: "Class", value: (row) => row.class, render: (row) => <FrameLine name={row.class} /> },
];

function Holders({ summary, isOpen, route }: HeapViewProps) {
  const parameters = { id: summary.summary_id, class: route.class, limit: MOST_PATHS };
  const holders = useApi("heap/paths", isOpen && route.class ? parameters : undefined);
  if (!isOpen) return <NotOpen />;
  if (!route.class) return <p class="padded muted">Choose a class.</p>;
  return (
    <Loaded from={holders}>
      {(rows) => (
        <Scroller label="Paths">
          {rows.map((row) => (
            <article class="heap-suspect">
              <h3>
                {plural(row.count, "object")} in {row.path.at(-1)?.field ?? "GC roots"}, retaining{" "}
                {bytes(row.retained_bytes)}. The path to the largest:
              </h3>
              <Path steps={row.path} isOpen />
            </article>
          ))}
        </Scroller>
      )}
    </Loaded>
  );
}

export function Classes(props: HeapViewProps) {
  const { summary, isOpen, route } = props;
  const anyClass = (
    <Field
      label="Another class"
      value={route.class ?? ""}
      onCommit={(name) => navigate({ class: name.trim() })}
    />
  );
  return (
    <div class="split">
      <Panel title="The largest classes" class="wide">
        <Grid
          label="Classes"
          rows={summary.classes}
          columns={COLUMNS}
          keyOf={(row) => row.class}
          chosen={route.class}
          onChoose={(row) => replaceRoute({ class: row.class })}
        />
      </Panel>
      <Panel title="What holds them" aside={isOpen && anyClass}>
        <Holders {...props} />
      </Panel>
    </div>
  );
}
