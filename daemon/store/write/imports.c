#include "store/write/imports.h"

gboolean imports_have(Store *store, guint64 digest) {
    return db_int(store_db(store), "SELECT 1 FROM imported WHERE digest = ?", SQL_INT(digest)) != 0;
}

void imports_note_last_dump(Store *store, guint64 digest, gint64 printed_ms) {
    db_run(store_db(store),
           "INSERT OR REPLACE INTO imported SELECT ?1, jvm_id, ?2, ?3 FROM segment"
           " WHERE id = ?2 >> 6",
           SQL_INT(digest), SQL_INT(store_last_dump_id(store)), SQL_INT(printed_ms));
}

gint64 imports_find_jvm(Store *store, const char *identity, char **service) {
    Db *db = store_db(store);
    g_autoptr(Rows) rows =
        db_query(db, "SELECT id, service FROM jvm WHERE identity = ?", SQL_TEXT(identity));
    if (!db_next(db, rows))
        return 0;
    *service = g_strdup(row_text(rows, 1));
    return row_int(rows, 0);
}

void imports_list(Store *store, gint64 jvm_id,
                  void (*visit)(const ImportedDump *dump, gpointer data), gpointer data) {
    Db *db = store_db(store);
    g_autoptr(Rows) rows = db_query(db,
                                    "SELECT d.id, i.printed_ms, d.time_ms, d.weight_ms, d.after_gap"
                                    " FROM imported i CROSS JOIN dump d ON d.id = i.dump_id"
                                    " WHERE i.jvm_id = ?",
                                    SQL_INT(jvm_id));
    while (db_next(db, rows)) {
        ImportedDump dump = {row_int(rows, 0), row_int(rows, 1), row_int(rows, 2), row_int(rows, 3),
                             row_int(rows, 4) != 0};
        visit(&dump, data);
    }
}

gboolean imports_reweigh(Store *store, const ImportedDump *dump) {
    return db_change(store_db(store),
                     "UPDATE dump SET weight_ms = ?2, after_gap = ?3 WHERE id = ?1"
                     " AND (weight_ms != ?2 OR after_gap != ?3)",
                     SQL_INT(dump->dump_id), SQL_INT(dump->weight_ms), SQL_INT(dump->after_gap));
}

void imports_forget_gaps(Store *store, gint64 jvm_id) {
    db_run(store_db(store), "DELETE FROM event WHERE jvm_id = ? AND kind = 'gap'", SQL_INT(jvm_id));
}

void imports_add_gap(Store *store, gint64 jvm_id, gint64 from_ms, gint64 to_ms) {
    db_run(store_db(store),
           "INSERT INTO event(jvm_id, time_ms, ended_ms, kind, text)"
           " VALUES (?, ?, ?, 'gap', 'the imported files have no dump of this time')",
           SQL_INT(jvm_id), SQL_INT(from_ms), SQL_INT(to_ms));
}
