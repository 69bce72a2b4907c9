#include "diagnose/threads/tracker.h"

#include "diagnose/rules/patterns.h"
#include "diagnose/threads/blame.h"
#include "diagnose/threads/pools.h"
#include "diagnose/threads/routine.h"
#include "diagnose/threads/wait_graph.h"
#include "util/hash.h"

/* HotSpot wakes one of a monitor's waiters now and then, to see whether it is free. */
enum { MONITOR_POLL_US_PER_MS = 1, MONITOR_POLL_US = 200 };

/* What it costs to wake from a timed wait about once a second, and to wait again. */
enum { TIMEOUT_US_PER_SECOND = 150 };

static void thread_free(gpointer data) {
    TrackedThread *thread = data;
    g_free(thread->name);
    g_free(thread);
}

static gboolean retire_if_gone(gpointer id G_GNUC_UNUSED, gpointer value, gpointer data) {
    Tracker *tracker = data;
    TrackedThread *thread = value;
    if (thread->generation == tracker->generation)
        return FALSE;
    leave_pools(tracker, thread->pool, thread->executor);
    return TRUE;
}

Tracker *tracker_new(Rules *rules) {
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->rules = rules_ref(rules);
    tracker->threads = g_ptr_array_new();
    tracker->waiters = g_ptr_array_new();
    tracker->busy = g_ptr_array_new();
    tracker->history = history_new();
    tracker->helpers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    tracker->by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, thread_free);
    tracker->pools = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, pool_free);
    return tracker;
}

void tracker_free(Tracker *tracker) {
    g_ptr_array_unref(tracker->threads);
    g_ptr_array_unref(tracker->waiters);
    g_ptr_array_unref(tracker->busy);
    history_free(tracker->history);
    g_hash_table_unref(tracker->helpers);
    g_free(tracker->main_class);
    g_free(tracker->main_package);
    g_hash_table_unref(tracker->by_id);
    g_hash_table_unref(tracker->pools);
    g_clear_pointer(&tracker->dump, dump_unref);
    rules_unref(tracker->rules);
    g_free(tracker);
}

static guint find_site(const Tracker *tracker, const Stack *stack, const StackInfo *info) {
    if (info->app_depth >= 0 || info->library_depth < 0)
        return info->app_depth >= 0 ? info->app_depth : MAX(info->wait_depth, 0);
    int depth = stack_find_package(stack, info->library_depth, tracker->main_package);
    if (depth < 0 && info->pool_depth >= 0)
        depth = find_borrower(stack, info->pool_depth, info->entry_depth);
    return depth >= 0 ? depth : info->library_depth;
}

static Shape inspect(Tracker *tracker, const TrackedThread *thread) {
    const Stack *stack = thread->sample->stack;
    Shape shape = {.info = rules_inspect(tracker->rules, stack, thread->sample->state,
                                         thread->sample->kernel, thread->pool->name)};
    if (!stack)
        return shape;
    shape.site_depth = find_site(tracker, stack, &shape.info);
    if (shape.info.entry_depth >= 0)
        shape.entry = hash_text(0, stack->frames[shape.info.entry_depth]->method);
    shape.helper = tracker_note_helper(tracker, stack, &shape.info);
    return shape;
}

static void take_shape(Tracker *tracker, TrackedThread *thread) {
    guint64 key = thread->shape_hash + thread->sample->kernel;
    guint slot = key % TRACKER_CACHE_SLOTS;
    if (tracker->cache[slot].key != key) {
        tracker->cache[slot].key = key;
        tracker->cache[slot].shape = inspect(tracker, thread);
    }
    const Shape *shape = &tracker->cache[slot].shape;
    thread->info = shape->info;
    thread->site_depth = shape->site_depth;
    thread->entry = shape->entry;
    thread->helper = shape->helper;
}

void tracker_set_rules(Tracker *tracker, Rules *rules) {
    g_autoptr(Rules) old = tracker->rules;
    tracker->rules = rules_ref(rules);
    memset(tracker->cache, 0, sizeof tracker->cache);
    FOR_EACH_THREAD (thread, tracker->threads)
        take_shape(tracker, thread);
}

void streak_advance(Streak *streak, const Tracker *tracker, gboolean goes_on) {
    if (goes_on && streak->dumps > 0) {
        streak->lasted_ms += tracker->step_ms;
        streak->dumps++;
    } else {
        *streak = (Streak){.since_ms = tracker->dump->time_ms, .dumps = 1};
    }
}

void tracker_interrupt(Tracker *tracker) {
    tracker->dumps_in_a_row = 0;
    FOR_EACH_THREAD (thread, tracker->threads)
        thread->still = (Streak){0};
}

static gboolean used_cpu(const Tracker *tracker, const TrackedThread *thread) {
    const StackInfo *info = &thread->info;
    gboolean is_timed = !thread_waits_for_ever(thread);
    gint64 allowed_us = 0;
    if (info->primitive == PRIMITIVE_MONITOR || (is_timed && primitive_is_lock(info->primitive)))
        allowed_us = MONITOR_POLL_US + MONITOR_POLL_US_PER_MS * tracker->step_ms;
    else if (is_timed && info->place == PLACE_MID_WORK && info->primitive != PRIMITIVE_SLEEP)
        allowed_us = TIMEOUT_US_PER_SECOND * tracker->step_ms / 1000;
    return thread->sample->cpu_us > allowed_us;
}

int thread_find_frame(const TrackedThread *thread, const char *pattern) {
    const Stack *stack = thread->sample->stack;
    for (guint depth = 0; stack && depth < stack->depth; depth++) {
        if (pattern_matches(pattern, stack->frames[depth]->method))
            return depth;
    }
    return -1;
}

static void update_thread(Tracker *tracker, TrackedThread *thread, const Thread *sample) {
    gboolean changes_executor = sample->namesake && sample->namesake != thread->namesake;
    thread->namesake = sample->namesake ?: thread->namesake;
    if (!thread->name || !g_str_equal(thread->name, sample->name) || changes_executor)
        name_thread(tracker, thread, sample->name);
    thread->sample = sample;
    thread->generation = tracker->generation;
    thread->is_context = tracker->dump->source == SOURCE_VIRTUAL && !sample->is_virtual;
    tracker->has_carriers |= sample->carried_id != 0;
    tracker->has_virtual_threads |= sample->is_virtual;

    /* The kernel's view is left out of the shape: it flickers while a thread is stuck on a disk. */
    guint64 earlier = thread->shape_hash;
    thread->shape_hash = hash_number(thread->pool->hash + sample->state + (sample->carried_id << 4),
                                     sample->stack ? sample->stack->hash : 0);
    take_shape(tracker, thread);
    gboolean has_left = thread->shape_hash != earlier,
             has_moved = has_left || used_cpu(tracker, thread);
    if (has_left && earlier) {
        tracker->departures[earlier % TRACKER_CACHE_SLOTS].shape_hash = earlier;
        tracker->departures[earlier % TRACKER_CACHE_SLOTS].generation = tracker->generation;
    }
    if (has_moved)
        routine_end_stay(tracker, thread, has_left);
    streak_advance(&thread->still, tracker, !has_moved);
    thread->only_looks_idle = FALSE;
    routine_follow(tracker, thread, has_moved && earlier);
    count_in_executor(tracker, thread);

    thread->wait = (Wait){.kind = thread_is_idle(thread) ? WAIT_WORK : WAIT_NONE};
    thread->owner = thread->chain_end = thread->cycle = NULL;
    thread->is_queued = thread->is_awaited = thread->is_culprit = FALSE;
    thread->held_depth = -1;
    thread->explained_by = NULL;
    if (!thread_is_idle(thread) && sample->stack)
        g_ptr_array_add(tracker->busy, thread);
}

gboolean tracker_saw_others_leave(const Tracker *tracker, const TrackedThread *thread) {
    guint slot = thread->shape_hash % TRACKER_CACHE_SLOTS;
    return tracker->departures[slot].shape_hash == thread->shape_hash &&
           tracker->generation - tracker->departures[slot].generation + 1 < thread->still.dumps;
}

gboolean tracker_mark_busy(Tracker *tracker, TrackedThread *thread) {
    if (thread->info.place != PLACE_OWN_LOOP && thread->info.place != PLACE_HOME)
        return FALSE;
    stack_info_learn(&thread->info, LEARNED_WORK);
    thread->only_looks_idle = TRUE;
    g_ptr_array_add(tracker->busy, thread);
    return TRUE;
}

/* The scheduler of virtual threads is an ordinary ForkJoinPool, but it starts these helpers. */
static gboolean schedules_virtual_threads(const char *name) {
    return g_str_has_prefix(name, "VirtualThread-unparker") || g_str_equal(name, "MasterPoller") ||
           g_str_equal(name, "VirtualThread-unblocker") || g_str_equal(name, "Read-Poller");
}

void tracker_advance(Tracker *tracker, Dump *dump, gint64 step_ms) {
    g_autoptr(Dump) previous = tracker->dump;
    tracker->dump = dump_ref(dump);
    tracker->generation++;
    tracker->watched_ms = tracker->dumps_in_a_row++ ? tracker->watched_ms + step_ms : 0;
    tracker->step_ms = step_ms;
    tracker->clock_ms += step_ms;
    g_ptr_array_set_size(tracker->threads, 0);
    g_ptr_array_set_size(tracker->waiters, 0);
    g_ptr_array_set_size(tracker->busy, 0);
    if (tracker->generation == 1)
        tracker->main_package = rules_infer_package(tracker->rules, dump, tracker->main_class);

    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *sample = dump_thread(dump, i);
        TrackedThread *thread = g_hash_table_lookup(tracker->by_id, &sample->id);
        if (!thread) {
            thread = g_new0(TrackedThread, 1);
            thread->id = sample->id;
            g_hash_table_insert(tracker->by_id, &thread->id, thread);
            tracker->has_carriers |= schedules_virtual_threads(sample->name);
        }
        update_thread(tracker, thread, sample);
        g_ptr_array_add(tracker->threads, thread);
    }
    if (g_hash_table_size(tracker->by_id) > tracker->threads->len)
        g_hash_table_foreach_remove(tracker->by_id, retire_if_gone, tracker);
    mark_loops_that_hold_up_tasks(tracker);
    wait_graph_build(tracker);
}
