#include "query/profile/batches.h"

#include <math.h>

#include "store/format/layout.h"
#include "util/clock.h"

enum { MOST_COSINES = 4 };

static gint64 divide_up(gint64 value, gint64 divisor) {
    return (value + divisor - 1) / divisor;
}

/* A long range is cut between rollups, which are far quicker to read than samples. */
BatchPlan batch_plan(gint64 from_ms, gint64 to_ms) {
    gint64 span_ms = MAX(to_ms - from_ms, 1), step_ms = divide_up(span_ms, BATCH_COUNT - 1);
    for (int level = 0; level < LEVEL_COUNT; level++) {
        if (span_ms >= LEVEL_SPAN_MS[level] * (BATCH_COUNT / 2))
            step_ms = LEVEL_SPAN_MS[level];
    }
    gint64 start_ms = clock_floor(from_ms, step_ms);
    gint64 steps = divide_up(from_ms + span_ms - start_ms, step_ms);
    return (BatchPlan){start_ms, step_ms * divide_up(steps, BATCH_COUNT), step_ms};
}

guint batch_at(const BatchPlan *plan, gint64 time_ms) {
    return (guint)CLAMP((time_ms - plan->from_ms) / plan->batch_ms, 0, BATCH_COUNT - 1);
}

void batches_add(Batches *sum, const Batches *part) {
    for (guint i = 0; i < BATCH_COUNT; i++)
        sum->of[i] += part->of[i];
}

/* Neighbouring batches share the calls that span their border, so they differ too little. Only slow
 * swings show the whole variance, and so it is taken from the slowest cosines. This is the
 * estimator of Lazarus, Lewis, Stock and Watson, "HAR Inference: Recommendations for Practice"
 * (2018). */
Spread batches_spread(const Batches *amounts, const Batches *times) {
    double amount = 0, time = 0;
    guint used[BATCH_COUNT], count = 0;
    for (guint i = 0; i < BATCH_COUNT; i++) {
        amount += amounts->of[i];
        time += times->of[i];
        if (times->of[i] > 0)
            used[count++] = i;
    }
    if (count < 2)
        return (Spread){0};
    guint cosines = MIN(count - 1, MOST_COSINES);
    double squares = 0, expected = 0;
    for (guint k = 1; k <= cosines; k++) {
        double swing = 0, in_mean = 0;
        for (guint i = 0; i < count; i++) {
            double own_time = times->of[used[i]], cosine = cos(G_PI * k * (i + 0.5) / count);
            swing += cosine * (amounts->of[used[i]] - own_time * amount / time) / sqrt(own_time);
            in_mean += cosine * sqrt(own_time / time);
        }
        squares += swing * swing;
        /* If the batches are unequal, a part of each swing has gone into the mean. */
        expected += count / 2.0 - in_mean * in_mean;
    }
    return (Spread){squares / expected / time, cosines};
}

/* Student's t at 97.5%. The formula is within 1% from 4 degrees on, and too small below. */
static double critical_t(double freedom) {
    static const double FEW[] = {12.71, 12.71, 4.30, 3.18};
    guint whole = (guint)freedom;
    return whole < G_N_ELEMENTS(FEW) ? FEW[whole] : 1.96 + 2.37 / freedom + 3.4 / pow(freedom, 2);
}

double spread_error(Spread one, Spread other, double least_variance) {
    if (!one.freedom || !other.freedom)
        return INFINITY;
    double variance = one.variance + other.variance;
    double unsureness = pow(one.variance, 2) / one.freedom + pow(other.variance, 2) / other.freedom;
    double freedom = unsureness > 0 ? pow(variance, 2) / unsureness : one.freedom + other.freedom;
    return critical_t(freedom) * sqrt(MAX(variance, least_variance));
}
