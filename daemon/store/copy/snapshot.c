#include "store/copy/snapshot.h"

#include "store/copy/copier.h"
#include "store/format/layout.h"
#include "store/write/rollup.h"

/* The conditions are SQL for the source. ?1 is the JVMs, and the range is [?2, ?3). */
#define CHOSEN "(SELECT value FROM json_each(?1))"
#define IN_RANGE "jvm_id IN " CHOSEN " AND time_ms >= ?2 AND time_ms < ?3"
#define OF_THEIR_SERVICES "service IN (SELECT service FROM jvm WHERE id IN " CHOSEN ")"
#define CAPTURED "jvm_id IN " CHOSEN " AND from_ms < ?3 AND to_ms >= ?2"

/* What is copied as it is. */
static const struct {
    const char *table, *condition;
} PLAIN[] = {
    {"meta", "key IN ('rules', 'finding_revision')"},
    {"jvm", "id IN " CHOSEN},
    {"pause", "(service = '' OR " OF_THEIR_SERVICES ") AND since_ms < ?3"
              " AND coalesce(until_ms, ?3) > ?2"},
    {"dump", IN_RANGE},
    {"segment", "id IN (SELECT id >> 6 FROM dump WHERE " IN_RANGE ")"},
    {"lock_run", "segment_id IN (SELECT id >> 6 FROM dump WHERE " IN_RANGE ")"},
    {"level_run", "segment_id IN (SELECT id >> 6 FROM dump WHERE " IN_RANGE ")"},
    {"listener", "jvm_id IN " CHOSEN " AND from_ms < ?3 AND coalesce(until_ms, ?3) > ?2"},
    {"tick", IN_RANGE},
    {"tick_rollup", "jvm_id IN " CHOSEN " AND start_ms >= ?2 AND start_ms + 3600000 <= ?3"},
    {"event", "time_ms < ?3 AND coalesce(ended_ms, time_ms) >= ?2 AND (jvm_id IN " CHOSEN
              " OR jvm_id IS NULL AND (service IS NULL OR " OF_THEIR_SERVICES "))"},
    {"finding", "jvm_id IN " CHOSEN " AND started_ms < ?3 AND coalesce(ended_ms, seen_ms) >= ?2"},
    {"usual_wait", "jvm_id IN " CHOSEN},
    {"histogram", IN_RANGE},
    {"histogram_row", "histogram_id IN (SELECT id FROM histogram WHERE " IN_RANGE ")"},
    {"heap_summary", IN_RANGE},
    {"heap_suspect", "summary_id IN (SELECT id FROM heap_summary WHERE " IN_RANGE ")"},
    {"capture", CAPTURED},
    {"capture_row", "capture_id IN (SELECT id FROM capture WHERE " CAPTURED
                    ") AND time_ms >= ?2 AND time_ms < ?3"},
};

/* Only the threads and labels that the copied rows use, so that a snapshot tells nothing of other
 * services. These queries are for the new store. */
static const struct {
    const char *table, *ids;
} USED[] = {
    {"thread", "SELECT DISTINCT thread_id FROM run"},
    {"label", "SELECT pool_id FROM attributes UNION SELECT category_id FROM attributes"
              " UNION SELECT native_frames_id FROM attributes"
              " UNION SELECT peer_id FROM attributes UNION SELECT path_id FROM attributes"
              " UNION SELECT statement_id FROM attributes UNION SELECT request_id FROM attributes"
              " UNION SELECT pool_id FROM level_run"
              " UNION SELECT class_id FROM lock_run UNION SELECT class_id FROM histogram_row"
              " UNION SELECT thread_name_id FROM capture_row"
              " UNION SELECT detail_id FROM capture_row"},
};

/* A segment that the range cuts is numbered afresh, so that its dumps still count from 0. */
static const char CUT_SEGMENTS[] =
    "CREATE TEMP TABLE part(id INTEGER PRIMARY KEY, first_ms, last_ms, dumps, skipped, closed);"
    "INSERT INTO part SELECT d.id >> 6, min(time_ms), max(time_ms), count(*), min(d.id & 63),"
    " closed FROM dump d JOIN segment s ON s.id = d.id >> 6 GROUP BY 1;"
    "UPDATE dump SET id = -(id - (SELECT skipped FROM part WHERE id = dump.id >> 6));"
    "UPDATE dump SET id = -id;"
    "UPDATE segment SET closed = NULL, kept = 0, (first_ms, last_ms, dumps) ="
    " (SELECT first_ms, last_ms, dumps FROM part WHERE id = segment.id);"
    "UPDATE lock_run SET mask ="
    " (SELECT mask >> skipped & ((1 << dumps) - 1) FROM part WHERE id = segment_id);"
    "DELETE FROM lock_run WHERE NOT mask;"
    "UPDATE level_run SET mask ="
    " (SELECT mask >> skipped & ((1 << dumps) - 1) FROM part WHERE id = segment_id);"
    "DELETE FROM level_run WHERE NOT mask;";

static const char SUM_PARTS_OF_HOURS[] =
    "INSERT OR IGNORE INTO tick_rollup SELECT jvm_id, time_ms / 3600000 * 3600000, m.id,"
    "  count(*), sum(weight_ms), total(1.0 * value * iif(is_counter, 1, weight_ms)), min(value),"
    "  max(value) FROM metrics JOIN metric m USING (name) GROUP BY 1, 2, 3";

static GArray *list_ids(Db *db, const char *sql) {
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(Rows) rows = db_query(db, sql);
    while (db_next(db, rows))
        g_array_append_vals(ids, &(gint64){row_int(rows, 0)}, 1);
    return ids;
}

static void copy_samples(Copier *copier) {
    Db *db = copier->store.db;
    db_script(db, CUT_SEGMENTS);
    g_autoptr(Rows) parts = db_query(db, "SELECT id, skipped, dumps FROM part");
    while (db_next(db, parts))
        copier_runs(copier, row_int(parts, 0), row_int(parts, 1), row_int(parts, 2));
    g_autoptr(Rows) stacks = db_query(db, "SELECT DISTINCT stack_id FROM capture_row");
    while (db_next(db, stacks))
        copier_stack(copier, row_int(stacks, 0));
}

/* Where only rollups remain, the whole hours of the range, and days that are summed from them. */
static void copy_expired_hours(Copier *copier, gint64 jvm_id, gint64 from_ms, gint64 to_ms) {
    g_autoptr(GArray) hours = rollups_list(copier->source, jvm_id, LEVEL_HOUR, from_ms, to_ms);
    for (guint i = 0; i < hours->len; i++)
        copier_bucket(copier, &g_array_index(hours, Bucket, i), G_MAXUINT);
    gint64 summed_ms[SOURCE_VIRTUAL + 1] = {G_MININT64, G_MININT64, G_MININT64};
    for (guint i = 0; i < hours->len; i++) {
        BucketKey day = g_array_index(hours, Bucket, i).key;
        day.level = LEVEL_DAY;
        day.start_ms = clock_floor(day.start_ms, DAY_MS);
        if (day.source > SOURCE_VIRTUAL || summed_ms[day.source] == day.start_ms)
            continue;
        summed_ms[day.source] = day.start_ms;
        rollup_sum_again(&copier->store, day);
    }
}

/* The source's hours hold what was closed there, so the other segments are added after them. */
static void sum_rollups(Copier *copier, gint64 from_ms, gint64 to_ms) {
    Db *db = copier->store.db;
    db_run(db, "UPDATE jvm SET whole_from_ms = NULL WHERE whole_from_ms <= ?", SQL_INT(from_ms));
    g_autoptr(Rows) closed = db_query(db, "SELECT id FROM part WHERE closed");
    while (db_next(db, closed))
        rollup_close_segment(&copier->store, row_int(closed, 0));
    g_autoptr(Rows) jvms =
        db_query(db, "SELECT id, whole_from_ms FROM jvm WHERE whole_from_ms NOT NULL");
    while (db_next(db, jvms))
        copy_expired_hours(copier, row_int(jvms, 0), from_ms,
                           MIN(row_int(jvms, 1), clock_floor(to_ms, HOUR_MS)));
    rollup_close_abandoned(&copier->store);
    db_script(db, SUM_PARTS_OF_HOURS);
}

gboolean store_write_snapshot(const char *source_path, const char *path, const gint64 *jvm_ids,
                              guint jvm_count, gint64 from_ms, gint64 to_ms, GError **error) {
    g_autoptr(Db) source = db_open_reader(source_path, error);
    Copier copier;
    if (!source || !copier_open(&copier, source, path, error))
        return FALSE;
    g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_array_append_vals(chosen, jvm_ids, jvm_count);
    for (size_t i = 0; i < G_N_ELEMENTS(PLAIN); i++) {
        /* A statement must name the last parameter that it is given. */
        g_autofree char *condition = g_strconcat("?3 NOT NULL AND ", PLAIN[i].condition, NULL);
        copier_rows(&copier, PLAIN[i].table, condition, SQL_IDS(chosen), SQL_INT(from_ms),
                    SQL_INT(to_ms));
    }
    copy_samples(&copier);
    sum_rollups(&copier, from_ms, to_ms);
    for (size_t i = 0; i < G_N_ELEMENTS(USED); i++) {
        g_autoptr(GArray) ids = list_ids(copier.store.db, USED[i].ids);
        copier_rows(&copier, USED[i].table, "id IN " CHOSEN, SQL_IDS(ids));
    }
    db_script(copier.store.db, "UPDATE thread SET last_segment_id = (SELECT max(id) FROM segment"
                               " WHERE jvm_id = thread.jvm_id) WHERE last_segment_id IS NULL");
    return copier_close(&copier, error);
}
