/** The page of `jstrata export --format html`, which has its data in itself. */

import { render } from "preact";
import { useMemo } from "preact/hooks";
import { Segments } from "./components/controls";
import { Figures } from "./components/panel";
import { Empty } from "./components/states";
import { navigate, useRoute } from "./hooks/route";
import { startTheme } from "./hooks/theme";
import { conditionsOf, type Report, timesText } from "./logic/report";
import { treeOf } from "./logic/tree";
import "./style/report.css";
import { Direction } from "./views/profile/controls";
import { Explorer, SHAPES } from "./views/profile/explorer";
import { SummaryLine, SummaryNotes } from "./views/profile/summary";

function ReportPage({ report }: { report: Report }) {
  const route = useRoute();
  const queryKey = route.inverted ? "inverted" : "tree";
  const tree = useMemo(
    () => ({ ...treeOf(report[queryKey]), queryKey, url: "" }),
    [report, queryKey],
  );
  const shape = route.view === "flame" ? "flame" : "tree";
  return (
    <main>
      <div class="toolbar header">
        <h1>{report.title}</h1>
        <span class="muted">{timesText(report)}</span>
        <span class="spacer" />
        <Segments
          label="View"
          value={shape}
          options={SHAPES}
          onChange={(view) => navigate({ view })}
        />
        <Direction inverted={queryKey === "inverted"} />
      </div>
      <Figures class="conditions" of={conditionsOf(report)} />
      <SummaryNotes summary={tree.summary} />
      {tree.top.children.length ? (
        <Explorer shape={shape} tree={tree} route={route} />
      ) : (
        <Empty title="No samples" />
      )}
      <SummaryLine summary={tree.summary} captured={!tree.summary.dumps} />
    </main>
  );
}

const report: Report = JSON.parse(document.getElementById("report")?.textContent ?? "");
document.title = report.title;
startTheme();
render(<ReportPage report={report} />, document.body);
