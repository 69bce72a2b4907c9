#pragma once

#include "diagnose/rules.h"
#include "query/selection/query.h"

/* Why the threads of one instant have their activities: a row for each pool and stack, the busy
 * ones first. The keys are those that jstrata(1) gives for `explain`. */
json_t *query_explain(Query *query, const Rules *rules, GError **error);
