import { useState } from "preact/hooks";
import type { Frame } from "../api/types";
import { plural } from "../logic/format";
import { type Run, runsOf } from "../logic/stack";
import { FrameName, SourceLink } from "./frame";

interface Props {
  /** Innermost first. */
  frames: Frame[];
  truncated?: boolean;
  /** What to say beside the frame at a depth. */
  remarks?: Map<number, string>;
  /** The depth to highlight, in place of the application's frames. */
  start?: number;
}

/** The frames that matter of a stack, and the rest on request. */
export function Stack({ frames, truncated, remarks, start }: Props) {
  const [whole, setWhole] = useState(false);
  if (!frames.length) return <p class="muted">No Java frames.</p>;
  const keyDepths = [frames.findIndex(({ app }) => app), start ?? -1, ...(remarks?.keys() ?? [])];
  const isMarked = (frame: Frame, depth: number) =>
    start === undefined ? frame.app : depth === start;
  const renderFrame = (frame: Frame, depth: number) => (
    <li
      key={depth}
      class={isMarked(frame, depth) ? "frame-line stack-app" : "frame-line"}
      title={frame.method}
    >
      <FrameName name={frame.method} app={frame.app} />
      <SourceLink frame={frame} tabbable={isMarked(frame, depth)} />
      {remarks?.has(depth) && <span class="tag">{remarks.get(depth)}</span>}
    </li>
  );
  const renderRun = ({ from, to, folded }: Run) =>
    folded && !whole ? (
      <li key={from}>
        <button class="bare link" onClick={() => setWhole(true)}>
          {plural(to - from, "more frame")}
        </button>
      </li>
    ) : (
      frames.slice(from, to).map((frame, offset) => renderFrame(frame, from + offset))
    );
  return (
    <ol class="stack">
      {runsOf(
        frames.length,
        keyDepths.filter((depth) => depth >= 0),
      ).map(renderRun)}
      {truncated && <li class="muted">The outer frames are missing.</li>}
    </ol>
  );
}
