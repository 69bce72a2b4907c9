/* Who waits for whom. Each thread has one edge at most, so the graph is chains and cycles. */
#pragma once

#include "diagnose/threads/groups.h"

/* Sets the wait of each thread, and the owner, chain_end and cycle of each waiter. */
void wait_graph_build(Tracker *tracker);

/* The thread at the far end of its waits: the one that others wait for, or itself. */
TrackedThread *thread_root(TrackedThread *thread);

/* The rest is for the files that infer an edge which no dump prints. */

typedef struct {
    const Tracker *tracker;
    const GPtrArray *stacks;  /* groups of the threads with one stack, the smallest groups only */
    const GPtrArray *waiters; /* those that the edge is for, which all wait for the same thing */
} Inference;

typedef struct {
    TrackedThread *thread; /* NULL if none is likely */
    int depth;             /* its frame that shows why, or -1 */
    gboolean is_shared;    /* all the waiters want the very same thing of it */
} Target;

#define NOBODY ((Target){NULL, -1, FALSE})

/* holders.c */
Target find_holder(const Inference *inference);
Target find_initialiser(const Inference *inference);

/* The frame at which a holder, which the dump names without a frame, probably took the lock. */
int find_holding_frame(const TrackedThread *holder, const TrackedThread *waiter);

/* Whether the thread is further on in the method in which the waiter asks a pool for something. */
gboolean is_past_borrow(const TrackedThread *thread, const TrackedThread *waiter);

/* Whether a waiter for a pool has itself passed such a method before, further out on its stack. */
gboolean has_borrowed_before(const TrackedThread *waiter);

/* providers.c */
Target find_joined_thread(const Inference *inference);
Target find_provider(const Inference *inference);
Target find_consumer(const Inference *inference);

/* Whether it has called System.exit(), and waits for a shutdown hook. */
gboolean thread_awaits_hook(const TrackedThread *thread);

/* Whether it waits for Swing's thread to run something. */
gboolean thread_awaits_ui(const TrackedThread *thread);
