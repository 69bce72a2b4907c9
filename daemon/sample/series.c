#include "sample/series.h"

gboolean dump_series_configure(DumpSeries *series, gint64 now_us, const ServiceSettings *service,
                               double share) {
    Schedule *schedule = &series->schedule;
    gint64 interval_us = service->interval_ms * 1000, max_us = service->max_pause_ms * 1000;
    if (schedule->interval_us == interval_us && schedule->share == share &&
        schedule->max_pause_us == max_us)
        return FALSE;
    schedule_configure(schedule, now_us, interval_us, share, max_us);
    schedule->planned_us = MAX(schedule->planned_us, now_us);
    return TRUE;
}

void dump_series_add(DumpSeries *series, const LiveHistory *history, Dump *dump, gint64 moment_us) {
    /* A late dump's pause may have begun before memory was last read. */
    moment_us = MAX(moment_us, series->last_us + 1000);
    dump->time_ms = live_history_time_ms(history, moment_us);
    dump->weight_ms = weight_ms(series->last_us, moment_us, series->schedule.interval_us / 1000);
    dump->after_gap = !series->last_us;
    series->last_us = moment_us;
}
