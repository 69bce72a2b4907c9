/* What external calls are told apart by: a Fact, or their category. */
#pragma once

#include "query/selection/query.h"

typedef int CallGrouping;
enum { CALLS_BY_CATEGORY = FACT_COUNT };

/* By CallGrouping, and then NULL. */
static const char *const CALL_GROUPINGS[] = {"peer",    "path",     "statement",
                                             "request", "category", NULL};

/* The sample's group, interned, or NULL. An idle thread that keeps a connection is in none. */
static inline const char *call_group(const Query *query, CallGrouping by, const Shape *shape) {
    if (by == CALLS_BY_CATEGORY)
        return shape->category;
    return query_counts_as_work(query, shape) ? shape->facts[by] : NULL;
}
