#include "query/series/metrics.h"

#include <math.h>
#include <string.h>

#include "query/selection/values.h"
#include "query/series/axis.h"
#include "store/read/ticks.h"
#include "util/error.h"

typedef struct {
    double total; /* a counter's increases, or a gauge's values times their weights */
    double highest;
    gint64 weight_ms;
} Cell;

typedef struct {
    Axis axis;
    gboolean hourly;
    gboolean has_read;         /* anything of the present JVM */
    guint64 wanted;            /* a bit for each metric */
    Cell *cells[METRIC_COUNT]; /* NULL, or one a bucket */
    gboolean *spanned;         /* by bucket: a later tick stands for it */
} Grid;

const char *metric_unit(Metric metric) {
    return strrchr(METRICS[metric].name, '_') + 1;
}

static gboolean read_names(const char *text, guint64 *wanted, GError **error) {
    *wanted = text ? 0 : METRICS_ALL;
    g_auto(GStrv) names = g_strsplit(text ? text : "", ",", -1);
    for (char **name = names; *name; name++) {
        Metric metric;
        if (!metric_from_name(g_strstrip(*name), &metric))
            return fail(error, ERROR_USAGE, "\"%s\" is not a metric; man jstrata-sql lists them",
                        *name);
        *wanted |= METRIC_BIT(metric);
    }
    return TRUE;
}

static void add(Grid *grid, Metric metric, gint64 time_ms, Cell part) {
    if (!grid->cells[metric])
        grid->cells[metric] = g_new0(Cell, grid->axis.count);
    Cell *cell = &grid->cells[metric][axis_index(&grid->axis, time_ms)];
    cell->total += part.total;
    cell->highest = MAX(cell->highest, part.highest);
    cell->weight_ms += part.weight_ms;
}

static void add_tick(const Tick *tick, gpointer data) {
    Grid *grid = data;
    gint64 weight_ms = MAX(tick->weight_ms, 1);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        double value = (double)tick->values[metric];
        if (tick->values[metric] != METRIC_UNKNOWN)
            add(grid, metric, tick->time_ms,
                METRICS[metric].is_counter
                    ? (Cell){value, value * SECOND_MS / (double)weight_ms, weight_ms}
                    : (Cell){value * (double)weight_ms, value, weight_ms});
    }
    for (guint i = axis_index(&grid->axis, tick->time_ms);
         i > 0 && axis_start_ms(&grid->axis, i) > tick->time_ms - weight_ms; i--)
        grid->spanned[i - 1] = TRUE;
    grid->has_read = TRUE;
}

static void add_hour(const MetricHour *hour, gpointer data) {
    Grid *grid = data;
    if (grid->wanted & METRIC_BIT(hour->metric))
        add(grid, hour->metric, hour->start_ms,
            (Cell){hour->total, (double)hour->highest, hour->weight_ms});
    grid->has_read = TRUE;
}

static gboolean add_jvm(Grid *grid, const Query *query, gint64 jvm_id) {
    gint64 from_ms = query->selection->from_ms, to_ms = query->selection->to_ms;
    grid->has_read = FALSE;
    if (grid->hourly)
        ticks_read_hours(query->db, jvm_id, from_ms, to_ms, METRICS_ALL, add_hour, grid);
    else
        ticks_read(query->db, jvm_id, from_ms, to_ms, grid->wanted, add_tick, grid);
    return grid->has_read;
}

static json_t *metric_to_json(const Grid *grid, Metric metric) {
    gboolean is_counter = METRICS[metric].is_counter;
    json_t *means = json_array(), *highs = json_array();
    for (guint i = 0; i < grid->axis.count; i++) {
        const Cell *cell = &grid->cells[metric][i];
        double mean = cell->total * (is_counter ? SECOND_MS : 1) / (double)cell->weight_ms;
        gboolean has_high = cell->weight_ms && !(is_counter && grid->hourly);
        json_array_append_new(means, value_real(mean));
        json_array_append_new(highs, value_real(has_high ? cell->highest : NAN));
    }
    return json_pack("{ss ss sb so so}", "name", METRICS[metric].name, "unit", metric_unit(metric),
                     "counter", is_counter, "mean", means, "max", highs);
}

json_t *query_metrics(Query *query, GError **error) {
    Grid grid = {0};
    if (!read_names(parameter_text(query->parameters, "names"), &grid.wanted, error) ||
        !axis_choose(query, AXIS_OVER_ROLLUPS, &grid.axis, error))
        return NULL;
    grid.hourly = grid.axis.step_ms % HOUR_MS == 0;
    g_autofree gboolean *spanned = grid.spanned = g_new0(gboolean, grid.axis.count);
    gint64 jvms = 0;
    for (guint i = 0; grid.axis.count && i < query_jvm_count(query); i++)
        jvms += add_jvm(&grid, query, query_jvm(query, i)->id);

    json_t *result = axis_to_json(&grid.axis), *metrics = json_array();
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (grid.cells[metric])
            json_array_append_new(metrics, metric_to_json(&grid, metric));
        g_free(grid.cells[metric]);
    }
    json_t *spans = json_array();
    for (guint i = 0; i < grid.axis.count; i++)
        json_array_append_new(spans, json_boolean(spanned[i]));
    json_object_set_new(result, "spanned", spans);
    json_object_set_new(result, "jvms", json_integer(jvms));
    json_object_set_new(result, "metrics", metrics);
    return query_result(query, result, error);
}
