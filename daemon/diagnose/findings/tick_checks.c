/* Sums ticks over short windows, and checks each window for the findings that need no dump. */
#include "diagnose/findings/detectors.h"

void totals_clear(Totals *totals) {
    totals->since_ms = totals->weight_ms = 0;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        totals->values[metric] = METRIC_UNKNOWN;
}

void totals_add(Totals *totals, const gint64 *values, gint64 since_ms, gint64 weight_ms) {
    if (totals->weight_ms == 0)
        totals->since_ms = since_ms;
    totals->weight_ms += weight_ms;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        gint64 before = METRICS[metric].is_counter ? MAX(totals->values[metric], 0) : 0;
        if (values[metric] != METRIC_UNKNOWN)
            totals->values[metric] = before + values[metric];
    }
}

/* Of a metric in microseconds: seconds of it in each second. */
double share_of_time(const Totals *totals, Metric metric) {
    return MAX(totals->values[metric], 0) / (1000.0 * MAX(totals->weight_ms, 1));
}

static void check_window(Diagnosis *diagnosis, const WindowCheck *check, gint64 time_ms) {
    const Totals *window = &diagnosis->window;
    Totals *totals = &diagnosis->totals[check->kind - KIND_GC_PRESSURE];
    Observation observation = {check->kind, 1, 0, time_ms, window->weight_ms, window->since_ms};
    Episode *episode =
        check->holds(window) ? episodes_observe(diagnosis->episodes, observation) : NULL;
    if (!episode)
        return;
    if (episode->observations == 1)
        totals_clear(totals);
    totals_add(totals, window->values, window->since_ms, window->weight_ms);
    if (episode->observations < check->windows)
        return;
    const Episode *cause = episodes_find(diagnosis->episodes, KIND_UNRESPONSIVE);
    episodes_set_report(diagnosis->episodes, episode, check->describe(diagnosis->tracker, totals),
                        0, cause);
}

void detect_in_tick(Diagnosis *diagnosis, const Tick *tick) {
    gint64 since_ms = tick->time_ms - tick->weight_ms;
    totals_add(&diagnosis->window, tick->values, since_ms, tick->weight_ms);
    totals_add(&diagnosis->undumped, tick->values, since_ms, tick->weight_ms);
    follow_resources(diagnosis, tick);
    if (tick->values[METRIC_GCS] > 0)
        diagnosis->last_gc_ms = tick->time_ms;
    if (diagnosis->window.weight_ms < brief_ms(diagnosis))
        return;

    check_window(diagnosis, &GC_PRESSURE_CHECK, tick->time_ms);
    check_window(diagnosis, &CPU_STARVED_CHECK, tick->time_ms);
    detect_running_out(diagnosis, tick->time_ms, diagnosis->window.weight_ms);
    /* A long collection is counted only when it ends, so its quiet windows end nothing. */
    episodes_end_round(diagnosis->episodes, KIND_GC_PRESSURE, LAST_KIND_IN_TICKS,
                       diagnosis->dump_is_overdue ? 0 : diagnosis->window.weight_ms,
                       3 * brief_ms(diagnosis));
    totals_clear(&diagnosis->window);
}
