/* Shapes and their attributes, each stored once. */
#pragma once

#include "store/write/call_limits.h"

/* The shape of a sample. pool_hash is hash_text(0, pool). */
gint64 shapes_of_thread(Store *store, const Thread *thread, const KeptCall *call, const char *pool,
                        guint64 pool_hash);

/* Sets the activity and the category from the stack, which may be NULL, and the other attributes.
 */
void shapes_classify(Store *store, const Stack *stack, const char *pool, Attributes *attributes);

/* Each gives the id of the row, and adds it if it is new. */
gint64 shapes_put_attributes(Store *store, const Attributes *attributes);
gint64 shapes_put(Store *store, gint64 stack_id, gint64 attributes_id);

/* The same for a shape of another store, which keeps its id if that is free. */
gint64 shapes_put_as(Store *store, gint64 id, gint64 stack_id, gint64 attributes_id);
