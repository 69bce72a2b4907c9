#pragma once

#include "query/selection/query.h"

/* The percentiles of each pool's levels, the fullest pool first. Of the filters on threads, only
 * `pool` applies. */
json_t *query_pools(Query *query, GError **error);
