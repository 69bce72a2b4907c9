/* One process: its name as a service, and whether it can be sampled. */
#pragma once

#include "config/settings.h"
#include "jvm/broker/target.h"
#include "model/jvm.h"

/* A process, as one survey saw it. */
typedef struct {
    JvmInfo *info; /* never NULL */
    /* OBSTACLES[obstacle] has the verdict, the reason and the fix. With VERDICT_NOT_YET, just keep
     * asking its target: that repeats the checks. */
    Obstacle obstacle;
    int error_number;
    const char *excluded_by; /* the setting that rules it out ("exclude"), or NULL */
    gboolean allow_embedded;
    char *command_line; /* words joined by spaces. It holds secrets: only match against it */
    BrokerFacts facts;
    char *own_name; /* these two are before the settings are applied */
    Obstacle surveyed;

    /* Owned, and -1 when absent. */
    int exit_fd;        /* a pidfd or a pipe: poll() returns once it has exited */
    int counters_fd;    /* hsperfdata, for pread() */
    int descriptors_fd; /* /proc/PID/fd, to count its entries */
    int watcher_fd;     /* see candidate_watch_exit() */
} Candidate;

/* Any process. While it may be a JVM that is starting, this waits for up to `timeout_ms`. */
Candidate *candidate_survey(Broker *broker, const Settings *settings, int pid, gint64 timeout_ms);

/* The same for a command's PID operand: fails with "pid N: REASON; FIX" on VERDICT_NEVER. */
Candidate *candidate_require(Broker *broker, const Settings *settings, int pid, GError **error);

/* The JvmInfo.identity of a live process. Free it. */
char *candidate_identity(int pid, guint64 start_ticks);

/* FALSE while it is starting, or if its survey hung: another look may tell more. */
gboolean candidate_is_settled(const Candidate *candidate);

/* Whether the regex matches its service's name or its command line. */
gboolean candidate_matches(const Candidate *candidate, const GRegex *regex);

/* Names it again, and decides again whether it is excluded, after a reload. */
void candidate_apply_settings(Candidate *candidate, const Settings *settings);

Target *candidate_target(const Candidate *candidate, Broker *broker);

/* Call it before the JVM is sampled. When exit_fd has become readable, candidate_exit_files() then
 * gives, once, the files that the JVM left. Free their paths. */
void candidate_watch_exit(Candidate *candidate, Broker *broker);
ExitFiles candidate_exit_files(const Candidate *candidate);

/* Asks a JVM that publishes no counters for its version and collector. Otherwise does nothing. */
void candidate_complete(Candidate *candidate, Target *target);

void candidate_free(Candidate *candidate);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Candidate, candidate_free)
