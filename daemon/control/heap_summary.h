/* How a command stores the summary of a heap dump that it has read from a file. */
#pragma once

#include "util/json.h"

/* Gives the summary's id, or 0. */
gint64 heap_summary_add(const char *store_path, const char *service, const json_t *report,
                        GError **error);
