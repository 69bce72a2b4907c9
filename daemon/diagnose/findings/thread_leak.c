/* thread_leak */
#include "diagnose/findings/detectors.h"

#include <string.h>

enum {
    LEAK_THREADS = 50,
    LEAK_STEPS = 6,          /* a pool that fills up under load does so in a step or two */
    LAZY_POOL_THREADS = 500, /* a fixed pool starts a thread a task until it is full */
    CRITICAL_THREADS = 1000,
};

/* Of a pool, since it last shrank. */
typedef struct {
    guint base, peak, steps;
    gint64 since_ms;               /* on the wall clock */
    gint64 began_ms, last_step_ms; /* on the tracker's */
    gboolean is_leak;
} Growth;

static void restart_growth(const Tracker *tracker, const Pool *pool, Growth *growth) {
    *growth = (Growth){0};
    growth->base = growth->peak = pool->threads;
    growth->last_step_ms = tracker->clock_ms;
}

/* A step is a new peak, at most one in each brief time. Growth is over when the pool gives back a
 * good part of it, and a leak also when it has rested for several of its usual steps. */
static void follow_growth(const Diagnosis *diagnosis, const Pool *pool, Growth *growth) {
    const Tracker *tracker = diagnosis->tracker;
    guint gained = growth->peak - growth->base;
    gint64 rested_ms = tracker->clock_ms - growth->last_step_ms;
    gint64 usual_ms = (growth->last_step_ms - growth->began_ms) / MAX(growth->steps, 1);
    if (growth->peak == 0 || pool->threads + gained / 4 + 2 < growth->peak ||
        (growth->is_leak && rested_ms > MAX(10 * usual_ms, 2 * diagnosis->stall_after_ms))) {
        restart_growth(tracker, pool, growth);
    } else if (pool->threads > growth->peak && rested_ms >= brief_ms(diagnosis)) {
        if (growth->steps++ == 0) {
            growth->since_ms = tracker->dump->time_ms;
            growth->began_ms = tracker->clock_ms;
        }
        growth->peak = pool->threads;
        growth->last_step_ms = tracker->clock_ms;
    }
}

/* Its name has no counter, or the one with which a counter begins. */
static gboolean is_first_of_executor(const TrackedThread *thread) {
    size_t length = strlen(thread->name);
    while (length > 0 && g_ascii_isdigit(thread->name[length - 1]))
        length--;
    return g_ascii_strtoull(thread->name + length, NULL, 10) <= 1;
}

static gboolean is_one_executor_filling(const GPtrArray *threads) {
    guint idle_workers = 0, executors = 0;
    FOR_EACH_THREAD (thread, threads) {
        idle_workers += thread->info.is_worker && thread_activity(thread) == ACTIVITY_IDLE;
        executors += is_first_of_executor(thread);
    }
    return threads->len < LAZY_POOL_THREADS && idle_workers * 2 > threads->len && executors <= 2;
}

static Report *describe_leak(const Tracker *tracker, const Pool *pool, const Growth *growth,
                             const GPtrArray *threads) {
    Report *report = report_new(tracker, pool->threads >= CRITICAL_THREADS ? SEVERITY_CRITICAL
                                                                           : SEVERITY_WARNING);
    say(report, "The number of ");
    say_pool(report, pool);
    say(report, " threads kept growing, from %u to %u: ", growth->base, pool->threads);
    say_occupations(report, threads);
    say(report, ".");
    g_autoptr(GPtrArray) most = group_largest(threads, by_occupation);
    report_blame(report, most->pdata[most->len - 1]);
    report_show(report, "leaked", threads);
    report_fact(report, "pool", json_string(pool->name));
    report_fact(report, "threads_before", json_integer(growth->base));
    report_fact(report, "threads", json_integer(pool->threads));
    return report;
}

static void observe_leak(Diagnosis *diagnosis, const Pool *pool, Growth *growth) {
    const Tracker *tracker = diagnosis->tracker;
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    FOR_EACH_THREAD (thread, tracker->threads) {
        if (thread->pool == pool && !thread->sample->is_virtual)
            g_ptr_array_add(threads, thread);
    }
    if (threads->len == 0 || (!growth->is_leak && is_one_executor_filling(threads)))
        return;
    growth->is_leak = TRUE;
    Episode *episode =
        observe_in_dump(diagnosis, KIND_THREAD_LEAK, pool->hash, 0, growth->since_ms);
    if (!episode)
        return;
    /* The cause explained the growth so far. */
    if (episode->follows_symptom) {
        restart_growth(tracker, pool, growth);
        return;
    }
    if (episode_wants_report(episode, growth->peak))
        episodes_set_report(diagnosis->episodes, episode,
                            describe_leak(tracker, pool, growth, threads), growth->peak,
                            group_cause(threads));
    group_explain(threads, episode);
}

void detect_thread_leaks(Diagnosis *diagnosis) {
    GHashTableIter pools;
    g_hash_table_iter_init(&pools, diagnosis->tracker->pools);
    for (Pool *pool; g_hash_table_iter_next(&pools, NULL, (gpointer *)&pool);) {
        Growth *growth = STATE_OF(diagnosis->growths, pool->hash, Growth);
        follow_growth(diagnosis, pool, growth);
        /* A server's pool has a limit, and grows with its load. */
        gboolean may_be_load = pool->serves_requests && pool->threads < CRITICAL_THREADS;
        if (growth->steps >= LEAK_STEPS && !may_be_load &&
            growth->peak >= growth->base + LEAK_THREADS)
            observe_leak(diagnosis, pool, growth);
    }
    state_table_sweep(diagnosis->growths);
}
