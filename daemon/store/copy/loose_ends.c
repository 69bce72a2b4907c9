#include "store/copy/loose_ends.h"

#include "store/format/layout.h"

static const char LOST_THREADS[] = "some names of threads";

static const char FIND_LOST_SEGMENTS[] =
    "CREATE TEMP TABLE lost AS"
    " SELECT id, jvm_id, first_ms, last_ms, abs(dumps) AS dumps FROM segment s WHERE dumps !="
    "  (SELECT count(*) FROM dump WHERE id BETWEEN s.id << 6 AND (s.id << 6) + 63)"
    " UNION ALL SELECT id >> 6, jvm_id, min(time_ms), max(time_ms), count(*) FROM dump"
    " WHERE id >> 6 NOT IN (SELECT id FROM segment) GROUP BY 1";

/* Neighbours make one gap. */
static const char ADD_GAPS[] =
    "INSERT INTO event(jvm_id, time_ms, ended_ms, kind, text)"
    " SELECT jvm_id, min(first_ms), max(last_ms), 'gap', 'dumps were lost to damage in the store'"
    " FROM (SELECT *, (SELECT max(first_ms) FROM segment s WHERE jvm_id = l.jvm_id"
    "  AND first_ms < l.first_ms) AS whole_ms FROM lost l) GROUP BY jvm_id, whole_ms";

static const char DELETE_SEGMENTS[] =
    "DELETE FROM segment WHERE id IN (SELECT id FROM lost);"
    "DELETE FROM dump WHERE id >> 6 IN (SELECT id FROM lost);"
    "DELETE FROM run WHERE segment_id NOT IN (SELECT id FROM segment);"
    "DELETE FROM lock_run WHERE segment_id NOT IN (SELECT id FROM segment);"
    "DELETE FROM level_run WHERE segment_id NOT IN (SELECT id FROM segment);";

static const char ADD_MISSING_ROWS[] =
    "INSERT INTO jvm(id, identity, service, imported)"
    " SELECT jvm_id, 'damaged ' || jvm_id, '" DAMAGED_NAME "', 0 FROM ("
    "  SELECT jvm_id FROM segment UNION SELECT jvm_id FROM bucket UNION SELECT jvm_id FROM finding"
    "  UNION SELECT jvm_id FROM event UNION SELECT jvm_id FROM tick_rollup"
    "  UNION SELECT jvm_id FROM heap_summary"
    "  UNION SELECT jvm_id FROM histogram UNION SELECT jvm_id FROM capture)"
    " WHERE jvm_id NOT IN (SELECT id FROM jvm) AND jvm_id NOT NULL;"
    "INSERT INTO thread SELECT thread_id, jvm_id, -thread_id, NULL, '" DAMAGED_NAME "', 0, 0,"
    "  min(segment_id), max(segment_id) FROM run JOIN segment s ON s.id = segment_id"
    " WHERE thread_id NOT IN (SELECT id FROM thread) GROUP BY thread_id;"
    "DELETE FROM listener WHERE jvm_id NOT IN (SELECT id FROM jvm);"
    "DELETE FROM histogram_row WHERE histogram_id NOT IN (SELECT id FROM histogram);"
    "DELETE FROM heap_suspect WHERE summary_id NOT IN (SELECT id FROM heap_summary);"
    "DELETE FROM capture_row WHERE capture_id NOT IN (SELECT id FROM capture);"
    "UPDATE capture_row SET stack_id = 0 WHERE stack_id NOT IN (SELECT id FROM stack);"
    "INSERT OR IGNORE INTO meta SELECT 'closed_segments', coalesce(max(closed), 0) FROM segment;"
    "INSERT OR IGNORE INTO meta SELECT 'finding_revision', coalesce(max(revision), 0) FROM "
    "finding;";

void loose_ends_tie(Db *db, GPtrArray *losses) {
    db_script(db, FIND_LOST_SEGMENTS);
    db_script(db, DELETE_SEGMENTS);
    db_script(db, ADD_GAPS);
    if (db_int(db, "SELECT 1 FROM run WHERE thread_id NOT IN (SELECT id FROM thread)") &&
        !g_ptr_array_find_with_equal_func(losses, LOST_THREADS, g_str_equal, NULL))
        g_ptr_array_add(losses, g_strdup(LOST_THREADS));
    db_script(db, ADD_MISSING_ROWS);
    gint64 dumps = db_int(db, "SELECT sum(dumps) FROM lost");
    if (dumps)
        g_ptr_array_add(
            losses, g_strdup_printf("%" G_GINT64_FORMAT " dumps, which now show as gaps", dumps));
}
