/* Which pools get through steady work. A thread that waits meanwhile may be their coordinator. */
#include "diagnose/findings/detectors.h"

/* Of an executor's work outside requests. */
typedef struct {
    guint generation;  /* of the last dump that showed any */
    gint64 seen_ms;    /* on the tracker's clock */
    gint64 surplus_ms; /* its time at work less its time at rest, of late */
} WorkLevel;

/* Whether the executor has been at work for most of the recent time, unlike a periodic job. */
static gboolean follow_work(const Diagnosis *diagnosis, const Pool *executor) {
    WorkLevel *work = STATE_OF(diagnosis->work_levels, executor->hash, WorkLevel);
    const Tracker *tracker = diagnosis->tracker;
    if (work->generation != tracker->generation) {
        gint64 rested_ms = tracker->clock_ms - tracker->step_ms - work->seen_ms;
        gint64 surplus_ms = MAX(work->surplus_ms - rested_ms, 0) + tracker->step_ms;
        work->surplus_ms = MIN(surplus_ms, MAX(diagnosis->stall_after_ms, 2 * tracker->step_ms));
        work->seen_ms = tracker->clock_ms;
        work->generation = tracker->generation;
    }
    return work->surplus_ms > MAX(2 * brief_ms(diagnosis), tracker->step_ms);
}

/* Steady work outside requests that moves: what a job's coordinator may be waiting for. */
static void note_progress(Diagnosis *diagnosis, const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    Activity activity = thread_activity(thread);
    gboolean works = info->in_task || activity == ACTIVITY_RUNNING ||
                     activity == ACTIVITY_NETWORK || activity == ACTIVITY_DISK;
    if (!works || activity == ACTIVITY_IDLE || info->caller_depth < 0 || info->in_request ||
        !follow_work(diagnosis, thread->executor) || thread->still.dumps > 1)
        return;
    Progress *progress = diagnosis->progress;
    if (progress[0].executor != thread->executor->hash)
        progress[1] = progress[0];
    progress[0] = (Progress){diagnosis->tracker->clock_ms, thread->executor->hash};
}

gboolean others_progress(const Diagnosis *diagnosis, const TrackedThread *thread) {
    const Progress *progress = diagnosis->progress;
    /* One task of a pool seldom waits for the others. */
    if (thread->info.in_task && progress->executor == thread->executor->hash)
        progress++;
    return progress->at_ms &&
           diagnosis->tracker->clock_ms - progress->at_ms < diagnosis->stall_after_ms;
}

void follow_progress(Diagnosis *diagnosis) {
    FOR_EACH_THREAD (thread, diagnosis->tracker->busy)
        note_progress(diagnosis, thread);
    /* A longer rest leaves no surplus to remember. */
    if (diagnosis->tracker->clock_ms - diagnosis->swept_ms > diagnosis->stall_after_ms) {
        state_table_sweep(diagnosis->work_levels);
        diagnosis->swept_ms = diagnosis->tracker->clock_ms;
    }
}
