/* All that one stack says of its thread, without the other threads and without history. */
#pragma once

#include "model/activity.h"
#include "model/usual_wait.h"

typedef struct {
    Activity activity;
    const char *category; /* NULL for none; it lasts as long as the rules */
} Classification;

/* What the thread waits in. */
typedef enum {
    PRIMITIVE_NONE, /* it runs, or it waits in native code that says nothing */
    PRIMITIVE_MONITOR,
    PRIMITIVE_CLASS,
    PRIMITIVE_LOCK,
    PRIMITIVE_READ_LOCK,
    PRIMITIVE_WRITE_LOCK,
    PRIMITIVE_SEMAPHORE,
    PRIMITIVE_FUTURE,
    PRIMITIVE_LATCH, /* or a barrier */
    PRIMITIVE_JOIN,  /* of a thread, or of a whole executor */
    PRIMITIVE_TAKE,
    PRIMITIVE_PUT,
    PRIMITIVE_CONDITION, /* wait(), await() or park() */
    PRIMITIVE_SLEEP,
    PRIMITIVE_SELECT,
    PRIMITIVE_SOCKET_READ,
    PRIMITIVE_SOCKET_CALL, /* a write, a connect or a name lookup */
    PRIMITIVE_PIPE,
    PRIMITIVE_PROCESS,
    PRIMITIVE_FILE,
    PRIMITIVE_ENTROPY,
} Primitive;

/* Where that wait is, in the thread's work. */
typedef enum {
    PLACE_UNKNOWN,
    PLACE_MID_WORK,
    PLACE_OWN_LOOP,     /* by its structure, the thread waits for its next piece of work */
    PLACE_HOME,         /* by its history */
    PLACE_IDLE_BY_RULE, /* which nothing overrides */
} Place;

typedef struct {
    Classification classification;
    Classification if_busy; /* what it is if the thread is not idle */
    Primitive primitive;
    Place place;

    /* Depths of frames, or -1. */
    int app_depth;     /* as rules_app_depth() */
    int caller_depth;  /* the innermost frame outside the JDK */
    int library_depth; /* the innermost of those that is not a mere utility */
    int wait_depth;    /* the frame that called the primitive */
    int entry_depth;   /* the outermost frame outside the JDK, of the task or else of the thread */
    int pool_depth;    /* the frame that asks a pool for a connection or another object */
    int place_depth;   /* the frame whose name decided the place */

    guint rule;             /* that decided the activity, for rules_explain() */
    guint steps;            /* calls between the entry and the wait that say nothing of either */
    const char *pooled_for; /* the category of the client whose pool it is in; NULL for JDBC */

    guint in_call : 1;           /* other code has called a library that has a category */
    guint in_database : 1;       /* and that is a database's */
    guint pools_connections : 1; /* the pool that it asks is one of connections */
    guint in_request : 1;
    guint is_worker : 1; /* of an executor */
    guint in_task : 1;   /* and it runs a task */
    guint is_periodic : 1;
    guint is_reserved : 1; /* its pool has set it aside, so it takes no task */
    guint on_event_loop : 1;
    guint in_callback : 1;   /* it is completing a future */
    guint seeks_input : 1;   /* it is on its way to wait for work */
    guint may_listen : 1;    /* names suggest a wait that may rightly be long */
    guint reads_stream : 1;  /* it reads what may be a pipe or a terminal rather than a file */
    guint by_users_rule : 1; /* one of the user's rules decided the activity */
} StackInfo;

/* History outranks structure, but not a rule. */
void stack_info_learn(StackInfo *info, Learned learned);

static inline gboolean stack_info_may_learn(const StackInfo *info) {
    return info->primitive && (info->place == PLACE_UNKNOWN || info->place == PLACE_OWN_LOOP);
}

static inline gboolean primitive_is_lock(Primitive primitive) {
    return primitive >= PRIMITIVE_MONITOR && primitive <= PRIMITIVE_WRITE_LOCK;
}

/* Another thread is expected to end these waits soon. */
static inline gboolean primitive_is_result(Primitive primitive) {
    return primitive == PRIMITIVE_FUTURE || primitive == PRIMITIVE_LATCH ||
           primitive == PRIMITIVE_PUT;
}

/* A task has made calls of its own before it waits for another thread, whatever they are named. */
static inline gboolean stack_info_waits_mid_task(const StackInfo *info) {
    return info->in_task && info->app_depth >= 0 && info->steps > 0 && !info->in_call &&
           (info->primitive == PRIMITIVE_TAKE || info->primitive == PRIMITIVE_CONDITION);
}

/* A link that is quiet by design is read near the start of its thread, or by a name that says so.
 */
static inline gboolean stack_info_reads_mid_work(const StackInfo *info) {
    return info->primitive == PRIMITIVE_SOCKET_READ && info->app_depth >= 0 && info->steps >= 2 &&
           !info->may_listen;
}
