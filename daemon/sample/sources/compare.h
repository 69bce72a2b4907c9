/* Compares and combines a real dump with reads of the same JVM's memory. */
#pragma once

#include "model/dump.h"

typedef struct {
    guint equal;
    const Thread *differing; /* the dump's first such thread, or NULL */
} StackComparison;

/* Only a thread that did not run between the two reads can be compared. */
StackComparison compare_stacks(const Dump *before, const Dump *dump, const Dump *after);

/* What a dump is to take from memory. */
typedef struct {
    gboolean running;  /* the threads that ran Java code in either */
    gboolean carriers; /* those that carried a virtual thread in either */
    gboolean native_frames;
    gboolean requests; /* and statements, of the threads that have not run since the read */
} Additions;

/* A copy of the dump with those additions. A thread that ran only in the dump is replaced too, or
 * it would have two chances to be seen running. */
Dump *merge_with_read(const Dump *dump, const Dump *read, Additions additions);
