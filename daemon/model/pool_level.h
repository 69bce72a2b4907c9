/* How full a pool of workers or of connections is, as its own fields say. */
#pragma once

#include <glib.h>

typedef struct {
    const char *pool;      /* its threads' pool, or the name that a pool of connections has */
    gint64 thread_id;      /* of one of its workers; 0 for a pool of connections */
    int workers, busy;     /* or connections, and those that are borrowed */
    int maximum, queued;   /* tasks or threads that wait. Each is -1 when it cannot be read */
    gboolean is_scheduler; /* its queue also has the tasks that are not due yet */
} PoolLevel;

/* Whether it would start a worker for the next task. */
static inline gboolean pool_level_has_room(const PoolLevel *level) {
    return level->workers < level->maximum && level->queued == 0;
}
