/* The analysed dumps that this process can still browse, by the ids of their stored summaries. */
#pragma once

#include "heap/process/analyzer.h"

void open_dumps_add(gint64 summary_id, Analyzer *analyzer);
void open_dumps_remove(gint64 summary_id);

/* A new reference. */
Analyzer *open_dumps_find(gint64 summary_id, GError **error);

json_t *open_dumps_ids(void);

/* Ends their processes. */
void open_dumps_close(void);
