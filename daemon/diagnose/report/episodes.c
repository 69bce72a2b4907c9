#include "diagnose/report/episodes.h"

#include "diagnose/report/interrupted.h"
#include "util/clock.h"

enum { MAX_EPISODES_A_KIND = 64 };

/* How soon a better report is reported, and how often that a finding still holds. */
#define REVISE_MS (2 * SECOND_MS)
#define REFRESH_MS (15 * SECOND_MS)

/* A trouble that goes on is seen in the first few observations after a break. */
#define RESUME_MS (15 * SECOND_MS)

static const char *const SEVERITY_NAMES[] = {"info", "warning", "critical"};

struct Episodes {
    GPtrArray *of_kind[KIND_COUNT];
    FindingFunc notify;
    gpointer data;
    guint requests;
    GPtrArray *interrupted;
};

static void episode_free(gpointer data) {
    Episode *episode = data;
    g_clear_pointer(&episode->report, report_free);
    g_free(episode->key);
    g_free(episode->cause_key);
    g_free(episode->cause_jvm);
    g_free(episode);
}

Episodes *episodes_new(FindingFunc notify, gpointer data, GPtrArray *interrupted) {
    Episodes *episodes = g_new0(Episodes, 1);
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        episodes->of_kind[kind] = g_ptr_array_new_with_free_func(episode_free);
    episodes->notify = notify;
    episodes->data = data;
    episodes->interrupted = g_ptr_array_ref(interrupted);
    return episodes;
}

void episodes_free(Episodes *episodes) {
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        g_ptr_array_unref(episodes->of_kind[kind]);
    g_ptr_array_unref(episodes->interrupted);
    g_free(episodes);
}

/* A symptom raises no alert, so one that outlives its cause ends, and a new episode follows it. */
static Episode *find_subject(const GPtrArray *list, guint which, guint64 subject,
                             gboolean outlived_cause) {
    for (guint i = 0; subject && i < list->len; i++) {
        Episode *episode = list->pdata[i];
        if (episode->subjects[which] == subject && episode->outlived_cause == outlived_cause)
            return episode;
    }
    return NULL;
}

Episode *episodes_observe(Episodes *episodes, Observation observation) {
    GPtrArray *list = episodes->of_kind[observation.kind];
    Episode *episode = find_subject(list, 0, observation.subject, FALSE);
    if (!episode)
        episode = find_subject(list, 1, observation.other_subject, FALSE);
    if (episode ? episode->seen_this_round : list->len >= MAX_EPISODES_A_KIND)
        return NULL;
    if (episode) {
        episode->lasted_ms += episode->missed_ms + observation.step_ms;
    } else {
        episode = g_new0(Episode, 1);
        episode->kind = observation.kind;
        episode->follows_symptom = find_subject(list, 0, observation.subject, TRUE) != NULL;
        episode->started_ms = observation.since_ms && !episode->follows_symptom
                                  ? observation.since_ms
                                  : observation.time_ms;
        g_ptr_array_add(list, episode);
    }
    episode->subjects[0] = observation.subject;
    episode->subjects[1] = observation.other_subject;
    /* The wall clock may have been set back. */
    episode->seen_ms = MAX(observation.time_ms, episode->started_ms);
    episode->observations++;
    episode->seen_this_round = TRUE;
    episode->missed_rounds = episode->missed_ms = 0;
    return episode;
}

static Finding finding_of(const Episode *episode, FindingChange change) {
    return (Finding){
        .key = episode->key,
        .kind = KIND_NAMES[episode->kind],
        .severity = SEVERITY_NAMES[episode->report->severity],
        .started_ms = episode->started_ms,
        .seen_ms = episode->seen_ms,
        .ended_ms = change == FINDING_CLOSED ? episode->seen_ms : 0,
        .is_unresolved = episode->is_unresolved,
        .summary = episode->report->text->str,
        .cause_key = episode->cause_key,
        .cause_jvm = episode->cause_jvm,
        .evidence = episode->report->evidence,
        .subjects = {episode->subjects[0], episode->subjects[1]},
    };
}

static void publish(Episodes *episodes, Episode *episode, FindingChange change) {
    Finding finding = finding_of(episode, change);
    episode->is_revised = FALSE;
    episode->reported_severity = episode->report->severity;
    episode->unreported_ms = 0;
    if (finding.is_unresolved)
        interrupted_add(episodes->interrupted, &finding);
    episodes->notify(&finding, change, episodes->data);
}

static void give_key(Episodes *episodes, Episode *episode) {
    Finding finding = finding_of(episode, FINDING_OPENED);
    InterruptedFinding *old = interrupted_take(episodes->interrupted, &finding, RESUME_MS);
    if (!old) {
        episode->key = g_strdup_printf("%s:%" G_GINT64_FORMAT ":%" G_GINT64_MODIFIER "x",
                                       finding.kind, finding.started_ms, finding.subjects[0]);
        return;
    }
    episode->key = g_steal_pointer(&old->key);
    episode->started_ms = old->started_ms;
    interrupted_finding_free(old);
}

gboolean episode_wants_report(const Episode *episode, gint64 score) {
    return !episode->report || score > episode->score ||
           (score == episode->score && episode->report->ages &&
            episode->lasted_ms > 2 * episode->described_ms);
}

void episode_set_cause(Episode *episode, const char *jvm, const char *key) {
    episode->cause_jvm = g_strdup(jvm);
    episode->cause_key = g_strdup(key);
}

void episodes_set_report(Episodes *episodes, Episode *episode, Report *report, gint64 score,
                         const Episode *cause) {
    if (episode->report)
        report->severity = MAX(report->severity, episode->report->severity);
    g_clear_pointer(&episode->report, report_free);
    episode->report = report;
    episode->score = score;
    episode->described_ms = episode->lasted_ms;
    report->culprit = NULL;
    episode->is_revised = TRUE;
    if (episode->key)
        return;

    /* The cause is fixed from here on, so that whoever is alerted to a start hears of its end. */
    if (episode_is_finding(cause))
        episode_set_cause(episode, cause->cause_jvm, cause->cause_key ?: cause->key);
    give_key(episodes, episode);
    /* Faster dumps would only add to the troubles of a JVM that is short of memory or CPU. */
    if (!episode->cause_key && episode->kind <= KIND_STALL)
        episodes->requests |= WANT_BURST;
    publish(episodes, episode, FINDING_OPENED);
}

Report *episode_revise(Episode *episode) {
    /* Those who were given the evidence may still read it. */
    json_t *given = episode->report->evidence;
    episode->report->evidence = json_deep_copy(given);
    json_decref(given);
    episode->is_revised = TRUE;
    return episode->report;
}

Episode *episodes_find(const Episodes *episodes, Kind kind) {
    for (guint i = 0; i < episodes->of_kind[kind]->len; i++) {
        Episode *episode = episodes->of_kind[kind]->pdata[i];
        if (episode_is_finding(episode) && !episode->outlived_cause)
            return episode;
    }
    return NULL;
}

#define FOR_EACH_EPISODE(episode, episodes)                                                        \
    for (Kind kind = 0; kind < KIND_COUNT; kind++)                                                 \
        for (Episode * episode, **next = (Episode **)(episodes)->of_kind[kind]->pdata;             \
             (guint)(next - (Episode **)(episodes)->of_kind[kind]->pdata) <                        \
                 (episodes)->of_kind[kind]->len &&                                                 \
             (episode = *next++);)

gboolean episodes_have_remote_cause(const Episodes *episodes) {
    FOR_EACH_EPISODE (episode, episodes) {
        if (episode->cause_jvm)
            return TRUE;
    }
    return FALSE;
}

void episodes_check_remote_causes(Episodes *episodes, IsOpenFunc is_open, gpointer data) {
    FOR_EACH_EPISODE (episode, episodes)
        episode->outlived_cause |=
            episode->cause_jvm && !is_open(episode->cause_jvm, episode->cause_key, data);
}

void episodes_list_keys(const Episodes *episodes, GPtrArray *keys) {
    FOR_EACH_EPISODE (episode, episodes) {
        if (episode->key)
            g_ptr_array_add(keys, g_strdup(episode->key));
    }
}

static void release_symptoms(Episodes *episodes, const Episode *cause) {
    FOR_EACH_EPISODE (episode, episodes)
        episode->outlived_cause |=
            !episode->cause_jvm && g_strcmp0(episode->cause_key, cause->key) == 0;
}

/* Says whether the episode goes on. */
static gboolean end_round(Episodes *episodes, Episode *episode, gint64 step_ms, gint64 grace_ms) {
    gboolean seen = episode->seen_this_round;
    episode->seen_this_round = FALSE;
    if (!episode->report)
        return seen;
    episode->missed_rounds += !seen;
    episode->missed_ms += seen ? 0 : step_ms;
    if (episode->missed_rounds >= 2 && episode->missed_ms >= grace_ms) {
        publish(episodes, episode, FINDING_CLOSED);
        release_symptoms(episodes, episode);
        return FALSE;
    }
    if (episode->report->severity == SEVERITY_CRITICAL &&
        episode->reported_severity != SEVERITY_CRITICAL)
        publish(episodes, episode, FINDING_ESCALATED);
    else if (episode->unreported_ms >= (episode->is_revised ? REVISE_MS : REFRESH_MS))
        publish(episodes, episode, FINDING_CHANGED);
    episode->unreported_ms += step_ms;
    return TRUE;
}

void episodes_end_round(Episodes *episodes, Kind first, Kind last, gint64 step_ms,
                        gint64 grace_ms) {
    for (Kind kind = first; kind <= last; kind++) {
        GPtrArray *list = episodes->of_kind[kind];
        for (guint i = list->len; i-- > 0;) {
            if (!end_round(episodes, list->pdata[i], step_ms, grace_ms))
                g_ptr_array_remove_index(list, i);
        }
    }
}

void episodes_close(Episodes *episodes, Kind first, Kind last, gint64 ended_ms) {
    for (Kind kind = first; kind <= last; kind++) {
        GPtrArray *list = episodes->of_kind[kind];
        for (guint i = 0; i < list->len; i++) {
            Episode *episode = list->pdata[i];
            if (episode->missed_rounds == 0)
                episode->seen_ms = MAX(episode->seen_ms, ended_ms);
            if (episode->report) {
                publish(episodes, episode, FINDING_CLOSED);
                release_symptoms(episodes, episode);
            }
        }
        g_ptr_array_set_size(list, 0);
    }
}

void episodes_close_unresolved(Episodes *episodes) {
    FOR_EACH_EPISODE (episode, episodes)
        episode->is_unresolved = TRUE;
    episodes_close(episodes, 0, KIND_COUNT - 1, 0);
}

void episodes_request(Episodes *episodes, SamplingRequest request) {
    episodes->requests |= request;
}

guint episodes_take_requests(Episodes *episodes) {
    guint requests = episodes->requests;
    episodes->requests = 0;
    return requests;
}
