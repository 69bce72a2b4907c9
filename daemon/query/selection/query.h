/* A selection, ready to be read, and the parameters that came with it. */
#pragma once

#include "query/selection/parameters.h"
#include "query/selection/selection.h"
#include "store/read/scan.h"
#include "util/json.h"

typedef struct {
    Db *db;
    GHashTable *parameters;
    Selection *selection;
    Dictionary *dictionary;
    Scan *scan; /* passes idle threads too, unless the selection says otherwise */
} Query;

/* `db` and `parameters` must outlive it. */
Query *query_new(Db *db, GHashTable *parameters, GError **error);
void query_free(Query *query);

/* What answers a command and a route alike. */
typedef json_t *(*QueryFunc)(Query *query, GError **error);

static inline guint query_jvm_count(const Query *query) {
    return scan_jvms(query->scan)->len;
}

static inline const ScanJvm *query_jvm(const Query *query, guint index) {
    return &g_array_index(scan_jvms(query->scan), ScanJvm, index);
}

static inline const GArray *query_jvm_ids(const Query *query) {
    return scan_jvm_ids(query->scan);
}

/* Whether the sample counts where idle threads are left out unless the selection asks for them. */
static inline gboolean query_counts_as_work(const Query *query, const Shape *shape) {
    return query->selection->activities || shape->activity != ACTIVITY_IDLE;
}

/* The time before which only rollups remain, or null. */
json_t *query_rollups_until(const Query *query);

/* Takes over `result` and gives it back, unless reading the store has failed. */
json_t *query_result(const Query *query, json_t *result, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)
