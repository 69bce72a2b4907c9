/* Who holds what the threads wait for. The threads are read one after another, so an owner is named
 * only on evidence that fits the stacks, and a deadlock only if it is still there afterwards. */
#pragma once

#include "attach/reader/threads/sample.h"

/* The present owner, in whatever form the JVM has it. Only for comparing, and for owners_find(). */
uint64_t lock_owner(Vm *vm, const Wait *wait);

/* Whether the thread, read again, still waits for the same lock. */
typedef bool (*StillWaits)(Sample *sample, const Thread *thread);

/* Sets wait.owner_id and is_deadlocked of the sample's threads. */
void owners_find(Sample *sample, StillWaits still_waits);
