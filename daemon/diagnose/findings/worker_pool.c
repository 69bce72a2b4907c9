/* pool_exhausted, of workers */
#include "diagnose/findings/detectors.h"
#include "diagnose/threads/expectation.h"
#include "diagnose/threads/wait_graph.h"

enum { LONE_DUMP_WORKERS = 4 };

/* A pool whose workers compute is doing what it is for. */
static guint64 by_full_executor(const TrackedThread *thread) {
    const Pool *executor = thread->executor;
    gboolean full = executor->free_workers == 0 && executor->busy_workers >= 2 &&
                    executor->running_workers * 2 < executor->busy_workers;
    return full && thread_is_worker(thread) ? executor->hash : 0;
}

static Pool *executor_of(const GPtrArray *workers) {
    return first_of(workers)->executor;
}

/* Workers that are loops, such as readers of a socket, are not meant to become free. */
static gboolean are_mostly_held(const Diagnosis *diagnosis, const GPtrArray *workers,
                                gint64 duration_ms) {
    guint held = 0;
    FOR_EACH_THREAD (worker, workers)
        held += has_stood_still(diagnosis, worker, duration_ms) &&
                thread_should_move(diagnosis->tracker, worker) &&
                (!thread_may_coordinate(worker) || !others_progress(diagnosis, worker));
    return held * 2 > workers->len;
}

/* In one dump, a busy pool differs from a stuck one only in that its workers do various things. */
static gboolean looks_stuck(const GPtrArray *workers) {
    g_autoptr(GPtrArray) most = group_largest(workers, by_occupation);
    const TrackedThread *first = first_of(most);
    if (workers->len < LONE_DUMP_WORKERS)
        return FALSE;
    if (executor_of(workers)->serves_requests)
        return most->len * 2 > workers->len || workers->len >= 4 * LONE_DUMP_WORKERS;
    return most->len * 4 >= workers->len * 3 && first->info.in_task &&
           thread_activity(first) != ACTIVITY_SLEEPING && thread_activity(first) != ACTIVITY_DISK;
}

/* Says whether a full pool is a trouble, and how bad. A pool that serves no requests may be getting
 * through a batch, whose workers are held for a while by each item. */
static gboolean rate_full_pool(const Diagnosis *diagnosis, const GPtrArray *workers,
                               Severity *severity) {
    *severity = SEVERITY_WARNING;
    const PoolLevel *level = thread_pool_level(diagnosis->tracker, first_of(workers));
    if (level && pool_level_has_room(level))
        return FALSE;
    if (is_lone_dump(diagnosis) && !looks_stuck(workers))
        return FALSE;
    if (!executor_of(workers)->serves_requests)
        return are_mostly_held(diagnosis, workers, 2 * brief_ms(diagnosis));
    guint listening = 0;
    FOR_EACH_THREAD (worker, workers)
        listening += worker->info.may_listen;
    if (are_mostly_held(diagnosis, workers, brief_ms(diagnosis) / 2))
        *severity = SEVERITY_CRITICAL;
    return listening * 2 <= workers->len;
}

static Report *describe_full_pool(const Tracker *tracker, const GPtrArray *workers,
                                  Severity severity) {
    Report *report = report_new(tracker, severity);
    g_autoptr(GPtrArray) most = group_largest(workers, by_occupation);
    TrackedThread *first = first_of(most), *root = thread_root(first);
    say(report, workers->len == 2 ? "Both " : "All %u ", workers->len);
    say_pool(report, executor_of(workers));
    say(report, " workers were busy: ");
    say_occupations(report, workers);
    say(report, ".");
    if (root != first && !episode_is_finding(first->explained_by)) {
        say(report, " They waited for ");
        say_wait(report, first);
        say_chain(report, first);
        say(report, ".");
        report_show_one(report, "holder", root);
    }
    const PoolLevel *level = thread_pool_level(tracker, first);
    if (level)
        say_level(report, level);
    report_blame(report, root);
    report_show(report, "worker", workers);
    report_fact(report, "pool", json_string(executor_of(workers)->name));
    report_fact(report, "workers", json_integer(workers->len));
    return report;
}

static guint64 by_cause_of_root(const TrackedThread *thread) {
    const TrackedThread *root = thread_root((TrackedThread *)thread);
    return GPOINTER_TO_SIZE(thread->explained_by ?: root->explained_by);
}

/* Only an edge of the wait graph ties a pool to another finding. */
static const Episode *cause_of(const GPtrArray *workers) {
    g_autoptr(GPtrArray) most = group_largest(workers, by_cause_of_root);
    return most->len * 2 > workers->len ? GSIZE_TO_POINTER(by_cause_of_root(first_of(most))) : NULL;
}

static void observe_full_pool(Diagnosis *diagnosis, const GPtrArray *workers) {
    Episode *episode =
        observe_in_dump(diagnosis, KIND_POOL_EXHAUSTED, executor_of(workers)->hash, 0, 0);
    Severity severity;
    if (!episode)
        return;
    const Episode *cause = cause_of(workers);
    /* A deadlock or a shortage of connections is about to be reported, and the full pool will be
     * its symptom. */
    gboolean awaits_cause =
        cause && (cause->kind == KIND_POOL_EXHAUSTED || cause->kind == KIND_DEADLOCK) &&
        !episode_is_finding(cause) && episode->lasted_ms < diagnosis->stall_after_ms &&
        !diagnosis->is_short_import;
    if (has_lasted(diagnosis, episode, 2 * brief_ms(diagnosis)) && !awaits_cause &&
        rate_full_pool(diagnosis, workers, &severity)) {
        gint64 score = (gint64)workers->len * 4 + severity;
        if (episode_wants_report(episode, score))
            set_report(diagnosis, episode,
                       describe_full_pool(diagnosis->tracker, workers, severity), score, cause);
    }
    if (episode_is_finding(episode))
        group_explain(workers, episode);
}

void detect_exhausted_pools(Diagnosis *diagnosis) {
    g_autoptr(GPtrArray) pools = group_split(diagnosis->tracker->busy, by_full_executor);
    /* A pool that waits for another comes after it, to be its symptom. */
    for (int waits = FALSE; waits <= TRUE; waits++) {
        for (guint i = 0; i < pools->len; i++) {
            if ((first_of(pools->pdata[i])->owner != NULL) == waits)
                observe_full_pool(diagnosis, pools->pdata[i]);
        }
    }
}
