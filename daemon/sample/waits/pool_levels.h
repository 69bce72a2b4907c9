/* How full the JVM's pools are. The reader says which threads form a pool, and what its limit and
 * its queue are. The sample itself says how many of them there are, and which are busy. */
#pragma once

#include "sample/waits/inquiry.h"

typedef struct PoolTracker PoolTracker;

PoolTracker *pool_tracker_new(void);
void pool_tracker_free(PoolTracker *tracker);

void pool_tracker_ask(PoolTracker *tracker, Inquiry *inquiry);

/* Fills Dump.pool_levels. */
void pool_tracker_apply(PoolTracker *tracker, Inquiry *inquiry, const GArray *answers);
