import type { Hotspots, Spot, Summary } from "../api/types";
import { type Column, Grid } from "../components/grid";
import { Panel } from "../components/panel";
import { Loaded } from "../components/states";
import { replaceRoute, navigate, linkTo } from "../hooks/route";
import { useScope, useSelection } from "../hooks/scope";
import { AMOUNT_FORMATS, totalOf } from "../logic/amounts";
import { count, percent } from "../logic/format";
import { shortName } from "../logic/frame";
import { charting, profileParameters, seriesOf } from "../logic/parameters";
import { adding } from "../logic/transforms";
import { BiasNote } from "./profile/bias";
import { nameColumn, spotColumns } from "./profile/columns";
import { ProfileControls } from "./profile/controls";
import { NoSamples } from "./profile/profile";
import { SummaryLine, SummaryNotes } from "./profile/summary";

const MAX_ROWS = 5000;

function RelatedFrames({
  title,
  spots = [],
  summary,
  whole,
}: {
  title: string;
  spots?: Spot[];
  summary: Summary;
  whole: number;
}) {
  const { unit } = summary;
  const share = (spot: Spot) => totalOf(spot, unit) / whole;
  const columns: Column<Spot>[] = [
    {
      title: "Total",
      width: 72,
      format: AMOUNT_FORMATS[unit],
      value: (spot) => totalOf(spot, unit),
    },
    {
      title: "Share",
      hint: "Share of the selected frame's total",
      width: 60,
      format: percent,
      value: share,
    },
    nameColumn("Name"),
  ];
  return (
    <Panel title={title}>
      <Grid
        label={title}
        rows={spots}
        columns={columns}
        onOpen={({ name }) => navigate({ spot: name })}
      />
    </Panel>
  );
}

function CallersAndCallees({ name }: { name: string }) {
  const { route } = useScope();
  const answer = useSelection("hotspots", { ...profileParameters(route), method: name });
  const focus = {
    view: "tree",
    inverted: undefined,
    node: undefined,
    ...adding(`focus:${name}`, route),
  };
  const [spot] = answer.data?.hotspots ?? [];
  const series = spot && !route.capture && seriesOf(spot, route.by ?? "method");
  return (
    <div class="column neighbours">
      <div class="toolbar">
        <b class="clipped" title={name}>
          {shortName(name)}
        </b>
        <a href={linkTo(focus)}>Call tree</a>
        {series && <a href={linkTo(charting(series))}>Percentiles</a>}
      </div>
      <Loaded from={answer}>
        {(data) => {
          const whole = totalOf(data.hotspots[0] ?? {}, data.unit);
          return (
            <>
              <RelatedFrames title="Callers" spots={data.callers} summary={data} whole={whole} />
              <RelatedFrames title="Callees" spots={data.callees} summary={data} whole={whole} />
            </>
          );
        }}
      </Loaded>
    </div>
  );
}

export function HotspotsView() {
  const { route } = useScope();
  const sort = route.sort ?? "-Self";
  const answer = useSelection("hotspots", {
    ...profileParameters(route),
    search: route.search,
    sort: sort.endsWith("Self") ? "self" : "total",
    limit: MAX_ROWS,
  });
  const show = (data: Hotspots) => {
    // A caller or callee may have been chosen that the search or the limit keeps off the list.
    const isWhole = !route.search && data.count <= MAX_ROWS;
    const isGone = isWhole && !data.hotspots.some(({ name }) => name === route.spot);
    const chosen = (isGone ? undefined : route.spot) ?? data.hotspots[0]?.name;
    if (!chosen || !data.hotspots.length) return <NoSamples summary={data} />;
    return (
      <>
        <BiasNote summary={data} />
        <SummaryNotes summary={data} />
        <div class="split">
          <Grid
            label="Hot spots"
            rows={data.hotspots}
            columns={[...spotColumns(data), nameColumn("Name")]}
            keyOf={({ name }) => name}
            chosen={chosen}
            onChoose={({ name }) => replaceRoute({ spot: name })}
            sort={sort}
            onSort={(order) => navigate({ sort: order })}
          />
          <CallersAndCallees key={chosen} name={chosen} />
        </div>
        <SummaryLine summary={data} captured={Boolean(route.capture)}>
          {data.count > MAX_ROWS &&
            ` · the heaviest ${count(MAX_ROWS)} of ${count(data.count)} are listed`}
        </SummaryLine>
      </>
    );
  };
  return (
    <>
      <ProfileControls />
      <Loaded from={answer}>{show}</Loaded>
    </>
  );
}
