/* A series: dumps whose weights add up to the time that has passed, whichever source took them. */
#pragma once

#include "sample/live_history.h"
#include "sample/schedule.h"

typedef struct {
    Schedule schedule;
    gint64 last_us; /* when the latest was taken; 0 before the first, and after a gap */
} DumpSeries;

/* Changes the schedule only if a value differs. TRUE if one did. */
gboolean dump_series_configure(DumpSeries *series, gint64 now_us, const ServiceSettings *service,
                               double share);

/* Gives the dump its time and its weight. */
void dump_series_add(DumpSeries *series, const LiveHistory *history, Dump *dump, gint64 moment_us);
