#pragma once

#include "query/selection/query.h"

/* Time and percentiles of threads by category, or by what the parameter `by` names, and within each
 * by nearest application frame. */
json_t *query_categories(Query *query, GError **error);
