#include "sample/sources/compare.h"

#include "jvm/metrics/tasks.h"

static GHashTable *index_by_id(const Dump *dump) {
    GHashTable *threads = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < dump->threads->len; i++)
        g_hash_table_insert(threads, &dump_thread(dump, i)->id, dump_thread(dump, i));
    return threads;
}

static gboolean runs_java(const Thread *thread) {
    return thread->state == STATE_RUNNABLE && thread->stack &&
           thread->stack->frames[0]->line != LINE_NATIVE;
}

static guint64 stack_hash(const Thread *thread) {
    return thread->stack ? thread->stack->hash : 0;
}

static gboolean has_not_run(const Thread *before, const Thread *after) {
    return before && after && before->state != STATE_RUNNABLE && !before->carried_id &&
           before->total_cpu_us == after->total_cpu_us && stack_hash(before) == stack_hash(after);
}

StackComparison compare_stacks(const Dump *before, const Dump *dump, const Dump *after) {
    g_autoptr(GHashTable) earlier = index_by_id(before), later = index_by_id(after);
    StackComparison result = {0};
    for (guint i = 0; i < dump->threads->len && !result.differing; i++) {
        const Thread *thread = dump_thread(dump, i);
        const Thread *read = g_hash_table_lookup(earlier, &thread->id);
        /* The two cut a deep stack at different depths. */
        if (!thread->stack || thread->stack->truncated ||
            !has_not_run(read, g_hash_table_lookup(later, &thread->id)))
            continue;
        if (stack_hash(read) == stack_hash(thread))
            result.equal++;
        else
            result.differing = thread;
    }
    return result;
}

/* The two were not taken at one instant, so a wait across them could make up a deadlock. */
static void forget_wanted_lock(Dump *dump, const Thread *thread) {
    Lock *wanted = (Lock *)thread_wanted_lock(dump, thread);
    if (wanted)
        wanted->address = wanted->owner_id = 0;
}

static GHashTable *find_lock_owners(const Dump *dump) {
    GHashTable *owners = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < dump->locks->len; i++)
        g_hash_table_add(owners, &g_array_index(dump->locks, Lock, i).owner_id);
    return owners;
}

/* The owner of a lock must not be shown where it was before it got that lock. */
static gboolean is_replaced(const Thread *thread, const Thread *read, gboolean is_owner,
                            Additions additions) {
    if (thread->deadlocked || (is_owner && thread->state != read->state && !thread->carried_id))
        return FALSE;
    return (additions.carriers && (thread->carried_id || read->carried_id)) ||
           (additions.running && (runs_java(thread) || runs_java(read)));
}

static const char *keep_text(Dump *dump, const char *text) {
    return text ? g_string_chunk_insert_const(dump->text, text) : NULL;
}

static void add_details(Dump *dump, Thread *thread, const Thread *read) {
    thread->native_frames = keep_text(dump, read->native_frames) ?: thread->native_frames;
    if (!runs_java(read) && tasks_is_same_cpu(read->total_cpu_us, thread)) {
        thread->call.statement = keep_text(dump, read->call.statement);
        thread->call.request = keep_text(dump, read->call.request);
        thread->call.client = keep_text(dump, read->call.client);
    }
}

Dump *merge_with_read(const Dump *dump, const Dump *read, Additions additions) {
    g_autoptr(GHashTable) by_id = index_by_id(read), owners = find_lock_owners(dump);
    Dump *merged = dump_new();
    merged->source = dump->source;
    for (guint i = 0; i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        const Thread *other = g_hash_table_lookup(by_id, &thread->id);
        if (other &&
            is_replaced(thread, other, g_hash_table_contains(owners, &thread->id), additions)) {
            Thread *copy = dump_copy_thread(merged, read, other);
            copy->taken_by = TAKEN_BY_MEMORY;
            copy->total_cpu_us = thread->total_cpu_us;
            forget_wanted_lock(merged, copy);
            continue;
        }
        Thread *copy = dump_copy_thread(merged, dump, thread);
        if (other && stack_hash(other) == stack_hash(thread))
            add_details(merged, copy, other);
    }
    return merged;
}
