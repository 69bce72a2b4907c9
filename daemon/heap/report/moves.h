/* A second holder, such as a thread's iterator or a new instance of a class, gives an object
 * another dominator. It then has another place among a report's retainers, but it has not grown. */
#pragma once

#include "util/json.h"

/* The branch among `branches` with the same class and field as `branch`, or NULL. */
json_t *moves_counterpart(const json_t *branches, const json_t *branch);

/* A copy of the retainers `earlier`, with what has moved put where it is in `later`. */
json_t *moves_follow(const json_t *earlier, const json_t *later);
