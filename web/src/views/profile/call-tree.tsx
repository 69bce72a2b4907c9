import { useEffect, useId, useMemo, useState } from "preact/hooks";
import { FrameLine } from "../../components/frame";
import { useColumns } from "../../components/grid";
import { VirtualList } from "../../components/virtual-list";
import { recall, remember } from "../../hooks/session";
import { frameOf } from "../../logic/amounts";
import { count, largest } from "../../logic/format";
import { initialView } from "../../logic/initial-view";
import {
  type Branch,
  descendants,
  isNode,
  isPruned,
  pathTo,
  type Row,
  type TreeNode,
  visibleRows,
} from "../../logic/tree";
import { spotColumns } from "./columns";
import type { ShapeProps } from "./explorer";

const INDENT = 12;
const NAME_ROOM = 440;
const MOST_REMEMBERED = 20_000;

/** Java stacks are too deep to indent in full, so the visible rows share the available width. */
function indenter(rows: Row[], room: number) {
  const deepest = largest(rows.map(({ depth }) => depth));
  const shallowest = rows.reduce((least, { depth }) => Math.min(least, depth), deepest);
  const hidden = Math.min(shallowest, Math.max(0, deepest - room / INDENT));
  const step = Math.min(INDENT, room / Math.max(1, deepest - hidden));
  return (depth: number) => Math.round((depth - hidden) * step);
}

interface Opened {
  queryKey: string;
  chosenId?: string;
  open: ReadonlySet<string>;
}

const idsAbove = (nodes: (TreeNode | undefined)[]) =>
  nodes.flatMap((node) => pathTo(node?.parent)).map(({ id }) => id);

/** The ids of the open nodes. They start afresh with each new query, and survive a reload. */
function useOpenNodes({ tree, chosen }: ShapeProps) {
  const queryKey = tree.top.children.length ? tree.queryKey : "";
  const [state, setState] = useState<Opened>();
  const chosenId = chosen?.id;
  const setOpen = (open: ReadonlySet<string>) => {
    setState({ queryKey, chosenId, open });
    remember("open-nodes", { queryKey, ids: [...open].slice(0, MOST_REMEMBERED) });
  };
  const isSameQuery = state?.queryKey === queryKey;
  if (isSameQuery && state.chosenId === chosenId) return [state.open, setOpen] as const;
  const saved = isSameQuery ? undefined : recall<{ queryKey: string; ids: string[] }>("open-nodes");
  const before = isSameQuery
    ? state.open
    : new Set(saved?.queryKey === queryKey ? saved.ids : idsAbove(initialView(tree).reveal));
  const closed = idsAbove([chosen]).filter((id) => !before.has(id));
  const open = closed.length ? new Set([...before, ...closed]) : before;
  setState({ queryKey, chosenId, open });
  return [open, setOpen] as const;
}

export function CallTree(props: ShapeProps) {
  const { tree, chosen, onChoose, loadMore } = props;
  const id = useId();
  const [open, setOpen] = useOpenNodes(props);
  const [restKey, setRestKey] = useState<string>();
  const [openingAll, setOpeningAll] = useState<Branch>();
  const rows = useMemo(() => visibleRows(tree, open), [tree, open]);
  const columns = useColumns(spotColumns(tree.summary));
  const currentKey = restKey ?? chosen?.id;
  const current = useMemo(
    () => rows.findIndex(({ key }) => key === currentKey),
    [rows, currentKey],
  );
  const row = rows[current];

  useEffect(() => {
    if (!openingAll) return;
    setOpeningAll(undefined);
    setOpen(new Set([...open, openingAll.id, ...descendants(openingAll).map((node) => node.id)]));
  }, [openingAll, open, setOpen]);

  const unloaded = useMemo(
    () =>
      rows.find(({ rest, branch }) => rest && isNode(branch) && !branch.children.length)?.branch,
    [rows],
  );
  // It is asked for once, whatever becomes of the answer.
  // eslint-disable-next-line react-hooks/exhaustive-deps
  useEffect(() => void (unloaded && loadMore?.(unloaded, "heaviest")), [unloaded?.id]);

  function moveTo(target: Row | undefined) {
    setRestKey(target?.rest ? target.key : undefined);
    if (target && !target.rest) onChoose(target.branch as TreeNode);
  }

  function toggle({ branch, rest }: Row) {
    if (rest) {
      moveTo(rows[rows.findIndex(({ key }) => key === `${branch.id}+`) - 1]);
      return void loadMore?.(branch, "children");
    }
    const next = new Set(open);
    if (!next.delete(branch.id)) next.add(branch.id);
    setOpen(next);
  }

  async function openAll(branch: Branch) {
    if ([branch, ...descendants(branch)].some(isPruned)) await loadMore?.(branch, "everything");
    setOpeningAll(branch);
  }

  const isOpen = ({ key }: Row) => open.has(key);
  const treeKeys = row && {
    ArrowRight: () =>
      isOpen(row) || !row.branch.childCount ? moveTo(rows[current + 1] ?? row) : toggle(row),
    ArrowLeft: () => {
      const parent = row.rest ? row.branch : (row.branch as TreeNode).parent;
      if (isOpen(row) && row.branch.childCount) toggle(row);
      else if (isNode(parent)) moveTo(rows.find(({ key }) => key === parent.id));
    },
    Enter: () => toggle(row),
    "*": () => void openAll(row.branch),
  };

  const widths = columns.map(({ width }) => width ?? 0);
  const style = {
    gridTemplateColumns: `${widths.map((width) => `${width}px`).join(" ")} minmax(0, 1fr)`,
  };
  const renderRow = (shown: Row, indent: number) => {
    const { branch, rest, key } = shown;
    const { spot, parent } = branch as TreeNode;
    const missing = branch.childCount - branch.children.length;
    return (
      <div
        key={key}
        id={key === currentKey ? id : undefined}
        class={!rest && spot.match ? "row match" : "row"}
        style={style}
        role="treeitem"
        aria-level={shown.depth + 1}
        aria-posinset={shown.position}
        aria-setsize={(rest ? branch : parent).childCount}
        aria-expanded={rest || !branch.childCount ? undefined : isOpen(shown)}
        aria-selected={key === currentKey}
        onClick={() => (rest ? toggle(shown) : moveTo(shown))}
        onDblClick={() => rest || toggle(shown)}
      >
        {columns.map(({ format, render, value }) => (
          <div class={format && "number"}>
            {!rest && (render?.(spot) ?? format?.(value(spot) as number))}
          </div>
        ))}
        <div class="tree-name" style={{ paddingLeft: indent }}>
          <span
            class="twisty"
            onClick={() => rest || toggle(shown)}
            onDblClick={(event) => event.stopPropagation()}
          />
          {rest ? (
            <span class={loadMore ? "link" : "muted"}>
              {count(missing)} smaller{loadMore ? "…" : ", left out"}
            </span>
          ) : (
            <FrameLine
              name={spot.name}
              app={spot.app}
              frame={["line", "method"].includes(tree.summary.by) ? frameOf(spot) : null}
            />
          )}
        </div>
      </div>
    );
  };

  return (
    <div class="column call-tree">
      <div class="row row-header" style={style} aria-hidden="true">
        {columns.map(({ title, hint, format }) => (
          <div class={format && "number"} title={hint}>
            {title}
          </div>
        ))}
        <div>{tree.summary.inverted ? "Frames and their callers" : "Frames and their callees"}</div>
      </div>
      <VirtualList
        count={rows.length}
        current={current}
        currentKey={`${tree.queryKey} ${currentKey}`}
        currentId={id}
        onMove={(index) => moveTo(rows[index])}
        keys={treeKeys}
        takesFocus
        attributes={{ role: "tree", "aria-label": "Call tree" }}
      >
        {({ first, end, width }) => {
          const shown = rows.slice(first, end);
          const nameWidth = widths.reduce((left, taken) => left - taken, width);
          const indent = indenter(shown, Math.max(nameWidth / 3, nameWidth - NAME_ROOM));
          return shown.map((each) => renderRow(each, indent(each.depth)));
        }}
      </VirtualList>
    </div>
  );
}
