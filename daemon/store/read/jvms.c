#include "store/read/jvms.h"

#include "store/format/json_rows.h"
#include "store/format/layout.h"

gint64 jvms_find(Db *db, const char *identity) {
    return db_int(db, "SELECT id FROM jvm WHERE identity = ?", SQL_TEXT(identity));
}

gboolean jvms_have_service(Db *db, const char *service) {
    return db_int(db, "SELECT 1 FROM jvm WHERE service = ? LIMIT 1", SQL_TEXT(service)) != 0;
}

static void running_jvm_free(gpointer data) {
    RunningJvm *jvm = data;
    g_free(jvm->identity);
    g_free(jvm->unsafe);
    g_free(jvm);
}

GPtrArray *jvms_running(Db *db) {
    GPtrArray *jvms = g_ptr_array_new_with_free_func(running_jvm_free);
    g_autoptr(Rows) rows = db_query(db, "SELECT id, pid, identity, unsafe FROM jvm"
                                        " WHERE NOT imported AND ended_ms IS NULL AND pid > 0");
    while (db_next(db, rows)) {
        RunningJvm jvm = {row_int(rows, 0), (int)row_int(rows, 1), g_strdup(row_text(rows, 2)),
                          g_strdup(row_text(rows, 3))};
        g_ptr_array_add(jvms, g_memdup2(&jvm, sizeof jvm));
    }
    return jvms;
}

char **jvms_services_sampled_since(Db *db, gint64 time_ms) {
    g_autoptr(GStrvBuilder) services = g_strv_builder_new();
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT DISTINCT service FROM jvm WHERE NOT imported"
        " AND EXISTS (SELECT 1 FROM dump WHERE jvm_id = jvm.id AND time_ms > ?) ORDER BY 1",
        SQL_INT(time_ms));
    while (db_next(db, rows))
        g_strv_builder_add(services, row_text(rows, 0));
    return g_strv_builder_end(services);
}

/* Each subquery is one step into an index. A rollup counts only where samples have expired. */
static const char HISTORY[] =
    "SELECT ended_ms IS NULL AND NOT imported,"
    " (SELECT min(time_ms) FROM dump WHERE jvm_id = ?1),"
    " (SELECT max(time_ms) + 1 FROM dump WHERE jvm_id = ?1),"
    " (SELECT min(time_ms) FROM tick WHERE jvm_id = ?1),"
    " (SELECT max(time_ms) + 1 FROM tick WHERE jvm_id = ?1),"
    " (SELECT min(start_ms) FROM bucket"
    "  WHERE jvm_id = ?1 AND level = ?2 AND start_ms < whole_from_ms),"
    " (SELECT min(max(start_ms) + ?3, whole_from_ms, coalesce(ended_ms + 1, whole_from_ms))"
    "  FROM bucket WHERE jvm_id = ?1 AND level = ?2 AND start_ms < whole_from_ms) "
    "FROM jvm WHERE id = ?1";

static const char INSPECTED[] =
    "SELECT (SELECT min(time_ms) FROM histogram WHERE jvm_id = ?1),"
    " (SELECT max(time_ms) + 1 FROM histogram WHERE jvm_id = ?1),"
    " (SELECT min(from_ms) FROM capture WHERE jvm_id = ?1),"
    " (SELECT to_ms FROM capture WHERE jvm_id = ?1 ORDER BY from_ms DESC LIMIT 1)";

/* From `column` on, the row has pairs of a start and an end. */
static void widen(JvmHistory *history, Rows *rows, int column) {
    for (; column < sqlite3_column_count(rows); column += 2) {
        if (row_is_null(rows, column))
            continue;
        gboolean is_first = history->from_ms == history->to_ms;
        gint64 from_ms = row_int(rows, column), to_ms = row_int(rows, column + 1);
        history->from_ms = is_first ? from_ms : MIN(history->from_ms, from_ms);
        history->to_ms = is_first ? to_ms : MAX(history->to_ms, to_ms);
    }
}

JvmHistory jvm_history(Db *db, gint64 jvm_id) {
    g_autoptr(Rows) rows =
        db_query(db, HISTORY, SQL_INT(jvm_id), SQL_INT(LEVEL_HOUR), SQL_INT(HOUR_MS));
    JvmHistory history = {0};
    if (db_next(db, rows)) {
        history.is_live = row_int(rows, 0) != 0;
        widen(&history, rows, 1);
    }
    return history;
}

JvmHistory jvm_whole_history(Db *db, gint64 jvm_id) {
    JvmHistory history = jvm_history(db, jvm_id);
    g_autoptr(Rows) rows = db_query(db, INSPECTED, SQL_INT(jvm_id));
    if (db_next(db, rows))
        widen(&history, rows, 0);
    if (db_format(db) == 1)
        return history;
    g_autoptr(Rows) summaries =
        db_query(db, "SELECT min(time_ms), max(time_ms) + 1 FROM heap_summary WHERE jvm_id = ?",
                 SQL_INT(jvm_id));
    if (db_next(db, summaries))
        widen(&history, summaries, 0);
    return history;
}

GArray *jvms_with_history(Db *db, const GArray *jvm_ids, gint64 from_ms, gint64 to_ms) {
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT j.value FROM json_each(?1) j WHERE "
        "EXISTS (SELECT 1 FROM dump WHERE jvm_id = j.value AND time_ms >= ?2 AND time_ms < ?3) OR "
        "EXISTS (SELECT 1 FROM tick WHERE jvm_id = j.value AND time_ms >= ?2 AND time_ms < ?3) OR "
        "EXISTS (SELECT 1 FROM event WHERE jvm_id = j.value AND time_ms >= ?2 AND time_ms < ?3) OR "
        "EXISTS (SELECT 1 FROM finding WHERE jvm_id = j.value AND started_ms < ?3 "
        "  AND coalesce(ended_ms, seen_ms) >= ?2) OR "
        "EXISTS (SELECT 1 FROM capture WHERE jvm_id = j.value AND to_ms >= ?2 AND from_ms < ?3) OR "
        "EXISTS (SELECT 1 FROM bucket WHERE jvm_id = j.value AND level = ?4 "
        "  AND start_ms >= ?2 AND start_ms + ?5 <= ?3)",
        SQL_IDS(jvm_ids), SQL_INT(from_ms), SQL_INT(to_ms), SQL_INT(LEVEL_HOUR), SQL_INT(HOUR_MS));
    while (db_next(db, rows))
        g_array_append_vals(ids, &(gint64){row_int(rows, 0)}, 1);
    return ids;
}

json_t *jvms_describe(Db *db, const GArray *jvm_ids) {
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT id AS jvm_id, service, host, pid, started_ms, ended_ms, java_version, vm_name,"
        " main_class, user, unit, container, pod, collector, flags, command, imported,"
        " whole_from_ms AS samples_from_ms,"
        " (SELECT max(ended_ms) FROM event WHERE jvm_id = jvm.id AND time_ms = jvm.ended_ms"
        "  AND kind = 'exit') AS ended_by_ms "
        "FROM jvm WHERE id IN (SELECT value FROM json_each(?)) "
        "ORDER BY service, started_ms DESC, id DESC",
        SQL_IDS(jvm_ids));
    return value_of_rows(db, rows);
}

static const char SERVICES[] =
    "SELECT service, count(*) AS jvms, sum(ended_ms IS NULL AND NOT imported) AS live_jvms,"
    " min(imported) AS imported, max(id) AS latest_jvm_id, "
    " (SELECT java_version FROM jvm WHERE service = j.service ORDER BY id DESC) AS java_version,"
    " sum((SELECT count(*) FROM finding WHERE jvm_id = j.id AND ended_ms IS NULL))"
    "  AS open_findings "
    "FROM jvm j WHERE id IN (SELECT value FROM json_each(?)) GROUP BY service ORDER BY service";

json_t *jvms_by_service(Db *db, const GArray *jvm_ids) {
    g_autoptr(Rows) rows = db_query(db, SERVICES, SQL_IDS(jvm_ids));
    return value_of_rows(db, rows);
}
