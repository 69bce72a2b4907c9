#pragma once

#include "store/write/writer.h"
#include "util/json.h"

/* Stores what heap_summary() gave, in place of an earlier summary of the same dump, and waits until
 * it is committed. Gives its id, or 0. */
gint64 heap_summaries_store(Writer *writer, const JvmInfo *jvm, json_t *report, GError **error);
