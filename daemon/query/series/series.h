/* What percentiles and histograms are taken of: a count of threads in each dump, the lengths of
 * dwells, a pool's level, or a metric. */
#pragma once

#include "query/selection/query.h"

typedef struct Series Series;

/* Reads the parameters `method` or `series`, and `virtual`. */
Series *series_new(Query *query, GError **error);
void series_free(Series *series);

const char *series_unit(const Series *series);
gboolean series_is_metric(const Series *series);

/* Whether its threads are counted in the dumps of virtual threads. */
gboolean series_is_virtual(const Series *series);

/* Whether a sample belongs to a series of threads or dwells. */
gboolean series_has_shape(Series *series, const Shape *shape);

typedef struct {
    gint64 jvm_id, time_ms, value, weight;
} Reading;

typedef void (*ReadingVisitor)(const Reading *reading, gpointer data);

/* Visits JVM after JVM. */
gboolean series_read(Series *series, ReadingVisitor visit, gpointer data, GError **error);

/* What a rollup knows of some readings of one JVM. */
typedef struct {
    gint64 jvm_id, time_ms, count;
    double weight, total; /* the mean is their ratio */
    gint64 highest;       /* -1 when unknown */
    gboolean expired;     /* series_read() no longer has all of them */
} Summary;

typedef void (*SummaryVisitor)(const Summary *summary, gpointer data);

/* Summarises the steps, of whole hours, that may hold expired readings. */
gboolean series_read_expired(Series *series, gint64 step_ms, SummaryVisitor visit, gpointer data,
                             GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Series, series_free)
