#include "sample/waits/listeners.h"

#include "util/clock.h"

/* A JVM opens its ports soon after it starts, so the first looks come sooner. */
#define LOOK_EVERY_US (30 * SECOND_US)

enum { MOST_ADDRESSES = 256, REST_PER_SEARCH = 200 };

void listeners_clear(Listeners *listeners) {
    g_clear_pointer(&listeners->is_own, g_hash_table_unref);
}

static int compare_inodes(gconstpointer first, gconstpointer second) {
    guint32 a = *(const guint32 *)first, b = *(const guint32 *)second;
    return (a > b) - (a < b);
}

/* The search goes through all of the JVM's descriptors, so it is made only for a new listener. */
static void find_own(Listeners *listeners, SocketTable *const tables[2], Calls *calls) {
    g_autoptr(GArray) inodes = g_array_new(FALSE, FALSE, sizeof(guint32));
    gboolean has_new = FALSE;
    for (int i = 0; i < 2; i++) {
        for (guint k = 0; tables[i] && k < tables[i]->listeners->len; k++) {
            guint32 inode = g_array_index(tables[i]->listeners, SocketRow, k).inode;
            g_array_append_val(inodes, inode);
            has_new |= !g_hash_table_contains(listeners->is_own, GUINT_TO_POINTER(inode));
        }
    }
    gint64 began_us = monotonic_us(&SYSTEM_CLOCK);
    if (!has_new || began_us < listeners->next_search_us)
        return;
    g_array_sort(inodes, compare_inodes);
    g_autoptr(GArray) own = g_array_copy(inodes);
    if (!calls_keep_own_sockets(calls, own, NULL))
        return;
    gint64 rest_us = (monotonic_us(&SYSTEM_CLOCK) - began_us) * REST_PER_SEARCH;
    listeners->next_search_us = began_us + MIN(rest_us, LOOK_EVERY_US);
    g_hash_table_remove_all(listeners->is_own);
    for (guint i = 0; i < inodes->len; i++)
        g_hash_table_insert(listeners->is_own, GUINT_TO_POINTER(g_array_index(inodes, guint32, i)),
                            NULL);
    for (guint i = 0; i < own->len; i++)
        g_hash_table_add(listeners->is_own, GUINT_TO_POINTER(g_array_index(own, guint32, i)));
}

static void add_address(Dump *dump, const Endpoint *endpoint) {
    char *text = g_string_chunk_insert_const(dump->text, endpoint_text(endpoint).text);
    if (dump->listens_on->len < MOST_ADDRESSES && !g_ptr_array_find(dump->listens_on, text, NULL))
        g_ptr_array_add(dump->listens_on, text);
}

static void add_listener(Dump *dump, const SocketTable *table, const Endpoint *local) {
    if (!endpoint_is_wildcard(local)) {
        add_address(dump, local);
        return;
    }
    Endpoint loopback = endpoint_of((guint8[]){127, 0, 0, 1}, 4, local->port);
    add_address(dump, &loopback);
    for (guint i = 0; i < table->accepted->len; i++) {
        const Endpoint *accepted = &g_array_index(table->accepted, Endpoint, i);
        if (accepted->port == local->port)
            add_address(dump, accepted);
    }
}

void listeners_add(Listeners *listeners, Network *network, int process, Calls *calls, Dump *dump) {
    gint64 now_us = monotonic_us(&SYSTEM_CLOCK);
    if (!listeners->is_own)
        *listeners = (Listeners){.first_us = now_us, .is_own = g_hash_table_new(NULL, NULL)};
    gint64 since_us = now_us - MIN((now_us - listeners->first_us) / 2, LOOK_EVERY_US);
    g_autoptr(SocketTable) ipv4 = network_table(network, process, TABLE_TCP, since_us);
    g_autoptr(SocketTable) ipv6 = network_table(network, process, TABLE_TCP6, since_us);
    SocketTable *const tables[2] = {ipv4, ipv6};
    find_own(listeners, tables, calls);
    for (int i = 0; i < 2; i++) {
        for (guint k = 0; tables[i] && k < tables[i]->listeners->len; k++) {
            const SocketRow *row = &g_array_index(tables[i]->listeners, SocketRow, k);
            if (g_hash_table_lookup(listeners->is_own, GUINT_TO_POINTER(row->inode)))
                add_listener(dump, tables[i], &row->local);
        }
    }
}
