#include "query/calls/listeners.h"

#include "util/clock.h"
#include "util/id_map.h"

/* A JVM listens for a while before its first dump shows that. */
#define UNSEEN_MS MINUTE_MS

typedef struct {
    const char *service;
    gint64 network, from_ms, until_ms;
} Listener;

struct Listeners {
    GHashTable *by_address; /* a GArray of Listener, by interned text */
    IdMap networks;         /* by JVM */
};

Listeners *listeners_read(Dictionary *dictionary) {
    Db *db = dictionary_db(dictionary);
    Listeners *listeners = g_new0(Listeners, 1);
    listeners->by_address = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    if (db_format(db) == 1)
        return listeners;
    g_autoptr(Rows) jvms = db_query(db, "SELECT jvm_id, network FROM jvms WHERE network");
    while (db_next(db, jvms))
        id_map_put(&listeners->networks, row_int(jvms, 0), row_int(jvms, 1));
    g_autoptr(Rows) rows =
        db_query(db, "SELECT address, service, jvm_id, from_ms, until_ms FROM listeners");
    while (db_next(db, rows)) {
        gpointer address = (gpointer)dictionary_intern(dictionary, row_text(rows, 0));
        if (!g_hash_table_contains(listeners->by_address, address))
            g_hash_table_insert(listeners->by_address, address,
                                g_array_new(FALSE, FALSE, sizeof(Listener)));
        Listener listener = {dictionary_intern(dictionary, row_text(rows, 1)),
                             id_map_get(&listeners->networks, row_int(rows, 2)), row_int(rows, 3),
                             row_is_null(rows, 4) ? G_MAXINT64 : row_int(rows, 4)};
        g_array_append_val(g_hash_table_lookup(listeners->by_address, address), listener);
    }
    return listeners;
}

void listeners_free(Listeners *listeners) {
    g_hash_table_unref(listeners->by_address);
    id_map_clear(&listeners->networks);
    g_free(listeners);
}

static gboolean is_loopback(const char *peer) {
    return g_str_has_prefix(peer, "127.") || g_str_has_prefix(peer, "[::1]:");
}

/* A listener in the caller's own network namespace wins over one in another. */
const char *listeners_find(const Listeners *listeners, gint64 jvm_id, const Shape *shape,
                           gint64 from_ms, gint64 to_ms) {
    const char *peer = shape->inbound ? NULL : shape->facts[FACT_PEER], *service = NULL;
    const GArray *all = peer ? g_hash_table_lookup(listeners->by_address, peer) : NULL;
    gint64 network = id_map_get(&listeners->networks, jvm_id);
    int best = 0;
    for (guint i = 0; all && i < all->len; i++) {
        const Listener *listener = &g_array_index(all, Listener, i);
        int rank = listener->network == network ? 2 : !is_loopback(peer);
        if (!rank || rank < best || listener->from_ms >= to_ms + UNSEEN_MS ||
            listener->until_ms <= from_ms)
            continue;
        service = rank > best || service == listener->service ? listener->service : NULL;
        best = rank;
    }
    return service;
}
