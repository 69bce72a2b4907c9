/* deadlock */
#include "diagnose/findings/detectors.h"
#include "diagnose/threads/blame.h"
#include "util/hash.h"

enum { CYCLE_THREADS_NAMED = 4 };

static guint64 by_cycle(const TrackedThread *thread) {
    return GPOINTER_TO_SIZE(thread->cycle);
}

/* The JVM may list threads whose locks the rest of the dump does not tie together. */
static guint64 by_unexplained_listing(const TrackedThread *thread) {
    return thread->sample->deadlocked && !thread->explained_by && !thread->cycle;
}

/* The threads of a cycle in the order of their waits, from the oldest on. */
static GPtrArray *cycle_members(TrackedThread *member) {
    TrackedThread *oldest = member;
    for (TrackedThread *thread = member->owner; thread != member; thread = thread->owner)
        oldest = thread->id < oldest->id ? thread : oldest;
    GPtrArray *members = g_ptr_array_new();
    for (TrackedThread *thread = oldest; members->len == 0 || thread != oldest;
         thread = thread->owner)
        g_ptr_array_add(members, thread);
    return members;
}

/* A lock in the wrong order is taken where a library calls out and is called back, and a lock is at
 * fault where it is held over another sort of wait. */
static int rate_culprit(const TrackedThread *member) {
    if (!member->sample->stack || member->info.caller_depth < 0)
        return 0;
    return 1 + 4 * (member->is_awaited && !member->is_queued && member->held_depth >= 0) +
           2 * (thread_reentry_depth(member) >= 0) +
           (thread_blame(member).depth >= member->info.app_depth && member->info.app_depth >= 0);
}

static const TrackedThread *find_culprit(const GPtrArray *members) {
    const TrackedThread *culprit = first_of(members);
    FOR_EACH_THREAD (member, members)
        culprit = rate_culprit(member) > rate_culprit(culprit) ? member : culprit;
    return culprit;
}

static gboolean is_inferred(const GPtrArray *members) {
    FOR_EACH_THREAD (member, members) {
        if (member->wait.is_probable)
            return TRUE;
    }
    return FALSE;
}

static gboolean waits_for_own_pool(const GPtrArray *members) {
    const TrackedThread *first = first_of(members);
    return first->owner == first && first->wait.kind == WAIT_RESULT;
}

static void say_member(Report *report, const TrackedThread *member) {
    say_thread(report, member);
    say(report, " waited");
    if (member->owner || !member->wait.kind)
        say_frame(report, " in ", member, thread_waiting_depth(member));
    if (member->owner || member->is_queued) {
        say(report, " for ");
        say_wait(report, member);
    }
}

static void say_origin(Report *report, const TrackedThread *culprit) {
    int depth = culprit->sample->stack ? thread_blame(culprit).depth : -1;
    if (depth < 0 || g_str_equal(thread_method(culprit, depth),
                                 thread_method(culprit, thread_waiting_depth(culprit))))
        return;
    say(report, " ");
    say_thread(report, culprit);
    say_frame(report,
              g_str_has_suffix(thread_method(culprit, depth), ".<clinit>") ? " was in "
              : depth == thread_reentry_depth(culprit) ? " came to its second lock through "
                                                       : " held its lock from ",
              culprit, depth);
    say(report, ".");
}

static Report *describe_deadlock(const Tracker *tracker, const GPtrArray *members,
                                 const GPtrArray *all) {
    Report *report = report_new(tracker, SEVERITY_CRITICAL);
    const TrackedThread *culprit = find_culprit(members);
    const char *surely = is_inferred(members) ? "probably " : "";
    if (members->len > 1)
        say(report, "%u threads %sdeadlocked", members->len, surely);
    else
        say(report, "A %s is %sdeadlocked",
            waits_for_own_pool(members) && culprit->executor->members > 1 ? "pool" : "thread",
            surely);
    for (guint i = 0; i < MIN(members->len, CYCLE_THREADS_NAMED); i++) {
        say(report, i == 0 ? ": " : i + 1 == members->len ? ", and " : ", ");
        say_member(report, members->pdata[i]);
    }
    say(report, members->len > CYCLE_THREADS_NAMED ? ", and so on." : ".");
    say_origin(report, culprit);

    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    FOR_EACH_THREAD (member, members)
        g_hash_table_add(inside, member);
    FOR_EACH_THREAD (thread, all) {
        if (!g_hash_table_contains(inside, thread))
            g_ptr_array_add(behind, thread);
    }
    if (behind->len > 0) {
        say(report, members->len > 1 ? " Behind them waited " : " Behind it waited ");
        say_who(report, behind);
        say(report, ".");
    }
    report_blame(report, culprit);
    report_show(report, "deadlocked", members);
    report_show(report, "waiter", behind);
    report_fact(report, "deadlocked_threads", json_integer(members->len));
    report_fact(report, "waiters", json_integer(behind->len));
    return report;
}

/* A tryLock() with a timeout will undo its cycle, and a dump of virtual threads is not of one
 * moment. An inferred cycle must also stand still. */
static gboolean is_lasting(const Diagnosis *diagnosis, const Episode *episode,
                           const GPtrArray *members) {
    DumpSource source = diagnosis->tracker->dump->source;
    gboolean may_pass = source == SOURCE_VIRTUAL;
    if (is_inferred(members)) {
        gint64 duration_ms = (waits_for_own_pool(members) ? 2 : 1) * brief_ms(diagnosis);
        FOR_EACH_THREAD (member, members) {
            if (!has_stood_still(diagnosis, member, duration_ms))
                return FALSE;
        }
        return has_lasted(diagnosis, episode, brief_ms(diagnosis) / 2);
    }
    FOR_EACH_THREAD (member, members)
        may_pass |= !thread_waits_for_ever(member);
    return !may_pass || source == SOURCE_IMPORT ||
           has_lasted(diagnosis, episode, brief_ms(diagnosis));
}

static void observe_deadlock(Diagnosis *diagnosis, const GPtrArray *members, const GPtrArray *all) {
    const TrackedThread *first = members->pdata[0];
    guint in_context = 0;
    FOR_EACH_THREAD (member, members)
        in_context += member->is_context;
    if (in_context == members->len)
        return;
    Episode *episode = observe_in_dump(diagnosis, KIND_DEADLOCK, hash_number(0, first->id), 0, 0);
    if (!episode)
        return;
    if (!episode_is_finding(episode) && !is_lasting(diagnosis, episode, members)) {
        /* A cycle that may be a false one must not keep other findings back for long. */
        if (episode->lasted_ms < diagnosis->stall_after_ms)
            group_explain(all, episode);
        return;
    }
    group_explain(all, episode);
    if (!episode_wants_report(episode, all->len))
        return;
    Report *report = describe_deadlock(diagnosis->tracker, members, all);
    /* A healthy pool that waits for another looks the same, for a moment. */
    if (waits_for_own_pool(members))
        set_report(diagnosis, episode, report, all->len, NULL);
    else
        episodes_set_report(diagnosis->episodes, episode, report, all->len, NULL);
}

void detect_deadlocks(Diagnosis *diagnosis) {
    g_autoptr(GPtrArray) cycles = group_split(diagnosis->tracker->waiters, by_cycle);
    for (guint i = 0; i < cycles->len; i++) {
        const GPtrArray *all = cycles->pdata[i];
        g_autoptr(GPtrArray) members = cycle_members(((TrackedThread *)all->pdata[0])->cycle);
        observe_deadlock(diagnosis, members, all);
    }
    if (cycles->len > 0)
        return;
    g_autoptr(GPtrArray) listed =
        group_largest(diagnosis->tracker->threads, by_unexplained_listing);
    if (listed->len > 0)
        observe_deadlock(diagnosis, listed, listed);
}
