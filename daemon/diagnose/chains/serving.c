#include "diagnose/chains/serving.h"

#include "diagnose/threads/wait_graph.h"
#include "util/clock.h"
#include "util/hash.h"

enum { MAX_GROUPS = 8, MAX_CLIENTS = 256 };

/* Two JVMs are sampled at different moments, so their waits never have quite the same length. */
#define SLACK_MS (3 * SECOND_MS)

/* A server that no rule knows shows no requests, so any of its held threads may be serving one. */
static gboolean may_serve(const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    if (thread->still.dumps < 2 && !thread->is_queued &&
        thread_activity(thread) != ACTIVITY_SLEEPING)
        return FALSE;
    return info->in_request || thread->sample->call.client ||
           (!info->is_periodic && !thread->is_awaited &&
            thread_activity(thread) != ACTIVITY_SLEEPING &&
            (thread->is_queued || info->in_task || info->place == PLACE_MID_WORK ||
             thread->sample->call.peer));
}

static gboolean is_in_request(const TrackedThread *thread) {
    return thread->info.in_request || thread->sample->call.client;
}

/* Roots that do the same are one group, as when each worker waits for the database by itself. */
static guint64 by_root(const TrackedThread *thread) {
    if (!may_serve(thread))
        return 0;
    const TrackedThread *root = thread->cycle ?: thread_root((TrackedThread *)thread);
    return hash_text(by_occupation(root) + is_in_request(thread), root->sample->call.peer);
}

GPtrArray *serving_groups(const Tracker *tracker) {
    GPtrArray *groups = group_split(tracker->busy, by_root);
    /* A server that does show its requests has no others. */
    gboolean shows_requests = FALSE;
    FOR_EACH_THREAD (thread, tracker->threads)
        shows_requests |= thread->pool->serves_requests;
    for (guint i = groups->len; i-- > 0;) {
        if (shows_requests && !is_in_request(first_of(groups->pdata[i])))
            g_ptr_array_remove_index(groups, i);
    }
    g_ptr_array_set_size(groups, (int)MIN(groups->len, MAX_GROUPS));
    return groups;
}

static char *take_text(Report *report) {
    char *text = g_strdup(report->text->str + 1);
    report_free(report);
    return text;
}

/* Phrases begin with a capital only at the start of a report. */
static Report *begin_mid_sentence(const Tracker *tracker) {
    Report *report = report_new(tracker, SEVERITY_INFO);
    say(report, " ");
    return report;
}

static void name_cause(Serving *serving, const Neighbour *own, const Episode *finding) {
    if (!episode_is_finding(finding))
        return;
    serving->cause_jvm = g_strdup(finding->cause_jvm ?: own->identity);
    serving->cause_key = g_strdup(finding->cause_key ?: finding->key);
}

static Serving describe_group(const Neighbour *own, const Tracker *tracker,
                              const GPtrArray *group) {
    TrackedThread *first = first_of(group), *root = thread_root(first);
    Report *report = begin_mid_sentence(tracker);
    say_who(report, group);
    if (first->owner || first->is_queued) {
        say(report, " waited for ");
        say_wait(report, first);
        say_chain(report, first);
    } else {
        say(report, " %s ", was_or_were(group->len));
        say_occupation(report, first);
    }
    say(report, ".");
    report_blame(report, root);
    Serving serving = {.root_id = root->id,
                       .threads = group->len,
                       .clients = g_ptr_array_new_with_free_func(g_free),
                       .in_request = is_in_request(first),
                       .fill_pool = first->executor->free_workers == 0 && first->info.is_worker,
                       .newest_ms = G_MAXINT64,
                       .root = json_incref(json_object_get(report->evidence, "culprit")),
                       .peer = g_strdup(root->sample->call.peer),
                       .local = g_strdup(root->sample->call.local)};
    serving.are_roots = root == first;
    const PoolLevel *level = thread_pool_level(tracker, first);
    serving.fill_pool &= !level || !pool_level_has_room(level);
    /* A server may have a single thread, and no pool. */
    serving.fill_pool |= serving.in_request && first->executor->members == 1;
    serving.text = take_text(report);
    FOR_EACH_THREAD (thread, group) {
        serving.newest_ms = MIN(serving.newest_ms, thread->still.lasted_ms);
        if (thread->sample->call.client && serving.clients->len < MAX_CLIENTS)
            g_ptr_array_add(serving.clients, g_strdup(thread->sample->call.client));
    }
    name_cause(&serving, own,
               episode_is_finding(root->explained_by) ? root->explained_by : first->explained_by);
    return serving;
}

static guint64 if_at_work(const TrackedThread *thread) {
    return !thread->info.is_periodic && (thread->info.in_request || thread->info.in_task);
}

void serving_describe(Neighbour *own, const Tracker *tracker, const GPtrArray *groups) {
    for (guint i = 0; i < groups->len; i++) {
        Serving serving = describe_group(own, tracker, groups->pdata[i]);
        g_array_append_val(own->serving, serving);
    }
    g_autoptr(GPtrArray) working = group_largest(tracker->busy, if_at_work);
    Report *report = begin_mid_sentence(tracker);
    if (working->len)
        say_most_of(report, working);
    else
        say(report, "no thread was seen to serve a request");
    say(report, ".");
    own->otherwise = take_text(report);
}

void serving_describe_silence(Neighbour *own, const Episode *finding) {
    Serving serving = {.clients = g_ptr_array_new(),
                       .in_request = TRUE,
                       .fill_pool = TRUE,
                       .text = g_strdup("the JVM did not answer jstrata either."),
                       .root = json_object()};
    name_cause(&serving, own, finding);
    g_array_append_val(own->serving, serving);
}

ServingMatch serving_match(const Serving *serving, const char *local, gint64 waited_ms) {
    if (local && g_ptr_array_find_with_equal_func(serving->clients, local, g_str_equal, NULL))
        return MATCH_CERTAIN;
    if (serving->fill_pool)
        return MATCH_PROBABLE;
    /* They serve others, or were stuck before this request was made. */
    return serving->clients->len == serving->threads || serving->newest_ms > waited_ms + SLACK_MS
               ? MATCH_NONE
               : MATCH_PROBABLE;
}
