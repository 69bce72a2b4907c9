/* Adds to each sample what its stacks do not say: peers and files from /proc, and the holders of
 * locks and the levels of pools from the JVM's memory. jstrata-waits(7) describes them. */
#pragma once

#include "sample/sources/memory.h"

typedef struct Waits Waits;

/* The arguments must outlast it. */
Waits *waits_new(Broker *broker, const Candidate *candidate, MemoryClient *memory);
void waits_free(Waits *waits);

/* Ends its worker, until the next sample. */
void waits_stop(Waits *waits);

/* Takes a source of platform threads, and gives one whose samples have those facts. */
Source *waits_wrap(Waits *waits, Source *source);
