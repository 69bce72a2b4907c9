/* lock_convoy */
#include "diagnose/findings/detectors.h"
#include "util/hash.h"

enum {
    CONVOY_WAITERS = 3,
    CRITICAL_WAITERS = 10,
    LONE_DUMP_WAITERS = 5, /* where a few imported dumps are all that there is */

    NAMED_OWNER_SCORE = 1000000, /* a report with an owner beats any without */
};

/* The thread at the root of a waiter's chain or, if that is unknown, the lock that it holds. */
static guint64 by_root(const TrackedThread *thread) {
    const TrackedThread *end = thread->chain_end;
    if (!end || !thread->is_queued || thread->explained_by || thread->is_context)
        return 0;
    return end->owner ? GPOINTER_TO_SIZE(end->owner) : by_wanted_lock(end);
}

void ask_for_owner(Diagnosis *diagnosis, Episode *episode, const TrackedThread *waiter) {
    const TrackedThread *end = waiter->chain_end;
    if (end && (!end->owner || end->wait.is_probable) && wait_is_for_lock(&end->wait) &&
        end->wait.lock && end->wait.lock->role == LOCK_PARKED && !episode->asked_for_owners) {
        episode->asked_for_owners = TRUE;
        episodes_request(diagnosis->episodes, WANT_LOCK_OWNERS);
    }
}

static const char *lock_class(const TrackedThread *waiter) {
    return waiter->wait.lock ? waiter->wait.lock->class_name : "";
}

/* `queue` are those of the waiters that want the most wanted lock. */
static Report *describe_convoy(const Tracker *tracker, const GPtrArray *waiters,
                               const GPtrArray *queue) {
    g_autoptr(GPtrArray) most = group_largest(queue, by_occupation);
    const TrackedThread *first = first_of(most);
    TrackedThread *root = first->chain_end->owner ?: first->owner ? first->chain_end : NULL;
    gboolean critical = waiters->len >= CRITICAL_WAITERS && tracker->dumps_in_a_row > 1;
    Report *report = report_new(tracker, critical ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    say_who(report, queue);
    say(report, " waited");
    if (first->owner && first->wait.kind != WAIT_MONITOR && first->wait.kind != WAIT_LOCK)
        say_frame(report, " in ", first, first->site_depth);
    say(report, " for ");
    say_wait(report, first);
    say_chain(report, first);
    say(report, ".");

    guint told = queue->len;
    for (const TrackedThread *link = first->owner; link && link->is_queued; link = link->owner)
        told++;
    if (waiters->len > told)
        say(report, " %u more waited for other locks behind the same holder.", waiters->len - told);
    if (root) {
        report_blame(report, root);
        report_show_one(report, "holder", root);
    }
    report_show(report, "waiter", waiters);
    report_fact(report, "lock_class", json_string(lock_class(first)));
    report_fact(report, "waiters", json_integer(waiters->len));
    report_fact(report, "owner", json_string(root ? root->name : "unknown"));
    return report;
}

/* A lock that passes quickly among threads that compute is ordinary contention, unless most of the
 * busy threads keep waiting for it. */
static gboolean is_ordinary_contention(const Diagnosis *diagnosis, const Episode *episode,
                                       const GPtrArray *waiters) {
    const TrackedThread *root = ((TrackedThread *)waiters->pdata[0])->chain_end->owner;
    const TrackedThread *first = first_of(waiters);
    gboolean is_lock = wait_is_for_lock(&first->wait);
    if (root && thread_activity(root) != ACTIVITY_RUNNING && is_lock &&
        !first->chain_end->wait.is_probable)
        return FALSE;
    /* Semaphores and bounded queues are there to hold a batch's threads back. */
    gint64 stuck_ms =
        is_lock ? brief_ms(diagnosis) / 2 : (first->info.in_request ? 1 : 3) * brief_ms(diagnosis);
    gboolean may_dominate = is_lock || first->info.in_request || first->sample->is_virtual;
    guint stuck = 0, busy = diagnosis->tracker->busy->len;
    FOR_EACH_THREAD (waiter, waiters)
        stuck += waiter->still.dumps > 1 && waiter->still.lasted_ms >= stuck_ms;
    gboolean dominates =
        may_dominate && waiters->len * 2 > busy && episode->lasted_ms >= 3 * brief_ms(diagnosis);
    return stuck < CONVOY_WAITERS && !dominates;
}

/* A few dumps of a batch show its producers waiting for a consumer that works. */
static gboolean may_be_back_pressure(const Diagnosis *diagnosis, const TrackedThread *waiter) {
    if (waiter->wait.kind != WAIT_QUEUE_ROOM && waiter->wait.kind != WAIT_PERMIT)
        return FALSE;
    if (!is_lone_dump(diagnosis))
        return !has_stood_still(diagnosis, waiter, 0);
    const TrackedThread *root = waiter->chain_end->owner;
    return !waiter->info.in_request && !waiter->sample->is_virtual && root &&
           (thread_activity(root) == ACTIVITY_RUNNING ||
            thread_activity(root) == ACTIVITY_SLEEPING);
}

static gboolean is_convoy(const Diagnosis *diagnosis, const Episode *episode,
                          const GPtrArray *waiters) {
    if (episode_is_finding(episode))
        return TRUE;
    if (diagnosis->is_short_import && !may_be_back_pressure(diagnosis, first_of(waiters)) &&
        (waiters->len >= LONE_DUMP_WAITERS ||
         (!is_lone_dump(diagnosis) && has_stood_still(diagnosis, first_of(waiters), 0))))
        return has_lasted(diagnosis, episode, 0);
    return has_lasted(diagnosis, episode, brief_ms(diagnosis)) &&
           !is_ordinary_contention(diagnosis, episode, waiters);
}

static void observe_convoy(Diagnosis *diagnosis, const GPtrArray *waiters) {
    g_autoptr(GPtrArray) queue = group_largest(waiters, by_wanted_lock);
    const TrackedThread *first = queue->pdata[0];
    TrackedThread *root = first->chain_end->owner;
    /* A collection moves the lock, and its waiters come and go, but seldom both at once. */
    const Frame *site = thread_site(first);
    guint64 place = hash_text(site ? site->hash : 0, lock_class(first));
    Episode *episode =
        observe_in_dump(diagnosis, KIND_LOCK_CONVOY, by_wanted_lock(first), place, 0);
    if (!episode)
        return;
    group_explain(waiters, episode);
    if (root && !root->explained_by) {
        root->explained_by = episode;
        root->is_culprit = TRUE;
    }
    if (!is_convoy(diagnosis, episode, waiters))
        return;
    gint64 score = waiters->len +
                   (root ? NAMED_OWNER_SCORE * (first->chain_end->wait.is_probable ? 1 : 2) : 0);
    if (episode_wants_report(episode, score))
        set_report(diagnosis, episode, describe_convoy(diagnosis->tracker, waiters, queue), score,
                   NULL);
    ask_for_owner(diagnosis, episode, first);
}

void detect_convoys(Diagnosis *diagnosis) {
    if (diagnosis->tracker->waiters->len < CONVOY_WAITERS)
        return;
    g_autoptr(GPtrArray) convoys = group_split(diagnosis->tracker->waiters, by_root);
    for (guint i = 0; i < convoys->len; i++) {
        const GPtrArray *waiters = convoys->pdata[i];
        if (waiters->len >= CONVOY_WAITERS)
            observe_convoy(diagnosis, waiters);
    }
}
