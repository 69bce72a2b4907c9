/* The store's one writing connection, on a thread of its own, so that a slow disk delays nobody.
 * Every function here may be called from any thread. Work is done in the order given. */
#pragma once

#include "diagnose/rules.h"
#include "store/write/store.h"

typedef struct Writer Writer;

/* Takes the lock file and opens the store, creating it if `path` is missing or empty. Fails with
 * ERROR_BUSY if another process writes it, and leaves what it refuses untouched. History is
 * classified again if `rules` differ from those last used. Without rules no sample can be added. */
Writer *writer_open(const char *path, Rules *rules, GError **error);

/* Commits everything, and frees the writer. Close its recordings first. */
gboolean writer_close(Writer *writer, GError **error);

const char *writer_path(const Writer *writer);

/* Runs on the writer's thread, inside a transaction. It reports a failure through store_db(). */
typedef void (*WriteFunc)(Store *store, gpointer data);

/* Queues work, to be committed within about three seconds. It never waits: FALSE says that the
 * work was dropped, because the store cannot be written or is too far behind. */
gboolean writer_post(Writer *writer, WriteFunc write, gpointer data, GDestroyNotify free_data);

/* Waits until the work, which may be NULL, and all before it are committed. */
gboolean writer_call(Writer *writer, WriteFunc write, gpointer data, GError **error);

/* Applies new rules to history, in small steps between other work. */
void writer_set_rules(Writer *writer, Rules *rules);

typedef struct {
    gint64 max_size; /* bytes, with the WAL */
    gint64 keep_samples_ms;
    gint64 keep_rollups_ms;
} Retention;

/* Nothing expires until this is called. */
void writer_set_retention(Writer *writer, Retention retention);

/* The time since it last tried to commit, which it does every few seconds unless it hangs. */
gint64 writer_quiet_ms(Writer *writer);

/* Why nothing can be written just now, or NULL. Free it. */
char *writer_trouble(Writer *writer);

/* An event of the whole host, or of a service. Never waits. */
void writer_add_event(Writer *writer, const char *service, gint64 time_ms, gint64 ended_ms,
                      const char *kind, const char *text);
