/* A snapshot of how one JVM is being sampled, and at what cost. */
#pragma once

#include "model/dump.h"
#include "model/jvm.h"
#include "util/json.h"

typedef enum {
    SAMPLING_STARTING,
    SAMPLING_ON_TIME,
    SAMPLING_STRETCHED, /* less often than asked, to keep the budget */
    SAMPLING_RESTING,   /* after a pause over max-pause */
    SAMPLING_FAILING,
    SAMPLING_PAUSED,
    SAMPLING_EXCLUDED,
    SAMPLING_REFUSED,
} SamplingState;

typedef enum { IN_USE_DUMP, IN_USE_MEMORY, IN_USE_BOTH } SourceInUse;

/* The upper bounds of the histogram of our pauses. */
enum { PAUSE_BUCKETS = 11 };
extern const gint64 PAUSE_BOUNDS_US[PAUSE_BUCKETS];

/* Totals count from when the daemon found the JVM. */
typedef struct {
    gint64 dumps;        /* by any source */
    gint64 memory_reads; /* those among them that were read from memory */
    gint64 missed_dumps;
    gint64 total_pause_us;
    gint64 max_pause_us;
    gint64 pauses[PAUSE_BUCKETS + 1]; /* how many fell in each bucket; the last has no bound */
    gint64 last_dump_ms;              /* 0 before the first */
    gint64 last_pause_us;
    guint threads, unread_threads;
} SamplingTotals;

typedef struct {
    JvmInfo *info;
    SamplingState state;
    char *reason; /* NULL when on time */
    SourceInUse source;
    char *source_reason; /* NULL while dumps are all that it needs */
    char *waits_note;    /* which facts about waits the last sample lacks, and why; or NULL */
    gint64 interval_ms;
    double actual_interval_ms; /* 0 before the second dump */
    double pause_budget;
    double pause_share; /* over about the last minute */
    SamplingTotals totals;
    guint open_findings;
    gint64 virtual_interval_ms; /* from their last sample to the next; 0 if they get none */
    gboolean hides_virtual_threads;
    char *virtual_threads_note; /* then what to do about it, as sentences; otherwise NULL */
} JvmStatus;

void totals_add_pause(SamplingTotals *totals, gint64 pause_us);

const char *sampling_state_name(SamplingState state);

void jvm_status_add_dump(JvmStatus *status, const Dump *dump);

JvmStatus *jvm_status_copy(const JvmStatus *status);
void jvm_status_free(JvmStatus *status);

/* As jstrata-api(7) describes it, without jvm_id. */
json_t *jvm_status_to_json(const JvmStatus *status);

/* A copy of the status that other threads may read. */
typedef struct {
    GMutex lock;
    JvmStatus *latest;
} SharedStatus;

void shared_status_set(SharedStatus *shared, const JvmStatus *status);

/* Gives a copy. */
JvmStatus *shared_status_get(SharedStatus *shared);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmStatus, jvm_status_free)
