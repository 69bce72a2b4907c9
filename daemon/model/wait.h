/* What a thread waits for, and which thread can end that wait: one edge of the wait graph. */
#pragma once

#include "model/dump.h"

typedef enum {
    WAIT_NONE, /* it runs, or nothing says what it waits for */
    WAIT_MONITOR,
    WAIT_LOCK, /* of java.util.concurrent, or one like it */
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_CLASS,
    WAIT_PERMIT,
    WAIT_QUEUE_ROOM,
    WAIT_THREAD_END,
    WAIT_RESULT, /* of a future, a latch or a condition */
    WAIT_POOLED, /* a connection or another object from a pool */
    WAIT_SOCKET,
    WAIT_WORK, /* it is idle */
} WaitKind;

typedef struct {
    WaitKind kind;
    const Lock *lock;     /* the object that the dump says it waits on, or NULL */
    guint64 key;          /* equal for waits on one thing, within a dump; 0 if it is not known */
    gint64 target_id;     /* the thread that it waits for, or 0 if that is unknown */
    gboolean is_probable; /* the target is inferred, and not printed in the dump */
} Wait;

/* The wait that the dump's lock lines show. */
Wait thread_wait(const Dump *dump, const Thread *thread);

static inline gboolean wait_is_for_lock(const Wait *wait) {
    return wait->kind >= WAIT_MONITOR && wait->kind <= WAIT_CLASS;
}
