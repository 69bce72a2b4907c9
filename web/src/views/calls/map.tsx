import type { Dependencies, Dependency } from "../../api/call-types";
import { Segments } from "../../components/controls";
import { type Column, Grid } from "../../components/grid";
import { Scroller } from "../../components/panel";
import { Loaded, Note } from "../../components/states";
import { useApi } from "../../hooks/api";
import { navigate } from "../../hooks/route";
import { useScope } from "../../hooks/scope";
import { count, decimal, largest, partOf, percent, threadTime } from "../../logic/format";
import { threadFiltersText } from "../../logic/parameters";
import { selecting } from "../../logic/ranges";
import { type Change, fragmentOf } from "../../logic/route";
import { around, layOut, type MapEdge, type MapNode } from "../../logic/service-map";
import { EmptySelection } from "../empty-selection";

const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [190, 40, 170, 32, 32];
const MOST_DRAWN = 30;

const EXTENTS = [
  ["", "Around this service"],
  ["1", "Whole host"],
] as const;

const COLUMNS: Column<Dependency>[] = [
  {
    title: "Waited",
    hint: "Summed over threads",
    width: 90,
    format: threadTime,
    value: (row) => row.total_ms,
  },
  { title: "Mean threads", hint: "Per JVM", width: 104, format: decimal, value: (row) => row.mean },
  {
    title: "Connecting",
    hint: "The part of the time before there was a connection",
    width: 92,
    format: percent,
    value: (row) => row.connecting_ms / row.total_ms,
  },
  { title: "Samples", width: 76, format: count, value: (row) => row.samples },
  { title: "Service", value: (row) => row.service },
  { title: "Waited for", value: (row) => row.peer },
  { title: "Which is", value: (row) => row.peer_service },
  { title: "Category", value: (row) => row.category },
];

const left = ({ column }: MapNode) => MARGIN + column * (WIDTH + GAP_X);
const middle = ({ row }: MapNode) => MARGIN + row * (HEIGHT + GAP_Y) + HEIGHT / 2;
const clipped = (text: string) => (text.length > 25 ? `${text.slice(0, 24)}…` : text);

/** An arrow against the flow goes over the top of both boxes. */
function courseOf({ from, to }: MapEdge, edges: MapEdge[]): { path: string; x: number; y: number } {
  if (from.column >= to.column) {
    const [x1, x2] = [left(from) + WIDTH * 0.7, left(to) + WIDTH * 0.3];
    const [y1, y2] = [middle(from) - HEIGHT / 2, middle(to) - HEIGHT / 2];
    const top = Math.min(y1, y2) - 24;
    return {
      path: `M${x1} ${y1}C${x1} ${top} ${x2} ${top} ${x2} ${y2 - 6}`,
      x: (x1 + x2) / 2,
      y: top + 9,
    };
  }
  // Arrows to one box arrive side by side, so that each has room for its figure.
  const callers = edges
    .filter((edge) => edge.to === to && edge.from.column < to.column)
    .map((edge) => edge.from)
    .sort((a, b) => b.column - a.column || a.row - b.row);
  const spacing = Math.min(15, (HEIGHT + 10) / callers.length);
  const y2 = middle(to) + spacing * (callers.indexOf(from) - (callers.length - 1) / 2);
  const [x1, y1, x2] = [left(from) + WIDTH, middle(from), left(to) - 8];
  const bend = x1 + GAP_X / 5;
  return {
    path: `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x1 + GAP_X / 2.5} ${y2}H${x2}`,
    x: x2 - 48,
    y: y2 + 4,
  };
}

/** Another service has other JVMs and pools, so only the time is kept. */
function useLink() {
  const { route, selection, axis } = useScope();
  return (change: Change) =>
    fragmentOf({ ...selecting(selection, axis), zone: route.zone, ...change });
}

const toTree = ({ service, peer }: Dependency): Change => ({ service, view: "tree", peer });

function Arrow({ edge, edges }: { edge: MapEdge; edges: MapEdge[] }) {
  const most = largest(edges.map(({ total_ms }) => total_ms));
  const link = useLink();
  const { path, x, y } = courseOf(edge, edges);
  const { from, to, parts, mean, total_ms: total } = edge;
  const [only] = parts.length === 1 ? parts : [];
  const text = `${from.name} waited ${threadTime(total)} for ${to.name}, with ${decimal(mean)} threads on average`;
  return (
    <a
      class="map-edge"
      href={link(only ? toTree(only) : { service: from.name, view: "calls", "calls-by": "peer" })}
      aria-label={text}
    >
      <title>{text}</title>
      <path d={path} stroke-width={1.5 + (6 * total) / most} marker-end="url(#map-arrow)" />
      <rect x={x - 22} y={y - 11} width={44} height={14} rx={7} />
      <text x={x} y={y}>
        {decimal(mean)}
      </text>
    </a>
  );
}

function Box({ node }: { node: MapNode }) {
  const { service, route } = useScope();
  const link = useLink();
  const { name, category, isService } = node;
  const [x, y] = [left(node), middle(node)];
  const box = (
    <>
      <title>{name}</title>
      <rect x={x} y={y - HEIGHT / 2} width={WIDTH} height={HEIGHT} rx={isService ? 6 : 20} />
      <text x={x + WIDTH / 2} y={y + (category ? -2 : 4)}>
        {clipped(name)}
      </text>
      {category && (
        <text class="map-category" x={x + WIDTH / 2} y={y + 13}>
          {clipped(category)}
        </text>
      )}
    </>
  );
  if (!isService) return <g class="map-node">{box}</g>;
  return (
    <a
      class="map-node map-service"
      href={link({ service: name, view: "map", "whole-host": route["whole-host"] })}
      aria-current={name === service ? "true" : undefined}
    >
      {box}
    </a>
  );
}

function Drawing({ dependencies }: { dependencies: Dependency[] }) {
  const { nodes, edges } = layOut(dependencies);
  return (
    <Scroller label="Map of services" class="map">
      <svg
        width={largest(nodes.map(left)) + WIDTH + MARGIN}
        height={largest(nodes.map(middle)) + HEIGHT / 2 + MARGIN}
      >
        <marker
          id="map-arrow"
          viewBox="0 0 10 10"
          refX={3}
          refY={5}
          markerWidth={12}
          markerHeight={12}
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0 0L10 5L0 10z" />
        </marker>
        {edges.map((edge) => (
          <Arrow key={`${edge.from.key} ${edge.to.key}`} edge={edge} edges={edges} />
        ))}
        {nodes.map((node) => (
          <Box key={node.key} node={node} />
        ))}
      </svg>
    </Scroller>
  );
}

export function MapView() {
  const { route, service, selection, revision } = useScope();
  const link = useLink();
  const answer = useApi("dependencies", { ...selection, limit: 2000 }, revision);
  const show = ({ dependencies: all, note, peer_notes: peerNotes }: Dependencies) => {
    const rows = route["whole-host"] ? all : around(service, all);
    if (!rows.length)
      return (
        <EmptySelection title="No thread was seen waiting for a peer" wholeJvm>
          Only the samples of a live JVM have peers. A call that no thread waits for, as in an event
          loop, is not seen.
        </EmptySelection>
      );
    return (
      <>
        {note && <Note warn>{note}</Note>}
        {Object.hasOwn(peerNotes, service) && <Note warn>{peerNotes[service]}</Note>}
        {rows.length > MOST_DRAWN && (
          <Note>The map shows the largest {partOf(MOST_DRAWN, rows.length, "row")}.</Note>
        )}
        <Drawing dependencies={rows.slice(0, MOST_DRAWN)} />
        <Grid
          label="Dependencies"
          rows={rows}
          maxRows={4}
          columns={COLUMNS}
          onOpen={(row) => (location.hash = link(toTree(row)))}
        />
      </>
    );
  };
  const isFiltered = route["jvm-id"] ?? route.pid ?? threadFiltersText(route);
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Extent"
          value={route["whole-host"] ? "1" : ""}
          options={EXTENTS}
          onChange={(value) => navigate({ "whole-host": value })}
        />
        <span class="clipped muted">
          An arrow shows how many threads of one JVM waited, on average. Click it for their call
          tree.
        </span>
      </div>
      {isFiltered && <Note>The map shows whole services. The filters do not apply.</Note>}
      <Loaded from={answer}>{show}</Loaded>
    </>
  );
}
