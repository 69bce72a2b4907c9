/* The routes that answer with one query over a selection. */
#include "http/routes/routes.h"
#include "query/calls/dependencies.h"
#include "query/findings.h"
#include "query/jvms.h"
#include "query/overview.h"
#include "query/profile/first_seen.h"
#include "query/series/categories.h"
#include "query/series/dwells.h"
#include "query/series/metrics.h"
#include "query/series/percentiles.h"
#include "query/series/pools.h"
#include "query/series/timeline.h"
#include "query/threads/instant.h"
#include "query/threads/lanes.h"
#include "query/threads/locks.h"
#include "query/threads/summary.h"

static json_t *ask(QueryCall *call, QueryFunc run, GError **error) {
    Db *db = call_db(call, error);
    g_autoptr(Query) query = db ? query_new(db, call->parameters, error) : NULL;
    return query ? run(query, error) : NULL;
}

static gboolean answer(QueryCall *call, QueryFunc run, GError **error) {
    json_t *result = ask(call, run, error);
    return call_send_json(call, result, error);
}

static void add_settings(json_t *jvm, const Settings *settings) {
    const ServiceSettings *service =
        settings_for_service(settings, json_string_value(json_object_get(jvm, "service")));
    json_t *packages = service->app_packages ? json_array() : json_null();
    for (char **package = service->app_packages; package && *package; package++)
        json_array_append_new(packages, json_string(*package));
    json_object_set_new(jvm, "app_packages", packages);
    json_object_set_new(jvm, "source_url", json_string(service->source_url) ?: json_null());
}

gboolean route_jvms(QueryCall *call, GError **error) {
    json_t *jvms = ask(call, query_jvms, error);
    for (size_t i = 0; i < json_array_size(jvms); i++)
        add_settings(json_array_get(jvms, i), call->settings);
    return call_send_json(call, jvms, error);
}

gboolean route_overview(QueryCall *call, GError **error) {
    return answer(call, query_overview, error);
}

gboolean route_timeline(QueryCall *call, GError **error) {
    return answer(call, query_timeline, error);
}

gboolean route_percentiles(QueryCall *call, GError **error) {
    return answer(call, query_percentiles, error);
}

gboolean route_histogram(QueryCall *call, GError **error) {
    return answer(call, query_histogram, error);
}

gboolean route_dwells(QueryCall *call, GError **error) {
    return answer(call, query_dwells, error);
}

gboolean route_threads(QueryCall *call, GError **error) {
    return answer(call, query_lanes, error);
}

gboolean route_locks(QueryCall *call, GError **error) {
    return answer(call, query_locks, error);
}

gboolean route_categories(QueryCall *call, GError **error) {
    return answer(call, query_categories, error);
}

gboolean route_dependencies(QueryCall *call, GError **error) {
    return answer(call, query_dependencies, error);
}

gboolean route_pools(QueryCall *call, GError **error) {
    return answer(call, query_pools, error);
}

gboolean route_metrics(QueryCall *call, GError **error) {
    return answer(call, query_metrics, error);
}

gboolean route_findings(QueryCall *call, GError **error) {
    return answer(call, query_findings, error);
}

gboolean route_summary(QueryCall *call, GError **error) {
    return answer(call, query_summary, error);
}

gboolean route_frames(QueryCall *call, GError **error) {
    return answer(call, query_first_seen, error);
}

gboolean route_instant(QueryCall *call, GError **error) {
    return answer(call, query_instant, error);
}
