/* A mounted virtual thread can have its older frames in the heap. Those fit the frames on its
 * carrier's stack only while it stays mounted, and has not returned into them. */
#pragma once

#include "attach/reader/threads/sample.h"

typedef struct {
    Address thread; /* the virtual thread's object, or 0 */
    Address chunk;  /* its newest */
    uint64_t sp;
    Range oldest; /* the part of the carrier's stack that `bytes` has */
    uint8_t *bytes;
} Mount;

/* Before the carrier's stack is copied. */
Mount mount_read(Sample *sample, Thread *carrier);

/* After sample->walk has been through that copy, up to `reached`. */
bool mount_is_unchanged(Sample *sample, Thread *carrier, const Mount *mount, Address reached);

void mount_clear(Mount *mount);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mount, mount_clear)
