#pragma once

#include "query/selection/query.h"
#include "store/read/dumps.h"

#define INSTANT_NO_DUMP "the selection has no dump: choose another time, or a longer window"

typedef struct {
    const ScanJvm *jvm;
    gboolean is_virtual;
    FoundDump found;
} InstantDump;

/* Of InstantDump: each JVM's dump that is nearest to the selection's instant, or else its last. */
GArray *instant_find_dumps(const Query *query);

/* All threads at one instant, with equal stacks grouped: the answer of /api/v1/instant. */
json_t *query_instant(Query *query, GError **error);

/* One JVM's last dump in the selection, in the same form, or NULL. */
json_t *instant_last_dump(const Query *query, const ScanJvm *jvm);

/* Appends one of a group's frames as a JVM prints it, safe for a terminal. */
void instant_append_frame(GString *out, const json_t *frame);
