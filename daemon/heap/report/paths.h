/* The shortest path of strong references from a root to an object. */
#pragma once

#include "heap/report/describe.h"

typedef struct {
    Node node;
    guint32 skipped; /* objects that are left out before this one, as in a long list */
} Step;

/* Of Step, the root first. */
GArray *path_find(Heap *heap, Node node);

static inline Node path_node(const GArray *path, guint index) {
    return g_array_index(path, Step, index).node;
}

/* Each step as describe_object() has it. The first has "root", and some have "skipped". */
json_t *path_to_json(Heap *heap, const GArray *path);

/* Whether the label would tell the application's author where to look: a static, a field of a class
 * outside the JDK, a local variable or a thread local. */
gboolean path_is_holder(const Heap *heap, guint32 label);

/* The last step with such a label, or 0. */
guint path_holder(const Heap *heap, const GArray *path);

/* That step's label, for a node's path. It may be NULL. Free it. */
char *path_holder_name(Heap *heap, Node node);

/* Whether it is the field in which a thread keeps a thread local's value. */
gboolean path_is_thread_local(const Heap *heap, guint32 label);
