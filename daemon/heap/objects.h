/* The second and third reading of the file. */
#pragma once

#include "heap/heap.h"

/* Adds each object's references to the graph. */
gboolean objects_link(Heap *heap, Graph *graph, GError **error);

/* Fills the arrays that go by node. */
gboolean objects_measure(Heap *heap, GError **error);
