/* stall */
#include "diagnose/findings/detectors.h"
#include "diagnose/threads/blame.h"
#include "diagnose/threads/expectation.h"
#include "diagnose/threads/routine.h"
#include "diagnose/threads/wait_graph.h"
#include "util/hash.h"

enum { CRITICAL_THREADS = 10, DUMPS_WITHOUT_CPU_TIMES = 3, NAMED_OWNER_SCORE = 1000000 };

/* A wait that has often been long is a stall only when it is this many times longer. */
enum { TIMES_USUAL = 3 };

/* The finding that it is part of says all that there is to say of the thread. */
static gboolean is_covered(const Tracker *tracker, const TrackedThread *thread) {
    const Episode *finding = thread->explained_by;
    if (!episode_is_finding(finding))
        return FALSE;
    if (thread->is_culprit)
        return !thread->stalled_generation || thread->stalled_generation + 1 < tracker->generation;
    return finding->kind != KIND_POOL_EXHAUSTED && finding->kind != KIND_THREAD_LEAK;
}

/* A dump may catch the last few threads of a finding as it drains. They are no new finding. */
static gboolean were_just_reported(const Diagnosis *diagnosis, const GPtrArray *stalled) {
    const Tracker *tracker = diagnosis->tracker;
    gint64 grace_ms = CLAMP(tracker->step_ms, brief_ms(diagnosis), diagnosis->stall_after_ms);
    FOR_EACH_THREAD (thread, stalled) {
        if (!thread->reported_ms || tracker->clock_ms - thread->reported_ms > grace_ms)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_anyone_working(const Tracker *tracker) {
    FOR_EACH_THREAD (thread, tracker->busy) {
        Activity activity = thread_activity(thread);
        if (thread->info.caller_depth >= 0 && !thread->is_awaited &&
            (activity == ACTIVITY_RUNNING ||
             (activity != ACTIVITY_WAITING && activity != ACTIVITY_BLOCKED &&
              thread->info.place == PLACE_MID_WORK)))
            return TRUE;
    }
    return FALSE;
}

/* What one dump can show: a wait without a timeout, which no thread is working to end. */
static gboolean looks_stuck(TrackedThread *thread, gboolean others_work) {
    const TrackedThread *root = thread_root(thread);
    const StackInfo *info = &root->info;
    if (info->primitive == PRIMITIVE_ENTROPY || thread_awaits_hook(thread))
        return TRUE;
    return !others_work && thread_activity(root) == ACTIVITY_WAITING &&
           thread_waits_for_ever(root) && root->sample->state != STATE_RUNNABLE &&
           !root->sample->is_virtual &&
           (root->is_queued || root->is_awaited || info->place == PLACE_MID_WORK ||
            (primitive_is_result(info->primitive) && info->steps > 0));
}

static gboolean has_stopped(const Diagnosis *diagnosis, TrackedThread *thread,
                            gboolean others_work) {
    const Tracker *tracker = diagnosis->tracker;
    if (!has_stood_still(diagnosis, thread, diagnosis->stall_after_ms))
        return FALSE;
    if (thread->still.lasted_ms < TIMES_USUAL * routine_longest_stay_ms(tracker, thread) &&
        !thread->is_awaited)
        return FALSE;
    if (thread->sample->cpu_us >= 0 && thread->still.dumps > 1)
        return TRUE;
    if (thread->still.dumps >= DUMPS_WITHOUT_CPU_TIMES)
        return !tracker_saw_others_leave(tracker, thread);
    /* Two equal stacks may be chance, unless little else is going on. */
    return diagnosis->is_short_import && (looks_stuck(thread, others_work) ||
                                          (thread->still.lasted_ms >= 2 * brief_ms(diagnosis) &&
                                           !tracker_saw_others_leave(tracker, thread) &&
                                           (thread->owner || thread->is_awaited ||
                                            thread->still.lasted_ms >= diagnosis->stall_after_ms)));
}

/* Another JVM has a finding that leads to this thread, so it needs no more proof. */
static gboolean holds_up_callers(const Diagnosis *diagnosis, const TrackedThread *thread) {
    return diagnosis->chains && !thread->explained_by &&
           chains_needs_cause(diagnosis->chains, thread) &&
           has_stood_still(diagnosis, thread, brief_ms(diagnosis) / 2);
}

static gboolean goes_on(const Tracker *tracker, const TrackedThread *thread) {
    return thread->stalled_generation && thread->stalled_generation + 1 == tracker->generation &&
           thread->still.dumps > 1;
}

static gboolean is_stalled(const Diagnosis *diagnosis, TrackedThread *thread,
                           gboolean others_work) {
    if (holds_up_callers(diagnosis, thread) ||
        (thread->holds_up_callers && goes_on(diagnosis->tracker, thread)))
        return thread->holds_up_callers = TRUE;
    thread->holds_up_callers = FALSE;
    if (thread->is_context || !has_stopped(diagnosis, thread, others_work) ||
        thread_activity(thread) == ACTIVITY_SLEEPING)
        return FALSE;
    /* Without CPU times, a virtual thread's loop looks stuck wherever it spends most of its time.
     */
    if (thread->sample->is_virtual && !thread->info.in_request &&
        !wait_is_for_lock(&thread->wait) && !thread->is_awaited)
        return FALSE;
    if (!thread_should_move(diagnosis->tracker, thread))
        return FALSE;
    if (!thread_may_coordinate(thread))
        return TRUE;
    const TrackedThread *root = thread_root(thread);
    return root != thread ? root->still.lasted_ms >= thread->still.lasted_ms / 2 &&
                                thread_should_move(diagnosis->tracker, root)
                          : !others_progress(diagnosis, thread);
}

/* Whoever is at the root of the thread's wait. */
static const TrackedThread *root_of(const TrackedThread *thread) {
    return thread_root((TrackedThread *)thread);
}

static const Episode *cause_of(const TrackedThread *thread) {
    const Episode *cause = root_of(thread)->explained_by;
    return episode_is_finding(cause) && !cause->outlived_cause && !root_of(thread)->is_culprit
               ? cause
               : NULL;
}

/* Threads are one report if they have one cause, or if their waits end at one place. */
static guint64 by_finding(const TrackedThread *thread) {
    const Episode *cause = cause_of(thread);
    return cause ? hash_text(0, cause->key) : by_occupation(root_of(thread));
}

static Report *describe_stall(const Diagnosis *diagnosis, const GPtrArray *stalled,
                              const GPtrArray *told, const Episode *cause) {
    const Tracker *tracker = diagnosis->tracker;
    TrackedThread *first = told->pdata[0];
    gboolean is_glimpse =
        diagnosis->is_short_import && first->still.lasted_ms < 2 * brief_ms(diagnosis);
    Severity severity = stalled->len >= CRITICAL_THREADS ? SEVERITY_CRITICAL : SEVERITY_WARNING;
    Report *report = report_new(tracker, cause ? MIN(severity, cause->report->severity) : severity);
    say_who(report, told);
    say(report, is_glimpse                  ? " may be stuck, "
                : first->sample->cpu_us < 0 ? " had the same stack in every dump, "
                                            : " made no progress, ");
    if (first->owner || wait_is_for_lock(&first->wait)) {
        say(report, "waiting");
        if (first->owner)
            say_frame(report, " in ", first, thread_waiting_depth(first));
        say(report, " for ");
        say_wait(report, first);
        say_chain(report, first);
    } else {
        say_occupation(report, first);
    }
    say(report, ".");
    if (is_glimpse)
        report->severity = SEVERITY_INFO;

    TrackedThread *root = first->chain_end ? first->chain_end->owner : NULL;
    guint others =
        stalled->len - told->len - (root && g_ptr_array_find((GPtrArray *)stalled, root, NULL));
    if (others > 0)
        say(report, " %u more stalled with %s.", others, told->len == 1 ? "it" : "them");
    const PoolLevel *level = thread_pool_level(tracker, first);
    if (level && level->queued > 0 && !cause && first->executor->free_workers == 0)
        say_level(report, level);
    report_blame(report, root ? root : first);
    if (root && !g_ptr_array_find((GPtrArray *)stalled, root, NULL))
        report_show_one(report, "holder", root);
    report_show(report, "stalled", stalled);
    report_fact(report, "stalled_threads", json_integer(stalled->len));
    report_fact(report, "cpu_known", json_boolean(first->sample->cpu_us >= 0));
    return report;
}

static guint64 by_edge(const TrackedThread *thread) {
    return thread->owner ? thread->wait.key + thread->wait.kind : 0;
}

static void observe_stall(Diagnosis *diagnosis, const GPtrArray *stalled) {
    /* The sentence follows a chain from its waiters to its root, so they lead if there are any. */
    g_autoptr(GPtrArray) waiters = group_largest(stalled, by_edge);
    g_autoptr(GPtrArray) told =
        waiters->len > 0 ? g_ptr_array_ref(waiters) : group_largest(stalled, by_occupation);
    const TrackedThread *oldest = stalled->pdata[0], *first = told->pdata[0];
    FOR_EACH_THREAD (thread, stalled)
        oldest = thread->still.lasted_ms > oldest->still.lasted_ms ? thread : oldest;
    /* The second subject keeps the episode whole when its root moves on, or gets a name. */
    Episode *episode =
        observe_in_dump(diagnosis, KIND_STALL, by_finding(first),
                        hash_number(oldest->id, oldest->still.since_ms), oldest->still.since_ms);
    if (!episode || (!episode_is_finding(episode) && !diagnosis->is_short_import &&
                     !episode->held_back_ms && were_just_reported(diagnosis, stalled)))
        return;
    FOR_EACH_THREAD (thread, stalled) {
        thread->reported_ms = diagnosis->tracker->clock_ms;
        thread->stalled_generation = diagnosis->tracker->generation;
    }
    const Episode *cause = cause_of(first);
    gint64 score =
        stalled->len + (first->chain_end && first->chain_end->owner ? NAMED_OWNER_SCORE : 0);
    /* A short import has few facts, and a symptom would only repeat them. */
    if (episode_wants_report(episode, score) && !(cause && diagnosis->is_short_import))
        set_report(diagnosis, episode, describe_stall(diagnosis, stalled, told, cause), score,
                   cause);
    ask_for_owner(diagnosis, episode, first);
    /* So that the JVMs which wait for these threads can name their cause. */
    if (episode_is_finding(episode))
        group_explain(stalled, episode);
}

void detect_stalls(Diagnosis *diagnosis) {
    g_autoptr(GPtrArray) stalled = g_ptr_array_new();
    const Tracker *tracker = diagnosis->tracker;
    gboolean others_work = diagnosis->is_short_import && is_anyone_working(tracker);
    FOR_EACH_THREAD (thread, tracker->busy) {
        if (is_covered(tracker, thread))
            thread->reported_ms = tracker->clock_ms;
        else if (is_stalled(diagnosis, thread, others_work))
            g_ptr_array_add(stalled, thread);
    }
    g_autoptr(GPtrArray) reports = group_split(stalled, by_finding);
    for (guint i = 0; i < reports->len; i++)
        observe_stall(diagnosis, reports->pdata[i]);
}
