/* Which sampled service a peer is. */
#pragma once

#include "store/read/dictionary.h"

typedef struct Listeners Listeners;

Listeners *listeners_read(Dictionary *dictionary);
void listeners_free(Listeners *listeners);

/* The service that the JVM reached at the shape's peer during [from, to), interned. NULL if none
 * did listen there, or more than one. */
const char *listeners_find(const Listeners *listeners, gint64 jvm_id, const Shape *shape,
                           gint64 from_ms, gint64 to_ms);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listeners, listeners_free)
