#include "sample/virtual_series.h"

/* The share of the time that we spend on reading one JVM's virtual threads. It pauses nothing. */
#define READING_SHARE 0.05

Source *virtual_series_source(const VirtualSeries *series) {
    if (!series->is_wanted)
        return NULL;
    if (source_is_available(series->memory))
        return series->memory;
    return series->may_use_file && source_is_available(series->file) ? series->file : NULL;
}

/* The file gets half of the budget, so that its long dumps cannot crowd out the others. */
double virtual_series_configure(VirtualSeries *series, const ServiceSettings *service) {
    series->is_wanted = service->virtual_threads;
    gboolean uses_file = virtual_series_source(series) == series->file;
    double share = service->pause_budget / (uses_file ? 2 : 1);
    dump_series_configure(&series->dumps, monotonic_us(series->history->clock), service,
                          uses_file ? share : READING_SHARE);
    return share;
}

char *virtual_series_why_impossible(const VirtualSeries *series) {
    if (source_is_available(series->memory) || source_is_available(series->file))
        return NULL;
    return g_strconcat(series->memory->why_unavailable(series->memory), ", and ",
                       series->file->why_unavailable(series->file), NULL);
}

static void report_failure(LiveHistory *history, const char *reason) {
    if (!event_log_is_due(&history->events, TOPIC_VIRTUAL))
        return;
    g_autofree char *text = g_strconcat("missing its virtual threads: ", reason, NULL);
    event_log_warn(&history->events, live_history_now_ms(history), text);
}

/* The file needs no safepoint, but takes a core and makes garbage: all of its time is charged. */
void virtual_series_add(VirtualSeries *series, const SourceResult *result, gint64 moment_us) {
    LiveHistory *history = series->history;
    gint64 now_us = monotonic_us(history->clock);
    schedule_pay(&series->dumps.schedule, now_us, result->elapsed_us);
    schedule_plan(&series->dumps.schedule, now_us - result->elapsed_us);
    if (!result->dump) {
        series->dumps.last_us = 0;
        if (result->outcome == SAMPLE_FAILED)
            report_failure(history, result->failure.reason);
        return;
    }
    dump_series_add(&series->dumps, history, result->dump, moment_us);
    recording_add_dump(history->recording, result->dump);
    result->whole_dump->time_ms = result->dump->time_ms;
    result->whole_dump->weight_ms = result->dump->weight_ms;
    diagnosis_add_dump(history->diagnosis, result->whole_dump);
}
