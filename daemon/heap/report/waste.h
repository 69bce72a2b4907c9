/* Memory that could be saved: equal strings, and collections with little or nothing in them. */
#pragma once

#include "heap/report/describe.h"

Waste *waste_new(const Heap *heap);
void waste_free(Waste *waste);

/* For each object, in the second reading. */
void waste_note_string(Heap *heap, HprofCursor *cursor, const HprofRecord *record, guint32 class);

/* For each reachable object, in the third. */
void waste_note_object(Heap *heap, HprofCursor *cursor, const HprofRecord *record, guint32 rank,
                       Node node);

/* {"duplicate_strings", "empty_collections", "sparse_collections"}, each with "wasted_bytes",
 * "count" and at most `limit` "rows". */
json_t *waste_report(Heap *heap, guint limit);
