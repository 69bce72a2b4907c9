/* Finds and adds stacks in the radix tree that schema.sql describes. */
#pragma once

#include "store/write/state.h"

typedef struct {
    const guint32 *frames; /* ids, outermost first */
    guint depth;
    guint flags;
    gint64 app_frame_id; /* or 0 */
    gint64 id;           /* to give it if it is new; 0 for the next */
} StackSpec;

/* The stack's id. It is added if it is new. */
gint64 stack_tree_put(Store *store, const StackSpec *stack);
