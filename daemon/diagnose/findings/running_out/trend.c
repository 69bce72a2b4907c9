#include "diagnose/findings/running_out/trend.h"

#include <math.h>
#include <string.h>

enum { FEWEST_POINTS = 8 };

/* How far a point may lie from a straight line, as a share of the whole rise. */
#define TOLERANCE 0.15

static void close_span(TrendScale *scale) {
    if (scale->count == TREND_POINTS) {
        scale->earlier_peak = MAX(scale->earlier_peak, scale->points[0].value);
        memmove(scale->points, scale->points + 1, --scale->count * sizeof *scale->points);
    }
    scale->points[scale->count++] = scale->open;
}

void trend_add(Trend *trend, gint64 shortest_span_ms, TrendPoint point) {
    for (int i = 0; i < TREND_SCALES; i++) {
        TrendScale *scale = &trend->scales[i];
        gboolean has_ended = point.time_ms - scale->open_since_ms >= shortest_span_ms << i;
        if (has_ended && trend->latest.time_ms)
            close_span(scale);
        gboolean begins = has_ended || !trend->latest.time_ms;
        if (begins)
            scale->open_since_ms = point.time_ms;
        if (begins || point.value < scale->open.value)
            scale->open = point;
    }
    trend->latest = point;
}

static double slope(TrendPoint from, TrendPoint to) {
    return (double)(to.value - from.value) / (double)MAX(to.time_ms - from.time_ms, 1);
}

static double on_line(TrendPoint from, TrendPoint to, gint64 time_ms) {
    return (double)from.value + slope(from, to) * (double)(time_ms - from.time_ms);
}

static gboolean is_straight(const TrendPoint *points, guint count) {
    TrendPoint from = points[0], to = points[count - 1];
    for (guint i = 1; i < count - 1; i++) {
        if (fabs((double)points[i].value - on_line(from, to, points[i].time_ms)) >
            TOLERANCE * (double)(to.value - from.value))
            return FALSE;
    }
    return to.value > from.value;
}

/* A long tooth rises only to where the last one did. */
static gboolean passes_earlier_peaks(const TrendScale *scale, guint first) {
    gint64 peak = scale->earlier_peak, last = scale->points[scale->count - 1].value;
    for (guint i = 0; i < first; i++)
        peak = MAX(peak, scale->points[i].value);
    return (double)(last - peak) > TOLERANCE * (double)(last - scale->points[first].value);
}

static gboolean goes_on(TrendPoint from, TrendPoint to, TrendPoint latest) {
    return (double)latest.value >=
           on_line(from, to, latest.time_ms) - TOLERANCE * (double)(to.value - from.value);
}

static Rise describe(const TrendPoint *points, guint count) {
    TrendPoint from = points[0], middle = points[count / 2], to = points[count - 1];
    Rise rise = {from, to, slope(middle, to), INFINITY, FALSE};
    /* A warm-up gains the same share of what it lacks in each half: a geometric series. */
    double ratio = rise.per_ms / slope(from, middle);
    if (ratio < 1)
        rise.ceiling = (double)to.value + (double)(to.value - middle.value) * ratio / (1 - ratio);
    /* One at the start had nothing to free yet, and one at the end may not have finished. */
    rise.survived_collection = points[count * 3 / 4].collections > points[count / 3].collections;
    return rise;
}

static gboolean find_in_scale(const TrendScale *scale, TrendPoint latest, gint64 shortest_ms,
                              Rise *rise) {
    for (guint first = 0; first + FEWEST_POINTS <= scale->count; first++) {
        const TrendPoint *points = scale->points + first;
        guint count = scale->count - first;
        if (points[count - 1].time_ms - points[0].time_ms >= shortest_ms &&
            is_straight(points, count) && passes_earlier_peaks(scale, first) &&
            goes_on(points[0], points[count - 1], latest)) {
            *rise = describe(points, count);
            return rise->per_ms > 0;
        }
    }
    return FALSE;
}

gboolean trend_find_rise(const Trend *trend, gint64 shortest_ms, Rise *rise) {
    gboolean is_found = FALSE;
    for (int i = TREND_SCALES; i-- > 0;) {
        Rise other;
        if (!find_in_scale(&trend->scales[i], trend->latest, shortest_ms, &other))
            continue;
        if (!is_found || other.per_ms > 2 * rise->per_ms)
            *rise = other;
        else
            rise->survived_collection |= other.survived_collection;
        is_found = TRUE;
    }
    return is_found;
}
