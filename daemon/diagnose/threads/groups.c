#include "diagnose/threads/groups.h"

#include "diagnose/threads/blame.h"
#include "util/hash.h"

static int larger_first(gconstpointer a, gconstpointer b) {
    const GPtrArray *left = *(GPtrArray *const *)a, *right = *(GPtrArray *const *)b;
    return (int)right->len - (int)left->len;
}

GPtrArray *group_split(const GPtrArray *group, GroupKey key) {
    GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_key = NULL;
    FOR_EACH_THREAD (thread, group) {
        guint64 value = key(thread);
        if (!value)
            continue;
        if (!by_key)
            by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        GPtrArray *part = g_hash_table_lookup(by_key, &value);
        if (!part) {
            g_ptr_array_add(parts, part = g_ptr_array_new());
            g_hash_table_insert(by_key, g_memdup2(&value, sizeof value), part);
        }
        g_ptr_array_add(part, thread);
    }
    g_ptr_array_sort(parts, larger_first);
    return parts;
}

GPtrArray *group_largest(const GPtrArray *group, GroupKey key) {
    g_autoptr(GPtrArray) parts = group_split(group, key);
    return parts->len > 0 ? g_ptr_array_ref(parts->pdata[0]) : g_ptr_array_new();
}

static guint64 by_explanation(const TrackedThread *thread) {
    return GPOINTER_TO_SIZE(thread->explained_by);
}

Episode *group_cause(const GPtrArray *group) {
    g_autoptr(GPtrArray) most = group_largest(group, by_explanation);
    return most->len * 2 > group->len ? ((TrackedThread *)most->pdata[0])->explained_by : NULL;
}

void group_explain(const GPtrArray *group, Episode *episode) {
    FOR_EACH_THREAD (thread, group) {
        if (!thread->explained_by)
            thread->explained_by = episode;
    }
}

guint64 by_stack(const TrackedThread *thread) {
    return hash_number(thread->sample->state,
                       thread->sample->stack ? thread->sample->stack->hash : 0);
}

guint64 by_executor(const TrackedThread *thread) {
    return thread->executor->hash;
}

guint64 by_wanted_lock(const TrackedThread *thread) {
    return thread->is_queued ? thread->wait.key + thread->wait.kind : 0;
}

guint64 by_occupation(const TrackedThread *thread) {
    const Stack *stack = thread->sample->stack;
    guint64 place =
        stack ? thread_site(thread)->hash + 31 * stack->frames[thread_blame(thread).depth]->hash
              : 0;
    return hash_text(hash_number(thread_activity(thread), place),
                     thread->info.classification.category);
}
