/* A thread's masked statement and request, from the arguments of the frames in its latest walk. */
#pragma once

#include "attach/reader/threads/sample.h"

/* Makes the places safe to use, and gives what Walk.wanted needs to find them, or NULL for none. */
GHashTable *texts_prepare(TextPlaces *places);

/* By both of the clocks that Java has. */
typedef struct {
    int64_t monotonic_us, real_us;
} Moment;

static inline Moment moment_now(void) {
    return (Moment){g_get_monotonic_time(), g_get_real_time()};
}

/* `before` and `stamp` are from before the stack was taken. The caller checks the stamp afterwards.
 */
void texts_read(Sample *sample, Thread *thread, Moment before, HeapStamp stamp);
