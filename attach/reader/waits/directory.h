/* From the id of a platform thread to the JVM's structures for it. */
#pragma once

#include "attach/reader/hotspot/objects.h"

typedef struct Directory Directory;

Directory *directory_new(Vm *vm);
void directory_free(Directory *directory);

/* Reads the id of every thread, at most once for each sample. */
void directory_update(Directory *directory, uint64_t sample);

/* Its JavaThread as of the last update, or 0. */
Address directory_address(const Directory *directory, int64_t id);

/* Its Thread object, or 0 if that address is no longer this thread's. */
Address directory_object(Directory *directory, int64_t id);

/* Of int64_t, as of the last update. */
const GArray *directory_ids(const Directory *directory);
