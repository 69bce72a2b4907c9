/* Threads that wait for a future outside any known client. They are in no category, because a stack
 * does not show what will complete the future. */
#pragma once

#include "query/selection/query.h"
#include "util/id_map.h"

/* Stands where a category's name would. Compare its address, as a rule may use the same word. */
extern const char FUTURES[];

/* `known` is a cache for one query. */
gboolean futures_include(const Query *query, IdMap *known, const Shape *shape);
