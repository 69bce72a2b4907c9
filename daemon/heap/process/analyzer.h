/* A process that analyses one heap dump (child.h), and then answers questions about it. */
#pragma once

#include "parse/hprof/file.h"
#include "util/json.h"

typedef struct Analyzer Analyzer;

/* `fd` stays the caller's. The process gives up its privileges, and waits. */
Analyzer *analyzer_new(int fd, GError **error);
Analyzer *analyzer_ref(Analyzer *analyzer);
void analyzer_unref(Analyzer *analyzer);

/* Blocks, and gives what heap_summary() gives. In the background, the process has the lowest
 * priority, then gives back most of its memory, and ends when nobody asks it anything. */
json_t *analyzer_run(Analyzer *analyzer, gboolean in_background, HprofProgress on_progress,
                     gpointer data, GError **error);

/* Gives browse_class(), or else browse_object(), or else browse_top(). Any thread may ask. */
json_t *analyzer_ask(Analyzer *analyzer, const char *class, const char *object, guint limit,
                     GError **error);

/* Ends the process, and makes every call that waits for it fail. Any thread may call it. */
void analyzer_end(Analyzer *analyzer);

/* -1 waits for ever. */
gboolean analyzer_has_ended(const Analyzer *analyzer, int timeout_ms);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analyzer, analyzer_unref)
