/* What the heap says of a thread: who it is, its state, and its locks. These go by thread->object.
 * While a collection runs, they read only what they can check, and so no locks. */
#pragma once

#include "attach/reader/threads/sample.h"

/* A field that java.lang.Thread declares. A subclass may have another of the same name. */
uint64_t facts_thread_field(Vm *vm, Address object, const char *name);

/* Sets thread->object of a platform thread. False if it has none, as when it starts or ends. */
bool facts_find_object(Sample *sample, Thread *thread);

/* The virtual thread that a platform thread carries, or 0. */
Address facts_mounted_object(Sample *sample, const Thread *thread);

void facts_read_identity(Sample *sample, Thread *thread);

/* Of a platform thread: its state, and what it waits for. */
void facts_read_state(Sample *sample, Thread *thread);

/* The lock must be one that the thread waits for. A null object is none. */
void facts_set_wait(Sample *sample, Thread *thread, LockUse use, Address object, Address monitor);

/* From the monitors of its frames, once its wait is known. */
void facts_read_held_locks(Sample *sample, Thread *thread);
