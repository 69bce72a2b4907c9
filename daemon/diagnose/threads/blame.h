/* Which line of a thread's stack to look at. */
#pragma once

#include "diagnose/threads/tracker.h"

typedef struct {
    int depth;   /* where it took the lock that others want, or called the code that waits */
    int through; /* a helper further in, or -1 */
} Blame;

/* The thread must have frames. */
Blame thread_blame(const TrackedThread *thread);

/* The frame to name as the place of its wait. */
int thread_waiting_depth(const TrackedThread *thread);

/* Of a thread that holds one lock and wants another: where its code, under the first, calls
 * another project's code that calls back. -1 if it does not. */
int thread_reentry_depth(const TrackedThread *thread);

/* Notes who called the site of a new stack. NULL if that is not the application's. */
const Helper *tracker_note_helper(Tracker *tracker, const Stack *stack, const StackInfo *info);

/* The first frame in (from, to] that does more than pass a connection on, or -1. */
int find_borrower(const Stack *stack, int from, int to);
