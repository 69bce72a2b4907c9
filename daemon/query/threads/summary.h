/* What one dump shows, in sentences, and what the dumps of a selection cannot show. */
#pragma once

#include "query/selection/query.h"

enum { SUMMARY_JVMS = 5 };

/* The answer of /api/v1/summary: the last dump of each of the newest few JVMs. */
json_t *query_summary(Query *query, GError **error);
json_t *summary_read(const Query *query);

/* An array of sentences on one of the dumps that query_instant() gives. Outside text in them is
 * printable. */
json_t *summary_of_dump(const json_t *dump);
