import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Values } from "../api/types";
import { useSize } from "../hooks/size";
import { colour, useTheme } from "../hooks/theme";
import { useZone } from "../hooks/zone";
import { bytes, type Format, roundUp } from "../logic/format";
import {
  gapsOf,
  highestOf,
  highestTitle,
  plotColumns,
  reachOf,
  stacked,
  type Steps,
} from "../logic/series";
import { clockText, type Range, ticksOf, timeText } from "../logic/time";
import { Swatch } from "./activity";
import { CANVAS_FONT } from "./canvas";
import { hatch } from "./hatch";

interface Props {
  label: string;
  steps: Steps;
  range: Range;
  format: Format;
  stack?: boolean;
  /** Time without a value means that there was nothing, and not that nothing is known. */
  sparse?: boolean;
  /** A click on a step. */
  onPick?: (step: Range) => void;
  /** A drag. */
  onSelect?: (range: Range) => void;
}

function axisTop(value: number, format: Format) {
  const unit = format === bytes ? 1024 ** Math.floor(Math.log2(Math.max(1, value)) / 10) : 1;
  return roundUp(value / unit) * unit;
}

const stepAt = ({ starts, ends }: Steps, time: number) =>
  starts.findIndex((start, index) => start <= time && time < (ends[index] ?? start));

function hatchGaps(plot: uPlot, { steps, range }: Props) {
  const xOf = (time: number) =>
    plot.valToPos(Math.min(range.to, Math.max(range.from, time)), "x", true);
  for (const { from, to } of gapsOf(steps))
    hatch(plot.ctx, xOf(from), plot.bbox.top, xOf(to) - xOf(from), plot.bbox.height);
}

/** `now` gives the latest properties, so that new data needs no new plot. */
function plotOptions(
  now: () => Props,
  zone: string,
  onHover: (time?: number) => void,
): uPlot.Options {
  const ticks = (plot: uPlot) => ticksOf(now().range, plot.width / 110, zone);
  const axis = { stroke: colour("muted"), font: CANVAS_FONT, ticks: { show: false }, gap: 4 };
  const grid = { stroke: colour("line-soft"), width: 1 };
  const { steps, stack } = now();
  return {
    width: 0,
    height: 0,
    padding: [8, 28, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      points: { show: false },
      drag: { setScale: false, dist: 4 },
      sync: {
        key: "time",
        filters: { pub: (type) => type.startsWith("mousemove") || type === "mouseleave" },
      },
    },
    scales: {
      x: { time: false, range: () => [now().range.from, now().range.to] },
      y: {
        range: (plot) => {
          const values = plot.data.slice(1).flatMap((column) => [...column] as Values);
          const [below, above] = reachOf(values);
          const top = (reach: number) => axisTop(reach, now().format);
          return [below && -top(below), below && !above ? 0 : top(above)];
        },
      },
    },
    axes: [
      {
        ...axis,
        grid,
        size: 22,
        splits: (plot) => ticks(plot).map(({ time }) => time),
        values: (plot) => ticks(plot).map(({ label }) => label),
      },
      {
        ...axis,
        grid,
        size: (_, labels) => Math.max(62, ...(labels ?? []).map(({ length }) => 7 * length)),
        splits: (_plot, _axis, min, max) =>
          min < 0 ? [...new Set([min, 0, max])] : [0, max / 2, max],
        values: (_, splits) => splits.map(now().format),
      },
    ],
    series: [
      {},
      ...steps.lines.map((line) => ({
        stroke: colour(line.colour),
        fill: line.filled || stack ? colour(line.colour) : undefined,
        width: line.filled || stack ? 1 : 1.5,
        points: { show: false },
      })),
    ],
    hooks: {
      drawAxes: [(plot) => now().sparse || hatchGaps(plot, now())],
      setCursor: [
        (plot) =>
          onHover(
            (plot.cursor.left ?? -1) < 0 ? undefined : plot.posToVal(plot.cursor.left ?? 0, "x"),
          ),
      ],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
          if (width)
            now().onSelect?.({
              from: plot.posToVal(left, "x"),
              to: plot.posToVal(left + width, "x"),
            });
        },
      ],
    },
  };
}

/** Charts share their cursor. The legend gives the values under it, or else the highest. */
export function TimeChart(props: Props) {
  const { steps, stack, format, onPick } = props;
  const element = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  const latest = useRef(props);
  latest.current = props;
  const { width, height } = useSize(element);
  const [hovered, setHovered] = useState<number>();
  const zone = useZone();
  const styleKey = `${useTheme()} ${steps.lines.map((line) => line.colour)}`;

  useEffect(() => {
    const options = plotOptions(() => latest.current, zone, setHovered);
    const made = new uPlot(options, undefined, element.current as HTMLElement);
    plot.current = made;
    return () => made.destroy();
  }, [styleKey, zone]);

  useEffect(() => {
    plot.current?.setSize({ width, height });
    plot.current?.setData(plotColumns(steps, stack ? stacked(steps.lines) : steps.lines));
  }, [steps, stack, width, height, styleKey, zone, props.range]);

  const index = hovered === undefined ? -1 : stepAt(steps, hovered);
  const [from, to] = [steps.starts[index], steps.ends[index]];
  const pick = () => from !== undefined && to !== undefined && onPick?.({ from, to });
  return (
    <figure class={onPick ? "chart pickable" : "chart"} aria-label={props.label}>
      <div class="chart-plot" ref={element} onClick={pick} />
      <figcaption class="legend">
        <span class="muted" title={hovered === undefined ? undefined : timeText(hovered, zone)}>
          {hovered === undefined ? highestTitle(steps) : clockText(hovered, zone)}
        </span>
        {steps.lines.map(({ label, colour: name, values }) => {
          const value = hovered === undefined ? highestOf(values) : values[index];
          return (
            <span key={label} class="nowrap">
              <Swatch of={name} />
              {label} <b>{typeof value === "number" ? format(value) : "–"}</b>
            </span>
          );
        })}
      </figcaption>
    </figure>
  );
}
