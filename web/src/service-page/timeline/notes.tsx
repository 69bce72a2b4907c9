import type { Timeline, TimelineEvent } from "../../api/types";
import { bySeverity, causesOf, kindName } from "../../components/finding-list";
import { linkTo } from "../../hooks/route";
import { type Scope, useScope } from "../../hooks/scope";
import { evidenceRange } from "../../logic/findings";
import { largest } from "../../logic/format";
import { exitText } from "../../logic/jvms";
import { comparingAcross, findingRange, overlaps, selecting, spanOf } from "../../logic/ranges";
import { type Range, shortTimeText } from "../../logic/time";
import { placed, thinned } from "../../logic/timeline-notes";

const MAX_HISTOGRAMS = 6;
const MAX_TITLES = 20;
const ROW_PX = 17;
const STRETCH_PX = 4;
const CHARACTER_PX = 7;
const NARROWEST_PX = 5;
const WIDEST_LABEL_PX = 180;
const STRETCH_COLOURS: Record<string, string> = { gap: "warning", mark: "info" };

/** Places an element over a range of the axis. */
export function placement({ from, to }: Range, axis: Range) {
  const share = (time: number) =>
    (100 * (Math.min(axis.to, Math.max(axis.from, time)) - axis.from)) / spanOf(axis);
  return { left: `${share(from)}%`, width: `${share(to) - share(from)}%` };
}

interface Note extends Range {
  kind: string;
  label: string;
  title: string;
  class: string;
  linkOf?: () => string;
}

/** The label of an event that is a moment. Other events are stretches of time, and have none. */
function labelOf({ kind, text, ended_ms: ended }: TimelineEvent): string | undefined {
  if (kind === "mark") return text;
  if (kind === "exit" && ended) return "last seen";
  return ["start", "exit", "histogram", "heap_dump", "eviction", "damage"].includes(kind)
    ? kind.replace("_", " ")
    : undefined;
}

function spansOf({ findings, captures }: Timeline, axis: Range): Note[] {
  return [
    ...causesOf(findings)
      .sort(bySeverity)
      .map((finding) => ({
        ...findingRange(finding),
        kind: "finding",
        label: kindName(finding.kind),
        title: finding.summary,
        class: `span ${finding.severity}`,
        linkOf: () =>
          linkTo({ ...selecting(evidenceRange(finding), axis), finding: finding.finding_id }),
      })),
    ...captures.map(({ from_ms: from, to_ms: to }) => ({
      from,
      to,
      kind: "capture",
      label: "Capture",
      title: "Flight Recorder capture",
      class: "span capture",
      linkOf: () =>
        linkTo({ ...selecting({ from, to }, axis), view: "captures", finding: undefined }),
    })),
  ].filter((span) => overlaps(span, axis));
}

function titleOf({ kind, text, time_ms: time, ended_ms: ended }: TimelineEvent, scope: Scope) {
  const timeText = (moment: number) => shortTimeText(moment, scope.zone, scope.now);
  if (kind === "exit" && ended) return `Ended ${exitText(time, ended, timeText)}`;
  const hint = kind === "mark" ? " (click to compare before and after)" : "";
  return `${timeText(time)} ${kind}: ${text}${hint}`;
}

/** The labels of events that are moments, exits first. Each extends as far as its text. */
function momentsOf(events: TimelineEvent[], axis: Range, width: number, scope: Scope): Note[] {
  const { history, now } = scope;
  const known = { from: history.from, to: history.growing ? now : history.to + 1 };
  const marks = events.filter(({ kind }) => kind === "mark").map(({ time_ms }) => time_ms);
  return [...events]
    .filter(({ time_ms: time }) => time >= axis.from && time < axis.to)
    .sort((a, b) => Number(b.kind === "exit") - Number(a.kind === "exit"))
    .map((event) => {
      const { kind, time_ms: time } = event;
      const label = labelOf(event) ?? "";
      const pixels = Math.min(WIDEST_LABEL_PX, CHARACTER_PX * (label.length + 4));
      const room = (pixels * spanOf(axis)) / width;
      const leftward = time + room > axis.to || (kind === "exit" && time - room >= axis.from);
      return {
        ...(leftward ? { from: time - room, to: time } : { from: time, to: time + room }),
        kind,
        label,
        title: titleOf(event, scope),
        class: `moment ${kind === "mark" ? "info" : ""} ${leftward ? "leftward" : ""}`,
        linkOf:
          kind === "mark" ? () => linkTo(comparingAcross(time, marks, known, axis)) : undefined,
      };
    });
}

/** The strip above the plot: findings, captures, starts, exits, gaps and marks. */
export function TimelineNotes({
  timeline,
  axis,
  width,
}: {
  timeline: Timeline;
  axis: Range;
  width: number;
}) {
  const scope = useScope();
  // Scheduled histograms would fill a row with their labels.
  const isRoutine =
    timeline.events.filter(({ kind }) => kind === "histogram").length > MAX_HISTOGRAMS;
  const moments = timeline.events.filter(
    (event) => labelOf(event) && !(isRoutine && event.kind === "histogram"),
  );
  const shortest = (NARROWEST_PX * spanOf(axis)) / width;
  const spans = spansOf(timeline, axis).map((span) => ({
    ...span,
    to: Math.max(span.to, span.from + shortest),
  }));
  const notes = placed([...spans, ...momentsOf(moments, axis, width, scope)]);
  const stretches = timeline.events
    .map((event) => ({
      event,
      kind: event.kind,
      from: event.time_ms,
      to: Math.max(event.time_ms + 1, event.ended_ms ?? 0),
    }))
    .filter((stretch) => overlaps(stretch, axis));
  const rows = largest(notes.map(({ row }) => row)) + 1;
  return (
    <div class="timeline-notes" style={{ height: rows * ROW_PX + STRETCH_PX }}>
      {notes.map(({ note, row, others }) => (
        <a
          class={note.class}
          title={[note, ...others.slice(0, MAX_TITLES)].map(({ title }) => title).join("\n")}
          href={note.linkOf?.()}
          tabIndex={-1}
          style={{ ...placement(note, axis), bottom: row * ROW_PX + STRETCH_PX }}
        >
          <span class="clipped">{note.label}</span>
          {others.length > 0 && <b>+{others.length}</b>}
        </a>
      ))}
      {thinned(stretches, axis).map(({ event, ...range }) => (
        <span
          class={`stretch-of-time ${STRETCH_COLOURS[event.kind] ?? ""}`}
          role="img"
          aria-label={titleOf(event, scope)}
          title={titleOf(event, scope)}
          style={placement(range, axis)}
        />
      ))}
    </div>
  );
}
