#include "sample/ticks.h"

#include <math.h>

#include "jvm/metrics/counters.h"
#include "operations/in_progress.h"
#include "sample/schedule.h"

#define RECENT_US (60.0 * SECOND_US)

/* Between dumps, ticks come no faster: each reads a file for every thread. */
enum { SHORTEST_TICK_US = 100 * 1000 };

enum { LONG_SAFEPOINT_MS = 1000 };

static void report_missed_dump(Ticks *ticks, const Tick *tick) {
    const Meter *meter = ticks->meter;
    g_autofree char *gc_cause = perfdata_text(meter->counters, "sun.gc.cause");
    gboolean in_safepoint = meter_is_stuck_in_safepoint(meter);
    g_autofree char *running =
        in_safepoint
            ? tasks_find_running_thread(meter->tasks, tick->weight_ms * 1000, ticks->last_dump)
            : NULL;
    MissedDump missed = {
        .time_ms = tick->time_ms,
        .since_ms = ticks->unresponsive_since_ms,
        .stopped = meter_is_stopped(meter),
        .frozen = ticks->is_frozen,
        .in_gc = jvm_metrics_in_gc(meter->counters),
        .gc_cause = gc_cause,
        .in_safepoint = in_safepoint,
        .running_thread = running,
    };
    diagnosis_add_missed_dump(ticks->history->diagnosis, &missed);
}

static void follow_safepoint(Ticks *ticks, gint64 time_ms) {
    const Meter *meter = ticks->meter;
    if (!meter_is_stuck_in_safepoint(meter))
        ticks->held_since_ms = 0;
    else if (!ticks->held_since_ms || ticks->held_safepoints != meter->safepoints_begun)
        ticks->held_since_ms = time_ms;
    ticks->held_safepoints = meter->safepoints_begun;
}

gboolean ticks_find_standstill(Ticks *ticks) {
    gint64 now_ms = live_history_now_ms(ticks->history), held_ms = ticks->held_since_ms;
    gboolean is_held =
        held_ms && (ticks->unresponsive_since_ms || now_ms - held_ms >= LONG_SAFEPOINT_MS);
    if (!is_held && !meter_is_stopped(ticks->meter))
        return FALSE;
    if (!ticks->unresponsive_since_ms && !in_progress_is_busy(ticks->meter->candidate->info->pid))
        ticks->unresponsive_since_ms = held_ms ?: now_ms;
    return TRUE;
}

void ticks_take(Ticks *ticks) {
    LiveHistory *history = ticks->history;
    if (live_history_sync_clock(history))
        ticks->unresponsive_since_ms = 0;
    gint64 now_us = monotonic_us(history->clock);
    Tick tick = {.time_ms = live_history_time_ms(history, now_us),
                 .weight_ms = weight_ms(ticks->last_us, now_us, ticks->interval_ms)};
    meter_tick(ticks->meter, ticks->new_pause_us, &tick);
    follow_safepoint(ticks, tick.time_ms);
    recording_add_tick(history->recording, &tick);
    diagnosis_add_tick(history->diagnosis, &tick);
    if (ticks->unresponsive_since_ms)
        report_missed_dump(ticks, &tick);

    double span_us = (double)tick.weight_ms * 1000;
    double kept = exp(-span_us / RECENT_US);
    ticks->recent_us = ticks->recent_us * kept + span_us;
    ticks->recent_pause_us = ticks->recent_pause_us * kept + (double)ticks->new_pause_us;
    ticks->new_pause_us = 0;
    ticks->last_us = now_us;
    ticks->next_us = now_us + schedule_jitter(MAX(ticks->interval_ms * 1000, SHORTEST_TICK_US));
}

void ticks_end_unresponsive(Ticks *ticks, gint64 unsampled_ms) {
    if (ticks->unresponsive_since_ms && unsampled_ms > 2 * ticks->interval_ms) {
        MissedDump last = {.time_ms = live_history_now_ms(ticks->history),
                           .since_ms = ticks->unresponsive_since_ms,
                           .unsampled_ms = unsampled_ms};
        diagnosis_add_missed_dump(ticks->history->diagnosis, &last);
    }
    ticks->unresponsive_since_ms = 0;
}

void ticks_set_last_dump(Ticks *ticks, Dump *dump) {
    g_clear_pointer(&ticks->last_dump, dump_unref);
    ticks->last_dump = dump_ref(dump);
}

/* A pause stands for the time that it takes to pay for it. */
double ticks_pause_share(const Ticks *ticks, gint64 paid_us) {
    double span_us = ticks->recent_us + (double)MAX(paid_us - ticks->last_us, 0);
    return ticks->last_us ? ticks->recent_pause_us / span_us : 0;
}

void ticks_stop(Ticks *ticks) {
    if (ticks->new_pause_us)
        ticks_take(ticks);
    meter_reset(ticks->meter);
    g_clear_pointer(&ticks->last_dump, dump_unref);
    ticks->unresponsive_since_ms = ticks->held_since_ms = ticks->last_us = 0;
    ticks->recent_pause_us = ticks->recent_us = 0;
}
