/* One thread dump. Its maker fills it; once shared it is read-only. All text is valid UTF-8.
 * The store keeps the enums' values, so they only ever gain members at the end. */
#pragma once

#include "model/call.h"
#include "model/pool_level.h"
#include "model/stack.h"

typedef enum {
    STATE_NONE, /* a VM thread, or a format that prints no state */
    STATE_NEW,
    STATE_RUNNABLE,
    STATE_BLOCKED,
    STATE_WAITING,
    STATE_TIMED_WAITING,
    STATE_TERMINATED,
    STATE_CLASS_INIT, /* printed as RUNNABLE, but waiting for a class to be initialised */
    STATE_COUNT,
} ThreadState;

/* What the kernel said of the thread just before the dump. */
typedef enum {
    KERNEL_UNKNOWN,
    KERNEL_RUNNING,
    KERNEL_ASLEEP,
    KERNEL_DISK,
    /* Guesses, for a saved dump. */
    KERNEL_LIKELY_RUNNING,
    KERNEL_LIKELY_ASLEEP,
} KernelState;

typedef enum { SOURCE_ATTACH, SOURCE_IMPORT, SOURCE_VIRTUAL } DumpSource;

typedef enum { TAKEN_BY_DUMP, TAKEN_BY_MEMORY } TakenBy;

typedef enum {
    LOCK_HELD,       /* a monitor really held, or a synchronizer that -l lists */
    LOCK_ENTERING,   /* "waiting to lock", or blocked to re-lock after wait() */
    LOCK_PARKED,     /* parked to acquire a synchronizer, such as a ReentrantLock */
    LOCK_CLASS_INIT, /* class_name is the class being initialised */
    LOCK_CONDITION,  /* wait(), or parked on a condition, future, latch or queue: no owner */
} LockRole;

typedef struct {
    LockRole role;
    guint64 address; /* equal for one lock within one dump; 0 when the dump does not say */
    const char *class_name;
    guint depth;     /* the frame that it is printed under */
    gint64 owner_id; /* of a wait: the holder's Thread.id, or 0 when the dump does not say */
    guint readers;   /* of a wait for a write lock: how many hold the read lock; 0 if unknown */
} Lock;

typedef struct {
    /* Java's id where printed, otherwise a negative stand-in that is stable from dump to dump.
     * Never 0, and unique within the dump. */
    gint64 id;
    gint64 os_tid; /* as the JVM sees it; 0 when unknown */
    const char *name;
    gboolean is_daemon;
    gboolean is_virtual;
    gint64 carried_id;   /* the virtual thread that this carrier runs, or 0 */
    gboolean deadlocked; /* the JVM lists it in a deadlock section */
    ThreadState state;
    KernelState kernel;
    TakenBy taken_by;          /* it counts as from memory if this or its dump says so */
    gint64 total_cpu_us;       /* since the thread began; -1 when unknown */
    gint64 cpu_us;             /* since the previous dump; -1 when unknown */
    Stack *stack;              /* owned; NULL for a thread without frames */
    const char *native_frames; /* under its native method, one a line, innermost first; or NULL */
    Call call;
    guint namesake; /* if not 0, tells its executor from others whose threads have such names */
    guint first_lock, lock_count; /* its part of Dump.locks */
} Thread;

typedef struct {
    DumpSource source;
    TakenBy taken_by;
    guint unread_threads; /* left out, because their stacks could not be read */
    guint one_in; /* above 1 it has a random part of the threads, and each stands for so many */
    gint64 time_ms;
    gint64 weight_ms;
    gint64 pause_us;       /* -1 when unknown */
    gboolean after_gap;    /* it does not directly follow the previous dump */
    GArray *threads;       /* of Thread */
    GArray *locks;         /* of Lock */
    GArray *pool_levels;   /* of PoolLevel */
    guint64 network;       /* the inode of the JVM's network namespace, or 0 */
    GPtrArray *listens_on; /* as peers are written; a wildcard stands for each address in use */
    GStringChunk *text;    /* holds every text above */
} Dump;

Dump *dump_new(void);
Dump *dump_ref(Dump *dump);
void dump_unref(Dump *dump);

/* Appends a thread with everything else unknown. The pointer lasts until the next call. */
Thread *dump_add_thread(Dump *dump, const char *name, gssize name_length);

/* Appends a copy of `lock`, and of its class name, to the thread added last. */
void dump_add_lock(Dump *dump, Lock lock);

/* Appends a copy of another dump's thread, with its locks. */
Thread *dump_copy_thread(Dump *dump, const Dump *from, const Thread *thread);

/* Fills each thread's cpu_us from the totals. `previous` may be NULL. */
void dump_measure_cpu(Dump *dump, const Dump *previous);

static inline Thread *dump_thread(const Dump *dump, guint index) {
    return &g_array_index(dump->threads, Thread, index);
}

static inline Lock *thread_lock(const Dump *dump, const Thread *thread, guint index) {
    return &g_array_index(dump->locks, Lock, thread->first_lock + index);
}

/* The class whose main() the main thread runs, or NULL. Free it. */
char *dump_main_class(const Dump *dump);

/* The lock that the thread is trying to take, or NULL. A condition is none. */
const Lock *thread_wanted_lock(const Dump *dump, const Thread *thread);

/* As Java names it; NULL for STATE_NONE. */
const char *thread_state_name(ThreadState state);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dump, dump_unref)
