import type { ComponentChildren } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { useIsNarrow } from "../hooks/size";
import type { Format } from "../logic/format";
import { ROW_HEIGHT, VirtualList } from "./virtual-list";

export interface Column<Row> {
  title: string;
  hint?: string;
  /** In pixels. Columns without one share what is left. */
  width?: number;
  /** A phone has no room for it. */
  minor?: boolean;
  /** What it sorts by. */
  value: (row: Row) => string | number | bigint | null | undefined;
  /** Makes it a column of numbers. */
  format?: Format;
  render?: (row: Row) => ComponentChildren;
}

interface Props<Row> {
  label: string;
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  keyOf?: (row: Row) => string;
  chosen?: string;
  onChoose?: (row: Row) => void;
  /** A click or Enter that leads elsewhere. */
  onOpen?: (row: Row) => void;
  /** Makes it only as high as its rows, up to so many. */
  maxRows?: number;
  /** A column's title, with a "-" before it for descending order. The grid keeps its own without. */
  sort?: string;
  onSort?: (sort: string) => void;
}

function sorted<Row>(rows: readonly Row[], column: Column<Row> | undefined, descending: boolean) {
  if (!column) return rows;
  return [...rows].sort((first, second) => {
    const [a, b] = [column.value(first) ?? -Infinity, column.value(second) ?? -Infinity];
    return (a === b ? 0 : a < b ? -1 : 1) * (descending ? -1 : 1);
  });
}

function cellOf<Row>(row: Row, { value, format, render }: Column<Row>) {
  if (render) return render(row);
  const content = value(row);
  return typeof content === "number" && format ? format(content) : (content ?? "–");
}

/** Those that there is room for. */
export function useColumns<Row>(all: readonly Column<Row>[]) {
  const isNarrow = useIsNarrow();
  return all.filter(({ minor }) => !(minor && isNarrow));
}

/** A sortable table of any length. */
export function Grid<Row>(props: Props<Row>) {
  const { keyOf, onChoose, onOpen, maxRows } = props;
  const columns = useColumns(props.columns);
  const id = useId();
  const [ownSort, setOwnSort] = useState("");
  const sort = props.sort ?? ownSort;
  const descending = sort.startsWith("-");
  const sortColumn = props.columns.find(({ title }) => title === sort.replace(/^-/, ""));
  const rows = useMemo(
    () => sorted(props.rows, sortColumn, descending),
    [props.rows, sortColumn, descending],
  );
  const [ownCurrent, setOwnCurrent] = useState(-1);
  const current = keyOf ? rows.findIndex((row) => keyOf(row) === props.chosen) : ownCurrent;
  const choose = (index: number) =>
    onChoose ? onChoose(rows[index] as Row) : setOwnCurrent(index);
  const style = {
    gridTemplateColumns: columns
      .map(({ width }) => (width ? `${width}px` : "minmax(110px, 1fr)"))
      .join(" "),
  };
  const sortBy = (column: Column<Row>) => {
    const down = column === sortColumn ? !descending : Boolean(column.format);
    (props.onSort ?? setOwnSort)(`${down ? "-" : ""}${column.title}`);
  };

  const header = (
    <div class="row row-header" role="row" aria-rowindex={1} style={style}>
      {columns.map((column) => (
        <div
          role="columnheader"
          class={column.format && "number"}
          aria-sort={column !== sortColumn ? undefined : descending ? "descending" : "ascending"}
        >
          <button class="bare" title={column.hint} onClick={() => sortBy(column)}>
            {column.title}
          </button>
        </div>
      ))}
    </div>
  );
  if (!rows.length) return <p class="padded muted">None in this selection.</p>;
  return (
    <VirtualList
      count={rows.length}
      current={current}
      currentKey={props.chosen ?? current}
      currentId={id}
      onMove={choose}
      keys={{ Enter: onOpen && current >= 0 ? () => onOpen(rows[current] as Row) : undefined }}
      header={header}
      attributes={{
        role: "grid",
        "aria-label": props.label,
        "aria-rowcount": rows.length + 1,
        style: maxRows
          ? { flex: `0 0 ${(Math.min(maxRows, rows.length) + 1) * ROW_HEIGHT + 2}px` }
          : undefined,
      }}
    >
      {({ first, end }) =>
        rows.slice(first, end).map((row, offset) => (
          <div
            key={first + offset}
            id={first + offset === current ? id : undefined}
            class={onChoose || onOpen ? "row choosable" : "row"}
            role="row"
            aria-rowindex={first + offset + 2}
            aria-selected={first + offset === current}
            style={style}
            onClick={({ target }) =>
              onOpen && !(target as Element).closest(".location")
                ? onOpen(row)
                : choose(first + offset)
            }
          >
            {columns.map((column) => (
              <div
                role="gridcell"
                class={column.format && "number"}
                title={column.format ? undefined : String(column.value(row) ?? "")}
              >
                {cellOf(row, column)}
              </div>
            ))}
          </div>
        ))
      }
    </VirtualList>
  );
}
