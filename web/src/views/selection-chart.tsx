import { Loaded } from "../components/states";
import { TimeChart } from "../components/time-chart";
import { navigate } from "../hooks/route";
import { useChartRange, useScope, useSelection } from "../hooks/scope";
import type { Format } from "../logic/format";
import { selecting, spanOf } from "../logic/ranges";
import { percentileSteps, type Steps } from "../logic/series";
import { MINUTE, type Range, SECOND, stepFor } from "../logic/time";

interface Props {
  label: string;
  steps: Steps;
  format: Format;
  stack?: boolean;
  sparse?: boolean;
}

/** A chart over the selection. A drag narrows that, and a click goes to the threads of a moment. */
export function SelectionChart(props: Props) {
  const { selection, axis } = useScope();
  const openDump = (step: Range) =>
    navigate({
      ...selecting(step, axis),
      view: "threads",
      instant: Math.round((step.from + step.to) / 2),
      "instant-jvm-id": undefined,
      "thread-id": undefined,
    });
  return (
    <TimeChart
      {...props}
      range={selection}
      onPick={openDump}
      onSelect={(range) => navigate(selecting(range, axis))}
    />
  );
}

export function PercentileBands({
  label,
  series,
  format,
}: {
  label: string;
  series: string;
  format: Format;
}) {
  const { selection } = useScope();
  // A percentile of one or two dumps would be meaningless.
  const step = stepFor(selection, 60, spanOf(selection) < MINUTE ? 2 * SECOND : 5 * SECOND);
  const sparse = series.startsWith("dwell:");
  const buckets = useSelection("percentiles", {
    ...useChartRange(),
    series,
    step: `${step}ms`,
  });
  return (
    <Loaded from={buckets}>
      {(data) => (
        <SelectionChart
          label={label}
          steps={percentileSteps(data, step, sparse)}
          format={format}
          sparse={sparse}
        />
      )}
    </Loaded>
  );
}
