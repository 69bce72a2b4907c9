/* Follows conditions from observation to observation, and reports each as one finding. */
#pragma once

#include "diagnose/diagnosis.h"
#include "diagnose/findings/kinds.h"
#include "diagnose/report/report.h"

struct Episode {
    Kind kind;
    guint64 subjects[2];
    gint64 started_ms, seen_ms;
    gint64 lasted_ms; /* from its first observation to its latest */
    guint observations;
    gboolean asked_for_owners;
    gint64 held_back_ms;      /* how long it has waited for another JVM's finding */
    gboolean outlived_cause;  /* a symptom whose cause has closed */
    gboolean follows_symptom; /* it continues such a symptom */

    /* The rest is private to episodes.c. */
    gboolean is_unresolved;
    gboolean seen_this_round;
    guint missed_rounds;
    gint64 missed_ms;
    Report *report; /* NULL until it is a finding */
    gint64 score;
    gboolean is_revised;
    Severity reported_severity;
    char *key; /* NULL until it is reported */
    char *cause_key;
    char *cause_jvm;     /* the identity of the cause's JVM, if that is another */
    gint64 described_ms; /* its lasted_ms at its latest report */
    gint64 unreported_ms;
};

typedef struct Episodes Episodes;

/* It adds what closes unresolved to `interrupted`, and continues what it finds there. */
Episodes *episodes_new(FindingFunc notify, gpointer data, GPtrArray *interrupted);
void episodes_free(Episodes *episodes);

typedef struct {
    Kind kind;
    /* It continues the episode of this kind that has either subject. The second may be 0. */
    guint64 subject, other_subject;
    gint64 time_ms;
    gint64 step_ms;  /* since the previous round */
    gint64 since_ms; /* when a new episode began, if before time_ms */
} Observation;

/* NULL if this round has seen that episode already, or there are too many of the kind. */
Episode *episodes_observe(Episodes *episodes, Observation observation);

/* Whether it has no report yet, or one with a lower score. A report that says how long a call has
 * taken is also renewed each time that the episode has doubled in length. */
gboolean episode_wants_report(const Episode *episode, gint64 score);

/* Takes the report, which makes the episode a finding. `cause` counts only if it is one too. */
void episodes_set_report(Episodes *episodes, Episode *episode, Report *report, gint64 score,
                         const Episode *cause);

/* Before its first report: makes it a symptom. `jvm` is NULL for a finding of its own JVM. */
void episode_set_cause(Episode *episode, const char *jvm, const char *key);

gboolean episodes_have_remote_cause(const Episodes *episodes);

/* A symptom whose cause is no longer open in its JVM has outlived it. */
typedef gboolean (*IsOpenFunc)(const char *jvm, const char *key, gpointer data);
void episodes_check_remote_causes(Episodes *episodes, IsOpenFunc is_open, gpointer data);

/* Adds a copy of each open finding's key. */
void episodes_list_keys(const Episodes *episodes, GPtrArray *keys);

/* The report of a finding, for the caller to add to. */
Report *episode_revise(Episode *episode);

static inline gboolean episode_is_finding(const Episode *episode) {
    return episode && episode->report;
}

/* Any open finding of the kind, or NULL. */
Episode *episodes_find(const Episodes *episodes, Kind kind);

/* Ends a round of observations of these kinds. What it has not seen is forgotten, or, if it is a
 * finding, closed once it has been missed twice and for grace_ms. */
void episodes_end_round(Episodes *episodes, Kind first, Kind last, gint64 step_ms, gint64 grace_ms);

/* Closes these kinds now: at ended_ms, or with 0 where they were last seen. */
void episodes_close(Episodes *episodes, Kind first, Kind last, gint64 ended_ms);

/* Closes all where they were last seen, as unresolved. */
void episodes_close_unresolved(Episodes *episodes);

void episodes_request(Episodes *episodes, SamplingRequest request);
guint episodes_take_requests(Episodes *episodes);
