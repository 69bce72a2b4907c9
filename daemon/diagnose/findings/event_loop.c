/* event_loop_blocked */
#include "diagnose/findings/detectors.h"
#include "diagnose/threads/wait_graph.h"

/* An event loop's own sockets never block, and a short wait for a lock or a file is no fault. */
static gboolean makes_blocking_call(const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    if (wait_is_for_lock(&thread->wait) || info->primitive == PRIMITIVE_FILE || !info->primitive)
        return FALSE;
    return thread->sample->state != STATE_RUNNABLE || info->in_database ||
           thread_find_frame(thread, "java.net.Socket*InputStream.*") >= 0 ||
           thread_find_frame(thread, "java.net.Socket.connect") >= 0 ||
           thread_find_frame(thread, "java.net.InetAddress.get*") >= 0;
}

/* A thread that no rule knows is an event loop if it, or a twin, has been idle in a selector. */
static gboolean is_event_loop(const TrackedThread *thread) {
    return thread->info.on_event_loop || (thread->entry && !thread->info.is_worker &&
                                          thread->entry == thread->executor->selecting_entry);
}

static guint64 by_blocking_call(const TrackedThread *thread) {
    if (!is_event_loop(thread) || thread->is_context || thread->info.place != PLACE_MID_WORK ||
        thread->info.primitive == PRIMITIVE_SELECT || episode_is_finding(thread->explained_by) ||
        !makes_blocking_call(thread))
        return 0;
    return by_occupation(thread);
}

static Report *describe_blocked_loops(const Tracker *tracker, const GPtrArray *loops) {
    TrackedThread *first = first_of(loops);
    gboolean are_all = loops->len == first->executor->members && first->still.dumps > 1;
    Report *report = report_new(tracker, are_all ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    say(report, loops->len == 1 ? "An event loop was blocked: " : "%u event loops were blocked: ",
        loops->len);
    say_most_of(report, loops);
    say(report, ". An event loop serves nothing else while it waits.");
    report_blame(report, first);
    report_show(report, "stalled", loops);
    report_fact(report, "event_loops", json_integer(loops->len));
    return report;
}

void detect_blocked_event_loops(Diagnosis *diagnosis) {
    g_autoptr(GPtrArray) calls = group_split(diagnosis->tracker->busy, by_blocking_call);
    for (guint i = 0; i < calls->len; i++) {
        const GPtrArray *loops = calls->pdata[i];
        const TrackedThread *first = first_of(loops);
        Episode *episode =
            observe_in_dump(diagnosis, KIND_EVENT_LOOP_BLOCKED, by_occupation(first), 0, 0);
        if (!episode || !has_lasted(diagnosis, episode, brief_ms(diagnosis)))
            continue;
        if (!first->info.on_event_loop && !episode_is_finding(episode) &&
            !has_stood_still(diagnosis, first, brief_ms(diagnosis)))
            continue;
        if (episode_wants_report(episode, loops->len))
            set_report(diagnosis, episode, describe_blocked_loops(diagnosis->tracker, loops),
                       loops->len, NULL);
        FOR_EACH_THREAD (loop, loops) {
            loop->explained_by = episode;
            loop->is_culprit = TRUE;
        }
    }
}
