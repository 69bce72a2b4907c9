/* What a thread is waiting for or working on, beyond what its stack says. Each text is NULL when it
 * is not known, and belongs to the thread's dump. */
#pragma once

#include <glib.h>

/* The store keeps these values. */
typedef enum { IO_NONE, IO_CONNECTING, IO_READING, IO_WRITING } IoKind;

typedef struct {
    IoKind io;
    const char *peer;  /* the far end of its socket: 127.0.0.1:5432 or [::1]:5432 */
    const char *local; /* the near end */
    guint32 unsent_bytes, unread_bytes; /* in that socket's queues; 0 also when unknown */
    const char *path;                   /* of its file */
    guint64 read_lock; /* the Lock.address of a contended lock that it holds for reading, or 0 */

    const char *client;    /* the far end of the connection whose request it serves */
    const char *request;   /* masked: the one that it serves, or else the one that it makes */
    const char *statement; /* masked SQL */
} Call;
