/* Questions about single objects and classes. */
#pragma once

#include "heap/heap.h"
#include "util/json.h"

/* Adds to `object` the `limit` largest "children" of a node that retain at least `least_bytes`,
 * each with its own down to `depth`, and "other_children" and "other_bytes" for the rest. */
void browse_add_children(Heap *heap, Node node, json_t *object, guint limit, guint depth,
                         guint64 least_bytes);

/* The object with that id, such as "0x7f00c8", with its "path" and its children. */
json_t *browse_object(Heap *heap, const char *id, guint limit, GError **error);

/* The largest objects that no other object dominates, as "children". */
json_t *browse_top(Heap *heap, guint limit);

/* The instances of a class, by its full or short name, in rows for each field that leads to them.
 * A row has the path to its largest. */
json_t *browse_class(Heap *heap, const char *name, guint limit, GError **error);
