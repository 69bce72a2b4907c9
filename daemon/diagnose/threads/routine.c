#include "diagnose/threads/routine.h"

#include "util/clock.h"

/* So that a thread which changes its habits is soon known by the new ones. */
#define USUAL_LEAD_MS (10 * MINUTE_MS)

static const UsualWait *usual_wait(const Tracker *tracker, const TrackedThread *thread,
                                   guint64 hash) {
    return history_find(tracker->history, hash, thread->pool->hash);
}

void routine_end_stay(Tracker *tracker, TrackedThread *thread, gboolean has_left) {
    guint64 stack = thread->history.stay_stack;
    if (!stack || (!has_left && thread->still.dumps < 2))
        return;
    /* One hang must not teach that hangs are normal. A wait that is long every time soon does. */
    gint64 stay_ms = thread->still.lasted_ms;
    if (thread->stalled_generation && thread->stalled_generation + 1 == tracker->generation)
        stay_ms = MIN(stay_ms, 2 * routine_longest_stay_ms(tracker, thread) +
                                   MIN(stay_ms / 8, 4 * SECOND_MS));
    history_add_stay(tracker->history, stack, thread->pool->name, stay_ms, has_left);
}

/* A quiet socket is what a hung call looks like too, so it is never where a routine begins. */
static gboolean is_resting(const StackInfo *info, ThreadState state) {
    if (info->place >= PLACE_OWN_LOOP)
        return info->primitive != PRIMITIVE_SOCKET_READ || info->place == PLACE_IDLE_BY_RULE;
    return info->place == PLACE_UNKNOWN && !info->in_task && !info->in_call &&
           (info->primitive == PRIMITIVE_SLEEP || info->primitive == PRIMITIVE_TAKE ||
            (info->primitive == PRIMITIVE_CONDITION && state == STATE_TIMED_WAITING));
}

/* A request, a query or a lock is never allowed more time because it has been slow before. */
static gboolean may_be_long(const StackInfo *info) {
    return info->primitive && !primitive_is_lock(info->primitive) && !info->in_database &&
           info->pool_depth < 0 && (!info->in_request || info->may_listen);
}

static void note_rest(Tracker *tracker, TrackedThread *thread, gboolean has_moved) {
    ThreadHistory *history = &thread->history;
    history->rest_shape = thread->shape_hash;
    history->rests_on_queue = thread->info.primitive == PRIMITIVE_TAKE;
    if (!has_moved || history->returns >= ROUTINE_VISITS)
        return;
    /* Under its entry, the routine of a thread with a loop of its own outlives the thread. */
    if (++history->returns == ROUTINE_VISITS && thread->entry && !thread->info.is_worker) {
        for (int i = 0; i < ROUTINE_VISITS; i++)
            history_add_stay(tracker->history, thread->entry, thread->pool->name, 0, TRUE);
    }
}

void routine_follow(Tracker *tracker, TrackedThread *thread, gboolean has_moved) {
    ThreadHistory *history = &thread->history;
    StackInfo *info = &thread->info;
    const Stack *stack = thread->sample->stack;
    history->stay_stack = 0;
    if (!stack)
        return;
    if (info->place == PLACE_UNKNOWN && info->primitive) {
        const UsualWait *usual = usual_wait(tracker, thread, stack->hash);
        /* A thread that was stuck when we first saw it has taught us a false home. */
        gboolean is_home = usual && usual->learned == LEARNED_HOME;
        thread->only_looks_idle = is_home && routine_is_away(tracker, thread);
        if (is_home && !thread->only_looks_idle)
            stack_info_learn(info, LEARNED_HOME);
    }
    history->was_idle |= thread_is_idle(thread);
    if (is_resting(info, thread->sample->state))
        note_rest(tracker, thread, has_moved);
    else if (may_be_long(info))
        history->stay_stack = stack->hash;

    gboolean is_usual = history->usual_shape == thread->shape_hash;
    history->usual_ms =
        MIN(history->usual_ms + (is_usual ? tracker->step_ms : -tracker->step_ms), USUAL_LEAD_MS);
    if (history->usual_ms <= 0 && !is_usual) {
        history->usual_shape = thread->shape_hash;
        history->usual_ms = 0;
    }
}

gboolean routine_is_away(const Tracker *tracker, const TrackedThread *thread) {
    if (thread->history.rest_shape == thread->shape_hash)
        return FALSE;
    if (thread->history.returns >= ROUTINE_VISITS)
        return TRUE;
    const UsualWait *routine =
        thread->info.is_worker ? NULL : usual_wait(tracker, thread, thread->entry);
    return routine && routine->visits >= ROUTINE_VISITS;
}

gint64 routine_longest_stay_ms(const Tracker *tracker, const TrackedThread *thread) {
    const UsualWait *usual =
        thread->history.stay_stack ? usual_wait(tracker, thread, thread->history.stay_stack) : NULL;
    return usual ? usual->longest_ms : 0;
}

static gboolean may_be_home(const TrackedThread *thread, gint64 patience_ms) {
    const StackInfo *info = &thread->info;
    if (info->in_request || info->is_periodic || thread->sample->is_virtual)
        return FALSE;
    if (!info->may_listen && info->steps > (info->in_task || info->in_call ? 0 : 2))
        return FALSE;
    if (stack_info_waits_mid_task(info) || stack_info_reads_mid_work(info))
        return FALSE;
    switch (info->primitive) {
    case PRIMITIVE_SOCKET_READ: /* a busy client is in its read nearly all the time too */
        return info->may_listen || thread->still.lasted_ms >= patience_ms;
    case PRIMITIVE_FUTURE:
        return info->may_listen && info->in_call;
    case PRIMITIVE_SLEEP: /* which may be what work looks like, and says enough as it is */
        return info->app_depth < 0 && !info->in_task;
    case PRIMITIVE_TAKE:
    case PRIMITIVE_CONDITION:
    case PRIMITIVE_SELECT:
    case PRIMITIVE_SEMAPHORE:
    case PRIMITIVE_JOIN:
    case PRIMITIVE_PIPE:
    case PRIMITIVE_PROCESS:
        return TRUE;
    default:
        return FALSE;
    }
}

static gboolean is_at_home(const Tracker *tracker, const TrackedThread *thread,
                           gint64 patience_ms) {
    const ThreadHistory *history = &thread->history;
    return thread->info.place == PLACE_UNKNOWN && history->usual_shape == thread->shape_hash &&
           history->usual_ms >= patience_ms && !thread->is_awaited && !thread->owner &&
           !thread->reported_ms && may_be_home(thread, patience_ms) &&
           !routine_is_away(tracker, thread);
}

void routine_learn(Tracker *tracker, gint64 patience_ms) {
    FOR_EACH_THREAD (thread, tracker->busy) {
        Learned learned = thread->only_looks_idle && thread->reported_ms == tracker->clock_ms
                              ? LEARNED_WORK
                          : is_at_home(tracker, thread, patience_ms) ? LEARNED_HOME
                                                                     : LEARNED_NOTHING;
        if (learned)
            history_learn(tracker->history, thread->sample->stack, thread->pool->name, learned);
    }
}
