#include "store/write/pending_row.h"

struct PendingRow {
    gint64 time_ms, ended_ms;
    char *kind, *text;

    /* Of a finding */
    char *key, *severity, *cause_key, *cause_jvm, *evidence;
    gint64 seen_ms;
    gboolean is_unresolved;
    guint64 subjects[2];
};

PendingRow *pending_row_from_event(gint64 time_ms, gint64 ended_ms, const char *kind,
                                   const char *text) {
    PendingRow *row = g_new0(PendingRow, 1);
    row->time_ms = time_ms;
    row->ended_ms = ended_ms;
    row->kind = g_strdup(kind);
    row->text = g_utf8_make_valid(text, -1);
    return row;
}

PendingRow *pending_row_from_finding(const Finding *finding) {
    PendingRow *row = pending_row_from_event(finding->started_ms, finding->ended_ms, finding->kind,
                                             finding->summary);
    row->key = g_strdup(finding->key);
    row->severity = g_strdup(finding->severity);
    row->cause_key = g_strdup(finding->cause_key);
    row->cause_jvm = g_strdup(finding->cause_jvm);
    row->evidence = json_dumps(finding->evidence, JSON_COMPACT | JSON_REAL_PRECISION(6));
    row->seen_ms = finding->seen_ms;
    row->is_unresolved = finding->is_unresolved;
    memcpy(row->subjects, finding->subjects, sizeof row->subjects);
    return row;
}

void pending_row_free(gpointer data) {
    PendingRow *row = data;
    g_free(row->kind);
    g_free(row->text);
    g_free(row->key);
    g_free(row->severity);
    g_free(row->cause_key);
    g_free(row->cause_jvm);
    free(row->evidence);
    g_free(row);
}

gboolean pending_row_same_subject(gconstpointer left, gconstpointer right) {
    const PendingRow *a = left, *b = right;
    if (a->key || b->key)
        return g_strcmp0(a->key, b->key) == 0;
    return a->time_ms == b->time_ms && g_str_equal(a->kind, b->kind);
}

static void write_event(const PendingRow *row, Db *db, gint64 jvm_id) {
    const SqlValue *values =
        SQL_VALUES(SQL_INT(jvm_id), SQL_INT(row->time_ms), SQL_TEXT(row->kind),
                   SQL_INT_IF(row->ended_ms, row->ended_ms), SQL_TEXT(row->text));
    db_int_values(db,
                  "UPDATE event SET ended_ms = ?4, text = ?5"
                  " WHERE (jvm_id, time_ms, kind) = (?1, ?2, ?3)",
                  values);
    if (!db_has_changed(db))
        db_int_values(
            db, "INSERT INTO event(jvm_id, time_ms, kind, ended_ms, text) VALUES (?, ?, ?, ?, ?)",
            values);
}

static void write_finding(const PendingRow *row, Db *db, gint64 jvm_id) {
    db_run(db,
           "INSERT OR REPLACE INTO finding VALUES"
           " ((SELECT id FROM finding WHERE jvm_id = ?1 AND key = ?2),"
           " ?1, ?2, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, coalesce(?, '{}'), ?, ?, ?,"
           " (SELECT id FROM jvm WHERE identity = ?))",
           SQL_INT(jvm_id), SQL_TEXT(row->key), SQL_TEXT(row->kind), SQL_TEXT(row->severity),
           SQL_INT(row->time_ms), SQL_INT(row->seen_ms), SQL_INT(row->ended_ms),
           SQL_TEXT(row->cause_key), SQL_INT(db_count_up(db, "finding_revision")),
           SQL_TEXT(row->text), SQL_TEXT(row->evidence), SQL_INT(row->is_unresolved),
           SQL_INT(row->subjects[0]), SQL_INT(row->subjects[1]), SQL_TEXT(row->cause_jvm));
}

void pending_row_write(const PendingRow *row, Db *db, gint64 jvm_id) {
    if (row->key)
        write_finding(row, db, jvm_id);
    else
        write_event(row, db, jvm_id);
}

void findings_end_abandoned(Db *db) {
    g_autoptr(Rows) open = db_query(db, "SELECT f.id FROM finding f JOIN jvm j ON j.id = f.jvm_id"
                                        " WHERE f.ended_ms IS NULL AND NOT j.imported");
    while (db_next(db, open))
        db_run(db,
               "UPDATE finding SET ended_ms = seen_ms, unresolved = 1, revision = ? WHERE id = ?",
               SQL_INT(db_count_up(db, "finding_revision")), SQL_INT(row_int(open, 0)));
}
