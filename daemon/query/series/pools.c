#include "query/series/pools.h"

#include "query/selection/values.h"
#include "query/series/distribution.h"
#include "util/hash.h"

enum { DEFAULT_LIMIT = 200, MOST_LISTED = 10000 };

typedef struct {
    const char *service, *name; /* interned; together they are the key */
    gint64 jvms, last_jvm_id, dumps;
    gint64 judged_ms, full_ms; /* in which both `busy` and `maximum` are known, and are equal */
    Distribution levels[GAUGE_COUNT];
} Pool;

typedef struct {
    const Query *query;
    GHashTable *pools;
} Reader;

static guint pool_hash(gconstpointer pool) {
    return hash_bytes(0, pool, offsetof(Pool, jvms));
}

static gboolean pool_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, offsetof(Pool, jvms)) == 0;
}

static void pool_free(gpointer data) {
    Pool *pool = data;
    for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++)
        distribution_clear(&pool->levels[gauge]);
    g_free(pool);
}

static void add_level(Pool *pool, const Segment *segment, const LevelRun *level) {
    guint64 mask = level->mask & segment->mask;
    gint64 weight_ms = segment_weight_ms(segment, mask), dumps = __builtin_popcountll(mask);
    pool->jvms += pool->last_jvm_id != segment->jvm->id;
    pool->last_jvm_id = segment->jvm->id;
    pool->dumps += dumps;
    for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        if (level->counts[gauge] >= 0)
            distribution_add(&pool->levels[gauge],
                             (Point){(double)level->counts[gauge], (double)weight_ms, dumps});
    }
    if (level->counts[GAUGE_BUSY] >= 0 && level->counts[GAUGE_MAXIMUM] > 0) {
        pool->judged_ms += weight_ms;
        pool->full_ms += level->counts[GAUGE_BUSY] >= level->counts[GAUGE_MAXIMUM] ? weight_ms : 0;
    }
}

static void add_segment(const Segment *segment, gpointer data) {
    Reader *reader = data;
    const Query *query = reader->query;
    g_autoptr(GArray) levels = runs_read_levels(query->db, segment->id);
    for (guint i = 0; i < levels->len; i++) {
        const LevelRun *level = &g_array_index(levels, LevelRun, i);
        Pool key = {.service = segment->jvm->service,
                    .name = dictionary_label(query->dictionary, level->pool_id) ?: ""};
        if (!(level->mask & segment->mask) ||
            (query->selection->pool && !g_str_equal(query->selection->pool, key.name)))
            continue;
        Pool *pool = g_hash_table_lookup(reader->pools, &key);
        if (!pool)
            g_hash_table_add(reader->pools, pool = g_memdup2(&key, sizeof key));
        add_level(pool, segment, level);
    }
}

static double mean_or_0(Pool *pool, PoolGauge gauge) {
    return pool->levels[gauge].weight > 0 ? distribution_mean(&pool->levels[gauge]) : 0;
}

static int fullest_first(gconstpointer left, gconstpointer right) {
    Pool *a = (Pool *)left, *b = (Pool *)right;
    double more = mean_or_0(b, GAUGE_BUSY) - mean_or_0(a, GAUGE_BUSY);
    return (a->full_ms < b->full_ms) - (a->full_ms > b->full_ms) ?: (more > 0) - (more < 0) ?: strcmp(a->service, b->service) ?: strcmp(a->name, b->name);
}

static json_t *pool_to_json(Pool *pool) {
    json_t *row =
        json_pack("{ss ss sI sI so}", "service", pool->service, "pool", pool->name, "jvms",
                  (json_int_t)pool->jvms, "dumps", (json_int_t)pool->dumps, "full_share",
                  pool->judged_ms ? value_real((double)pool->full_ms / (double)pool->judged_ms)
                                  : json_null());
    for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        json_t *level =
            json_pack("{so}", "mean", value_real(distribution_mean(&pool->levels[gauge])));
        distribution_describe(&pool->levels[gauge], level);
        json_object_set_new(row, GAUGE_NAMES[gauge], level);
    }
    return row;
}

json_t *query_pools(Query *query, GError **error) {
    g_autoptr(GHashTable) pools = g_hash_table_new_full(pool_hash, pool_equal, pool_free, NULL);
    gint64 limit = DEFAULT_LIMIT;
    if (!parameter_int(query->parameters, "limit", 1, MOST_LISTED, &limit, error) ||
        !scan_dumps(query->scan, add_segment, &(Reader){query, pools}, error))
        return NULL;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(pools), fullest_first);
    json_t *rows = json_array();
    for (const GList *item = sorted; item && json_array_size(rows) < (size_t)limit;
         item = item->next)
        json_array_append_new(rows, pool_to_json(item->data));
    return query_result(query,
                        json_pack("{si so so}", "total", g_hash_table_size(pools),
                                  "rollups_until_ms", query_rollups_until(query), "pools", rows),
                        error);
}
