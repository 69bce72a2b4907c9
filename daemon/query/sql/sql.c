#include "query/sql/sql.h"

#include <string.h>

#include "query/sandbox/limits.h"
#include "query/sql/functions.h"
#include "util/error.h"
#include "util/units.h"

#define ONLY_SELECT "only SELECT is allowed: SQL here is read-only, and sees only the store"

struct UserQuery {
    Db *db;
    Rows *rows;
    GHashTable *tables; /* that may be read */
    char *refusal;      /* the authorizer's reason */
    gint64 row_count;
};

/* Those that compute from their arguments alone, between spaces. */
static const char FUNCTIONS[] =
    " abs char coalesce format glob hex ifnull iif instr length like likelihood likely lower ltrim"
    " max min nullif printf quote random randomblob replace round rtrim sign soundex sqlite_version"
    " substr substring trim typeof unicode unlikely upper zeroblob"
    " avg count group_concat sum total percentile weighted_percentile regexp"
    " cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank"
    " row_number"
    " current_date current_time current_timestamp date datetime julianday strftime time unixepoch"
    " acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10"
    " log2 mod pi pow power radians sin sinh sqrt tan tanh trunc"
    " -> ->> json json_array json_array_length json_extract json_group_array json_group_object"
    " json_insert json_object json_patch json_quote json_remove json_replace json_set json_type"
    " json_valid ";

typedef struct {
    int id, value;
} Option;

static const Option LIMITS[] = {
    {SQLITE_LIMIT_ATTACHED, 0},       {SQLITE_LIMIT_LENGTH, 4 * 1024 * 1024},
    {SQLITE_LIMIT_COLUMN, 200},       {SQLITE_LIMIT_VDBE_OP, 100000},
    {SQLITE_LIMIT_EXPR_DEPTH, 500},   {SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000},
    {SQLITE_LIMIT_WORKER_THREADS, 0}, {SQLITE_LIMIT_SQL_LENGTH, SQL_MOST_QUERY_BYTES},
};

static const Option SWITCHES[] = {
    {SQLITE_DBCONFIG_DEFENSIVE, 1},
    {SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0},
    {SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0},
    {SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0},
    {SQLITE_DBCONFIG_DQS_DML, 0}, /* a mistyped "column" would silently be text */
    {SQLITE_DBCONFIG_DQS_DDL, 0},
};

static int deny(UserQuery *query, char *refusal) {
    g_free(query->refusal);
    query->refusal = refusal;
    return SQLITE_DENY;
}

static int authorize(void *data, int action, const char *first, const char *second,
                     G_GNUC_UNUSED const char *database, G_GNUC_UNUSED const char *view) {
    UserQuery *query = data;
    if (action == SQLITE_SELECT || action == SQLITE_RECURSIVE)
        return SQLITE_OK;
    if (action == SQLITE_READ) {
        /* count(*) over a WITH table arrives under that table's name, without a column. */
        if (!second || !*second || g_hash_table_contains(query->tables, first))
            return SQLITE_OK;
        return deny(query,
                    g_strdup_printf("%s is not allowed; man jstrata-sql lists the views", first));
    }
    if (action != SQLITE_FUNCTION)
        return deny(query, g_strdup(ONLY_SELECT));
    g_autofree char *word = g_strconcat(" ", second, " ", NULL);
    if (strcasestr(FUNCTIONS, word))
        return SQLITE_OK;
    return deny(query, g_strdup_printf("the function %s() is not allowed", second));
}

static void list_tables(UserQuery *query) {
    g_autoptr(Rows) rows =
        db_query(query->db, "SELECT name FROM sqlite_schema WHERE type = 'view' OR rootpage > 0 "
                            "UNION VALUES ('sqlite_master'), ('json_each'), ('json_tree')");
    while (db_next(query->db, rows))
        g_hash_table_add(query->tables, g_strdup(row_text(rows, 0)));
}

static gboolean guard(UserQuery *query, GError **error) {
    sqlite3 *connection = db_connection(query->db);
    list_tables(query);
    /* The first use of these two looks to an authorizer like a change of the schema. */
    db_script(query->db, "SELECT * FROM json_each('[]'), json_tree('[]'); PRAGMA query_only = ON");
    for (size_t i = 0; i < G_N_ELEMENTS(SWITCHES); i++)
        sqlite3_db_config(connection, SWITCHES[i].id, SWITCHES[i].value, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(LIMITS); i++)
        sqlite3_limit(connection, LIMITS[i].id, LIMITS[i].value);
    sqlite3_hard_heap_limit64(SQL_MOST_MEMORY_BYTES);
    sql_add_functions(connection);
    sqlite3_set_authorizer(connection, authorize, query);
    return db_ok(query->db, error);
}

static gboolean refuse(const UserQuery *query, GError **error) {
    sqlite3 *connection = db_connection(query->db);
    int code = sqlite3_errcode(connection) & 0xff;
    const char *message = sqlite3_errmsg(connection);
    if (query->refusal)
        return fail(error, ERROR_REFUSED, "%s", query->refusal);
    if (code == SQLITE_NOMEM)
        return fail(error, ERROR_REFUSED, "the query passed the limit of %s of memory",
                    format_size(MIN(SQL_MOST_MEMORY_BYTES, limits_memory_bytes())).text);
    if (code == SQLITE_TOOBIG)
        return fail(error, ERROR_REFUSED, "a value passed the limit of 4 MiB");
    if (code == SQLITE_FULL || code == SQLITE_IOERR)
        return fail(
            error, ERROR_REFUSED,
            "%s; a sort may have filled the disk, or passed the limit of %s for a temporary file",
            message, format_size(SQL_MOST_TEMPORARY_BYTES).text);
    if (g_str_has_prefix(message, "cannot modify"))
        return fail(error, ERROR_REFUSED, ONLY_SELECT);
    if (strstr(message, "\u00a0"))
        return fail(error, ERROR_REFUSED, "%s; it has no-break spaces: type plain ones", message);
    return fail(error, ERROR_REFUSED, "%s%s", message,
                g_str_has_prefix(message, "no such") ? "; man jstrata-sql lists the views" : "");
}

static gboolean prepare(UserQuery *query, const char *text, GError **error) {
    sqlite3 *connection = db_connection(query->db);
    const char *rest;
    if (strlen(text) > SQL_MOST_QUERY_BYTES)
        return fail(error, ERROR_REFUSED, "the query is over the limit of %d bytes",
                    SQL_MOST_QUERY_BYTES);
    text += g_str_has_prefix(text, "\ufeff") ? 3 : 0; /* SQLite 3.34 does not skip it */
    if (sqlite3_prepare_v2(connection, text, -1, &query->rows, &rest) != SQLITE_OK)
        return refuse(query, error);
    if (!query->rows)
        return fail(error, ERROR_USAGE, "the query is empty");
    /* VACUUM asks no authorizer. */
    if (!sqlite3_stmt_readonly(query->rows) || !sqlite3_column_count(query->rows))
        return fail(error, ERROR_REFUSED, ONLY_SELECT);
    if (sqlite3_bind_parameter_count(query->rows))
        return fail(error, ERROR_REFUSED, "the query has a parameter; write its value instead");
    sqlite3_stmt *second = NULL;
    gboolean is_alone =
        sqlite3_prepare_v2(connection, rest, -1, &second, NULL) == SQLITE_OK && !second;
    sqlite3_finalize(second);
    return is_alone || fail(error, ERROR_REFUSED, "only one statement is allowed");
}

UserQuery *user_query_open(const char *store_path, const char *text, GError **error) {
    g_autoptr(UserQuery) query = g_new0(UserQuery, 1);
    query->tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    query->db = db_open_reader(store_path, error);
    if (!query->db || !guard(query, error) || !prepare(query, text, error))
        return NULL;
    return g_steal_pointer(&query);
}

void user_query_free(UserQuery *query) {
    sqlite3_finalize(query->rows);
    g_clear_pointer(&query->db, db_close);
    g_hash_table_unref(query->tables);
    g_free(query->refusal);
    g_free(query);
}

Rows *user_query_rows(UserQuery *query) {
    return query->rows;
}

gboolean user_query_next(UserQuery *query, GError **error) {
    int code = sqlite3_step(query->rows);
    if (code != SQLITE_ROW)
        return code != SQLITE_DONE && refuse(query, error);
    if (++query->row_count <= SQL_MOST_ROWS)
        return TRUE;
    return fail(error, ERROR_REFUSED,
                "the result passed the limit of %d rows; add a LIMIT, or use sqlite3 -readonly",
                SQL_MOST_ROWS);
}
