/* The daemon's analysis of a heap dump. There is one at a time, on a thread of its own. */
#pragma once

#include "store/write/writer.h"
#include "util/json.h"

/* Analyses the dump, stores its summary and keeps it open (open_dumps.h). That closes the dump
 * before it. `fd` stays the caller's, and `dump_id` is only for the status. */
gboolean background_analysis_start(Writer *writer, const JvmInfo *jvm, const char *dump_id, int fd,
                                   GError **error);

/* Of the latest: {"state", "dump_id", "service", "stage", "share", "summary_id", "error"}. NULL if
 * there has been none. */
json_t *background_analysis_status(void);

/* Does nothing unless one is running. */
void background_analysis_cancel(void);

/* Also closes the dump, and waits for the thread. Call it before the writer is closed. */
void background_analysis_stop(void);
