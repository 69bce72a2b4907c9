#pragma once

#include "query/profile/profile.h"
#include "util/hash.h"

/* Applies steps such as "focus:a.B.run;fold:org.apache" to the traces, in order. */
gboolean transforms_apply(Profile *profile, const char *steps, GError **error);

/* A node's id depends only on the names on its path. The parent of a root is 0. */
static inline guint64 node_id(guint64 parent_id, const Name *name) {
    return hash_number(parent_id, name->hash);
}

gboolean node_id_parse(const char *text, guint64 *id, GError **error);

/* Removes every frame that is not the application's. */
void transforms_keep_application(Profile *profile);
