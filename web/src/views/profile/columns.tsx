import type { Spot, Summary } from "../../api/types";
import { ActivityBar, Bar } from "../../components/activity";
import { FrameLine } from "../../components/frame";
import type { Column } from "../../components/grid";
import {
  AMOUNT_FORMATS,
  frameOf,
  hasActivities,
  RATE_FORMATS,
  relativeChangeText,
  selfOf,
  totalOf,
} from "../../logic/amounts";
import { count, percent, signed } from "../../logic/format";

export const nameColumn = (title: string): Column<Spot> => ({
  title,
  value: ({ name }) => name,
  render: (spot) => <FrameLine name={spot.name} app={spot.app} frame={frameOf(spot)} />,
});

function comparisonColumns({ unit }: Summary): Column<Spot>[] {
  const format = RATE_FORMATS[unit];
  const hint = unit === "ms" ? "Mean threads in it, per JVM" : "Per JVM and second";
  const coloured = (spot: Spot, text: string) => (
    <span class={`verdict-${spot.verdict}`}>{text}</span>
  );
  return [
    { title: "Baseline", hint, width: 84, format, value: (spot) => spot.baseline_rate ?? 0 },
    { title: "Selection", hint, width: 84, format, value: (spot) => spot.rate ?? 0 },
    {
      title: "Change",
      width: 92,
      format,
      value: (spot) => spot.change ?? 0,
      render: (spot) => coloured(spot, signed(format)(spot.change ?? 0)),
    },
    {
      title: "Relative",
      hint: "Noise is a change within sampling error",
      width: 72,
      format,
      value: (spot) => spot.change ?? 0,
      render: (spot) => coloured(spot, relativeChangeText(spot)),
    },
    {
      title: "Samples",
      hint: "In the baseline, and in the selection",
      width: 112,
      format: count,
      value: (spot) => spot.samples,
      render: (spot) => `${count(spot.baseline_samples ?? 0)} → ${count(spot.samples)}`,
    },
  ];
}

function amountColumns(summary: Summary): Column<Spot>[] {
  const { unit } = summary;
  const format = AMOUNT_FORMATS[unit];
  const whole = totalOf(summary, unit);
  const bar = ({ activities = {}, share }: Spot) =>
    hasActivities(summary) ? (
      <ActivityBar split={activities} whole={whole} />
    ) : (
      <Bar share={share} />
    );
  return [
    {
      title: "Total",
      hint: "Time in it and in what it calls, summed over all threads",
      width: 72,
      format,
      value: (spot) => totalOf(spot, unit),
    },
    {
      title: "Self",
      hint: "Time with it at the top of the stack",
      width: 72,
      format: (self) => (self ? format(self) : "–"),
      value: (spot) => selfOf(spot, unit),
    },
    {
      title: "Share",
      hint: "Its total as a share of all samples",
      width: 62,
      format: percent,
      value: (spot) => spot.share,
    },
    { title: "Samples", width: 72, format: count, value: (spot) => spot.samples },
    {
      title: hasActivities(summary) ? "Activity" : "Bar",
      width: 88,
      value: (spot) => spot.share,
      render: bar,
    },
  ];
}

/** The figures of a tree's nodes, or of hot spots. On a phone the names need the room. */
export function spotColumns(summary: Summary): Column<Spot>[] {
  const columns = summary.baseline ? comparisonColumns(summary) : amountColumns(summary);
  return columns.map((column) => ({
    ...column,
    minor: !["Share", "Relative"].includes(column.title),
  }));
}
