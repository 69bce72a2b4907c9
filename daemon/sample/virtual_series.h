/* The series of virtual threads: which source gives it, when, and at what cost. */
#pragma once

#include "sample/series.h"
#include "sample/sources/source.h"

typedef struct {
    LiveHistory *history;
    Source *memory, *file;
    gboolean may_use_file; /* the broker permits it */
    gboolean is_wanted;
    DumpSeries dumps;
} VirtualSeries;

/* The source to ask, or NULL. Memory comes first, as it cannot harm the JVM. */
Source *virtual_series_source(const VirtualSeries *series);

/* Gives the share of the pause budget that is left for thread dumps. */
double virtual_series_configure(VirtualSeries *series, const ServiceSettings *service);

/* Why they could not be sampled even if that were wanted, or NULL. Free it. */
char *virtual_series_why_impossible(const VirtualSeries *series);

/* Records the result of asking its source, and plans the next. */
void virtual_series_add(VirtualSeries *series, const SourceResult *result, gint64 moment_us);
