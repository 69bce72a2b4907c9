/* Sorts a tracker's threads into pools and executors by their names, and counts their workers. */
#pragma once

#include "diagnose/threads/tracker.h"

/* Also moves the thread to the pool and the executor of that name. */
void name_thread(Tracker *tracker, TrackedThread *thread, const char *name);
void leave_pools(Tracker *tracker, Pool *pool, Pool *executor);
void count_in_executor(const Tracker *tracker, TrackedThread *thread);
void pool_free(gpointer data);

/* A task that looks like an endless loop, at rest, is at work while other tasks wait for its
 * thread.
 */
void mark_loops_that_hold_up_tasks(Tracker *tracker);
