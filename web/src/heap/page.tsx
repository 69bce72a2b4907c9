import type { HeapSummary } from "../api/heap-types";
import { Loaded, Note } from "../components/states";
import { useApi } from "../hooks/api";
import { usePollCount } from "../hooks/poll";
import { linkTo } from "../hooks/route";
import { useZone } from "../hooks/zone";
import { bytes, plural } from "../logic/format";
import type { Route } from "../logic/route";
import { timeText } from "../logic/time";
import { LATEST, LatestAnalysis, openingSummary } from "./analysis";
import { Classes } from "./classes";
import { Dominators } from "./dominators";
import { RetainedFlameGraph } from "./flame-graph";
import { Growth } from "./growth";
import { Suspects } from "./suspects";
import { WasteView } from "./waste";

const VIEWS = [
  ["suspects", "Suspects", Suspects],
  ["dominators", "Dominator tree", Dominators],
  ["flame", "Flame graph", RetainedFlameGraph],
  ["classes", "Classes", Classes],
  ["growth", "Growth", Growth],
  ["waste", "Waste", WasteView],
] as const;

const BackLink = () => <a href={linkTo(openingSummary(undefined))}>‹ Memory</a>;

function Totals({ summary }: { summary: HeapSummary }) {
  const { layout, pid } = summary;
  return (
    <>
      <div class="toolbar heap-totals">
        <BackLink />
        <h2>
          Heap dump of {summary.service}
          {pid && `, pid ${pid}`}, {timeText(summary.time_ms, useZone())}
        </h2>
        <span>
          {bytes(summary.bytes)} in {plural(summary.objects, "reachable object")}
        </span>
      </div>
      <Note>
        Not counted: {bytes(summary.unreachable_bytes)} that is unreachable. Weak, soft or phantom
        references lead to {bytes(summary.weakly_reachable_bytes)} of that. Sizes are for{" "}
        {layout.header_bytes}-byte headers, {layout.reference_bytes}-byte references and{" "}
        {layout.alignment_bytes}-byte alignment,{" "}
        {layout.assumed ? "which is assumed" : "as the dump shows"}.
      </Note>
      {summary.truncated && (
        <Note warn>This dump is truncated, so sizes are too low and paths may be missing.</Note>
      )}
    </>
  );
}

function SummaryPage({ route }: { route: Route }) {
  const id = route["heap-summary"];
  const summary = useApi("heap/summary", { id, baseline: route["baseline-heap-summary"] });
  const openIds = useApi("heap/analysis", {}, usePollCount(5000)).data?.open_summary_ids;
  const [current, , View] = VIEWS.find(([name]) => name === route.view) ?? VIEWS[0];
  return (
    <Loaded from={summary}>
      {(data) => (
        <>
          <Totals summary={data} />
          <nav class="tabs" aria-label="Views">
            {VIEWS.map(([view, title]) => (
              <a
                key={view}
                href={linkTo({ view, node: undefined, zoom: undefined })}
                aria-current={view === current ? "page" : undefined}
              >
                {title}
              </a>
            ))}
          </nav>
          <div class="view">
            <View
              summary={data}
              isOpen={Boolean(openIds?.includes(data.summary_id))}
              route={route}
            />
          </div>
        </>
      )}
    </Loaded>
  );
}

export function HeapPage({ route }: { route: Route }) {
  if (route["heap-summary"] !== LATEST)
    return <SummaryPage key={route["heap-summary"]} route={route} />;
  return (
    <>
      <div class="toolbar">
        <BackLink />
      </div>
      <LatestAnalysis />
    </>
  );
}
