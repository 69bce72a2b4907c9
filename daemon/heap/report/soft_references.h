/* Caches of soft references. What they lead to is in no retained size, and yet fills the heap. */
#pragma once

#include "heap/heap.h"
#include "util/json.h"

/* A row for each holder whose soft references lead to much of the heap, the largest first. */
json_t *soft_references_report(Heap *heap);
