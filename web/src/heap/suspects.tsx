import type { Explained } from "../api/heap-types";
import { Bar } from "../components/activity";
import { Scroller } from "../components/panel";
import { Empty } from "../components/states";
import { bytes } from "../logic/format";
import { type HeapViewProps, Path } from "./path";

function ThreadStack({ thread }: { thread: NonNullable<Explained["thread"]> }) {
  return (
    <details open={thread.frame !== null}>
      <summary>The stack of {thread.name ?? "the thread"}</summary>
      <ol class="stack">
        {thread.stack.map((frame, depth) => (
          <li key={depth} class={depth === thread.frame ? "heap-field" : "muted"}>
            {frame} {depth === thread.frame && <span class="tag">holds it</span>}
          </li>
        ))}
      </ol>
    </details>
  );
}

export function Suspects({ summary, isOpen }: HeapViewProps) {
  const { suspects, class_loaders: loaders, soft_references: soft = [] } = summary;
  if (!suspects.length && !loaders.length && !soft.length)
    return <Empty title="No object or group retains 5% of the heap" />;
  const card = (
    { summary: sentence, path, thread }: Omit<Explained, "retained_bytes">,
    share: number,
  ) => (
    <article class="heap-suspect">
      <h3>
        <Bar share={Math.min(1, share)} />
        {sentence}
      </h3>
      <Path steps={path} isOpen={isOpen} />
      {thread?.stack.length ? <ThreadStack thread={thread} /> : null}
    </article>
  );
  const retaining = (row: Explained) => card(row, row.retained_bytes / summary.bytes);
  const softCards = soft.map((row) => card(row, row.share));
  const isSoftLarger = (soft[0]?.bytes ?? 0) > (suspects[0]?.retained_bytes ?? 0);
  return (
    <Scroller label="Suspects">
      {isSoftLarger && softCards}
      {isSoftLarger && suspects.length > 0 && (
        <h2 class="padded">In the {bytes(summary.bytes)} that is reachable</h2>
      )}
      {suspects.map(retaining)}
      {!isSoftLarger && softCards}
      {loaders.length > 0 && <h2 class="padded">Class loaders</h2>}
      {loaders.map(retaining)}
      <p class="padded muted">
        A suspect is only large: it can be a cache that works as planned. Growth compares two dumps.
      </p>
    </Scroller>
  );
}
