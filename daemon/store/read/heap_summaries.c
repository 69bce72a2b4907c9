#include "store/read/heap_summaries.h"

#include "store/format/json_rows.h"

#define JOINED " FROM heap_summary h JOIN jvm j ON j.id = h.jvm_id "

json_t *heap_summaries_read(Db *db, const char *service) {
    if (db_format(db) == 1)
        return json_array();
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT h.id AS summary_id, jvm_id, service, pid, time_ms, objects, bytes, (SELECT summary"
        " FROM heap_suspect WHERE summary_id = h.id AND rank = 1) AS first_suspect" JOINED
        "WHERE service = coalesce(?, service) ORDER BY time_ms DESC LIMIT 200",
        SQL_TEXT(service));
    return value_of_rows(db, rows);
}

json_t *heap_summary_read(Db *db, gint64 id) {
    if (db_format(db) == 1)
        return NULL;
    g_autoptr(Rows) row =
        db_query(db, "SELECT report, jvm_id, service, pid" JOINED "WHERE h.id = ?", SQL_INT(id));
    if (!db_next(db, row))
        return NULL;
    json_t *report = json_loads(row_text(row, 0) ?: "", 0, NULL);
    if (json_object_update_new(report, json_pack("{sI so so so}", "summary_id", (json_int_t)id,
                                                 "jvm_id", value_of_column(row, 1), "service",
                                                 value_of_column(row, 2), "pid",
                                                 value_of_column(row, 3))) == 0)
        return report;
    json_decref(report);
    db_fail_damaged(db, "heap_summary", id);
    return NULL;
}

gint64 heap_summary_before(Db *db, const char *service, gint64 time_ms) {
    if (db_format(db) == 1)
        return 0;
    return db_int(db,
                  "SELECT h.id" JOINED "WHERE service = ? AND time_ms < ? AND NOT truncated"
                  " ORDER BY time_ms DESC LIMIT 1",
                  SQL_TEXT(service), SQL_INT(time_ms));
}
