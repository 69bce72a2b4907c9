import type { FunctionComponent } from "preact";
import { useKeys } from "../hooks/keys";
import { navigate, linkTo } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { CallsView } from "../views/calls/calls";
import { MapView } from "../views/calls/map";
import { CapturesView } from "../views/captures";
import { CompareView } from "../views/compare";
import { EvidenceView } from "../views/evidence";
import { HotspotsView } from "../views/hotspots";
import { JvmView } from "../views/jvm";
import { LocksView } from "../views/locks";
import { MemoryView } from "../views/memory";
import { PercentilesView } from "../views/percentiles";
import { PoolsView } from "../views/pools";
import { FlameView, TreeView } from "../views/profile/profile";
import { SqlView } from "../views/sql/console";
import { ThreadsView } from "../views/threads/threads";
import { ExportMenu } from "./export-menu";

/** By their names in a route. */
const VIEWS: [name: string, title: string, View: FunctionComponent][] = [
  ["tree", "Call tree", TreeView],
  ["flame", "Flame graph", FlameView],
  ["hotspots", "Hot spots", HotspotsView],
  ["percentiles", "Percentiles", PercentilesView],
  ["threads", "Threads", ThreadsView],
  ["locks", "Locks", LocksView],
  ["calls", "External calls", CallsView],
  ["jvm", "JVM", JvmView],
  ["compare", "Compare", CompareView],
  ["sql", "SQL", SqlView],
  ["map", "Map", MapView],
  ["pools", "Pools", PoolsView],
  ["memory", "Memory", MemoryView],
  ["captures", "Captures", CapturesView],
];

const opening = (view: string) => ({ view, finding: undefined, sort: undefined });

export function Tabs() {
  const { route } = useScope();
  const chosen = VIEWS.find(([name]) => name === route.view) ?? VIEWS[0];
  const [current, , View = TreeView] = (route.finding ? undefined : chosen) ?? [];
  useKeys(
    Object.fromEntries(
      VIEWS.slice(0, 10).map(([name], index) => [(index + 1) % 10, () => navigate(opening(name))]),
    ),
  );
  return (
    <>
      <nav class="tabs" aria-label="Views">
        {VIEWS.map(([name, title]) => (
          <a
            key={name}
            href={linkTo(opening(name))}
            aria-current={name === current ? "page" : undefined}
          >
            {title}
          </a>
        ))}
        <span class="spacer" />
        <ExportMenu />
      </nav>
      <div class="view">{route.finding ? <EvidenceView key={route.finding} /> : <View />}</div>
    </>
  );
}
