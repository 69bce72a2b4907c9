#include "query/series/metrics.h"

#include <math.h>

#include "cli/commands/commands.h"
#include "cli/query_command.h"
#include "util/units.h"

static const ParameterFlag FLAGS[] = {
    {"names", "NAME,...", "Print these metrics over time, such as heap_used_bytes"},
    {"step", "DURATION", "The length of a bucket, such as 1m"},
    {0},
};

static json_t *run(Query *query, GError **error) {
    g_hash_table_insert(query->parameters, "points", "30");
    return query_metrics(query, error);
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static json_t *value_at(const json_t *metric, const char *key, size_t bucket) {
    return json_array_get(json_object_get(metric, key), bucket);
}

static size_t bucket_count(const json_t *metric) {
    return json_array_size(json_object_get(metric, "mean"));
}

static json_t *time_of(const json_t *result, size_t bucket) {
    return json_integer(json_integer_value(json_object_get(result, "from_ms")) +
                        json_integer_value(json_object_get(result, "step_ms")) *
                            (json_int_t)bucket);
}

/* As text, because one column of the summary holds several units. NaN gives null. */
static json_t *shown(const json_t *metric, double value) {
    if (isnan(value))
        return json_null();
    const char *unit = text_of(metric, "unit");
    g_autoptr(GString) text = g_string_new(NULL);
    if (g_str_equal(unit, "bytes"))
        g_string_append(text, format_size((gint64)value).text);
    else if (g_str_equal(unit, "us"))
        g_string_append(text, format_duration(value / 1000).text);
    else
        g_string_append_printf(text, value < 100 ? "%.3g" : "%.0f", value);
    if (json_is_true(json_object_get(metric, "counter")))
        g_string_append(text, "/s");
    return json_string(text->str);
}

static double number_at(const json_t *metric, const char *key, size_t bucket) {
    const json_t *value = value_at(metric, key, bucket);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static double highest(const json_t *metric, const char *key) {
    double most = NAN;
    for (size_t i = 0; i < bucket_count(metric); i++)
        most = fmax(most, number_at(metric, key, i));
    return most;
}

/* The bars begin at zero, so that a small wobble does not look like a rise. */
static json_t *trend(const json_t *metric) {
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double most = highest(metric, "mean");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < bucket_count(metric); i++) {
        double mean = number_at(metric, "mean", i), share = mean > 0 ? mean / most : 0;
        g_string_append(text, isnan(mean) ? " " : BARS[lround(share * (G_N_ELEMENTS(BARS) - 1))]);
    }
    return json_string(text->str);
}

static void print_summary(const json_t *metrics) {
    static const Column COLUMNS[] = {
        {"name", "METRIC", CELL_PLAIN}, {"first", "FIRST", CELL_PLAIN},
        {"last", "LAST", CELL_PLAIN},   {"max", "MAX", CELL_PLAIN},
        {"trend", "TREND", CELL_PLAIN}, {0},
    };
    g_autoptr(Table) table = table_new(TABLE_TEXT, COLUMNS);
    const json_t *metric;
    size_t m;
    json_array_foreach (metrics, m, metric) {
        double first = NAN, last = NAN;
        for (size_t i = 0; i < bucket_count(metric); i++) {
            double mean = number_at(metric, "mean", i);
            first = isnan(first) ? mean : first;
            last = isnan(mean) ? last : mean;
        }
        g_autoptr(json_t) row =
            json_pack("{ss so so so so}", "name", text_of(metric, "name"), "first",
                      shown(metric, first), "last", shown(metric, last), "max",
                      shown(metric, highest(metric, "max")), "trend", trend(metric));
        table_add(table, row);
    }
    table_print(table);
}

/* A row for each bucket, with a mean and a maximum for each metric. */
static void print_over_time(const json_t *result, const json_t *metrics) {
    g_autoptr(GArray) columns = g_array_new(TRUE, TRUE, sizeof(Column));
    g_array_append_vals(columns, &(Column){"time_ms", "TIME", CELL_TIME_MS}, 1);
    const json_t *metric;
    size_t m;
    json_array_foreach (metrics, m, metric) {
        const char *name = text_of(metric, "name");
        g_autofree char *of_max = g_strconcat("max ", name, NULL);
        Column pair[] = {{name, name, CELL_PLAIN}, {g_intern_string(of_max), "MAX", CELL_PLAIN}};
        g_array_append_vals(columns, pair, 2);
    }
    const Column *all = (const Column *)columns->data;
    g_autoptr(Table) table = table_new(TABLE_TEXT, all);
    for (size_t i = 0; i < bucket_count(json_array_get(metrics, 0)); i++) {
        g_autoptr(json_t) row = json_pack("{so}", "time_ms", time_of(result, i));
        json_array_foreach (metrics, m, metric) {
            if (!json_is_number(value_at(metric, "mean", i)))
                continue;
            json_object_set_new(row, all[1 + 2 * m].key,
                                shown(metric, number_at(metric, "mean", i)));
            json_object_set_new(row, all[2 + 2 * m].key,
                                shown(metric, number_at(metric, "max", i)));
        }
        if (json_object_size(row) > 1)
            table_add(table, row);
    }
    table_print(table);
}

static void print_for_programs(const json_t *result, const json_t *metrics, TableFormat format) {
    static const Column COLUMNS[] = {{.key = "time_ms"},
                                     {.key = "name"},
                                     {.key = "unit"},
                                     {.key = "counter"},
                                     {.key = "mean"},
                                     {.key = "max"},
                                     {0}};
    g_autoptr(Table) table = table_new(format, COLUMNS);
    json_t *metric;
    size_t m;
    json_array_foreach (metrics, m, metric) {
        for (size_t i = 0; i < bucket_count(metric); i++) {
            g_autoptr(json_t) row = json_pack("{so}", "time_ms", time_of(result, i));
            json_object_update(row, metric);
            json_object_set(row, "mean", value_at(metric, "mean", i));
            json_object_set(row, "max", value_at(metric, "max", i));
            if (json_is_number(value_at(metric, "mean", i)))
                table_add(table, row);
        }
    }
    table_print(table);
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    const json_t *metrics = json_object_get(result, "metrics");
    if (format != TABLE_TEXT)
        print_for_programs(result, metrics, format);
    else if (parameter_text(query->parameters, "names"))
        print_over_time(result, metrics);
    else
        print_summary(metrics);

    json_int_t jvms = json_integer_value(json_object_get(result, "jvms"));
    if (!json_array_size(metrics))
        g_message("the selection has no such measurements; jstrata takes them only of JVMs that "
                  "it samples, and saved dumps have none");
    else if (format == TABLE_TEXT)
        g_message("the figures are means over %s, from %s to %s",
                  format_duration(json_number_value(json_object_get(result, "step_ms"))).text,
                  format_time(json_integer_value(json_object_get(result, "from_ms"))).text,
                  format_time(json_integer_value(json_object_get(result, "to_ms"))).text);
    if (jvms > 1)
        g_message("the figures are per JVM: they pool %" JSON_INTEGER_FORMAT " JVMs", jvms);
}

gboolean command_metrics(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {"Prints heap, GC, CPU and other measurements over time.",
                                         FLAGS, run, print, TRUE};
    return query_command_main(&COMMAND, argc, argv, error);
}
