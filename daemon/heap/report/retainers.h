/* The dominator tree with objects merged by class and field. It is small, names no address, and so
 * can be drawn as a flame graph, stored, and compared with that of another dump. */
#pragma once

#include "heap/heap.h"
#include "util/json.h"

/* A list of {"field", "class", "count", "retained_bytes", "children"}, largest first. */
json_t *retainers_tree(Heap *heap);
