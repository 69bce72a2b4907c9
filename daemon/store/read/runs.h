/* What one segment holds, as it is stored: without filters, and with ids for the dictionary. */
#pragma once

#include "model/dump.h"
#include "store/format/db.h"

/* Equal samples of one thread. The same thread and shape may come in several runs. */
typedef struct {
    gint64 thread_id, shape_id;
    guint64 mask;  /* a bit for each dump of the segment */
    gint64 cpu_us; /* of them all; -1 when unknown */
} StoredRun;

/* Replaces the contents of an array of StoredRun with the segment's, by thread_id. */
void runs_read(Db *db, gint64 segment_id, GArray *runs);

/* The CPU time of some of its samples: each has an equal part, and the first also the remainder. */
gint64 run_cpu_us(const StoredRun *run, guint64 part);

/* The mask of all of a segment's dumps. */
static inline guint64 segment_mask(guint dumps) {
    return (G_GUINT64_CONSTANT(1) << dumps) - 1;
}

/* Takes the lowest dump out of a mask: `for (guint64 m = run->mask; m;) use(mask_pop(&m));` */
static inline guint mask_pop(guint64 *mask) {
    guint bit = (guint)__builtin_ctzll(*mask);
    *mask &= *mask - 1;
    return bit;
}

/* A thread's equal waits to take a lock. */
typedef struct {
    gint64 java_id;
    gint64 lock;     /* numbers the segment's locks; 0 is an unnamed one */
    gint64 class_id; /* for dictionary_label() */
    LockRole role;
    gint64 owner_id;    /* Java's, or 0 */
    gint64 owner_depth; /* the holder's frame that took the lock, or -1 */
    guint64 mask;
    gint64 readers; /* how many hold the read lock, or 0 */
} LockWait;

/* Of LockWait, by java_id. Unref it. */
GArray *runs_read_lock_waits(Db *db, gint64 segment_id);

typedef enum { GAUGE_WORKERS, GAUGE_BUSY, GAUGE_MAXIMUM, GAUGE_QUEUED, GAUGE_COUNT } PoolGauge;

/* As the view pool_levels names them. */
static const char *const GAUGE_NAMES[GAUGE_COUNT] = {"workers", "busy", "maximum", "queued"};

/* A pool's equal levels. */
typedef struct {
    gint64 pool_id;             /* for dictionary_label() */
    gint64 counts[GAUGE_COUNT]; /* -1 when unknown */
    guint64 mask;
} LevelRun;

/* Of LevelRun, by pool_id. Unref it. */
GArray *runs_read_levels(Db *db, gint64 segment_id);
