#pragma once

#include "heap/heap.h"
#include "util/json.h"

/* All that jstrata-heap(7) lists, with at most `limit` rows in each table. */
json_t *heap_report(Heap *heap, guint limit);

/* The report that is stored. The heap's options must not show contents. */
json_t *heap_summary(Heap *heap);
