#pragma once

#include "util/json.h"

/* What grew from one report (report.h) to another: {"bytes_change", "rows"}. Each row has a
 * retaining path, and they come largest first. */
json_t *growth_between(const json_t *baseline, const json_t *report);
