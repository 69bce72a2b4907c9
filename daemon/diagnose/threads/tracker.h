/* The latest dump of a JVM, classified, with what is remembered of its threads and pools. */
#pragma once

#include "diagnose/rules.h"
#include "diagnose/threads/history.h"
#include "model/wait.h"

typedef struct Episode Episode;

/* The threads of one pool, or of one executor in it, such as those named pool-3-thread-N. */
typedef struct {
    char *name;
    guint64 hash;
    guint references;
    guint threads;            /* that have it as their pool */
    guint members;            /* that have it as their executor */
    gboolean serves_requests; /* one of them was once seen in a request */
    gboolean had_free_worker;
    guint64 selecting_entry; /* the entry of one that was seen idle in a selector, or 0 */

    /* Of an executor, in the dump of this generation. */
    guint generation;
    guint free_workers, busy_workers, running_workers, result_waiters;
} Pool;

/* A time for which something has held of a thread, in consecutive dumps. */
typedef struct {
    gint64 since_ms, lasted_ms;
    guint dumps;
} Streak;

/* An application method that threads have waited in. */
typedef struct {
    guint64 method, first_caller;
    gboolean is_shared; /* it has had another caller too */
} Helper;

/* What is the same for all threads of a pool that have one stack and state. */
typedef struct {
    StackInfo info;
    guint site_depth;     /* the application's frame, or else a library's, or else the innermost */
    guint64 entry;        /* a hash of the entry frame's method, or 0 */
    const Helper *helper; /* of the site, or NULL */
} Shape;

typedef struct TrackedThread TrackedThread;
struct TrackedThread {
    gint64 id;
    char *name;
    Pool *pool, *executor;
    guint namesake;   /* as a sample last gave it */
    guint generation; /* of the last dump that had it */
    guint64 shape_hash;
    Streak still; /* the same stack, and no CPU */
    ThreadHistory history;
    gint64 owner_id;    /* the holder of its lock as a dump last showed it */
    gint64 reported_ms; /* on the tracker's clock, when it was last part of a finding */
    guint stalled_generation;
    gboolean holds_up_callers; /* it is stalled because another JVM's finding leads to it */

    /* Of this dump alone. */
    const Thread *sample;
    StackInfo info; /* with what history and the other threads add */
    guint site_depth;
    guint64 entry;
    const Helper *helper;
    gboolean is_context; /* in a dump of virtual threads, one that ordinary dumps cover */
    Episode *explained_by;
    guint64 loop;        /* of a running thread: a hash of the method that it loops in, or 0 */
    gboolean is_culprit; /* that episode blames it, so it is no symptom */

    /* Its part of the wait graph. */
    Wait wait;
    TrackedThread *owner;      /* the target of that wait, or NULL */
    gboolean is_queued;        /* others can wait for the same thing: a lock, a permit, a loader */
    TrackedThread *chain_end;  /* the last waiter of its chain; NULL if that leads to a cycle */
    TrackedThread *cycle;      /* or else one fixed member of that cycle */
    gboolean is_awaited;       /* another thread cannot go on until this one does */
    gboolean only_looks_idle;  /* the store calls it idle, and a finding would prove otherwise */
    int held_depth;            /* the frame that took what the other wants, or -1 */
    gboolean holds_in_library; /* the rules know that frame as the JDK's or a library's */
};

enum { TRACKER_CACHE_SLOTS = 512 };

typedef struct {
    Rules *rules;
    History *history;
    char *main_class;     /* as the JVM's command line gives it, or NULL */
    char *main_package;   /* from rules_infer_package() */
    Dump *dump;           /* NULL before the first */
    guint generation;     /* counts dumps */
    guint dumps_in_a_row; /* since it was last interrupted */
    gint64 watched_ms;    /* from the first of those to the last */
    gint64 step_ms;       /* how long the JVM could run since the previous dump */
    gint64 clock_ms;      /* the sum of those steps, which no change of the wall clock disturbs */
    GPtrArray *threads;   /* in the dump's order */
    GPtrArray *busy;      /* those that have frames and are not idle */
    GPtrArray *waiters;   /* those that are queued, or whose wait leads to another thread */
    GHashTable *by_id;    /* owns the threads */
    GHashTable *pools;    /* by hash */
    GHashTable *helpers;
    gboolean has_carriers, has_virtual_threads; /* in any dump so far */
    struct {
        guint64 key;
        Shape shape;
    } cache[TRACKER_CACHE_SLOTS];
    struct {
        guint64 shape_hash;
        guint generation;
    } departures[TRACKER_CACHE_SLOTS]; /* when a thread last left each shape */
} Tracker;

Tracker *tracker_new(Rules *rules);
void tracker_free(Tracker *tracker);
void tracker_set_rules(Tracker *tracker, Rules *rules);
void tracker_advance(Tracker *tracker, Dump *dump, gint64 step_ms);

/* Ends every streak, for when the JVM goes unwatched. */
void tracker_interrupt(Tracker *tracker);

/* For a thread that only looks idle. Says whether it did. */
gboolean tracker_mark_busy(Tracker *tracker, TrackedThread *thread);

/* Whether another thread has left the same stack while this one stayed. Without CPU times, that is
 * the only sign that threads pass through it. */
gboolean tracker_saw_others_leave(const Tracker *tracker, const TrackedThread *thread);

/* Adds this dump to the streak, or begins a new one with it. */
void streak_advance(Streak *streak, const Tracker *tracker, gboolean goes_on);

static inline Activity thread_activity(const TrackedThread *thread) {
    return thread->info.classification.activity;
}

static inline gboolean thread_is_idle(const TrackedThread *thread) {
    return thread_activity(thread) == ACTIVITY_IDLE;
}

static inline gboolean thread_is_main(const TrackedThread *thread) {
    return g_str_equal(thread->name, "main");
}

/* Whether its wait has no timeout, as far as the dump says. */
static inline gboolean thread_waits_for_ever(const TrackedThread *thread) {
    return thread->sample->state != STATE_TIMED_WAITING;
}

/* Whether it counts towards the size of its executor. */
gboolean thread_is_worker(const TrackedThread *thread);

/* That of the thread's executor, or NULL if the dump has none. */
const PoolLevel *thread_pool_level(const Tracker *tracker, const TrackedThread *thread);

/* The thread must have frames. */
static inline const char *thread_method(const TrackedThread *thread, int depth) {
    return thread->sample->stack->frames[MAX(depth, 0)]->method;
}

/* The depth of its innermost frame whose method matches, or -1. */
int thread_find_frame(const TrackedThread *thread, const char *pattern);

/* NULL for a thread without frames. */
static inline const Frame *thread_site(const TrackedThread *thread) {
    const Stack *stack = thread->sample->stack;
    return stack ? stack->frames[thread->site_depth] : NULL;
}

/* Declares `thread`, and runs over a GPtrArray of threads, which must not grow meanwhile. */
#define FOR_EACH_THREAD(thread, array)                                                             \
    for (TrackedThread * thread, **thread##_next = (TrackedThread **)(array)->pdata;               \
         (guint)(thread##_next - (TrackedThread **)(array)->pdata) < (array)->len &&               \
         (thread = *thread##_next++);)
