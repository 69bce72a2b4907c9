/* Tells people how one JVM's sampling is going: in its status, its events and the log. */
#pragma once

#include "sample/live_history.h"
#include "sample/schedule.h"
#include "sample/status.h"

typedef struct {
    LiveHistory *history;
    const Schedule *schedule; /* of the thread dumps */
    SharedStatus *shared;
    JvmStatus status;        /* its `info` is borrowed */
    gint64 counted_until_us; /* by reporter_count_missed() */
} Reporter;

void reporter_clear(Reporter *reporter);

/* Shows the status to other threads. `reason` may be NULL. */
void reporter_set_state(Reporter *reporter, SamplingState state, const char *reason);

/* Nothing has changed but the time. */
void reporter_refresh(Reporter *reporter);

/* Counts the dumps that have fallen due since then as missed, each once. */
void reporter_count_missed(Reporter *reporter, gint64 since_us);

/* A dump that was due at `due_us` has not come. */
void reporter_gap(Reporter *reporter, Topic topic, gint64 due_us, const char *cause);

/* Counts it, and warns if threads are missing from it. */
void reporter_add_dump(Reporter *reporter, const Dump *dump);

/* Which sources are in use. `reason` and `caveat` are clauses, and may be NULL. */
void reporter_source(Reporter *reporter, SourceInUse source, const char *reason,
                     const char *caveat);

/* Samples come as often as was asked. */
void reporter_on_time(Reporter *reporter);

/* After a dump: whether the budget allows the interval. */
void reporter_interval(Reporter *reporter);

/* After a dump whose pause was over max-pause. */
void reporter_rest(Reporter *reporter, gint64 pause_us);

/* The JVM has virtual threads that are not sampled. `why` is NULL if a setting is all it takes. */
void reporter_hidden_threads(Reporter *reporter, gboolean are_hidden, const char *why);
