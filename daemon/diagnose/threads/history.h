/* Where the threads of a service usually wait, and for how long. */
#pragma once

#include "model/usual_wait.h"

typedef struct History History;

/* Of one thread. */
typedef struct {
    gboolean was_idle;
    guint returns;      /* how often it has come back to rest */
    guint64 rest_shape; /* where it last did */
    gboolean rests_on_queue;
    guint64 usual_shape; /* where it has spent most of the recent time */
    gint64 usual_ms;     /* how much more time there than elsewhere */
    guint64 stay_stack;  /* of the wait whose length is being measured, or 0 */
} ThreadHistory;

History *history_new(void);
void history_free(History *history);

/* What an earlier run learned. */
void history_load(History *history, const UsualWait *wait);

/* Copies of what has changed since the last call, or NULL. */
GPtrArray *history_take_changes(History *history);

/* NULL for a place of which nothing is known. `pool_hash` is hash_text(0, pool). */
const UsualWait *history_find(const History *history, guint64 stack_hash, guint64 pool_hash);

/* Once a place has been shown to be work, it never becomes a home. */
void history_learn(History *history, Stack *stack, const char *pool, Learned learned);

/* A stay has ended after `stay_ms`. */
void history_add_stay(History *history, guint64 stack_hash, const char *pool, gint64 stay_ms,
                      gboolean is_visit);

/* From this many visits on, a thread's coming and going is a routine. */
enum { ROUTINE_VISITS = 3 };
