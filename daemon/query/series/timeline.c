#include "query/series/timeline.h"

#include "query/findings.h"
#include "query/selection/values.h"
#include "query/series/mean_threads.h"
#include "store/read/captures.h"
#include "store/read/events.h"

enum { MOST_MARKERS = 2000 };

static int by_name(gconstpointer a, gconstpointer b) {
    return g_strcmp0((*(MeanSeries *const *)a)->name, (*(MeanSeries *const *)b)->name);
}

json_t *query_timeline(Query *query, GError **error) {
    static const char *const GROUPINGS[] = {"activity", "pool",      "category", "peer",
                                            "path",     "statement", "request",  NULL};
    int by = THREADS_BY_ACTIVITY;
    Axis axis;
    if (!parameter_choice(query->parameters, "by", GROUPINGS, &by, error) ||
        !axis_choose(query, AXIS_OVER_ROLLUPS, &axis, error))
        return NULL;
    g_autoptr(MeanThreads) threads = mean_threads_read(query, &axis, by, error);
    if (!threads)
        return NULL;
    if (by != THREADS_BY_ACTIVITY)
        g_ptr_array_sort(threads->series, by_name);

    json_t *dumps = json_array(), *all = json_array();
    for (guint i = 0; i < axis.count; i++)
        json_array_append_new(dumps, json_integer(threads->dumps[i]));
    for (guint i = 0; i < threads->series->len; i++) {
        const MeanSeries *series = threads->series->pdata[i];
        json_array_append_new(all, json_pack("{ss so}", "name", series->name, "values",
                                             mean_series_to_json(series, &axis)));
    }
    const GArray *ids = query_jvm_ids(query);
    gint64 from_ms = query->selection->from_ms, to_ms = query->selection->to_ms;
    json_t *result = axis_to_json(&axis);
    json_object_set_new(result, "dumps", dumps);
    json_object_set_new(result, "series", all);
    json_object_set_new(result, "rollups_until_ms", query_rollups_until(query));
    json_object_set_new(result, "events",
                        events_read(query->db, ids, from_ms, to_ms, MOST_MARKERS));
    json_object_set_new(result, "findings", findings_in_brief(query, MOST_MARKERS));
    json_object_set_new(result, "captures",
                        captures_in_brief(query->db, ids, from_ms, to_ms, MOST_MARKERS));
    return query_result(query, result, error);
}
