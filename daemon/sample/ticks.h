/* Ticks: the readings of one JVM's metrics. They need no attach, so they go on without dumps. */
#pragma once

#include "jvm/metrics/meter.h"
#include "sample/live_history.h"

typedef struct {
    Meter *meter;
    LiveHistory *history;
    gint64 interval_ms;
    gint64 last_us, next_us;
    gint64 new_pause_us;               /* what our requests have cost since the last tick */
    double recent_pause_us, recent_us; /* sums that decay over about a minute */
    gint64 unresponsive_since_ms;      /* since when the JVM has not answered, or 0 */
    gboolean is_frozen;                /* with its cgroup */
    gint64 held_since_ms,
        held_safepoints; /* the safepoint that it was in at the last tick, if any */
    Dump *last_dump;     /* for the names of threads; or NULL */
} Ticks;

/* Records the metrics. While the JVM does not answer, it also tells the diagnosis. */
void ticks_take(Ticks *ticks);

/* Whether the last tick found the JVM stopped, or in a safepoint that has lasted for long. It then
 * counts as unresponsive. */
gboolean ticks_find_standstill(Ticks *ticks);

void ticks_set_last_dump(Ticks *ticks, Dump *dump);

/* If the JVM was unresponsive, the diagnosis is told for how long the pause budget now delays the
 * next dump. */
void ticks_end_unresponsive(Ticks *ticks, gint64 unsampled_ms);

/* The share of the recent time for which our requests paused the JVM. `paid_us` is when the budget
 * will have paid for them. */
double ticks_pause_share(const Ticks *ticks, gint64 paid_us);

/* Records the pauses since the last tick. The next tick, whenever it comes, is a first one. */
void ticks_stop(Ticks *ticks);
