#include "diagnose/threads/pools.h"

#include "model/pool.h"
#include "util/hash.h"

void pool_free(gpointer data) {
    Pool *pool = data;
    g_free(pool->name);
    g_free(pool);
}

static Pool *take_pool(Tracker *tracker, const char *name, guint namesake) {
    guint64 hash = hash_text(namesake, name);
    Pool *pool = g_hash_table_lookup(tracker->pools, &hash);
    if (!pool) {
        pool = g_new0(Pool, 1);
        pool->name = g_strdup(name);
        pool->hash = hash;
        g_hash_table_insert(tracker->pools, &pool->hash, pool);
    }
    pool->references++;
    return pool;
}

static void release_pool(Tracker *tracker, Pool *pool) {
    if (--pool->references == 0)
        g_hash_table_remove(tracker->pools, &pool->hash);
}

void leave_pools(Tracker *tracker, Pool *pool, Pool *executor) {
    pool->threads--;
    executor->members--;
    release_pool(tracker, pool);
    release_pool(tracker, executor);
}

/* Where a name has two counters and ends in one, the first tells executors apart. */
static void narrow_to_executor(GString *pool, const char *name) {
    const char *first = strchr(pool->str, '*');
    size_t length = strlen(name);
    if (!first || strchr(first + 1, '*') != pool->str + pool->len - 1)
        return;
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    if (name[length])
        g_string_append_c(g_string_append_len(g_string_truncate(pool, 0), name, length), '*');
}

void name_thread(Tracker *tracker, TrackedThread *thread, const char *name) {
    Pool *old_pool = thread->pool, *old_executor = thread->executor;
    g_autoptr(GString) folded = g_string_new(NULL);
    pool_from_thread_name(folded, name);
    thread->pool = take_pool(tracker, folded->str, 0);
    thread->pool->threads++;
    narrow_to_executor(folded, name);
    thread->executor = take_pool(tracker, folded->str, thread->namesake);
    thread->executor->members++;
    if (old_pool)
        leave_pools(tracker, old_pool, old_executor);
    g_free(thread->name);
    thread->name = g_strdup(name);
}

/* Virtual threads have no pool to exhaust, and a carrier's work is not a task of its own. A task
 * that is an endless loop has taken its thread out of the pool for good. */
gboolean thread_is_worker(const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    if (info->is_reserved || thread->sample->carried_id || thread->sample->is_virtual ||
        !thread->sample->stack)
        return FALSE;
    if (thread_is_idle(thread))
        return !info->in_task || info->place == PLACE_IDLE_BY_RULE;
    return info->is_worker || info->in_request || info->place == PLACE_MID_WORK ||
           thread->history.was_idle;
}

void count_in_executor(const Tracker *tracker, TrackedThread *thread) {
    Pool *executor = thread->executor;
    const StackInfo *info = &thread->info;
    if (executor->generation != tracker->generation) {
        executor->generation = tracker->generation;
        executor->free_workers = executor->busy_workers = executor->running_workers =
            executor->result_waiters = 0;
    }
    executor->serves_requests |= info->in_request;
    thread->pool->serves_requests |= info->in_request;
    /* A loop that selects for the application, as a consumer's does, is no event loop. */
    if (thread_is_idle(thread) && info->primitive == PRIMITIVE_SELECT && !info->in_call &&
        !info->is_reserved && (info->app_depth < 0 || info->app_depth == info->caller_depth) &&
        info->entry_depth - info->caller_depth <= 3)
        executor->selecting_entry = thread->entry;
    if (!thread_is_worker(thread))
        return;
    if (thread_is_idle(thread)) {
        executor->free_workers++;
        executor->had_free_worker = TRUE;
        return;
    }
    executor->busy_workers++;
    executor->running_workers += thread_activity(thread) == ACTIVITY_RUNNING;
    executor->result_waiters += info->primitive == PRIMITIVE_FUTURE;
}

static gboolean has_backlog(const PoolLevel *level) {
    return level->queued > 0 && !level->is_scheduler && level->workers >= 2 &&
           level->busy == level->workers;
}

void mark_loops_that_hold_up_tasks(Tracker *tracker) {
    const GArray *levels = tracker->dump->pool_levels;
    for (guint i = 0; i < levels->len; i++) {
        const PoolLevel *level = &g_array_index(levels, PoolLevel, i);
        const TrackedThread *worker =
            has_backlog(level) ? g_hash_table_lookup(tracker->by_id, &level->thread_id) : NULL;
        if (!worker || (int)worker->executor->busy_workers >= level->busy ||
            thread_pool_level(tracker, worker) != level)
            continue;
        FOR_EACH_THREAD (thread, tracker->threads) {
            if (thread->executor == worker->executor && !thread_is_worker(thread) &&
                tracker_mark_busy(tracker, thread))
                count_in_executor(tracker, thread);
        }
    }
}

const PoolLevel *thread_pool_level(const Tracker *tracker, const TrackedThread *thread) {
    const GArray *levels = tracker->dump->pool_levels;
    const PoolLevel *found = NULL;
    for (guint i = 0; i < levels->len; i++) {
        const PoolLevel *level = &g_array_index(levels, PoolLevel, i);
        const TrackedThread *worker = g_hash_table_lookup(tracker->by_id, &level->thread_id);
        if (!worker || worker->executor != thread->executor)
            continue;
        /* Executors whose threads have the same names cannot be told apart. */
        if (found)
            return NULL;
        found = level;
    }
    return found;
}
