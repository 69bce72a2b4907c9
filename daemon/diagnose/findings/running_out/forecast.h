/* Follows the resources that have a limit, and tells which of them will reach it. */
#pragma once

#include "diagnose/findings/running_out/trend.h"
#include "model/metric.h"

typedef enum {
    RESOURCE_DESCRIPTORS,
    RESOURCE_THREADS,
    RESOURCE_METASPACE,
    RESOURCE_HEAP,
    RESOURCE_DIRECT_MEMORY, /* no counter has it, so it is all memory outside heap and metaspace */
    RESOURCE_CONTAINER,
    RESOURCE_COUNT,
} Resource;

/* Start it at zero. */
typedef struct {
    gint64 clock_ms; /* the sum of the ticks' weights */
    gint64
        values[METRIC_COUNT]; /* the latest of each gauge, or 0; of a counter, how often it rose */
    Trend trends[RESOURCE_COUNT];
    Trend container_outside_heap;
} ResourceUse;

/* `stall_after_ms` sets the time scale. */
void resource_use_add_tick(ResourceUse *use, const Tick *tick, gint64 stall_after_ms);

typedef struct {
    Rise rise;
    gint64 used, limit;
    gint64 left_ms;
    Resource driver; /* of the container: which of the others fills it; else the resource itself */
} Forecast;

/* FALSE unless the resource rises steadily, and has done so for long enough to tell. */
gboolean resource_use_forecast(const ResourceUse *use, Resource resource, gint64 stall_after_ms,
                               Forecast *forecast);
