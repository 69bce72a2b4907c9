#include "store/retention/expiry.h"

#include "store/format/layout.h"
#include "store/write/recorder.h"
#include "store/write/rollup.h"

/* The starts and ends of the findings of JVM ?1. */
#define MOMENTS                                                                                    \
    "WITH moment(ms) AS" MATERIALIZED "(SELECT started_ms FROM finding WHERE jvm_id = ?1"          \
    " UNION SELECT coalesce(ended_ms, seen_ms) FROM finding WHERE jvm_id = ?1) "
#define NEAR_FINDING(first, last)                                                                  \
    " EXISTS (SELECT 1 FROM moment WHERE ms BETWEEN " first " - " AROUND_FINDING_MS " AND " last   \
    " + " AROUND_FINDING_MS ")"

gint64 expiry_oldest_samples(Db *db, gint64 jvm_id) {
    return db_int(
        db,
        "WITH whole(ms) AS (SELECT coalesce(max(whole_from_ms), -?2) FROM jvm WHERE id = ?1)"
        " SELECT min(coalesce((SELECT first_ms FROM segment WHERE jvm_id = ?1 AND NOT kept"
        "   AND +closed IS NOT NULL ORDER BY first_ms LIMIT 1), ?2),"
        "  coalesce((SELECT min(time_ms) FROM tick WHERE jvm_id = ?1 AND time_ms >= ms), ?2),"
        "  coalesce((SELECT min(time_ms) FROM histogram WHERE jvm_id = ?1 AND time_ms >= ms), ?2),"
        "  coalesce((SELECT min(from_ms) FROM capture WHERE jvm_id = ?1 AND from_ms >= ms), ?2))"
        " FROM whole",
        SQL_INT(jvm_id), SQL_INT(G_MAXINT64));
}

static void delete_segments(Db *db, gint64 jvm_id, const GArray *ids) {
    db_run_for_each(db, "DELETE FROM segment WHERE id = ?", ids);
    for (guint i = 0; i < ids->len; i++) {
        SqlValue id = SQL_INT(g_array_index(ids, gint64, i));
        db_run(db, "DELETE FROM dump WHERE id BETWEEN ?1 << 6 AND (?1 << 6) + 63", id);
        db_run(db, "DELETE FROM run WHERE segment_id = ?", id);
        db_run(db, "DELETE FROM lock_run WHERE segment_id = ?", id);
        db_run(db, "DELETE FROM level_run WHERE segment_id = ?", id);
        /* A thread's last segment may have gone earlier, while this one was kept. */
        db_run(db,
               "DELETE FROM thread WHERE jvm_id = ?1 AND last_segment_id >= ?2"
               " AND last_segment_id < coalesce("
               "  (SELECT min(id) FROM segment WHERE jvm_id = ?1 AND id > ?2), 1 << 62)"
               " AND first_segment_id > coalesce("
               "  (SELECT max(id) FROM segment WHERE jvm_id = ?1 AND id < ?2), 0)",
               SQL_INT(jvm_id), id);
    }
}

/* Of what is not in segments: that of JVM ?1 in [?2, ?3), with that near findings only if ?4. */
static void delete_measurements(Db *db, gint64 jvm_id, gint64 from_ms, gint64 until_ms,
                                gboolean kept_too) {
    const SqlValue *range =
        SQL_VALUES(SQL_INT(jvm_id), SQL_INT(from_ms), SQL_INT(until_ms), SQL_INT(kept_too));
    db_int_values(db,
                  MOMENTS "DELETE FROM tick WHERE jvm_id = ?1 AND time_ms >= ?2 AND time_ms < ?3"
                          " AND (?4 OR NOT" NEAR_FINDING("time_ms", "time_ms") ")",
                  range);
    g_autoptr(GArray) histograms = db_ids_values(
        db,
        MOMENTS "SELECT id FROM histogram WHERE jvm_id = ?1 AND time_ms >= ?2 AND time_ms < ?3"
                " AND (?4 OR NOT" NEAR_FINDING("time_ms", "time_ms") ")",
        range);
    db_run_for_each(db, "DELETE FROM histogram WHERE id = ?", histograms);
    db_run_for_each(db, "DELETE FROM histogram_row WHERE histogram_id = ?", histograms);
    g_autoptr(GArray) captures = db_ids_values(
        db,
        MOMENTS "SELECT id FROM capture WHERE jvm_id = ?1 AND from_ms >= ?2 AND from_ms < ?3"
                " AND (?4 OR NOT" NEAR_FINDING("from_ms", "to_ms") ")",
        range);
    db_run_for_each(db, "DELETE FROM capture WHERE id = ?", captures);
    db_run_for_each(db, "DELETE FROM capture_row WHERE capture_id = ?", captures);
}

static void delete_everything_before(Db *db, gint64 jvm_id, gint64 until_ms) {
    g_autoptr(GArray) segments =
        db_ids_values(db, "SELECT id FROM segment WHERE jvm_id = ? AND first_ms < ? AND +closed",
                      SQL_VALUES(SQL_INT(jvm_id), SQL_INT(until_ms)));
    delete_segments(db, jvm_id, segments);
    delete_measurements(db, jvm_id, G_MININT64, until_ms, TRUE);
}

void expire_samples(Db *db, gint64 jvm_id, gint64 until_ms) {
    gint64 from_ms = db_int(db, "SELECT coalesce(whole_from_ms, ?) FROM jvm WHERE id = ?",
                            SQL_INT(G_MININT64), SQL_INT(jvm_id));
    /* Segments go whole, so the last one may take the end a little further. */
    gint64 end_ms = db_int(db,
                           "SELECT max(coalesce(max(last_ms) + 1, ?2), ?2, ?3) FROM segment"
                           " WHERE jvm_id = ?1 AND first_ms < ?2 AND NOT kept AND +closed",
                           SQL_INT(jvm_id), SQL_INT(until_ms), SQL_INT(from_ms));
    db_run(db,
           MOMENTS "UPDATE segment SET kept = 1 WHERE jvm_id = ?1 AND first_ms < ?2 AND NOT kept"
                   " AND +closed AND" NEAR_FINDING("first_ms", "last_ms"),
           SQL_INT(jvm_id), SQL_INT(until_ms));
    g_autoptr(GArray) segments =
        db_ids_values(db,
                      "SELECT id FROM segment WHERE jvm_id = ? AND first_ms < ?"
                      " AND NOT kept AND +closed",
                      SQL_VALUES(SQL_INT(jvm_id), SQL_INT(until_ms)));
    delete_segments(db, jvm_id, segments);
    delete_measurements(db, jvm_id, from_ms, end_ms, FALSE);
    rollup_delete(db, jvm_id, LEVEL_TEN_MINUTES, G_MININT64, end_ms);
    db_run(db, "UPDATE jvm SET whole_from_ms = ? WHERE id = ?", SQL_INT(end_ms), SQL_INT(jvm_id));
}

gint64 expiry_oldest_kept_samples(Db *db, gint64 jvm_id) {
    return db_int(db,
                  "SELECT coalesce((SELECT first_ms FROM segment WHERE jvm_id = ? AND kept"
                  " ORDER BY first_ms LIMIT 1), ?)",
                  SQL_INT(jvm_id), SQL_INT(G_MAXINT64));
}

gint64 expire_kept_samples(Db *db, gint64 jvm_id, gint64 first_ms) {
    gint64 until_ms =
        db_int(db, "SELECT max(last_ms, ?2) + 1 FROM segment WHERE jvm_id = ?1 AND first_ms = ?2",
               SQL_INT(jvm_id), SQL_INT(first_ms));
    delete_everything_before(db, jvm_id, until_ms);
    return until_ms;
}

gint64 expiry_oldest_rollups(Db *db, gint64 jvm_id) {
    return db_int(db,
                  "SELECT coalesce(min(ms), ?2) FROM ("
                  " SELECT min(start_ms) AS ms FROM bucket WHERE jvm_id = ?1 AND level = 2"
                  " UNION ALL SELECT min(start_ms) FROM tick_rollup WHERE jvm_id = ?1"
                  " UNION ALL SELECT min(time_ms) FROM histogram WHERE jvm_id = ?1"
                  " UNION ALL SELECT min(from_ms) FROM capture WHERE jvm_id = ?1)",
                  SQL_INT(jvm_id), SQL_INT(G_MAXINT64));
}

void expire_rollups(Db *db, gint64 jvm_id, gint64 until_ms) {
    delete_everything_before(db, jvm_id, until_ms);
    for (int level = 0; level < LEVEL_COUNT; level++)
        rollup_delete(db, jvm_id, level, G_MININT64, until_ms);
    db_run(db, "DELETE FROM tick_rollup WHERE jvm_id = ? AND start_ms < ?", SQL_INT(jvm_id),
           SQL_INT(until_ms));
}

gint64 expiry_oldest_history(Db *db, gint64 jvm_id) {
    return db_int(db,
                  "SELECT min(ms) FROM (SELECT ?2 AS ms"
                  " UNION ALL SELECT min(coalesce(ended_ms, time_ms)) FROM event WHERE jvm_id = ?1"
                  " UNION ALL SELECT min(time_ms) FROM heap_summary WHERE jvm_id = ?1"
                  " UNION ALL SELECT min(seen_ms) FROM finding WHERE jvm_id = ?1)",
                  SQL_INT(jvm_id), SQL_INT(expiry_oldest_rollups(db, jvm_id)));
}

void expire_history(Store *store, gint64 jvm_id, gint64 until_ms) {
    Db *db = store->db;
    const SqlValue *before = SQL_VALUES(SQL_INT(jvm_id), SQL_INT(until_ms));
    expire_rollups(db, jvm_id, until_ms);
    db_int_values(db, "DELETE FROM event WHERE jvm_id = ? AND coalesce(ended_ms, time_ms) < ?",
                  before);
    db_int_values(db, "DELETE FROM finding WHERE jvm_id = ? AND seen_ms < ?", before);
    g_autoptr(GArray) summaries =
        db_ids_values(db, "SELECT id FROM heap_summary WHERE jvm_id = ? AND time_ms < ?", before);
    db_run_for_each(db, "DELETE FROM heap_summary WHERE id = ?", summaries);
    db_run_for_each(db, "DELETE FROM heap_suspect WHERE summary_id = ?", summaries);

    if (expiry_oldest_history(db, jvm_id) != G_MAXINT64 || recorders_have_jvm(store, jvm_id))
        return;
    db_run(db, "DELETE FROM thread WHERE jvm_id = ?", SQL_INT(jvm_id));
    db_run(db, "DELETE FROM imported WHERE jvm_id = ?", SQL_INT(jvm_id));
    db_run(db, "DELETE FROM usual_wait WHERE jvm_id = ?", SQL_INT(jvm_id));
    db_run(db, "DELETE FROM listener WHERE jvm_id = ?", SQL_INT(jvm_id));
    db_run(db, "DELETE FROM outgoing WHERE jvm_id = ?", SQL_INT(jvm_id));
    db_run(db, "DELETE FROM jvm WHERE id = ?", SQL_INT(jvm_id));
}
