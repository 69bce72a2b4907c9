/* Measures a JVM without attaching to it: from its counters, /proc and its cgroups. */
#pragma once

#include "jvm/discovery/discovery.h"
#include "jvm/metrics/cgroup.h"
#include "jvm/metrics/footprint.h"
#include "jvm/metrics/safepoints.h"
#include "jvm/metrics/tasks.h"
#include "parse/procfs.h"
#include "util/clock.h"

/* The thread that runs safepoints and handshakes, as of the last tick. */
typedef struct {
    gint64 busy_us;
    gint64 done; /* the time of the operations that it has ended */
    gint64 stuck_ms;
} VmThread;

typedef struct {
    const Clock *clock;
    const Candidate *candidate;
    int process, stat_file, status_file;
    PerfData *counters;
    Tasks *tasks;
    Cgroup *cgroup;

    ProcStat stat;               /* as of the last tick */
    gint64 totals[METRIC_COUNT]; /* likewise */
    double busiest;              /* the most cores that it has used in a tick, fading in seconds */
    gboolean just_collected;
    gint64 heap_after_gc;
    gint64 descriptors, descriptors_at_ms;
    gint64 limits_due_ms;
    gint64 anonymous_bytes;
    Footprint footprint;

    gint64 safepoints_begun, safepoints_ended; /* a count and a time, as last read */
    gboolean in_safepoint;                     /* FALSE also stands for "not known" */
    VmThread vm_thread;
} Meter;

/* The candidate must outlast it. */
Meter *meter_new(const Clock *clock, const Candidate *candidate);
void meter_free(Meter *meter);

/* Forgets all readings, and closes the files of the JVM's threads. */
void meter_reset(Meter *meter);

/* Fills the tick's values. `own_pause_us` is what our requests have cost since the last tick.
 * The first tick has no counters, as there is nothing that they rose from. */
void meter_tick(Meter *meter, gint64 own_pause_us, Tick *tick);

/* Reads the counters alone. They can still be read when the JVM is gone. */
Safepoints meter_read_safepoints(Meter *meter);

/* Whether it has lately used more CPU than an idle JVM does. */
gboolean meter_is_busy(const Meter *meter);

gboolean meter_is_stopped(const Meter *meter);

/* Unlike in_safepoint this is partly a guess, so it must never excuse a pause. */
gboolean meter_is_stuck_in_safepoint(const Meter *meter);
