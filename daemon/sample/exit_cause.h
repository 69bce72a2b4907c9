/* How a JVM ended, and whether a request of ours may be to blame. */
#pragma once

#include "diagnose/diagnosis.h"
#include "jvm/metrics/meter.h"

/* The last request, if the JVM did not answer it in full. */
typedef struct {
    enum { ASKED_NOTHING, ASKED_TO_LISTEN, ASKED_FOR_DUMP, ASKED_FOR_FILE } asked;
    Safepoints before;
    gboolean was_overdue;
    gint64 closed_us; /* when the reply ended; 0 if it never did */
} Unanswered;

typedef struct {
    JvmExit details;
    ExitFiles files;
    char *text; /* a clause: "it was killed by SIGKILL" */
} ExitCause;

/* Call it when the candidate's exit_fd has become readable. */
void exit_cause_examine(ExitCause *cause, Meter *meter, const Unanswered *request);
void exit_cause_clear(ExitCause *cause);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExitCause, exit_cause_clear)
