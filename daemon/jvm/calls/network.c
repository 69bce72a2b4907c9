#include "jvm/calls/network.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"

enum {
    REST_PER_READING = 200, /* so reading takes 0.5% of a core */
    MOST_SAVED_US = 10 * 1000 * 1000,
    MOST_ROWS = 500 * 1000,
};

static const struct {
    const char *protocol, *file;
} TABLES[TABLE_COUNT] = {
    {"TCP", "net/tcp"}, {"TCPv6", "net/tcp6"}, {"UDP", "net/udp"}, {"UDPv6", "net/udp6"}};

struct Network {
    guint64 inode;
    guint users;
    struct {
        SocketTable *table;
        gint64 paid_us; /* the next reading waits until then */
    } tables[TABLE_COUNT];
};

/* It is never held during a reading, so that no JVM waits for another. */
static GMutex lock;
static GSList *networks;

TableKind table_of_protocol(const char *protocol) {
    TableKind kind = 0;
    while (kind < TABLE_COUNT && !g_str_equal(protocol, TABLES[kind].protocol))
        kind++;
    return kind;
}

static void release_parts(gpointer data) {
    SocketTable *table = data;
    g_array_unref(table->rows);
    g_array_unref(table->listeners);
    g_array_unref(table->accepted);
}

void socket_table_unref(SocketTable *table) {
    g_atomic_rc_box_release_full(table, release_parts);
}

static int compare_rows(gconstpointer first, gconstpointer second) {
    const SocketRow *a = first, *b = second;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

const SocketRow *socket_table_find(const SocketTable *table, guint32 inode) {
    if (!table || !table->rows->len)
        return NULL;
    return bsearch(&(SocketRow){.inode = inode}, table->rows->data, table->rows->len,
                   sizeof(SocketRow), compare_rows);
}

static guint hash_endpoint(gconstpointer data) {
    const Endpoint *endpoint = data;
    return endpoint->address.s6_addr32[3] * 31 + endpoint->port;
}

static gboolean endpoints_are_equal(gconstpointer first, gconstpointer second) {
    const Endpoint *a = first, *b = second;
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

static void find_listeners(SocketTable *table) {
    g_autoptr(GHashTable) ports = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_endpoint, endpoints_are_equal);
    SocketRow *rows = (SocketRow *)table->rows->data;
    for (guint i = 0; i < table->rows->len; i++) {
        if (rows[i].is_listening) {
            g_array_append_val(table->listeners, rows[i]);
            g_hash_table_add(ports, GUINT_TO_POINTER(rows[i].local.port));
        }
    }
    for (guint i = 0; i < table->rows->len; i++) {
        Endpoint *local = &rows[i].local;
        if (!rows[i].is_listening && g_hash_table_contains(ports, GUINT_TO_POINTER(local->port)) &&
            g_hash_table_add(seen, local))
            g_array_append_val(table->accepted, *local);
    }
}

/* NULL if the process has ended, or the kernel lacks the protocol. */
static SocketTable *read_table(int process, TableKind kind) {
    int fd = openat(process, TABLES[kind].file, O_RDONLY | O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (!file) {
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    SocketTable *table = g_atomic_rc_box_new(SocketTable);
    *table = (SocketTable){
        monotonic_us(&SYSTEM_CLOCK), g_array_new(FALSE, FALSE, sizeof(SocketRow)),
        g_array_new(FALSE, FALSE, sizeof(SocketRow)), g_array_new(FALSE, FALSE, sizeof(Endpoint))};
    for (char line[512]; table->rows->len < MOST_ROWS && fgets(line, sizeof line, file);) {
        SocketRow row;
        if (socket_row_parse(line, &row))
            g_array_append_val(table->rows, row);
    }
    (void)fclose(file);
    g_array_sort(table->rows, compare_rows);
    find_listeners(table);
    return table;
}

static gint64 own_cpu_us(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND_US + used.tv_nsec / 1000;
}

SocketTable *network_table(Network *network, int process, TableKind kind, gint64 since_us) {
    SocketTable **kept = &network->tables[kind].table;
    gint64 *paid_us = &network->tables[kind].paid_us, now_us = monotonic_us(&SYSTEM_CLOCK);
    g_mutex_lock(&lock);
    if (now_us >= *paid_us && (!*kept || (*kept)->read_us < since_us)) {
        gint64 from_us = MAX(*paid_us, now_us - MOST_SAVED_US), before_us = own_cpu_us();
        *paid_us = G_MAXINT64;
        g_mutex_unlock(&lock);
        SocketTable *table = read_table(process, kind);
        g_mutex_lock(&lock);
        *paid_us = from_us + (own_cpu_us() - before_us) * REST_PER_READING;
        if (table) {
            g_clear_pointer(kept, socket_table_unref);
            *kept = table;
        }
    }
    SocketTable *table = *kept ? g_atomic_rc_box_acquire(*kept) : NULL;
    g_mutex_unlock(&lock);
    return table;
}

Network *network_ref(guint64 inode) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    GSList *link = networks;
    while (link && ((Network *)link->data)->inode != inode)
        link = link->next;
    if (!link)
        link = networks =
            g_slist_prepend(networks, g_memdup2(&(Network){.inode = inode}, sizeof(Network)));
    Network *network = link->data;
    network->users++;
    return network;
}

void network_unref(Network *network) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    if (--network->users)
        return;
    networks = g_slist_remove(networks, network);
    for (TableKind kind = 0; kind < TABLE_COUNT; kind++)
        g_clear_pointer(&network->tables[kind].table, socket_table_unref);
    g_free(network);
}
