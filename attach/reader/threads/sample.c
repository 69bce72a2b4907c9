#include "attach/reader/threads/sample.h"

enum { COLLECTION_POLL_US = 2000 };

bool sample_heap_held_still(Sample *sample) {
    memory_begin(&sample->vm->memory);
    HeapStamp before = sample->stamp;
    while ((sample->stamp = heap_stamp(sample->vm)) == HEAP_IS_MOVING &&
           g_get_monotonic_time() < sample->deadline_us)
        g_usleep(COLLECTION_POLL_US);
    return sample->stamp == before;
}
