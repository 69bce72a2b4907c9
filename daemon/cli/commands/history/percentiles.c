#include "query/series/percentiles.h"

#include "cli/commands/commands.h"
#include "cli/query_command.h"
#include "model/metric.h"
#include "query/series/dwells.h"
#include "query/series/metrics.h"
#include "util/error.h"
#include "util/span.h"

static const ParameterFlag FLAGS[] = {
    {"method", "METHOD", "Count the threads in package.Class.method"},
    {"series", "NAME",
     "Or class:C, package:P, dwell:M, pool:P, category:C, peer:P, statement:S, request:R, "
     "busy:POOL, queued:POOL, activity:A, threads, busy, or a metric"},
    {"step", "DURATION", "The length of a bucket, such as 1m"},
    {"histogram", NULL, "Print one histogram of the whole range instead"},
    {"bins", "N", "The most bins of the histogram (40)"},
    {"dwells", NULL, "List the longest dwells instead"},
    {"limit", "N", "How many dwells (20)"},
    {"virtual", "true|false", "Count in the dumps of virtual threads, or in the others"},
    {0},
};

static const Column BUCKET_COLUMNS[] = {
    {"time_ms", "TIME", CELL_TIME_MS}, {"dumps", "DUMPS", CELL_PLAIN}, {"p50", "P50", CELL_PLAIN},
    {"p90", "P90", CELL_PLAIN},        {"p95", "P95", CELL_PLAIN},     {"p99", "P99", CELL_PLAIN},
    {"max", "MAX", CELL_PLAIN},        {"mean", "MEAN", CELL_ROUNDED}, {"jvms", NULL, CELL_PLAIN},
    {"rollup", NULL, CELL_PLAIN},      {"virtual", NULL, CELL_PLAIN},  {0},
};

static const Column BIN_COLUMNS[] = {
    {"from", "FROM", CELL_PLAIN},
    {"to", "BELOW", CELL_PLAIN},
    {"dumps", "DUMPS", CELL_PLAIN},
    {"share", "SHARE", CELL_SHARE},
    {0},
};

static const Column DWELL_COLUMNS[] = {
    {"started_ms", "STARTED", CELL_TIME_MS},
    {"dwell_ms", "DWELL", CELL_DURATION_MS},
    {"dumps", "DUMPS", CELL_PLAIN},
    {"ongoing", "ONGOING", CELL_PLAIN},
    {"jvm_id", "JVM", CELL_PLAIN},
    {"thread_id", NULL, CELL_PLAIN},
    {"thread_name", "THREAD", CELL_PLAIN},
    {"top_method", "IN", CELL_PLAIN},
    {"stack", NULL, CELL_PLAIN},
    {0},
};

static gboolean has_flag(const Query *query, const char *flag) {
    return parameter_text(query->parameters, flag) != NULL;
}

static json_t *run(Query *query, GError **error) {
    /* A chart's hundreds of buckets would fill many screens, and each hold too few dumps. */
    g_hash_table_insert(query->parameters, "points", "30");
    if (has_flag(query, "histogram") && has_flag(query, "dwells"))
        return fail_null(error, ERROR_USAGE, "give --histogram or --dwells, not both");
    if (has_flag(query, "bins") && !has_flag(query, "histogram"))
        return fail_null(error, ERROR_USAGE, "--bins needs --histogram");
    if (has_flag(query, "limit") && !has_flag(query, "dwells"))
        return fail_null(error, ERROR_USAGE, "--limit needs --dwells");
    if (has_flag(query, "histogram"))
        return query_histogram(query, error);
    return has_flag(query, "dwells") ? query_dwells(query, error) : query_percentiles(query, error);
}

static double number_in(const json_t *row, const char *key) {
    return json_number_value(json_object_get(row, key));
}

static gboolean find_metric(const Query *query, Metric *metric) {
    Span name = span_of(parameter_text(query->parameters, "series") ?: "");
    span_skip(&name, "metric:");
    return metric_from_name(name.at, metric);
}

static gboolean is_of_metric(const Query *query) {
    return find_metric(query, &(Metric){0});
}

static gboolean holds_a_size(const Query *query, const char *key) {
    static const char *const VALUES[] = {"p50",  "p90",  "p95", "p99", "max",
                                         "mean", "from", "to",  NULL};
    Metric metric;
    return find_metric(query, &metric) && g_str_equal(metric_unit(metric), "bytes") &&
           g_strv_contains(VALUES, key);
}

static void print_notes(const Query *query, const json_t *rows) {
    double jvms = 0, highest = 0;
    const json_t *row;
    size_t i;
    json_array_foreach (rows, i, row) {
        jvms = MAX(jvms, number_in(row, "jvms"));
        highest = MAX(highest, MAX(number_in(row, "max"), number_in(row, "mean")));
    }
    if (jvms > 1)
        g_message("the figures are per JVM: a bucket pools up to %.0f JVMs", jvms);
    if (json_is_true(json_object_get(json_array_get(rows, 0), "virtual")))
        g_message("the figures count virtual threads; --virtual false counts the others");
    if (!json_array_size(rows))
        g_message("the selection has nothing of this series");
    else if (highest == 0 && !is_of_metric(query))
        g_message("the series is 0 throughout; names are matched in full, with their package");
}

/* The key is `dumps` for every series, but some count dwells or ticks. */
static void print_counted(const Query *query, TableFormat format, const Column *columns, gsize size,
                          const json_t *rows) {
    g_autofree Column *named = g_memdup2(columns, size);
    const char *series = parameter_text(query->parameters, "series");
    for (Column *column = named; series && column->key; column++) {
        if (g_str_equal(column->key, "dumps") && g_str_has_prefix(series, "dwell:"))
            column->heading = "DWELLS";
        else if (g_str_equal(column->key, "dumps") && is_of_metric(query))
            column->heading = "TICKS";
        else if (holds_a_size(query, column->key))
            column->kind = CELL_BYTES;
    }
    table_print_rows(format, named, rows);
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    if (has_flag(query, "histogram") && format == TABLE_JSON)
        print_json(result);
    else if (has_flag(query, "histogram"))
        print_counted(query, format, BIN_COLUMNS, sizeof BIN_COLUMNS,
                      json_object_get(result, "bins"));
    else if (has_flag(query, "dwells"))
        table_print_rows(format, DWELL_COLUMNS, result);
    else
        print_counted(query, format, BUCKET_COLUMNS, sizeof BUCKET_COLUMNS, result);

    if (has_flag(query, "histogram") && number_in(result, "jvms") > 1)
        g_message("the figures are per JVM: the histogram pools %.0f JVMs",
                  number_in(result, "jvms"));
    if (has_flag(query, "histogram") || has_flag(query, "dwells")) {
        if (!json_array_size(has_flag(query, "dwells") ? result : json_object_get(result, "bins")))
            g_message("the selection has nothing of this series");
        query_command_note_expiry(query, "that time is left out");
    } else {
        print_notes(query, result);
        query_command_note_expiry(query, "rollups give hourly means there, but no percentiles, "
                                         "dwells or thread names");
    }
}

gboolean command_percentiles(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {
        "Prints percentiles over time of threads, dwells or a metric.", FLAGS, run, print, FALSE};
    return query_command_main(&COMMAND, argc, argv, error);
}
