import { useId, useState } from "preact/hooks";
import { type ApiError, apiUrl, get } from "../api/client";
import type { Dominated } from "../api/heap-types";
import { Bar } from "../components/activity";
import { Panel, Scroller } from "../components/panel";
import { Loaded, Note } from "../components/states";
import { VirtualList } from "../components/virtual-list";
import { useApi } from "../hooks/api";
import { navigate, replaceRoute } from "../hooks/route";
import { bytes, percent, plural } from "../logic/format";
import {
  type DominatorRow,
  dominatorRows,
  hasChildren,
  heaviestIds,
  shortClass,
} from "../logic/heap";
import { type HeapViewProps, NotOpen, Path } from "./path";

const STYLE = { gridTemplateColumns: "84px 60px 80px 84px minmax(0, 1fr)" };
const INDENT = 14;
const MOST_CHILDREN = 1000;

function Tree({ top, summary, isOpen, route }: HeapViewProps & { top: Dominated }) {
  const id = useId();
  const [open, setOpen] = useState(() => new Set(heaviestIds(top)));
  const [loaded, setLoaded] = useState(new Map<string, Dominated>());
  const [failure, setFailure] = useState<string>();
  const rows = dominatorRows(top, open, loaded);
  const current = rows.findIndex(({ key }) => key === route.node);
  const moveTo = (key?: string) => key && replaceRoute({ node: key });

  function load(object: string | undefined, limit?: number) {
    const parameters = { id: summary.summary_id, object: object ?? route.zoom, limit };
    get<Dominated>(apiUrl("heap/object", parameters)).then(
      (answer) => setLoaded((old) => new Map(old).set(object ?? route.zoom ?? "", answer)),
      (error: ApiError) => setFailure(error.message),
    );
  }

  const canLoadMore = ({ parentId }: DominatorRow) =>
    isOpen && (loaded.get(parentId ?? "")?.children.length ?? 0) < MOST_CHILDREN;

  function toggle(row: DominatorRow) {
    const { object } = row;
    if (!object) return canLoadMore(row) && load(row.parentId, MOST_CHILDREN);
    const next = new Set(open);
    if (!next.delete(object.id)) next.add(object.id);
    if (isOpen && next.has(object.id) && !loaded.has(object.id)) load(object.id);
    setOpen(next);
  }

  const row = rows[current];
  const canOpen = row?.object && hasChildren(row.object) && !open.has(row.key);
  const keys = row && {
    ArrowRight: () => (canOpen ? toggle(row) : moveTo(rows[current + 1]?.key)),
    ArrowLeft: () => (open.has(row.key) ? toggle(row) : moveTo(row.parentId)),
    Enter: () => toggle(row),
  };
  const renderRow = (shown: DominatorRow) => {
    const { key, object, depth, rest = 0 } = shown;
    return (
      <div
        key={key}
        id={shown === row ? id : undefined}
        class="row"
        style={STYLE}
        role="treeitem"
        aria-level={depth + 1}
        aria-expanded={object && hasChildren(object) ? open.has(key) : undefined}
        aria-selected={shown === row}
        onClick={() => (object ? moveTo(key) : toggle(shown))}
        onDblClick={() => object && toggle(shown)}
      >
        <div class="number">{bytes(shown.bytes)}</div>
        <div class="number">{percent(shown.bytes / summary.bytes)}</div>
        <div>
          <Bar share={shown.bytes / summary.bytes} />
        </div>
        <div class="number">{object && bytes(object.bytes)}</div>
        <div class="tree-name" style={{ paddingLeft: depth * INDENT }}>
          <span
            class="twisty"
            onClick={() => object && toggle(shown)}
            onDblClick={(event) => event.stopPropagation()}
          />
          <span
            title={object?.class}
            class={object ? undefined : canLoadMore(shown) ? "link" : "muted"}
          >
            {object ? (
              <>
                {shortClass(object.class)} <span class="muted">{object.field}</span>
              </>
            ) : (
              plural(rest, "other object")
            )}
          </span>
        </div>
      </div>
    );
  };
  return (
    <div class="column wide">
      {failure && <Note warn>{failure}</Note>}
      <div class="row row-header" style={STYLE} aria-hidden="true">
        <div class="number" title="What the JVM could free if the object were gone">
          Retained
        </div>
        <div class="number">Share</div>
        <div />
        <div class="number">Own size</div>
        <div>Object, and a field that leads to it</div>
      </div>
      <VirtualList
        count={rows.length}
        current={current}
        currentKey={route.node}
        currentId={id}
        onMove={(index) => moveTo(rows[index]?.key)}
        keys={keys}
        takesFocus
        attributes={{ role: "tree", "aria-label": "Dominator tree" }}
      >
        {({ first, end }) => rows.slice(first, end).map(renderRow)}
      </VirtualList>
    </div>
  );
}

function ChosenPath({ summary, isOpen, route }: HeapViewProps) {
  const object = route.node?.endsWith("+") ? undefined : (route.node ?? route.zoom);
  const chosen = useApi(
    "heap/object",
    isOpen && object ? { id: summary.summary_id, object, limit: 1 } : undefined,
  );
  if (!isOpen) return <NotOpen />;
  if (!object) return <p class="padded muted">Choose an object.</p>;
  return (
    <Scroller label="Path" class="padded">
      <Loaded from={chosen}>{({ path = [] }) => <Path steps={path} isOpen />}</Loaded>
    </Scroller>
  );
}

export function Dominators(props: HeapViewProps) {
  const { summary, isOpen, route } = props;
  const zoom = isOpen ? route.zoom : undefined;
  const zoomed = useApi("heap/object", zoom ? { id: summary.summary_id, object: zoom } : undefined);
  return (
    <>
      {zoom && (
        <Note>
          What {zoom} retains.{" "}
          <button class="bare link" onClick={() => navigate({ zoom: undefined, node: undefined })}>
            Show the whole heap
          </button>
        </Note>
      )}
      <div class="split">
        {zoom ? (
          <div class="column wide">
            <Loaded from={zoomed}>{(top) => <Tree key={zoom} {...props} top={top} />}</Loaded>
          </div>
        ) : (
          <Tree {...props} top={summary.dominators} />
        )}
        <Panel title="Shortest path from a GC root" class="side">
          <ChosenPath {...props} />
        </Panel>
      </div>
    </>
  );
}
