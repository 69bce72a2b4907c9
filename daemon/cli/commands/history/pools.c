#include "query/series/pools.h"

#include "cli/commands/commands.h"
#include "cli/query_command.h"

static const ParameterFlag FLAGS[] = {
    {"pool", "NAME", "Only this pool, such as 'http-nio-8080-exec-*'"},
    {"limit", "N", "The most pools (200)"},
    {0},
};

static const Column COLUMNS[] = {
    {"service", "SERVICE", CELL_PLAIN},     {"full_share", "FULL", CELL_SHARE},
    {"busy_p50", "BUSY P50", CELL_PLAIN},   {"busy_p99", "P99", CELL_PLAIN},
    {"busy_max", "MAX", CELL_PLAIN},        {"queued_p50", "QUEUED P50", CELL_PLAIN},
    {"queued_p99", "P99", CELL_PLAIN},      {"queued_max", "MAX", CELL_PLAIN},
    {"workers_max", "WORKERS", CELL_PLAIN}, {"maximum_max", "MAXIMUM", CELL_PLAIN},
    {"dumps", "DUMPS", CELL_PLAIN},         {"jvms", NULL, CELL_PLAIN},
    {"pool", "POOL", CELL_PLAIN},           {0},
};

static void flatten(json_t *pool, TableFormat format) {
    for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        const char *figure;
        json_t *value;
        json_object_foreach (json_object_get(pool, GAUGE_NAMES[gauge]), figure, value) {
            g_autofree char *key = g_strconcat(GAUGE_NAMES[gauge], "_", figure, NULL);
            json_object_set(pool, key, value);
        }
    }
    if (format == TABLE_TEXT &&
        json_number_value(json_object_get(pool, "maximum_max")) >= G_MAXINT32)
        json_object_set_new(pool, "maximum_max", json_string("no limit"));
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    const json_t *pools = json_object_get(result, "pools");
    size_t count = json_array_size(pools);
    json_int_t jvms = 0, total = json_integer_value(json_object_get(result, "total"));
    for (size_t i = 0; i < count; i++) {
        jvms = MAX(jvms, json_integer_value(json_object_get(json_array_get(pools, i), "jvms")));
        if (format != TABLE_JSON)
            flatten(json_array_get(pools, i), format);
    }
    table_print_rows(format, COLUMNS, pools);
    if (!count)
        g_message("the selection has no pool levels; jstrata reads them from a live JVM's memory");
    if (jvms > 1)
        g_message("the figures are per JVM");
    if (total > (json_int_t)count)
        g_message("these are %zu of %" JSON_INTEGER_FORMAT " pools; see --limit", count, total);
    query_command_note_expiry(query, "that time is left out");
}

gboolean command_pools(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {"Shows how full each pool of threads or connections was.",
                                         FLAGS, query_pools, print, TRUE};
    return query_command_main(&COMMAND, argc, argv, error);
}
