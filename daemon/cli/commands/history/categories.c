#include "query/series/categories.h"

#include "cli/commands/commands.h"
#include "cli/query_command.h"

static const ParameterFlag FLAGS[] = {
    {"limit", "N", "How many application frames for each category (20)"},
    {0},
};

static const Column COLUMNS[] = {
    {"category", "CATEGORY", CELL_PLAIN},
    {"total_ms", "TOTAL", CELL_DURATION_MS},
    {"samples", "SAMPLES", CELL_PLAIN},
    {"mean", "MEAN", CELL_ROUNDED},
    {"p50", "P50", CELL_PLAIN},
    {"p90", "P90", CELL_PLAIN},
    {"p95", "P95", CELL_PLAIN},
    {"p99", "P99", CELL_PLAIN},
    {"max", "MAX", CELL_PLAIN},
    {"caller", "CALLED FROM", CELL_PLAIN},
    {0},
};

static json_t *caller_text(const json_t *caller) {
    const char *method = json_string_value(json_object_get(caller, "method"));
    if (!method)
        return json_string("(no application frame)");
    g_autoptr(GString) text = g_string_new(NULL);
    frame_append_text(text, method, json_string_value(json_object_get(caller, "file")),
                      (int)json_integer_value(json_object_get(caller, "line")));
    return json_string(text->str);
}

/* A row for each category, and under it one for each caller. */
static void print_flat(const json_t *categories, TableFormat format) {
    g_autoptr(Table) table = table_new(format, COLUMNS);
    json_t *category, *caller;
    size_t i, k;
    json_array_foreach (categories, i, category) {
        json_object_set_new(category, "caller", json_string("(all)"));
        table_add(table, category);
        json_array_foreach (json_object_get(category, "callers"), k, caller) {
            json_object_set(caller, "category", json_object_get(category, "category"));
            json_object_set_new(caller, "caller", caller_text(caller));
            table_add(table, caller);
        }
    }
    table_print(table);
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    const json_t *categories = json_object_get(result, "categories");
    if (format == TABLE_JSON)
        table_print_rows(format, COLUMNS, categories);
    else
        print_flat(categories, format);
    if (!json_array_size(categories))
        g_message("no sample of the selection has a category");
    else if (json_integer_value(json_object_get(result, "jvms")) > 1)
        g_message("the mean and the percentiles count threads per JVM");
    query_command_note_expiry(query, "that time is in the totals, but not in the percentiles");
}

gboolean command_categories(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {
        "Shows the time and the threads in JDBC, HTTP and other calls, by application frame.",
        FLAGS, query_categories, print, FALSE};
    return query_command_main(&COMMAND, argc, argv, error);
}
