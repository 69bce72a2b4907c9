#include "query/sql/sql.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/options.h"
#include "cli/output/table.h"
#include "query/sandbox/limits.h"
#include "query/sql/result.h"
#include "util/error.h"
#include "util/units.h"

static char *read_standard_input(GError **error) {
    g_autofree char *text = g_malloc0(SQL_MOST_QUERY_BYTES + 2);
    size_t length = fread(text, 1, SQL_MOST_QUERY_BYTES + 1, stdin);
    if (strlen(text) != length)
        return fail_null(error, ERROR_REFUSED, "the query is not UTF-8 text; save it as UTF-8");
    return g_steal_pointer(&text);
}

/* A query that opens with a -- comment would be taken for a flag, so it loses that line's text. */
static void skip_opening_comments(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (g_str_has_prefix(argv[i], "--") && strchr(argv[i], '\n'))
            argv[i] = strchr(argv[i], '\n');
    }
}

gboolean command_sql(int argc, char **argv, GError **error) {
    g_autofree char *db_flag = NULL, *format_flag = NULL, *timeout_flag = NULL;
    const GOptionEntry entries[] = {
        OPTION_DB(&db_flag),
        OPTION_FORMAT(&format_flag),
        OPTION_TEXT("timeout", &timeout_flag, "DURATION", "The time limit (15s)"),
        {0},
    };
    Usage usage = {"QUERY",
                   "Runs one read-only query; - reads it from standard input. See man jstrata-sql.",
                   1,
                   1,
                   {entries}};
    TableFormat format;
    gint64 timeout_ms = SQL_TIMEOUT_MS;
    skip_opening_comments(argc, argv);
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(format_flag, &format, error) ||
        (timeout_flag && !parse_duration(timeout_flag, &timeout_ms, error)))
        return FALSE;
    g_autofree char *text =
        g_str_equal(argv[1], "-") ? read_standard_input(error) : g_strdup(argv[1]);
    if (!text)
        return FALSE;
    g_autofree char *path = options_any_store(db_flag);
    limits_start(STDERR_FILENO, QUERY_MAX_MEMORY_BYTES);
    g_autoptr(SqlResult) result = sql_run(path, text, format, timeout_ms, error);
    if (result)
        table_print(result->table);
    return result != NULL;
}
