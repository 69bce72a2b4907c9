/* The few places where most of the heap has accumulated. */
#pragma once

#include "heap/heap.h"

/* One object, or several of one class that have the same dominator. */
typedef struct {
    Node node; /* of several, the largest */
    guint64 count;
    guint64 bytes; /* without those of other suspects that it retains */
    Node inner;    /* where the memory of `node` accumulates */
} Suspect;

/* Of Suspect, largest first. */
GArray *suspects_find(const Heap *heap);

/* The top, a class, a loader or a thread. What these retain has nothing in common, so it says
 * little to name them. */
gboolean suspects_is_hub(const Heap *heap, Node node);
