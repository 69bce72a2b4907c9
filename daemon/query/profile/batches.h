/* One side of a comparison, cut into stretches of equal time. How much an amount differs between
 * them shows how much it varies by chance, also when threads move together or stay for a while. */
#pragma once

#include <glib.h>

enum { BATCH_COUNT = 12 };

typedef struct {
    float of[BATCH_COUNT];
} Batches;

typedef struct {
    gint64 from_ms, batch_ms;
    gint64 step_ms; /* for scan_totals(), so that no slice lies in two batches */
} BatchPlan;

BatchPlan batch_plan(gint64 from_ms, gint64 to_ms);
guint batch_at(const BatchPlan *plan, gint64 time_ms);

void batches_add(Batches *sum, const Batches *part);

typedef struct {
    double variance; /* of the whole amount divided by the whole time */
    guint freedom;   /* the degrees of freedom; 0 when there is no estimate */
} Spread;

Spread batches_spread(const Batches *amounts, const Batches *times);

/* Half of the 95% interval of the difference between two such ratios, by Welch's test.
 * `least_variance` guards against batches that agree by luck. Infinite without an estimate. */
double spread_error(Spread one, Spread other, double least_variance);
