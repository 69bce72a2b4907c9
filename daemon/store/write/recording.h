/* The history of one JVM as it is written. Use each recording from one thread at a time.
 * Arguments are copied or referenced, and nothing here waits unless it says so. */
#pragma once

#include "model/dump.h"
#include "model/finding.h"
#include "model/metric.h"
#include "store/write/writer.h"

typedef struct Recording Recording;

/* A live JVM's recording drops what cannot be written, and later records that as a gap. An imported
 * one waits for room instead; after a failure it writes no more, and recording_finish() says so. */
Recording *recording_open(Writer *writer, const JvmInfo *info);

/* For facts that arrive late, or a new name. */
void recording_update_jvm(Recording *recording, const JvmInfo *info);

void recording_add_dump(Recording *recording, Dump *dump);

/* The same, with further work that is committed with the dump or not at all. */
void recording_add_dump_with(Recording *recording, Dump *dump, WriteFunc also, gpointer data,
                             GDestroyNotify free_data);

void recording_add_tick(Recording *recording, const Tick *tick);

/* ended_ms is 0 for an instant. An event of the same time and kind is replaced, which is how a gap
 * grows. Kinds: "start", "exit", "gap", "stretch", "warning", "histogram", "heap_dump", ... */
void recording_put_event(Recording *recording, gint64 time_ms, gint64 ended_ms, const char *kind,
                         const char *text);

void recording_put_finding(Recording *recording, const Finding *finding);

/* Keeps a reference to the array of UsualWait. */
void recording_put_usual_waits(Recording *recording, GPtrArray *usual_waits);

/* Frees the recording. ended_ms is when the JVM exited, or 0 if it has not. */
void recording_close(Recording *recording, gint64 ended_ms);

/* Closes it likewise, and waits until all of it is committed. */
gboolean recording_finish(Recording *recording, gint64 ended_ms, GError **error);
