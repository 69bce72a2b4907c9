/* The metrics that come from a JVM's own counters. */
#pragma once

#include "model/metric.h"
#include "parse/perfdata.h"

/* Sets the heap, GC, safepoint, class and thread metrics, with counters as totals so far.
 * `collector` is named as in JvmInfo. */
void jvm_metrics_read(const PerfData *counters, const char *collector, gint64 values[METRIC_COUNT]);

/* Makes unknown the heap's use that this JVM publishes only when it collects. `has_collected` says
 * whether it did since the last reading. */
void jvm_metrics_forget_stale(const PerfData *counters, const char *collector,
                              gboolean has_collected, gint64 values[METRIC_COUNT]);

typedef struct {
    gint64 bytes;
    gboolean is_upper_bound; /* the counters are missing or stale */
} HeapUse;

/* How much of the heap is in use now. `process_bytes` is the process's memory, resident or swapped
 * out, or -1. */
HeapUse jvm_metrics_heap_use(const PerfData *counters, const char *collector, gint64 process_bytes);

/* What the heap holds besides what was allocated since the last collection, or -1. */
gint64 jvm_metrics_surviving_bytes(const char *collector, const gint64 values[METRIC_COUNT]);

/* G1 on JDK 8 does not count its concurrent cycles. It runs one after another once the old space
 * has 45% of the heap. TRUE for such a JVM, if it is well past that. */
gboolean jvm_metrics_marks_uncounted(const PerfData *counters, const char *collector,
                                     const gint64 values[METRIC_COUNT]);

gboolean jvm_metrics_in_gc(const PerfData *counters);
