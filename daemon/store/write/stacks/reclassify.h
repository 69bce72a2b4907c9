/* Applies changed rules to history. Rows hold facts, so only stacks and shapes are rewritten, and
 * the rollups that have folded stacks. */
#pragma once

#include "store/write/state.h"

gboolean reclassify_is_due(Store *store);

/* Only the samples that have this stack. */
void reclassify_stack(Store *store, gint64 stack_id);

/* Where the work has got to. Start it at zero. */
typedef struct {
    gint64 stack_id;
    gboolean has_done_stacks;
    int level;
    gint64 bucket_id;
} Reclassification;

/* Does a little of the work. FALSE once all is done. */
gboolean reclassify_step(Store *store, Reclassification *progress);
