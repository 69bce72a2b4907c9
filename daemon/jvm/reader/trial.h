/* What the reader can do with a JVM, found out by starting it. It reads no thread. */
#pragma once

#include "jvm/discovery/candidate.h"

typedef struct {
    gboolean can_read, can_sample_running;
    gboolean knows_inlined_loops;
    const char *cause; /* "no-memory" or "no-perf-events"; NULL if all works */
    char *reason;
    const char *fix; /* or NULL */
} ReaderTrial;

/* `trial` is zero at first. */
void reader_try(Broker *broker, const Candidate *candidate, ReaderTrial *trial);

static inline void reader_trial_clear(ReaderTrial *trial) {
    g_free(trial->reason);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReaderTrial, reader_trial_clear)
