/* What is measured at each tick without attaching. The store keeps the enum's values, so it only
 * ever gains members at the end, up to METRIC_CAPACITY. */
#pragma once

#include <glib.h>

typedef enum {
    METRIC_HEAP_USED,
    METRIC_HEAP_COMMITTED,
    METRIC_HEAP_MAX,
    METRIC_HEAP_AFTER_GC,
    METRIC_EDEN_USED,
    METRIC_SURVIVOR_USED,
    METRIC_OLD_USED,
    METRIC_METASPACE_USED,
    METRIC_GCS,
    METRIC_GC_PAUSE,
    METRIC_FULL_GCS,
    METRIC_FULL_GC_PAUSE,
    METRIC_SAFEPOINTS,
    METRIC_SAFEPOINT_TIME,
    METRIC_CLASSES,
    METRIC_THREADS,
    METRIC_THREADS_STARTED,
    METRIC_CPU,
    METRIC_RSS,
    METRIC_SWAP,
    METRIC_RUN_QUEUE_WAIT,
    METRIC_THROTTLED,
    METRIC_CPU_PRESSURE,
    METRIC_MEMORY_PRESSURE,
    METRIC_IO_PRESSURE,
    METRIC_MAJOR_FAULTS,
    METRIC_DESCRIPTORS,
    METRIC_DUMP_PAUSE,
    METRIC_OLD_GCS,
    METRIC_OLD_MAX,
    METRIC_METASPACE_MAX,
    METRIC_DIRECT_MAX,
    METRIC_DESCRIPTORS_MAX,
    METRIC_THREADS_MAX,
    METRIC_CONTAINER_USED,
    METRIC_CONTAINER_MAX,
    METRIC_HEAP_TOUCHED,
    METRIC_NATIVE,
    METRIC_COUNT,
} Metric;

enum { METRIC_CAPACITY = 40, METRIC_UNKNOWN = -1 };

typedef struct {
    const char *name;
    gboolean is_counter; /* its value is the increase since the previous tick */
} MetricInfo;

extern const MetricInfo METRICS[METRIC_COUNT];

typedef struct {
    gint64 time_ms;
    gint64 weight_ms;            /* the monotonic time since the previous tick */
    gint64 values[METRIC_COUNT]; /* METRIC_UNKNOWN where it could not be read */
} Tick;

gboolean metric_from_name(const char *name, Metric *metric);
