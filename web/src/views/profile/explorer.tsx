import { useMemo } from "preact/hooks";
import { SourceLink, useSourceOpener } from "../../components/frame";
import { Scroller } from "../../components/panel";
import { Empty } from "../../components/states";
import { useKeys } from "../../hooks/keys";
import { replaceRoute } from "../../hooks/route";
import type { LoadMore, LazyTree } from "../../hooks/tree";
import { frameOf } from "../../logic/amounts";
import { splitName } from "../../logic/frame";
import { initialView } from "../../logic/initial-view";
import type { Route } from "../../logic/route";
import type { TreeNode } from "../../logic/tree";
import { CallTree } from "./call-tree";
import { FlameGraph } from "./flame-graph";
import { LargestChanges } from "./largest-changes";
import { SpotFigures } from "./spot-figures";

export const SHAPES = [
  ["tree", "Call tree"],
  ["flame", "Flame graph"],
] as const;

export interface ShapeProps {
  tree: LazyTree;
  chosen?: TreeNode;
  onChoose: (node: TreeNode) => void;
  /** Missing where no server can send more. */
  loadMore?: LoadMore;
  zoomId?: string;
}

export interface Action {
  title: string;
  key?: string;
  run: () => void;
}

interface Props {
  shape: "tree" | "flame";
  tree: LazyTree;
  route: Route;
  loadMore?: LoadMore;
  actionsOf?: (node: TreeNode) => Action[];
}

const PLACEHOLDERS: Record<string, string> = {
  "[folded]":
    "Stands for frames of many rare stacks. Their time is counted, but their names are not known.",
  "[truncated]": "Stands for the outer frames of stacks that were cut short.",
};

function Details({
  node: { spot },
  tree,
  actions,
}: {
  node: TreeNode;
  tree: LazyTree;
  actions: Action[];
}) {
  const [prefix, rest] = splitName(spot.name);
  return (
    <Scroller label="The chosen frame" class="details">
      <div aria-live="polite">
        <h2>{rest}</h2>
        <p class="muted">{PLACEHOLDERS[spot.name] ?? prefix.slice(0, -1)}</p>
      </div>
      <SourceLink frame={frameOf(spot)} tabbable />
      <SpotFigures spot={spot} summary={tree.summary} />
      <div class="actions">
        {actions.map(({ title, key, run }) => (
          <button key={title} onClick={run}>
            <span>{title}</span>
            {key && <kbd>{key}</kbd>}
          </button>
        ))}
      </div>
    </Scroller>
  );
}

/** A tree in either shape, beside the details of the chosen node. */
export function Explorer({ shape, tree, route, loadMore, actionsOf }: Props) {
  const openSource = useSourceOpener();
  const isEmpty = !tree.top.children.length;
  // New samples must not move the cursor, so the start is found once for each query.
  // eslint-disable-next-line react-hooks/exhaustive-deps
  const startId = useMemo(() => initialView(tree).start?.id, [tree.queryKey, isEmpty]);
  const chosen =
    tree.byId.get(route.node ?? "") ?? tree.byId.get(startId ?? "") ?? tree.top.children[0];
  const actions = (chosen && actionsOf?.(chosen)) ?? [];
  const frame = chosen && frameOf(chosen.spot);
  useKeys({
    ...Object.fromEntries(actions.map(({ key, run }) => [key, run])),
    o: () => frame && openSource(frame),
  });
  if (tree.summary.baseline && !chosen?.spot.verdict)
    return <Empty title="Nothing can be compared, because one side has no data" />;
  const Shape = shape === "flame" ? FlameGraph : CallTree;
  const onChoose = ({ id }: TreeNode) => replaceRoute({ node: id });
  const shared = { tree, chosen, onChoose };
  return (
    <>
      {tree.summary.baseline && <LargestChanges {...shared} />}
      <div class="split">
        <Shape {...shared} loadMore={loadMore} zoomId={route.zoom} />
        {chosen && <Details node={chosen} tree={tree} actions={actions} />}
      </div>
    </>
  );
}
