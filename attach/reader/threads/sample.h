/* What the parts that read threads share, for one request. */
#pragma once

#include "attach/reader/native/libraries.h"
#include "attach/reader/requests/places.h"
#include "attach/reader/threads/thread.h"

typedef struct {
    Vm *vm;
    Reply *reply;
    Libraries *libraries;
    Walk *walk; /* room for one */
    const TextPlaces *places;
    ReaderRequest request;
    uint64_t number;
    int64_t deadline_us;
    HeapStamp stamp;    /* HEAP_IS_MOVING only once the patience is used up */
    GPtrArray *threads; /* those of this sample, of any outcome */
    EndRecord end;
} Sample;

/* Whether sample->stamp still holds. If not, it waits for the collection to end, and renews it. */
bool sample_heap_held_still(Sample *sample);

static inline Thread *sample_thread(const Sample *sample, guint index) {
    return g_ptr_array_index(sample->threads, index);
}
