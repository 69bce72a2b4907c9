/* The way to a JVM: through jstrata-attach, the only process of ours with privileges.
 * Every call blocks for at most its timeout, and none is delayed by another JVM. */
#pragma once

#include "jvm/broker/obstacle.h"
#include "util/privileges.h"

typedef struct Broker Broker; /* any thread may use it */

/* Starts the broker from beside this executable, or from libexec, and then drops the privileges of
 * this process. Call it before the first thread. `permits` is a set of Permit. */
Broker *broker_start(guint permits, RunAs run_as, GError **error);

/* Becomes readable when the broker has died. Only poll it. */
int broker_death_fd(const Broker *broker);

/* Says whether a process is paused. Targets send such a JVM nothing, and fail with OBSTACLE_PAUSED.
 * It is called from any thread, and must not call the broker. NULL pauses none. */
typedef gboolean (*PausedFunc)(int pid, gpointer data);
void broker_set_paused_func(Broker *broker, PausedFunc is_paused, gpointer data);
gboolean broker_is_paused(Broker *broker, int pid);

/* Call it when processes have become paused. It stops their captures, and waits until no request
 * can reach them any more. FALSE if that is still not certain after some seconds. */
gboolean broker_enforce_pauses(Broker *broker);

/* Free its targets first. */
void broker_stop(Broker *broker);

/* Surveys a process, which notices nothing. Absent handles are -1; the caller closes the rest.
 * candidate.h is the convenient form. */
BrokerAnswer broker_survey(Broker *broker, int pid, BrokerFacts *facts, int handles[HANDLE_COUNT]);

/* Has a worker wait for a JVM's exit. Gives its channel, to be closed, or -1. */
int broker_watch_exit(Broker *broker, int pid, guint64 start_ticks);

typedef struct {
    char *crash_log, *heap_dump; /* paths, or NULL */
    gint64 heap_dump_age_s;
} ExitFiles;

/* Once that JVM has exited: its hs_err file and its heap dump. Free the paths. */
ExitFiles broker_exit_files(int channel);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Broker, broker_stop)
