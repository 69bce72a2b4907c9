import { apiUrl, type Parameters } from "../../api/client";
import type { Summary } from "../../api/types";
import { Loaded } from "../../components/states";
import { navigate, linkTo } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import { type LazyTree, useTree } from "../../hooks/tree";
import { packagesOf } from "../../logic/frame";
import { charting, profileParameters, seriesOf } from "../../logic/parameters";
import type { Route } from "../../logic/route";
import { adding, subtreeStep } from "../../logic/transforms";
import type { TreeNode } from "../../logic/tree";
import { EmptySelection } from "../empty-selection";
import { BiasNote } from "./bias";
import { Direction, ProfileControls, changeTree } from "./controls";
import { type Action, Explorer } from "./explorer";
import { SummaryLine, SummaryNotes } from "./summary";

function actionsOf({ id, spot }: TreeNode, { summary }: LazyTree, route: Route): Action[] {
  const { name, method } = spot;
  const { by, inverted } = summary;
  const step = (text: string) => () => changeTree(adding(text, route));
  const series = !route.capture && seriesOf(spot, by);
  const packages = packagesOf(method ?? "").slice(-3);
  const actions = [
    {
      title: inverted ? "Focus on its callers" : `Focus on this ${by}`,
      key: "f",
      run: step(`${inverted ? "callers" : "focus"}:${name}`),
    },
    !inverted && { title: "Focus on this subtree", key: "F", run: step(subtreeStep(by, id, name)) },
    { title: "Merge into its callers", key: "m", run: step(`merge:${name}`) },
    { title: "Drop its samples", key: "d", run: step(`drop:${name}`) },
    ...packages.map((each) => ({
      title: `Fold ${each}`,
      key: each === packages.at(-1) ? "c" : undefined,
      run: step(`fold:${each}`),
    })),
    { title: "Callers and callees", run: () => navigate({ view: "hotspots", spot: name }) },
    series && { title: "Percentiles over time", run: () => navigate(charting(series)) },
  ];
  return actions.filter((action) => typeof action === "object" && action !== null);
}

export function NoSamples({ summary }: { summary: Summary }) {
  const { route, live, selectedJvms } = useScope();
  if (summary.samples && route.search)
    return <EmptySelection title={`No frame matches “${route.search}”`} />;
  if (route.capture) {
    return (
      <EmptySelection title="No such captured events in this selection">
        <a href={linkTo({ view: "captures" })}>Take a capture</a>, or select one on the timeline.
      </EmptySelection>
    );
  }
  if (!summary.dumps)
    return (
      <EmptySelection title="No dumps in this selection">
        {selectedJvms.some(({ imported }) => imported) ? (
          <>
            Flight Recorder files are under <a href={linkTo({ view: "captures" })}>Captures</a>.
          </>
        ) : (
          live && "New dumps will appear here."
        )}
      </EmptySelection>
    );
  if (route.transforms.length)
    return <EmptySelection title="No samples are left after the transforms" />;
  return (
    <EmptySelection
      title={
        route.cpu
          ? "No thread was running in this selection"
          : route.activity
            ? "No samples of these activities"
            : "No thread was busy in this selection"
      }
    >
      {(route.activity !== "all" || route.cpu) && (
        <a href={linkTo({ activity: "all", cpu: undefined })}>
          Show every activity, idle threads too
        </a>
      )}
    </EmptySelection>
  );
}

/** The selection's tree, or with `baseline` its difference from that. */
export function Profile({ shape, baseline }: { shape: "tree" | "flame"; baseline?: Parameters }) {
  const { route, parameters, live, revision } = useScope();
  const asked = {
    ...parameters,
    ...profileParameters(route),
    ...baseline,
    inverted: route.inverted,
    search: route.search,
  };
  const queryKey = apiUrl("tree", { ...asked, ...(live && { from: route.from, to: undefined }) });
  const [tree, loadMore] = useTree(apiUrl("tree", asked), queryKey, revision);
  return (
    <>
      <ProfileControls>
        <Direction inverted={Boolean(route.inverted)} />
      </ProfileControls>
      <Loaded from={tree}>
        {(data) =>
          data.top.children.length ? (
            <>
              <BiasNote summary={data.summary} />
              <SummaryNotes summary={data.summary} />
              <Explorer
                shape={shape}
                tree={data}
                route={route}
                loadMore={loadMore}
                actionsOf={(node) => actionsOf(node, data, route)}
              />
              <SummaryLine summary={data.summary} captured={Boolean(route.capture)} />
            </>
          ) : (
            <NoSamples summary={data.summary} />
          )
        }
      </Loaded>
    </>
  );
}

export const TreeView = () => <Profile shape="tree" />;
export const FlameView = () => <Profile shape="flame" />;
