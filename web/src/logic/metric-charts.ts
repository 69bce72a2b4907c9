import type { Metrics, Values } from "../api/types";
import { bytes, count, decimal, finePercent, type Format } from "./format";
import { evenSteps, seriesColour, type Steps } from "./series";

export interface MetricChart {
  title: string;
  format: Format;
  /** Labels by the names of metrics. */
  lines: Record<string, string>;
}

export const HEAP_AFTER_GC: MetricChart = {
  title: "Heap after GC",
  format: bytes,
  lines: { heap_after_gc_bytes: "after GC" },
};

export const METRIC_CHARTS: MetricChart[] = [
  {
    title: "Heap",
    format: bytes,
    lines: {
      heap_used_bytes: "used",
      heap_after_gc_bytes: "after GC",
      heap_committed_bytes: "committed",
    },
  },
  {
    title: "CPU, in cores",
    format: decimal,
    lines: { process_cpu_us: "used", throttled_us: "throttled" },
  },
  {
    title: "Time stopped for GC",
    format: finePercent,
    lines: { gc_pause_us: "all", full_gc_pause_us: "full" },
  },
  { title: "Time at safepoints", format: finePercent, lines: { safepoint_us: "all" } },
  {
    title: "Time stopped by jstrata's dumps",
    format: finePercent,
    lines: { dump_pause_us: "dump pause" },
  },
  { title: "Threads waiting for a CPU", format: decimal, lines: { run_queue_wait_us: "queued" } },
  {
    title: "Threads and open files",
    format: decimal,
    lines: { thread_count: "threads", open_descriptor_count: "descriptors" },
  },
  {
    title: "Process memory",
    format: bytes,
    lines: { rss_bytes: "resident", swap_bytes: "swapped", metaspace_used_bytes: "metaspace" },
  },
  {
    title: "Pressure",
    format: finePercent,
    lines: { cpu_pressure_us: "CPU", memory_pressure_us: "memory", io_pressure_us: "I/O" },
  },
  { title: "Classes", format: count, lines: { loaded_class_count: "loaded" } },
];

/** A step between two measurements takes the later one. */
function filled(values: Values, spanned: boolean[]): Values {
  const all = [...values];
  for (let at = all.length - 2; at >= 0; at--) if (spanned[at]) all[at] ??= all[at + 1] ?? null;
  return all;
}

/**
 * A level is drawn by its peak in each step, because a mean would hide how near a limit it came.
 * A rate is drawn by its mean. Undefined where none of the chart's metrics was measured.
 */
export function metricSteps(chart: MetricChart, answer: Metrics): Steps | undefined {
  const lines = Object.entries(chart.lines).flatMap(([name, label], index) => {
    const metric = answer.metrics.find((each) => each.name === name);
    // Counters of time come as microseconds a second.
    const scale = name.endsWith("_us") ? 1e-6 : 1;
    const values = metric?.[metric.counter ? "mean" : "max"].map((value) => value && value * scale);
    return values?.some((value) => value !== null)
      ? [
          {
            label,
            colour: seriesColour(index),
            values: filled(values, answer.spanned),
            isMean: metric?.counter,
          },
        ]
      : [];
  });
  return lines.length ? evenSteps(answer, lines) : undefined;
}
