#include "query/series/timeline.h"

#include <math.h>

#include "query/calls/futures.h"
#include "query/findings.h"
#include "query/selection/values.h"
#include "query/series/mean_threads.h"
#include "store/read/captures.h"
#include "store/read/events.h"

enum { MOST_MARKERS = 2000, DEFAULT_FACTS = 20, MOST_FACTS = 200 };

static int by_name(gconstpointer a, gconstpointer b) {
    return g_strcmp0((*(MeanSeries *const *)a)->name, (*(MeanSeries *const *)b)->name);
}

/* OTHER_FACT comes last. */
static double rank_of(const MeanSeries *series, const Axis *axis) {
    double sum = 0;
    for (guint i = 0; i < axis->count; i++)
        sum += isnan(series->values[i]) ? 0 : series->values[i];
    return g_str_equal(series->name, OTHER_FACT) ? -1 : sum;
}

static int largest_first(gconstpointer a, gconstpointer b, gpointer axis) {
    double more = rank_of(*(MeanSeries *const *)b, axis) - rank_of(*(MeanSeries *const *)a, axis);
    return (more > 0) - (more < 0);
}

static void keep_largest(GPtrArray *all, Axis *axis, guint limit) {
    g_ptr_array_sort_with_data(all, largest_first, axis);
    if (all->len <= limit + 1)
        return;
    MeanSeries *rest = all->pdata[limit];
    rest->name = OTHER_FACT;
    for (guint s = limit + 1; s < all->len; s++) {
        for (guint i = 0; i < axis->count; i++)
            rest->values[i] += ((const MeanSeries *)all->pdata[s])->values[i];
    }
    g_ptr_array_set_size(all, (int)limit + 1);
}

json_t *query_timeline(Query *query, GError **error) {
    static const char *const GROUPINGS[] = {"activity", "pool",      "category", "peer",
                                            "path",     "statement", "request",  NULL};
    int by = THREADS_BY_ACTIVITY;
    gint64 limit = DEFAULT_FACTS;
    Axis axis;
    if (!parameter_choice(query->parameters, "by", GROUPINGS, &by, error) ||
        (by >= THREADS_BY_FACT &&
         !parameter_int(query->parameters, "limit", 1, MOST_FACTS, &limit, error)) ||
        !axis_choose(query, AXIS_OVER_ROLLUPS, &axis, error))
        return NULL;
    g_autoptr(MeanThreads) threads = mean_threads_read(query, &axis, by, error);
    if (!threads)
        return NULL;
    if (by >= THREADS_BY_FACT)
        keep_largest(threads->series, &axis, (guint)limit);
    else if (by != THREADS_BY_ACTIVITY)
        g_ptr_array_sort(threads->series, by_name);

    json_t *dumps = json_array(), *all = json_array(), *futures = json_null();
    for (guint i = 0; i < axis.count; i++)
        json_array_append_new(dumps, json_integer(threads->dumps[i]));
    for (guint i = 0; i < threads->series->len; i++) {
        const MeanSeries *series = threads->series->pdata[i];
        json_t *values = mean_series_to_json(series, &axis);
        if (series->name == FUTURES)
            futures = values;
        else
            json_array_append_new(all,
                                  json_pack("{ss so}", "name", series->name, "values", values));
    }
    const GArray *ids = query_jvm_ids(query);
    gint64 from_ms = query->selection->from_ms, to_ms = query->selection->to_ms;
    json_t *result = axis_to_json(&axis);
    json_object_set_new(result, "dumps", dumps);
    json_object_set_new(result, "series", all);
    json_object_set_new(result, "futures", futures);
    json_object_set_new(result, "rollups_until_ms", query_rollups_until(query));
    json_object_set_new(result, "events",
                        events_read(query->db, ids, from_ms, to_ms, MOST_MARKERS));
    json_object_set_new(result, "findings", findings_in_brief(query, MOST_MARKERS));
    json_object_set_new(result, "captures",
                        captures_in_brief(query->db, ids, from_ms, to_ms, MOST_MARKERS));
    return query_result(query, result, error);
}
