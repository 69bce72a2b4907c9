import type { Explained } from "../api/heap-types";
import { Bar } from "../components/activity";
import { Scroller } from "../components/panel";
import { Empty } from "../components/states";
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
  const { suspects, class_loaders: loaders } = summary;
  if (!suspects.length && !loaders.length)
    return <Empty title="No object or group retains 5% of the heap" />;
  const card = ({ summary: sentence, retained_bytes: size, path, thread }: Explained) => (
    <article class="heap-suspect">
      <h3>
        <Bar share={Math.min(1, size / summary.bytes)} />
        {sentence}
      </h3>
      <Path steps={path} isOpen={isOpen} />
      {thread?.stack.length ? <ThreadStack thread={thread} /> : null}
    </article>
  );
  return (
    <Scroller label="Suspects">
      {suspects.map(card)}
      {loaders.length > 0 && <h2 class="padded">Class loaders</h2>}
      {loaders.map(card)}
      <p class="padded muted">
        A suspect is only large: it can be a cache that works as planned. Growth compares two dumps.
      </p>
    </Scroller>
  );
}
