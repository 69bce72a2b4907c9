#include "store/retention/fold_segment.h"

#include "store/write/runs.h"
#include "store/write/stacks/folding.h"

/* A segment keeps one shape for so many samples. */
enum { SAMPLES_PER_SHAPE = 50, FEWEST_SHAPES = 20 };

/* By thread: the dumps in which it holds a lock that others wait for. */
static void find_holders(Db *db, gint64 segment_id, const GArray *runs, IdMap *holders) {
    g_autoptr(GArray) waits = runs_read_lock_waits(db, segment_id);
    g_auto(IdMap) by_java_id = {0};
    for (guint i = 0; i < waits->len; i++) {
        const LockWait *wait = &g_array_index(waits, LockWait, i);
        if (wait->owner_id && wait->mask)
            id_map_put(&by_java_id, wait->owner_id,
                       id_map_get(&by_java_id, wait->owner_id) | (gint64)wait->mask);
    }
    for (guint i = 0; by_java_id.size && i < runs->len; i++) {
        const StoredRun *run = &g_array_index(runs, StoredRun, i);
        if (i && run[-1].thread_id == run->thread_id)
            continue;
        gint64 mask = id_map_get(&by_java_id, db_int(db, "SELECT java_id FROM thread WHERE id = ?",
                                                     SQL_INT(run->thread_id)));
        if (mask)
            id_map_put(holders, run->thread_id, mask);
    }
}

static gboolean is_holder(const IdMap *holders, const StoredRun *run) {
    return (run->mask & (guint64)id_map_get(holders, run->thread_id)) != 0;
}

/* Folding can give a shape back that it took before, so the chain must not be followed for ever. */
static gint64 last_replacement(const IdMap *replacements, const ShapeTotals *totals, gint64 id) {
    for (guint i = 0; i <= replacements->size && !id_map_get(&totals->places, id); i++)
        id = id_map_get(replacements, id) ?: id;
    return id;
}

guint fold_segment(Store *store, gint64 segment_id) {
    Db *db = store->db;
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(StoredRun));
    runs_read(db, segment_id, runs);
    g_auto(IdMap) holders = {0}, replacements = {0};
    find_holders(db, segment_id, runs, &holders);
    g_auto(ShapeTotals) totals = shape_totals_new(store);
    guint samples = 0;
    for (guint i = 0; i < runs->len; i++) {
        const StoredRun *run = &g_array_index(runs, StoredRun, i);
        int count = __builtin_popcountll(run->mask);
        samples += count;
        if (!is_holder(&holders, run))
            shape_totals_add(&totals, &(RollupEntry){run->shape_id, count, count});
    }
    guint before = totals.entries->len;
    shape_totals_fold(&totals, MAX(FEWEST_SHAPES, samples / SAMPLES_PER_SHAPE), &replacements);
    if (!replacements.size)
        return 0;
    for (guint i = 0; i < runs->len; i++) {
        StoredRun *run = &g_array_index(runs, StoredRun, i);
        if (!is_holder(&holders, run))
            run->shape_id = last_replacement(&replacements, &totals, run->shape_id);
    }
    db_run(db, "UPDATE segment SET folded = 1 WHERE id = ?", SQL_INT(segment_id));
    runs_write(db, segment_id,
               db_int(db, "SELECT dumps FROM segment WHERE id = ?", SQL_INT(segment_id)), runs);
    runs_note_bytes(db, segment_id);
    return before - totals.entries->len;
}
