#include "store/write/rollup.h"

#include "store/format/layout.h"
#include "store/format/packed.h"
#include "store/retention/garbage.h"
#include "store/write/runs.h"
#include "store/write/stacks/folding.h"

/* How many shapes may wait in memory to be folded. */
enum { MOST_WAITING = 150000 };

/* A bucket in memory. */
typedef struct {
    Bucket bucket;
    ShapeTotals shapes;
    guint most_shapes;
} Rollup;

static Rollup rollup_new(Store *store, BucketKey key) {
    return (Rollup){{.key = key}, shape_totals_new(store), BUCKET_SHAPES};
}

static void rollup_clear(Rollup *rollup) {
    shape_totals_clear(&rollup->shapes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rollup, rollup_clear)

static void add_entry(const RollupEntry *entry, gpointer data) {
    Rollup *rollup = data;
    shape_totals_add(&rollup->shapes, entry);
    if (rollup->shapes.entries->len > MOST_WAITING)
        shape_totals_fold(&rollup->shapes, rollup->most_shapes, NULL);
}

static void add_dumps(Bucket *bucket, const Bucket *part) {
    bucket->dumps += part->dumps;
    bucket->weight_ms += part->weight_ms;
    bucket->squared_weight += part->squared_weight;
    bucket->pause_us += part->pause_us;
    bucket->folded |= part->folded;
}

/* Adds the stored buckets of that level that lie within the rollup's time. */
static void add_buckets(Rollup *rollup, int level) {
    Db *db = rollup->shapes.store->db;
    BucketKey key = rollup->bucket.key;
    g_autoptr(GArray) buckets =
        rollups_list(db, key.jvm_id, level, key.start_ms, key.start_ms + LEVEL_SPAN_MS[key.level]);
    for (guint i = 0; i < buckets->len; i++) {
        const Bucket *part = &g_array_index(buckets, Bucket, i);
        if (part->key.source != key.source)
            continue;
        add_dumps(&rollup->bucket, part);
        rollups_read(db, part->id, add_entry, rollup);
    }
}

/* Gives the number of the segment's runs. */
static guint add_segment(Rollup *rollup, gint64 segment_id) {
    Db *db = rollup->shapes.store->db;
    gint64 weights[1 << SEGMENT_SHIFT] = {0};
    g_autoptr(Rows) dumps = db_query(db,
                                     "SELECT id & 63, weight_ms, pause_us FROM dump"
                                     " WHERE id BETWEEN ?1 << 6 AND (?1 << 6) + 63",
                                     SQL_INT(segment_id));
    while (db_next(db, dumps)) {
        gint64 weight_ms = weights[row_int(dumps, 0)] = row_int(dumps, 1);
        add_dumps(&rollup->bucket,
                  &(Bucket){.dumps = 1,
                            .weight_ms = weight_ms,
                            .pause_us = row_int(dumps, 2),
                            .squared_weight = (double)weight_ms * (double)weight_ms});
    }
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(StoredRun));
    runs_read(db, segment_id, runs);
    gint64 one_in = db_int(db, "SELECT one_in FROM segment WHERE id = ?", SQL_INT(segment_id));
    rollup->bucket.folded |=
        db_int(db, "SELECT folded FROM segment WHERE id = ?", SQL_INT(segment_id)) != 0;
    for (guint i = 0; i < runs->len; i++) {
        const StoredRun *run = &g_array_index(runs, StoredRun, i);
        RollupEntry entry = {run->shape_id, 0, __builtin_popcountll(run->mask)};
        for (guint64 mask = run->mask; mask;)
            entry.weight_ms += weights[mask_pop(&mask)] * one_in;
        add_entry(&entry, rollup);
    }
    return runs->len;
}

static int by_shape(gconstpointer left, gconstpointer right) {
    const RollupEntry *a = left, *b = right;
    return (a->shape_id > b->shape_id) - (a->shape_id < b->shape_id);
}

/* Folding leaves a quarter free, so that the next few new shapes need none. */
static void bound_size(Rollup *rollup) {
    if (rollup->shapes.entries->len > rollup->most_shapes)
        shape_totals_fold(&rollup->shapes, rollup->most_shapes / 4 * 3, NULL);
    rollup->bucket.folded |= rollup->shapes.has_folded;
}

/* Nothing can be added to the rollup afterwards. */
static void write_rollup(Rollup *rollup) {
    Store *store = rollup->shapes.store;
    bound_size(rollup);
    GArray *entries = rollup->shapes.entries;
    g_array_sort(entries, by_shape);
    g_autoptr(GByteArray) totals = g_byte_array_new();
    for (guint i = 0; i < entries->len; i++) {
        const RollupEntry *entry = &g_array_index(entries, RollupEntry, i);
        varint_append(totals, entry->shape_id - (i ? entry[-1].shape_id : 0));
        varint_append(totals, entry->weight_ms);
        varint_append(totals, entry->samples);
        garbage_spare(store, KIND_SHAPE, entry->shape_id);
    }
    const Bucket *bucket = &rollup->bucket;
    db_run(store->db,
           "INSERT INTO bucket VALUES (NULL, ?, ?, ?, ?, ?5, ?6, ?7, ?8, ?9, ?10)"
           " ON CONFLICT(jvm_id, level, start_ms, source) DO UPDATE"
           " SET (dumps, weight_ms, squared_weight, pause_us, shapes, folded)"
           " = (?5, ?6, ?7, ?8, ?9, ?10)",
           SQL_INT(bucket->key.jvm_id), SQL_INT(bucket->key.level), SQL_INT(bucket->key.start_ms),
           SQL_INT(bucket->key.source), SQL_INT(bucket->dumps), SQL_INT(bucket->weight_ms),
           SQL_REAL(bucket->squared_weight), SQL_INT(bucket->pause_us), SQL_INT(entries->len),
           SQL_INT(bucket->folded));
    db_run(store->db,
           "INSERT OR REPLACE INTO rollup SELECT id, ? FROM bucket"
           " WHERE jvm_id = ? AND level = ? AND start_ms = ? AND source = ?",
           SQL_BLOB(totals), SQL_INT(bucket->key.jvm_id), SQL_INT(bucket->key.level),
           SQL_INT(bucket->key.start_ms), SQL_INT(bucket->key.source));
}

/* A stack that has only just become heavy is still light in its hour or day. It would be folded
 * each time before it could add up, so it is ranked as if it had always been so heavy. */
static void add_latest(Rollup *rollup, const Rollup *segment) {
    gint64 earlier = rollup->bucket.weight_ms / MAX(segment->bucket.weight_ms, 1);
    add_dumps(&rollup->bucket, &segment->bucket);
    for (guint i = 0; i < segment->shapes.entries->len; i++) {
        const RollupEntry *entry = &g_array_index(segment->shapes.entries, RollupEntry, i);
        add_entry(entry, rollup);
        if (earlier > 0 && entry->weight_ms > 0 && entry->samples > 1)
            id_map_put(&rollup->shapes.bonuses, entry->shape_id, entry->weight_ms * earlier);
    }
}

/* A bucket that has lost samples still takes new ones, but cannot be summed again. Gives the number
 * of the segment's runs. */
static guint roll_up(Store *store, gint64 segment_id, gboolean is_new) {
    g_autoptr(Rows) row = db_query(store->db,
                                   "SELECT jvm_id, first_ms, source, coalesce(whole_from_ms, ?)"
                                   " FROM segment s JOIN jvm j ON j.id = jvm_id WHERE s.id = ?",
                                   SQL_INT(G_MININT64), SQL_INT(segment_id));
    if (!db_next(store->db, row))
        return 0;
    BucketKey key = {.jvm_id = row_int(row, 0), .source = (DumpSource)row_int(row, 2)};
    gint64 first_ms = row_int(row, 1), whole_from_ms = row_int(row, 3);
    g_auto(Rollup) segment = rollup_new(store, key);
    guint runs = add_segment(&segment, segment_id);
    bound_size(&segment);
    for (; key.level < LEVEL_COUNT && segment.bucket.dumps; key.level++) {
        key.start_ms = clock_floor(first_ms, LEVEL_SPAN_MS[key.level]);
        if (key.start_ms < whole_from_ms && (!is_new || key.level == LEVEL_TEN_MINUTES))
            continue;
        g_auto(Rollup) rollup = rollup_new(store, key);
        add_buckets(&rollup, key.level);
        add_latest(&rollup, &segment);
        write_rollup(&rollup);
    }
    return runs;
}

void rollup_close_segment(Store *store, gint64 segment_id) {
    guint runs = roll_up(store, segment_id, TRUE);
    gint64 number = db_count_up(store->db, "closed_segments");
    db_run(store->db,
           "UPDATE segment SET closed = ?, size = dumps + ?"
           " + (SELECT count(*) FROM lock_run WHERE segment_id = ?3) WHERE id = ?3",
           SQL_INT(number), SQL_INT(runs), SQL_INT(segment_id));
    runs_note_bytes(store->db, segment_id);
}

void rollup_sum_again(Store *store, BucketKey key) {
    g_auto(Rollup) rollup = rollup_new(store, key);
    if (key.level > LEVEL_TEN_MINUTES) {
        add_buckets(&rollup, key.level - 1);
    } else {
        g_autoptr(Rows) segments = db_query(
            store->db,
            "SELECT id FROM segment WHERE jvm_id = ? AND first_ms >= ?2 AND first_ms < ?2 + ?"
            " AND source = ? AND +closed",
            SQL_INT(key.jvm_id), SQL_INT(key.start_ms), SQL_INT(LEVEL_SPAN_MS[key.level]),
            SQL_INT(key.source));
        while (db_next(store->db, segments))
            add_segment(&rollup, row_int(segments, 0));
    }
    if (rollup.bucket.dumps)
        write_rollup(&rollup);
}

typedef struct {
    Rollup *rollup;
    ShapeMap map;
    gpointer data;
} Copy;

static void copy_entry(const RollupEntry *entry, gpointer data) {
    const Copy *copy = data;
    RollupEntry own = *entry;
    own.shape_id = copy->map ? copy->map(entry->shape_id, copy->data) : entry->shape_id;
    add_entry(&own, copy->rollup);
}

guint rollup_copy(Store *store, Db *source, const Bucket *bucket, guint most_shapes, ShapeMap map,
                  gpointer data) {
    g_auto(Rollup) rollup = {*bucket, shape_totals_new(store), most_shapes};
    rollups_read(source, bucket->id, copy_entry, &(Copy){&rollup, map, data});
    write_rollup(&rollup);
    return rollup.shapes.entries->len;
}

void rollup_close_abandoned(Store *store) {
    Db *db = store->db;
    gint64 segment_id;
    while ((segment_id = db_int(db, "SELECT id FROM segment WHERE closed IS NULL LIMIT 1")))
        rollup_close_segment(store, segment_id);
    db_run(db, "UPDATE thread SET last_segment_id ="
               " coalesce((SELECT max(id) FROM segment WHERE jvm_id = thread.jvm_id), 0)"
               " WHERE jvm_id IN (SELECT id FROM jvm) AND last_segment_id IS NULL");
}

void rollup_delete(Db *db, gint64 jvm_id, int level, gint64 from_ms, gint64 to_ms) {
    g_autoptr(GArray) buckets = db_ids_values(
        db,
        "SELECT id FROM bucket WHERE jvm_id = ? AND level = ? AND start_ms >= ? AND start_ms < ?",
        SQL_VALUES(SQL_INT(jvm_id), SQL_INT(level), SQL_INT(from_ms), SQL_INT(to_ms)));
    db_run_for_each(db, "DELETE FROM bucket WHERE id = ?", buckets);
    db_run_for_each(db, "DELETE FROM rollup WHERE bucket_id = ?", buckets);
}

void rollup_rebuild(Store *store, gint64 jvm_id) {
    Db *db = store->db;
    gint64 from_ms = db_int(db, "SELECT coalesce(whole_from_ms, ?) FROM jvm WHERE id = ?",
                            SQL_INT(G_MININT64), SQL_INT(jvm_id));
    for (int level = 0; level < LEVEL_COUNT; level++)
        rollup_delete(db, jvm_id, level, from_ms, G_MAXINT64);
    g_autoptr(Rows) segments = db_query(
        db, "SELECT id FROM segment WHERE jvm_id = ? AND first_ms >= ? AND closed IS NOT NULL",
        SQL_INT(jvm_id), SQL_INT(from_ms));
    while (db_next(db, segments))
        roll_up(store, row_int(segments, 0), FALSE);
}
