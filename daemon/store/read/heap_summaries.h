#pragma once

#include "store/format/db.h"
#include "util/json.h"

/* The latest summaries of a service, or with NULL of all, newest first: {"summary_id", "jvm_id",
 * "service", "pid", "time_ms", "objects", "bytes", "first_suspect"}. */
json_t *heap_summaries_read(Db *db, const char *service);

/* The report, with "summary_id", "jvm_id", "service" and "pid" added. NULL if there is none. */
json_t *heap_summary_read(Db *db, gint64 id);

/* The id of the service's last summary before that time, or 0. A truncated dump would make
 * everything seem to grow, so those are passed over. */
gint64 heap_summary_before(Db *db, const char *service, gint64 time_ms);
