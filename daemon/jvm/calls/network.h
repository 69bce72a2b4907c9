/* The sockets of one network namespace, which all of its JVMs share. The kernel lists them only
 * all at once, so the list is kept, and reading it again is held to a share of the time. */
#pragma once

#include "parse/sockets.h"

typedef enum { TABLE_TCP, TABLE_TCP6, TABLE_UDP, TABLE_UDP6, TABLE_COUNT } TableKind;

/* TABLE_COUNT for a protocol that has no peers with an address. */
TableKind table_of_protocol(const char *protocol);

/* Read-only and reference-counted. */
typedef struct {
    gint64 read_us;    /* monotonic: when the reading began */
    GArray *rows;      /* of SocketRow, by inode */
    GArray *listeners; /* those of them that listen */
    GArray *accepted;  /* of Endpoint: the near ends of connections to a listener, each once */
} SocketTable;

void socket_table_unref(SocketTable *table);
const SocketRow *socket_table_find(const SocketTable *table, guint32 inode);

/* Thread-safe. */
typedef struct Network Network;

Network *network_ref(guint64 inode);
void network_unref(Network *network);

/* A table that was read after `since_us` if the budget allows; otherwise an older one, or NULL.
 * `process` is the open folder /proc/PID of a process in the namespace. */
SocketTable *network_table(Network *network, int process, TableKind kind, gint64 since_us);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SocketTable, socket_table_unref)
