#include "store/write/level_runs.h"

#include "store/read/runs.h"
#include "util/hash.h"

enum { MOST_POOLS = 100 };

typedef struct {
    LevelRun run;
    guint64 written_mask;
} OpenRun;

struct LevelRuns {
    GHashTable *runs; /* of OpenRun, by pool and level */
    IdMap pools;      /* the labels that the segment has */
};

static guint level_hash(gconstpointer run) {
    return hash_bytes(0, run, offsetof(LevelRun, mask));
}

static gboolean level_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, offsetof(LevelRun, mask)) == 0;
}

LevelRuns *level_runs_new(void) {
    LevelRuns *runs = g_new0(LevelRuns, 1);
    runs->runs = g_hash_table_new_full(level_hash, level_equal, g_free, NULL);
    return runs;
}

void level_runs_free(LevelRuns *runs) {
    g_hash_table_unref(runs->runs);
    id_map_clear(&runs->pools);
    g_free(runs);
}

static void add_count(gint64 *sum, int count) {
    *sum = *sum < 0 || count < 0 ? -1 : MIN(*sum + count, G_MAXINT32);
}

/* The sum that the pool belongs to, or NULL if the segment has too many pools. */
static LevelRun *sum_for(LevelRuns *runs, Store *store, GArray *sums, const char *pool) {
    guint64 hash = hash_text(0, pool);
    gint64 pool_id = id_map_get(&runs->pools, hash);
    if (!pool_id && runs->pools.size < MOST_POOLS && (pool_id = store_label(store, pool)))
        id_map_put(&runs->pools, hash, pool_id);
    if (!pool_id)
        return NULL;
    for (guint i = 0; i < sums->len; i++) {
        if (g_array_index(sums, LevelRun, i).pool_id == pool_id)
            return &g_array_index(sums, LevelRun, i);
    }
    g_array_append_vals(sums, &(LevelRun){.pool_id = pool_id}, 1);
    return &g_array_index(sums, LevelRun, sums->len - 1);
}

void level_runs_add(LevelRuns *runs, Store *store, const Dump *dump, guint64 bit) {
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(LevelRun));
    for (guint i = 0; i < dump->pool_levels->len; i++) {
        const PoolLevel *level = &g_array_index(dump->pool_levels, PoolLevel, i);
        LevelRun *sum = sum_for(runs, store, sums, level->pool);
        if (!sum)
            continue;
        add_count(&sum->counts[GAUGE_WORKERS], level->workers);
        add_count(&sum->counts[GAUGE_BUSY], level->busy);
        add_count(&sum->counts[GAUGE_MAXIMUM], level->maximum);
        add_count(&sum->counts[GAUGE_QUEUED], level->queued);
    }
    for (guint i = 0; i < sums->len; i++) {
        const LevelRun *sum = &g_array_index(sums, LevelRun, i);
        OpenRun *open = g_hash_table_lookup(runs->runs, sum);
        if (!open) {
            open = g_memdup2(&(OpenRun){.run = *sum}, sizeof *open);
            g_hash_table_add(runs->runs, open);
        }
        open->run.mask |= bit;
    }
}

void level_runs_flush(LevelRuns *runs, Db *db, gint64 segment_id) {
    GHashTableIter iter;
    OpenRun *open;
    g_hash_table_iter_init(&iter, runs->runs);
    while (g_hash_table_iter_next(&iter, (gpointer *)&open, NULL)) {
        const LevelRun *run = &open->run;
        if (run->mask == open->written_mask)
            continue;
        db_run(db, "INSERT OR REPLACE INTO level_run VALUES (?, ?, ?, ?, ?, ?, ?)",
               SQL_INT(segment_id), SQL_INT(run->pool_id), SQL_INT(run->counts[GAUGE_WORKERS]),
               SQL_INT(run->counts[GAUGE_BUSY]), SQL_INT(run->counts[GAUGE_MAXIMUM]),
               SQL_INT(run->counts[GAUGE_QUEUED]), SQL_INT(run->mask));
        open->written_mask = run->mask;
    }
}
