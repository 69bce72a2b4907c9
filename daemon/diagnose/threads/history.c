#include "diagnose/threads/history.h"

#include "util/hash.h"

enum { MAX_PLACES = 4096 };

typedef struct {
    guint64 key;
    UsualWait wait;
    gboolean has_changed;
} Entry;

struct History {
    GHashTable *entries;
    gboolean has_changes;
};

static void entry_free(gpointer data) {
    Entry *entry = data;
    g_free(entry->wait.pool);
    g_clear_pointer(&entry->wait.stack, stack_unref);
    g_free(entry);
}

History *history_new(void) {
    History *history = g_new0(History, 1);
    history->entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, entry_free, NULL);
    return history;
}

void history_free(History *history) {
    g_hash_table_unref(history->entries);
    g_free(history);
}

static Entry *find_entry(const History *history, guint64 stack_hash, guint64 pool_hash) {
    guint64 key = stack_hash ^ pool_hash;
    return g_hash_table_lookup(history->entries, &key);
}

const UsualWait *history_find(const History *history, guint64 stack_hash, guint64 pool_hash) {
    const Entry *entry = find_entry(history, stack_hash, pool_hash);
    return entry ? &entry->wait : NULL;
}

static gboolean says_little(gpointer key, gpointer value G_GNUC_UNUSED,
                            gpointer data G_GNUC_UNUSED) {
    const UsualWait *wait = &((Entry *)key)->wait;
    return !wait->learned && wait->visits < ROUTINE_VISITS;
}

static Entry *take_entry(History *history, guint64 stack_hash, const char *pool) {
    guint64 pool_hash = hash_text(0, pool);
    Entry *entry = find_entry(history, stack_hash, pool_hash);
    if (entry)
        return entry;
    if (g_hash_table_size(history->entries) >= MAX_PLACES &&
        g_hash_table_foreach_remove(history->entries, says_little, NULL) < MAX_PLACES / 8)
        g_hash_table_remove_all(history->entries);
    entry = g_new0(Entry, 1);
    *entry = (Entry){.key = stack_hash ^ pool_hash,
                     .wait = {.stack_hash = stack_hash, .pool = g_strdup(pool)}};
    g_hash_table_add(history->entries, entry);
    return entry;
}

void history_load(History *history, const UsualWait *wait) {
    UsualWait *own = &take_entry(history, wait->stack_hash, wait->pool)->wait;
    own->learned = own->learned == LEARNED_WORK ? LEARNED_WORK : wait->learned ?: own->learned;
    own->visits = MAX(own->visits, wait->visits);
    own->longest_ms = MAX(own->longest_ms, wait->longest_ms);
}

void history_learn(History *history, Stack *stack, const char *pool, Learned learned) {
    Entry *entry = take_entry(history, stack->hash, pool);
    if (entry->wait.learned == learned || entry->wait.learned == LEARNED_WORK)
        return;
    entry->wait.learned = learned;
    entry->wait.stack = entry->wait.stack ?: stack_ref(stack);
    entry->has_changed = history->has_changes = TRUE;
}

void history_add_stay(History *history, guint64 stack_hash, const char *pool, gint64 stay_ms,
                      gboolean is_visit) {
    Entry *entry = take_entry(history, stack_hash, pool);
    UsualWait *wait = &entry->wait;
    gboolean is_longer = stay_ms > wait->longest_ms + wait->longest_ms / 4;
    wait->longest_ms = is_longer ? stay_ms : wait->longest_ms;
    gboolean becomes_routine =
        is_visit && wait->visits < ROUTINE_VISITS && ++wait->visits == ROUTINE_VISITS;
    if (is_longer || becomes_routine)
        entry->has_changed = history->has_changes = TRUE;
}

GPtrArray *history_take_changes(History *history) {
    if (!history->has_changes)
        return NULL;
    GPtrArray *changes = g_ptr_array_new_with_free_func(usual_wait_free);
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, history->entries);
    for (Entry *entry; g_hash_table_iter_next(&entries, (gpointer *)&entry, NULL);) {
        if (!entry->has_changed)
            continue;
        UsualWait *copy = g_memdup2(&entry->wait, sizeof *copy);
        copy->pool = g_strdup(copy->pool);
        g_ptr_array_add(changes, copy);
        entry->wait.stack = NULL;
        entry->has_changed = FALSE;
    }
    history->has_changes = FALSE;
    return changes;
}
