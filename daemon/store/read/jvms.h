/* The JVMs on record. */
#pragma once

#include "store/format/db.h"
#include "util/json.h"

/* The id of the JVM with this identity, or 0. */
gint64 jvms_find(Db *db, const char *identity);

gboolean jvms_have_service(Db *db, const char *service);

typedef struct {
    gint64 id;
    int pid;
    char *identity;
    char *unsafe; /* why it may never be dumped again, or NULL */
} RunningJvm;

/* Of RunningJvm: those that were sampled and not seen to exit. Unref it. */
GPtrArray *jvms_running(Db *db);

/* The names of the services with a live dump after that time, in order. Free it. */
char **jvms_services_sampled_since(Db *db, gint64 time_ms);

typedef struct {
    gint64 from_ms, to_ms; /* its dumps and ticks lie in [from, to); both 0 if it has none */
    gboolean is_live;      /* sampled, and not seen to exit */
} JvmHistory;

/* To the hour, where only rollups remain. */
JvmHistory jvm_history(Db *db, gint64 jvm_id);

/* The same, widened to its histograms, heap summaries and captures, which may be all that it has.
 */
JvmHistory jvm_whole_history(Db *db, gint64 jvm_id);

/* Of gint64: those of the JVMs that have anything on record in [from, to). Unref it. */
GArray *jvms_with_history(Db *db, const GArray *jvm_ids, gint64 from_ms, gint64 to_ms);

/* The columns of the view `jvms`, with "imported" and "samples_from_ms", for each of the JVMs. */
json_t *jvms_describe(Db *db, const GArray *jvm_ids);

/* For each service of the JVMs: {"service", "jvms", "live_jvms", "imported", "latest_jvm_id",
 * "java_version", "open_findings"}. */
json_t *jvms_by_service(Db *db, const GArray *jvm_ids);
