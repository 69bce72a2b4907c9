/* Follows one quantity, and tells whether it rises steadily. It keeps the lowest value of each of
 * the last few spans, for spans from seconds to days. The lowest values hide the teeth of a
 * saw-tooth that are shorter than a span. Start one at zero. */
#pragma once

#include <glib.h>

enum { TREND_SCALES = 14, TREND_POINTS = 16 };

typedef struct {
    gint64 time_ms, value;
    gint64 collections; /* so far, of the sort that could lower the value */
} TrendPoint;

typedef struct {
    TrendPoint points[TREND_POINTS]; /* oldest first */
    guint count;
    TrendPoint open; /* the lowest so far of the present span */
    gint64 open_since_ms;
    gint64 earlier_peak; /* of the points that have been dropped */
} TrendScale;

typedef struct {
    TrendScale scales[TREND_SCALES]; /* each has twice the span of the one before */
    TrendPoint latest;               /* its time is 0 before the first */
} Trend;

/* Times must be above 0, and must not fall. */
void trend_add(Trend *trend, gint64 shortest_span_ms, TrendPoint point);

typedef struct {
    TrendPoint from, to;
    double per_ms;  /* in its second half */
    double ceiling; /* that it nears, if it goes on slowing down as it has; otherwise INFINITY */
    gboolean survived_collection;
} Rise;

/* The longest steady rise that lasts up to now, unless a shorter one is far steeper. */
gboolean trend_find_rise(const Trend *trend, gint64 shortest_ms, Rise *rise);
