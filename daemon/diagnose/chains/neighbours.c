#include "diagnose/chains/neighbours.h"

#include "util/clock.h"

struct Neighbours {
    GMutex mutex;
    GHashTable *by_identity;
    guint awaiting; /* how many of them wait for another */
};

static void serving_clear(gpointer data) {
    Serving *serving = data;
    g_ptr_array_unref(serving->clients);
    json_decref(serving->root);
    g_free(serving->text);
    g_free(serving->peer);
    g_free(serving->local);
    g_free(serving->cause_jvm);
    g_free(serving->cause_key);
}

static void awaiting_clear(gpointer data) {
    g_free(((Awaiting *)data)->jvm);
    g_free(((Awaiting *)data)->text);
}

Neighbour *neighbour_new(const char *identity, const char *service, int pid, Dump *dump) {
    Neighbour *neighbour = g_atomic_rc_box_new(Neighbour);
    *neighbour = (Neighbour){.identity = g_strdup(identity),
                             .service = g_strdup(service),
                             .pid = pid,
                             .dump = dump_ref(dump),
                             .time_ms = dump->time_ms,
                             .awaiting = g_array_new(FALSE, FALSE, sizeof(Awaiting)),
                             .open_keys = g_ptr_array_new_with_free_func(g_free),
                             .serving = g_array_new(FALSE, FALSE, sizeof(Serving))};
    g_array_set_clear_func(neighbour->awaiting, awaiting_clear);
    g_array_set_clear_func(neighbour->serving, serving_clear);
    return neighbour;
}

static void release_parts(gpointer data) {
    Neighbour *neighbour = data;
    g_free(neighbour->identity);
    g_free(neighbour->service);
    g_free(neighbour->otherwise);
    dump_unref(neighbour->dump);
    g_array_unref(neighbour->awaiting);
    g_ptr_array_unref(neighbour->open_keys);
    g_array_unref(neighbour->serving);
}

void neighbour_unref(Neighbour *neighbour) {
    g_atomic_rc_box_release_full(neighbour, release_parts);
}

gboolean neighbour_is_at(const Neighbour *neighbour, const char *peer, const Dump *from) {
    gboolean is_loopback = g_str_has_prefix(peer, "127.") || g_str_has_prefix(peer, "[::1]");
    return (!is_loopback || neighbour->dump->network == from->network) &&
           g_ptr_array_find_with_equal_func(neighbour->dump->listens_on, peer, g_str_equal, NULL);
}

Neighbours *neighbours_new(void) {
    Neighbours *neighbours = g_new0(Neighbours, 1);
    g_mutex_init(&neighbours->mutex);
    neighbours->by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)neighbour_unref);
    return neighbours;
}

void neighbours_free(Neighbours *neighbours) {
    g_hash_table_unref(neighbours->by_identity);
    g_mutex_clear(&neighbours->mutex);
    g_free(neighbours);
}

static void replace(Neighbours *neighbours, const char *identity, Neighbour *next) {
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&neighbours->mutex);
    const Neighbour *last = g_hash_table_lookup(neighbours->by_identity, identity);
    neighbours->awaiting += (next && next->awaiting->len) - (last && last->awaiting->len);
    if (next)
        g_hash_table_replace(neighbours->by_identity, next->identity, next);
    else
        g_hash_table_remove(neighbours->by_identity, identity);
}

void neighbours_put(Neighbours *neighbours, Neighbour *neighbour) {
    replace(neighbours, neighbour->identity, neighbour);
}

void neighbours_remove(Neighbours *neighbours, const char *identity) {
    replace(neighbours, identity, NULL);
}

gboolean neighbours_any_awaits(Neighbours *neighbours) {
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&neighbours->mutex);
    return neighbours->awaiting > 0;
}

GPtrArray *neighbours_list(Neighbours *neighbours, gint64 now_ms) {
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)neighbour_unref);
    g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&neighbours->mutex);
    GHashTableIter all;
    g_hash_table_iter_init(&all, neighbours->by_identity);
    for (Neighbour *neighbour; g_hash_table_iter_next(&all, NULL, (gpointer *)&neighbour);) {
        if (now_ms - neighbour->time_ms <= 10 * SECOND_MS + 3 * neighbour->dump->weight_ms)
            g_ptr_array_add(list, g_atomic_rc_box_acquire(neighbour));
    }
    return list;
}
