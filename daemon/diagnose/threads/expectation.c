#include "diagnose/threads/expectation.h"

#include "diagnose/threads/routine.h"
#include "diagnose/threads/wait_graph.h"

/* A thread that has been idle elsewhere does not wait for work under so many calls. */
enum { DEEP_IN_WORK = 12 };

/* A latch is also the usual stop signal: the main thread waits for it, and a periodic job's own
 * thread sleeps on it. */
static gboolean awaits_stop_signal(const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    return info->primitive == PRIMITIVE_LATCH && info->caller_depth == (int)thread->site_depth &&
           (thread_is_main(thread) || !thread_waits_for_ever(thread));
}

/* For a stack that says neither that the thread is idle nor that it is at work. */
static gboolean looks_like_work(const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    if (info->in_call || stack_info_reads_mid_work(info))
        return TRUE;
    if (primitive_is_result(info->primitive))
        return !awaits_stop_signal(thread) &&
               (info->app_depth >= 0 || info->steps > 0 || info->in_task);
    return (info->in_task || info->is_periodic) && info->primitive &&
           (info->steps > 0 || info->is_periodic) &&
           (info->app_depth >= 0 || thread->history.was_idle || info->is_periodic);
}

gboolean thread_should_move(const Tracker *tracker, const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    Activity activity = thread_activity(thread);
    if (activity == ACTIVITY_IDLE || activity == ACTIVITY_RUNNING || thread->wait.kind == WAIT_WORK)
        return FALSE;
    if (thread->is_awaited || wait_is_for_lock(&thread->wait) || thread_awaits_hook(thread))
        return TRUE;
    /* Input may rightly never come, and a child process may rightly run for days. */
    if ((info->reads_stream && info->primitive != PRIMITIVE_ENTROPY) ||
        info->primitive == PRIMITIVE_PIPE || info->primitive == PRIMITIVE_PROCESS)
        return info->in_request ||
               (info->primitive != PRIMITIVE_FILE && info->place == PLACE_MID_WORK &&
                routine_is_away(tracker, thread));
    if (info->place == PLACE_MID_WORK)
        return info->in_request || !awaits_stop_signal(thread);
    if (activity == ACTIVITY_SLEEPING)
        return FALSE;
    if (thread->history.was_idle && !info->in_call &&
        info->entry_depth - info->caller_depth >= DEEP_IN_WORK)
        return TRUE;
    /* A worker that has been between tasks is given no endless loops. */
    if (info->may_listen)
        return thread->history.was_idle && stack_info_waits_mid_task(info);
    return looks_like_work(thread) ||
           (routine_is_away(tracker, thread) && !awaits_stop_signal(thread) &&
            (info->steps > 0 || info->primitive == PRIMITIVE_SOCKET_READ));
}

gboolean thread_may_coordinate(const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    if (info->in_request || info->in_call || info->on_event_loop || thread->is_awaited ||
        wait_is_for_lock(&thread->wait) || thread->wait.kind == WAIT_POOLED ||
        thread_activity(thread) != ACTIVITY_WAITING)
        return FALSE;
    return info->place != PLACE_MID_WORK || primitive_is_result(info->primitive) ||
           info->primitive == PRIMITIVE_JOIN || info->primitive == PRIMITIVE_SEMAPHORE;
}
