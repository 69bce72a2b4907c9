#include "query/calls/dependencies.h"

#include "cli/commands/commands.h"
#include "cli/query_command.h"

static const ParameterFlag FLAGS[] = {
    {"limit", "N", "The most rows (200)"},
    {0},
};

static const Column COLUMNS[] = {
    {"service", "SERVICE", CELL_PLAIN},
    {"peer", "WAITED FOR", CELL_PLAIN},
    {"peer_service", "WHICH IS", CELL_PLAIN},
    {"category", "CATEGORY", CELL_PLAIN},
    {"total_ms", "TOTAL", CELL_DURATION_MS},
    {"connecting_ms", "CONNECTING", CELL_DURATION_MS},
    {"samples", "SAMPLES", CELL_PLAIN},
    {"mean", "MEAN THREADS", CELL_ROUNDED},
    {0},
};

static void print(G_GNUC_UNUSED const Query *query, const json_t *result, TableFormat format) {
    const json_t *rows = json_object_get(result, "dependencies");
    table_print_rows(format, COLUMNS, rows);
    json_int_t total = json_integer_value(json_object_get(result, "total"));
    if (!total)
        g_message("no thread of the selection was seen waiting for a peer; only a live JVM's "
                  "samples have peers");
    if (total > (json_int_t)json_array_size(rows))
        g_message("these are %zu of %" JSON_INTEGER_FORMAT " rows; see --limit",
                  json_array_size(rows), total);
    query_command_note_peers(result);
    if (json_is_string(json_object_get(result, "note")))
        g_message("%s", json_string_value(json_object_get(result, "note")));
}

gboolean command_dependencies(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {"Shows which service waited for which service or address.",
                                         FLAGS, query_dependencies, print, FALSE};
    return query_command_main(&COMMAND, argc, argv, error);
}
