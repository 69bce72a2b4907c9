/* The conditions that become findings. jstrata-findings(7) states their thresholds. */
#pragma once

#include "diagnose/chains/chains.h"
#include "diagnose/findings/state_table.h"
#include "diagnose/report/episodes.h"

/* Sums of ticks, with METRIC_UNKNOWN where none had a value, and the latest of each gauge. */
typedef struct {
    gint64 since_ms, weight_ms;
    gint64 values[METRIC_COUNT];
} Totals;

typedef struct {
    gint64 at_ms; /* on the tracker's clock; 0 for never */
    guint64 executor;
} Progress;

typedef struct RunningOut RunningOut;
typedef struct Deaths Deaths;

struct Diagnosis {
    Tracker *tracker;
    Episodes *episodes;
    Chains *chains; /* NULL unless it has neighbours */

    /* Every other time is a fraction of this, so that one setting makes jstrata more patient. */
    gint64 stall_after_ms;

    gboolean is_short_import; /* these few dumps are all that there will be */
    Progress progress[2];     /* the last two executors that were seen to make progress */
    StateTable *spins, *growths, *work_levels; /* of busy_loop.c, thread_leak.c and progress.c */
    gint64 swept_ms;                           /* when work_levels was */
    gint64 last_gc_ms;
    Totals window;           /* the ticks that have not been classified yet */
    Totals undumped;         /* the ticks since the last dump */
    guint early_cause;       /* why it gave no dump in those ticks, before that was a finding */
    Totals totals[2];        /* the windows of the present gc_pressure and cpu_starved */
    RunningOut *running_out; /* one block; NULL until the first tick */
    Deaths *deaths;          /* NULL until the first dump */
    gboolean dump_is_overdue;

    /* Dumps of virtual threads are a series of their own. NULL until the first. */
    Diagnosis *of_virtual_threads;
    gint64 virtual_seen_ms; /* on the tracker's clock */
    GPtrArray *interrupted; /* which the episodes of both parts share, and own */
    FindingFunc notify;
    LearnedFunc learned;
    gpointer data;
};

/* 5 s by default: what lasts less is no incident, and a shorter lull does not end one. */
static inline gint64 brief_ms(const Diagnosis *diagnosis) {
    return diagnosis->stall_after_ms / 6;
}

/* An observation in the present dump. */
Episode *observe_in_dump(Diagnosis *diagnosis, Kind kind, guint64 subject, guint64 other_subject,
                         gint64 since_ms);

/* Whether the episode is a finding, or has been seen for long enough to become one. In a short
 * import that is the last two dumps, or the only one. */
gboolean has_lasted(const Diagnosis *diagnosis, const Episode *episode, gint64 duration_ms);

/* Whether the thread has not moved for so long or, in a short import, in any of its dumps. */
gboolean has_stood_still(const Diagnosis *diagnosis, const TrackedThread *thread,
                         gint64 duration_ms);

static inline gboolean is_lone_dump(const Diagnosis *diagnosis) {
    return diagnosis->is_short_import && diagnosis->tracker->dumps_in_a_row == 1;
}

/* reporting.c: as episodes_set_report(), with the culprit's call and where that leads, and a caveat
 * if there are too few dumps to show a duration. It may hold a first report back for a while. */
void set_report(Diagnosis *diagnosis, Episode *episode, Report *report, gint64 score,
                const Episode *cause);

/* progress.c: whether a pool other than the thread's own is getting through steady work. */
void follow_progress(Diagnosis *diagnosis);
gboolean others_progress(const Diagnosis *diagnosis, const TrackedThread *thread);

/* Asks once for a -l dump, if that would name the owner at the end of this waiter's chain. */
void ask_for_owner(Diagnosis *diagnosis, Episode *episode, const TrackedThread *waiter);

void detect_deadlocks(Diagnosis *diagnosis);
void detect_deadlocks_across_jvms(Diagnosis *diagnosis);
void detect_convoys(Diagnosis *diagnosis);
void detect_connection_pools(Diagnosis *diagnosis);
void detect_exhausted_pools(Diagnosis *diagnosis);
void detect_pinned_carriers(Diagnosis *diagnosis);
void detect_blocked_event_loops(Diagnosis *diagnosis);
void detect_busy_loops(Diagnosis *diagnosis);
void detect_stalls(Diagnosis *diagnosis);
void detect_thread_leaks(Diagnosis *diagnosis);
void detect_dead_threads(Diagnosis *diagnosis);
void deaths_free(Deaths *deaths);

typedef struct {
    Kind kind;
    gboolean (*holds)(const Totals *window);
    Report *(*describe)(const Tracker *tracker, const Totals *totals);
    guint windows; /* in a row, before it is a finding */
} WindowCheck;

extern const WindowCheck GC_PRESSURE_CHECK, CPU_STARVED_CHECK;

void totals_clear(Totals *totals);
void totals_add(Totals *totals, const gint64 *values, gint64 since_ms, gint64 weight_ms);
double share_of_time(const Totals *totals, Metric metric);
gboolean totals_show_full_heap(const Totals *totals);
gboolean totals_show_starvation(const Totals *totals);
void detect_in_tick(Diagnosis *diagnosis, const Tick *tick);
void follow_resources(Diagnosis *diagnosis, const Tick *tick);
void detect_running_out(Diagnosis *diagnosis, gint64 time_ms, gint64 step_ms);

/* By how much the heap has risen, if that is much, and a steady rise began so long ago. Else 0. */
gint64 heap_rise_since(const Diagnosis *diagnosis, gint64 ago_ms);

void detect_unresponsive(Diagnosis *diagnosis, const MissedDump *missed);
void detect_jvm_died(Diagnosis *diagnosis, const JvmExit *ending);
