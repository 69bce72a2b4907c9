#include "cli/commands/commands.h"
#include "cli/query_command.h"
#include "query/threads/lanes.h"
#include "util/units.h"

enum { SHOWN_THREADS = 30 };

static const ParameterFlag FLAGS[] = {
    {"sort", "KEY", "busy, cpu or name"},
    {"limit", "N", "Print at most so many (in a table, 30)"},
    {"step", "DURATION", "The time that each letter stands for, such as 1m"},
    {0},
};

static const Column COLUMNS[] = {
    {"jvm_id", "JVM", CELL_PLAIN},
    {"busy_ms", "BUSY", CELL_DURATION_MS},
    {"total_ms", "OF", CELL_DURATION_MS},
    {"cpu_us", "CPU", CELL_DURATION_US},
    {"samples", NULL, CELL_PLAIN},
    {"from_ms", NULL, CELL_PLAIN},
    {"step_ms", NULL, CELL_PLAIN},
    {"lane", "ACTIVITY", CELL_PLAIN},
    {"thread_id", NULL, CELL_PLAIN},
    {"name", "THREAD", CELL_PLAIN},
    {"pool", NULL, CELL_PLAIN},
    {"virtual", NULL, CELL_PLAIN},
    {"peer_ms", NULL, CELL_PLAIN},
    {"peer", NULL, CELL_PLAIN}, /* last; it gets a heading if any thread has one */
    {0},
};

static json_t *run(Query *query, GError **error) {
    g_hash_table_insert(query->parameters, "points", "40"); /* a lane must fit in a terminal */
    if (!parameter_text(query->parameters, "sort"))
        g_hash_table_insert(query->parameters, "sort", "busy");
    return query_lanes(query, error);
}

static gint64 number_in(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    const json_t *threads = json_object_get(result, "threads");
    size_t count = json_array_size(threads);
    if (format == TABLE_TEXT && !parameter_text(query->parameters, "limit"))
        count = MIN(count, SHOWN_THREADS);
    Column columns[G_N_ELEMENTS(COLUMNS)];
    memcpy(columns, COLUMNS, sizeof columns);
    for (size_t i = 0; i < count; i++) {
        if (number_in(json_array_get(threads, i), "peer_ms"))
            columns[G_N_ELEMENTS(COLUMNS) - 2].heading = "MAIN PEER";
    }
    g_autoptr(Table) table = table_new(format, columns);
    for (size_t i = 0; i < count; i++) {
        json_t *thread = json_array_get(threads, i);
        json_object_set(thread, "from_ms", json_object_get(result, "from_ms"));
        json_object_set(thread, "step_ms", json_object_get(result, "step_ms"));
        table_add(table, thread);
    }
    table_print(table);

    if (!count)
        g_message("the selection has no thread");
    else if (format == TABLE_TEXT)
        g_message("each letter is %s, from %s: r running, b blocked, w waiting, n network, d disk, "
                  "s sleeping, i idle",
                  format_duration((double)number_in(result, "step_ms")).text,
                  format_time(number_in(result, "from_ms")).text);
    if (number_in(result, "total") > (gint64)count)
        g_message("these are %zu of %" G_GINT64_FORMAT " threads; see --limit", count,
                  number_in(result, "total"));
    query_command_note_expiry(query, "that time is left out");
}

gboolean command_threads(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {"Lists threads, and what each did over time.", FLAGS, run,
                                         print, FALSE};
    return query_command_main(&COMMAND, argc, argv, error);
}
