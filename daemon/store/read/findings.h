#pragma once

#include "store/format/db.h"
#include "util/json.h"

typedef struct {
    gint64 id;                      /* if not 0, only that finding and its symptoms */
    const char *kinds, *severities; /* lists with commas, or NULL for any */
    gint64 limit;
    gboolean with_evidence;
} FindingFilter;

/* The findings of these JVMs that overlap [from, to): open ones first, then the latest. The keys
 * are those of jstrata-api(7). */
json_t *findings_read(Db *db, const GArray *jvm_ids, gint64 from_ms, gint64 to_ms,
                      FindingFilter filter);
