/* A platform thread that is outside Java code. It has left the place of its last Java frame in its
 * anchor, and its Java frames do not change until it returns to them. */
#pragma once

#include "attach/reader/threads/sample.h"

/* Fetches its JavaThread as it is now, in one read. */
void waiting_begin(Vm *vm, const Thread *thread);

/* After waiting_begin(). Sets thread->outcome. */
void waiting_read(Sample *sample, Thread *thread);

/* For a thread that has not run since it was read: reads only what others may have changed. False
 * if that fails. */
bool waiting_refresh(Sample *sample, Thread *thread);

bool waiting_is_unchanged(Sample *sample, const Thread *thread);
