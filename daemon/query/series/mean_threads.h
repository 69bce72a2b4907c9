/* The mean number of threads in each bucket of an axis, added up over JVMs. */
#pragma once

#include "query/series/axis.h"

typedef enum {
    THREADS_BY_ACTIVITY,
    THREADS_BY_POOL,
    THREADS_BY_CATEGORY, /* and FUTURES */
    THREADS_BY_FACT,     /* plus a Fact */
    THREADS_BUSY = THREADS_BY_FACT + FACT_COUNT,
} ThreadGrouping;

typedef struct {
    const char *name;
    double values[]; /* one a bucket; NaN where nothing is known */
} MeanSeries;

typedef struct {
    GPtrArray *series; /* of MeanSeries: activities in their order, others as they were met */
    gint64 *dumps;     /* one a bucket */
    gint64 jvm_ms, pause_us;
} MeanThreads;

MeanThreads *mean_threads_read(const Query *query, const Axis *axis, ThreadGrouping by,
                               GError **error);
void mean_threads_free(MeanThreads *threads);

json_t *mean_series_to_json(const MeanSeries *series, const Axis *axis);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MeanThreads, mean_threads_free)
