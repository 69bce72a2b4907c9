/* One SQLite connection, for one thread at a time, with cached statements and a sticky error:
 * after a failure every call does nothing, so a caller runs its statements and asks db_ok() once.
 */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "diagnose/rules.h"

typedef struct Db Db;

/* Opens a store read-only. Refuses a missing file, one that is no store, and a newer format. */
Db *db_open_reader(const char *path, GError **error);
void db_close(Db *db);

/* Takes over an open connection. */
Db *db_wrap(sqlite3 *connection);
sqlite3 *db_connection(Db *db);
const char *db_path(Db *db);

/* The store's format. A reader may meet format 1, and a writer never does. */
int db_format(const Db *db);
void db_set_format(Db *db, int format);

/* Makes a reader classify samples by these rules. If the store's are different, db_other_rules()
 * then gives them. Otherwise it is NULL. */
void db_follow_rules(Db *db, Rules *rules);
const Rules *db_other_rules(const Db *db);

typedef struct {
    int type;
    union {
        gint64 integer;
        double real;
        const char *text;
        const GArray *ids;
        const GByteArray *bytes;
    };
} SqlValue;

#define SQL_INT(value) ((SqlValue){.type = SQLITE_INTEGER, .integer = (gint64)(value)})
#define SQL_REAL(value) ((SqlValue){.type = SQLITE_FLOAT, .real = (value)})
#define SQL_TEXT(value) ((SqlValue){.type = SQLITE_TEXT, .text = (value)}) /* NULL stays NULL */
#define SQL_BLOB(value) ((SqlValue){.type = SQLITE_BLOB, .bytes = (value)})
#define SQL_NULL ((SqlValue){.type = SQLITE_NULL})
#define SQL_INT_IF(known, value) ((known) ? SQL_INT(value) : SQL_NULL)

/* Binds an array of gint64 as JSON, for `IN (SELECT value FROM json_each(?))`. */
#define SQL_IDS(value) ((SqlValue){.type = SQL_TYPE_IDS, .ids = (value)})
enum { SQL_TYPE_IDS = -1 };

/* A statement's rows. Declare it g_autoptr(Rows), so that it is reset however the loop ends.
 * Statements are cached by their text, so one cannot be nested within itself. */
typedef sqlite3_stmt Rows;

Rows *db_query_values(Db *db, const char *sql, const SqlValue *values);
gboolean db_next(Db *db, Rows *rows);
void db_finish(Rows *rows);

/* The first column of the first row, or 0; the statement is run to its end. */
gint64 db_int_values(Db *db, const char *sql, const SqlValue *values);

/* Each takes the SQL, then one SQL_... value for each parameter. */
#define SQL_VALUES(...) ((const SqlValue[]){SQL_NULL, ##__VA_ARGS__, {0}} + 1)
#define db_query(db, sql, ...) db_query_values(db, sql, SQL_VALUES(__VA_ARGS__))
#define db_int(db, sql, ...) db_int_values(db, sql, SQL_VALUES(__VA_ARGS__))
#define db_run(db, sql, ...) ((void)db_int(db, sql, __VA_ARGS__))

/* Runs an INSERT, and gives the new rowid. */
#define db_insert(db, sql, ...) (db_run(db, sql, __VA_ARGS__), db_last_id(db))
gint64 db_last_id(Db *db);

/* Runs an UPDATE or a DELETE, and says whether it met a row. RHEL 9's SQLite, 3.34, has no
 * RETURNING, and needs the columns of every ON CONFLICT. */
#define db_change(db, sql, ...) (db_run(db, sql, __VA_ARGS__), db_has_changed(db))
gboolean db_has_changed(Db *db);

/* The first column of every row, as an array of gint64. */
GArray *db_ids_values(Db *db, const char *sql, const SqlValue *values);

/* Runs a statement once for each id, which is its one parameter. */
void db_run_for_each(Db *db, const char *sql, const GArray *ids);

/* A hint for WITH name AS (...). */
#if SQLITE_VERSION_NUMBER >= 3035000
#define MATERIALIZED " MATERIALIZED "
#else
#define MATERIALIZED " "
#endif

/* A number from the store's table `meta`, or 0. */
#define db_meta(db, key) db_int(db, "SELECT value FROM meta WHERE key = ?", SQL_TEXT(key))

/* Adds 1 to that number, and gives the result. */
gint64 db_count_up(Db *db, const char *key);

/* Runs several statements, without parameters. */
void db_script(Db *db, const char *sql);

static inline gint64 row_int(Rows *rows, int column) {
    return sqlite3_column_int64(rows, column);
}

static inline double row_real(Rows *rows, int column) {
    return sqlite3_column_double(rows, column);
}

/* NULL for SQL's NULL. It lasts until the next row. */
static inline const char *row_text(Rows *rows, int column) {
    return (const char *)sqlite3_column_text(rows, column);
}

typedef struct {
    const guint8 *bytes;
    gsize length;
} Blob;

/* It lasts until the next row. */
static inline Blob row_blob(Rows *rows, int column) {
    const guint8 *bytes = sqlite3_column_blob(rows, column);
    return (Blob){bytes, (gsize)sqlite3_column_bytes(rows, column)};
}

static inline gboolean row_is_null(Rows *rows, int column) {
    return sqlite3_column_type(rows, column) == SQLITE_NULL;
}

/* Fails as a statement would, for a cause that the caller has met. The first failure is kept. */
void db_fail(Db *db, const GError *cause);

/* Fails with "the store is damaged", for a row that makes no sense. */
void db_fail_damaged(Db *db, const char *table, gint64 id);

/* FALSE, with the cause, if a call has failed since the last db_forget_error(). */
gboolean db_ok(Db *db, GError **error);
void db_forget_error(Db *db);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rows, db_finish)
