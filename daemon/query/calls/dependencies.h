#pragma once

#include "query/selection/query.h"

/* For how long each service's threads waited for each peer that they had connected to. */
json_t *query_dependencies(Query *query, GError **error);
