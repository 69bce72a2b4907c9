#include "query/series/categories.h"

#include "cli/commands/commands.h"
#include "cli/query_command.h"

static const ParameterFlag FLAGS[] = {
    {"by", "KEY", "category, peer, path, statement or request"},
    {"limit", "N", "How many application frames for each of them (20)"},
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

static json_t *caller_text(const json_t *caller, const char *indent) {
    const char *method = json_string_value(json_object_get(caller, "method"));
    if (!method)
        return json_sprintf("%s(no application frame)", indent);
    g_autoptr(GString) text = g_string_new(indent);
    frame_append_text(text, method, json_string_value(json_object_get(caller, "file")),
                      (int)json_integer_value(json_object_get(caller, "line")));
    return json_string(text->str);
}

/* For people, a long statement is not repeated beside each of its callers. */
static void name_group(json_t *group, const char *by) {
    const char *name = json_string_value(json_object_get(group, by));
    const char *service = json_string_value(json_object_get(group, "peer_service"));
    json_object_set_new(group, "caller",
                        service ? json_sprintf("%s (%s)", name, service) : json_string(name));
}

/* A row for each group, and under it one for each caller. */
static void print_flat(const json_t *categories, const char *by, TableFormat format) {
    gboolean is_outline = format == TABLE_TEXT && !g_str_equal(by, "category");
    g_autofree char *upper = g_ascii_strup(by, -1);
    g_autofree char *heading = g_strconcat(upper, ", AND ITS APPLICATION FRAMES", NULL);
    Column columns[G_N_ELEMENTS(COLUMNS)];
    memcpy(columns, COLUMNS, sizeof columns);
    columns[0].key = by;
    if (is_outline) {
        columns[0].heading = NULL;
        columns[G_N_ELEMENTS(COLUMNS) - 2].heading = heading;
    }
    g_autoptr(Table) table = table_new(format, columns);
    json_t *category, *caller;
    size_t i, k;
    json_array_foreach (categories, i, category) {
        json_object_set_new(category, "caller", json_string("(all)"));
        if (is_outline)
            name_group(category, by);
        table_add(table, category);
        json_array_foreach (json_object_get(category, "callers"), k, caller) {
            json_object_set(caller, by, json_object_get(category, by));
            json_object_set_new(caller, "caller", caller_text(caller, is_outline ? "  " : ""));
            table_add(table, caller);
        }
    }
    table_print(table);
}

static json_int_t total_ms(const json_t *group) {
    return json_integer_value(json_object_get(group, "total_ms"));
}

static void insert_by_total(json_t *groups, json_t *group) {
    size_t place = 0;
    while (place < json_array_size(groups) &&
           total_ms(json_array_get(groups, place)) >= total_ms(group))
        place++;
    json_array_insert(groups, place, group);
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    json_t *categories = json_object_get(result, "categories");
    json_t *futures = json_object_get(result, "futures");
    const char *by = parameter_text(query->parameters, "by") ?: "category";
    json_int_t total = json_integer_value(json_object_get(result, "total"));
    if (json_is_object(futures)) {
        insert_by_total(categories, futures);
        total++;
    }
    if (format == TABLE_JSON)
        table_print_rows(format, COLUMNS, categories);
    else
        print_flat(categories, by, format);
    if (total > (json_int_t)json_array_size(categories))
        g_message("these are the largest %zu of %" JSON_INTEGER_FORMAT
                  "; add a filter to see others",
                  json_array_size(categories), total);
    if (json_is_object(futures))
        g_message("the row \"future\" is time spent waiting for a future, which can be an external "
                  "call or other work in the same JVM");
    if (!total)
        g_message("no sample of the selection has a %s%s", by,
                  g_str_equal(by, "statement") || g_str_equal(by, "request")
                      ? "; jstrata reads those only with the setting read-requests"
                      : "");
    else if (json_integer_value(json_object_get(result, "jvms")) > 1)
        g_message("the mean and the percentiles count threads per JVM");
    query_command_note_peers(result);
    query_command_note_expiry(query, "that time is in the totals, but not in the percentiles");
}

gboolean command_categories(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {"Shows the time and the threads in each kind of call, or "
                                         "for each peer, statement or request.",
                                         FLAGS, query_categories, print, FALSE};
    return query_command_main(&COMMAND, argc, argv, error);
}
