import type { ComponentChildren } from "preact";
import { Empty, Note } from "../components/states";
import { linkTo } from "../hooks/route";
import { useScope } from "../hooks/scope";
import { NO_THREAD_FILTERS, threadFiltersText } from "../logic/parameters";
import { showing, wholeRange } from "../logic/ranges";
import { timeText } from "../logic/time";

/** An empty view, with links that widen the selection. */
export function EmptySelection({
  title,
  wholeJvm,
  children,
}: {
  title: string;
  /** The view ignores the filters on threads. */
  wholeJvm?: boolean;
  children?: ComponentChildren;
}) {
  const { route, history, selection } = useScope();
  const ofThreads = !wholeJvm && threadFiltersText(route);
  const isPart = selection.from > history.from || selection.to <= history.to;
  return (
    <Empty title={title}>
      {ofThreads && <p>The filters leave only {threadFiltersText(route)}.</p>}
      {children && <p>{children}</p>}
      <p class="choices">
        {isPart && <a href={linkTo(showing(wholeRange(history)))}>Show all history</a>}
        {route.search && !wholeJvm && <a href={linkTo({ search: undefined })}>Clear the search</a>}
        {ofThreads && <a href={linkTo(NO_THREAD_FILTERS)}>Clear the filters</a>}
      </p>
    </Empty>
  );
}

/** For views that need single samples, which rollups do not keep. */
export function ExpiredNote({ until }: { until: number | null | undefined }) {
  const { zone, selection } = useScope();
  if (!until || until <= selection.from) return null;
  return (
    <Note warn>
      Samples from before {timeText(until, zone)} have expired. Only hourly totals remain of that
      time.
    </Note>
  );
}

/** For views of whole JVMs, under filters that suggest otherwise. */
export function WholeJvmNote() {
  return threadFiltersText(useScope().route) ? (
    <Note>This view shows whole JVMs. The filters on threads do not apply.</Note>
  ) : null;
}
