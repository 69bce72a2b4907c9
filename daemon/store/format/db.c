#include "store/format/db.h"

#include "store/format/layout.h"
#include <errno.h>

#include "util/error.h"

struct Db {
    sqlite3 *connection;
    GHashTable *statements; /* by their SQL */
    GError *failure;
    int format;
    Rules *other_rules;
};

static void finalize(gpointer statement) {
    sqlite3_finalize(statement);
}

Db *db_wrap(sqlite3 *connection) {
    Db *db = g_new0(Db, 1);
    db->connection = connection;
    db->format = STORE_FORMAT;
    db->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    return db;
}

void db_close(Db *db) {
    g_hash_table_unref(db->statements);
    sqlite3_close(db->connection);
    g_clear_error(&db->failure);
    g_clear_pointer(&db->other_rules, rules_unref);
    g_free(db);
}

sqlite3 *db_connection(Db *db) {
    return db->connection;
}

const char *db_path(Db *db) {
    return sqlite3_db_filename(db->connection, "main");
}

int db_format(const Db *db) {
    return db->format;
}

void db_set_format(Db *db, int format) {
    db->format = format;
}

void db_follow_rules(Db *db, Rules *rules) {
    if (db_meta(db, "rules") != (gint64)rules_digest(rules))
        db->other_rules = rules_ref(rules);
}

const Rules *db_other_rules(const Db *db) {
    return db->other_rules;
}

static gboolean succeeded(Db *db, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return TRUE;
    const char *message = sqlite3_errmsg(db->connection);
    int cause = sqlite3_system_errno(db->connection);
    const char *path = db_path(db);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB ||
        (sqlite3_extended_errcode(db->connection) == SQLITE_IOERR_READ && cause == EIO))
        return fail(&db->failure, ERROR_DAMAGED, "%s: the store is damaged (%s); see jstrata check",
                    path, message);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        return fail(&db->failure, ERROR_FAILED, "%s: %s (%s)", path, message, g_strerror(cause));
    return fail(&db->failure, ERROR_FAILED, "%s: %s", path, message);
}

static char *ids_to_json(const GArray *ids) {
    GString *json = g_string_new("[");
    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(json, "%s%" G_GINT64_FORMAT, i ? "," : "",
                               g_array_index(ids, gint64, i));
    return g_string_free(g_string_append_c(json, ']'), FALSE);
}

static int bind_value(sqlite3_stmt *statement, int index, const SqlValue *value) {
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->text, -1, SQLITE_TRANSIENT);
    case SQLITE_BLOB:
        return sqlite3_bind_blob(statement, index, value->bytes->data ?: (const guint8 *)"",
                                 (int)value->bytes->len, SQLITE_TRANSIENT);
    case SQL_TYPE_IDS:
        return sqlite3_bind_text(statement, index, ids_to_json(value->ids), -1, g_free);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

Rows *db_query_values(Db *db, const char *sql, const SqlValue *values) {
    if (db->failure)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(db->statements, sql);
    if (!statement) {
        if (!succeeded(db, sqlite3_prepare_v3(db->connection, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                              &statement, NULL)))
            return NULL;
        g_hash_table_insert(db->statements, g_strdup(sql), statement);
    }
    for (int i = 0; values[i].type; i++) {
        if (!succeeded(db, bind_value(statement, i + 1, &values[i])))
            return NULL;
    }
    return statement;
}

gboolean db_next(Db *db, Rows *rows) {
    if (db->failure)
        return FALSE;
    int code = sqlite3_step(rows);
    return succeeded(db, code) && code == SQLITE_ROW;
}

void db_finish(Rows *rows) {
    sqlite3_reset(rows);
}

gint64 db_int_values(Db *db, const char *sql, const SqlValue *values) {
    g_autoptr(Rows) rows = db_query_values(db, sql, values);
    if (!db_next(db, rows))
        return 0;
    gint64 value = row_int(rows, 0);
    while (db_next(db, rows))
        continue;
    return value;
}

gboolean db_has_changed(Db *db) {
    return !db->failure && sqlite3_changes(db->connection) > 0;
}

GArray *db_ids_values(Db *db, const char *sql, const SqlValue *values) {
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(Rows) rows = db_query_values(db, sql, values);
    while (db_next(db, rows))
        g_array_append_vals(ids, &(gint64){row_int(rows, 0)}, 1);
    return ids;
}

void db_run_for_each(Db *db, const char *sql, const GArray *ids) {
    for (guint i = 0; i < ids->len; i++)
        db_run(db, sql, SQL_INT(g_array_index(ids, gint64, i)));
}

gint64 db_count_up(Db *db, const char *key) {
    db_run(db, "INSERT INTO meta VALUES (?, 1) ON CONFLICT(key) DO UPDATE SET value = value + 1",
           SQL_TEXT(key));
    return db_meta(db, key);
}

gint64 db_last_id(Db *db) {
    return db->failure ? 0 : sqlite3_last_insert_rowid(db->connection);
}

void db_script(Db *db, const char *sql) {
    if (!db->failure)
        succeeded(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

void db_fail(Db *db, const GError *cause) {
    if (!db->failure)
        db->failure = g_error_copy(cause);
}

void db_fail_damaged(Db *db, const char *table, gint64 id) {
    if (!db->failure)
        g_set_error(&db->failure, JSTRATA_ERROR, ERROR_DAMAGED,
                    "%s: the store is damaged (%s %" G_GINT64_FORMAT
                    " cannot be read); see jstrata check",
                    db_path(db), table, id);
}

gboolean db_ok(Db *db, GError **error) {
    if (db->failure && error)
        g_propagate_error(error, g_error_copy(db->failure));
    return !db->failure;
}

void db_forget_error(Db *db) {
    g_clear_error(&db->failure);
}
