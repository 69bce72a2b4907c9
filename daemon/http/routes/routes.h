/* Every route. jstrata-api(7) describes them. */
#pragma once

#include "http/query_route.h"
#include "http/request.h"

/* These read the history, each request in a child process. */
#define QUERY_ROUTES(X)                                                                            \
    X("GET", "/api/v1/jvms", route_jvms)                                                           \
    X("GET", "/api/v1/overview", route_overview)                                                   \
    X("GET", "/api/v1/tree", route_tree)                                                           \
    X("GET", "/api/v1/hotspots", route_hotspots)                                                   \
    X("GET", "/api/v1/frames", route_frames)                                                       \
    X("GET", "/api/v1/instant", route_instant)                                                     \
    X("GET", "/api/v1/export", route_export)                                                       \
    X("GET", "/api/v1/timeline", route_timeline)                                                   \
    X("GET", "/api/v1/percentiles", route_percentiles)                                             \
    X("GET", "/api/v1/histogram", route_histogram)                                                 \
    X("GET", "/api/v1/dwells", route_dwells)                                                       \
    X("GET", "/api/v1/threads", route_threads)                                                     \
    X("GET", "/api/v1/locks", route_locks)                                                         \
    X("GET", "/api/v1/categories", route_categories)                                               \
    X("GET", "/api/v1/dependencies", route_dependencies)                                           \
    X("GET", "/api/v1/pools", route_pools)                                                         \
    X("GET", "/api/v1/metrics", route_metrics)                                                     \
    X("GET", "/api/v1/summary", route_summary)                                                     \
    X("GET", "/api/v1/findings", route_findings)                                                   \
    X("GET", "/api/v1/schema", route_schema)                                                       \
    X("POST", "/api/v1/sql", route_sql)                                                            \
    X("GET", "/api/v1/memory", route_memory)                                                       \
    X("GET", "/api/v1/heap/summaries", route_heap_summaries)                                       \
    X("GET", "/api/v1/heap/summary", route_heap_summary)                                           \
    X("GET", "/api/v1/captures", route_captures)

/* These need the daemon, and run in its process. */
#define DAEMON_ROUTES(X)                                                                           \
    X("GET", "/api/v1/status", route_status)                                                       \
    X("POST", "/api/v1/marks", route_mark)                                                         \
    X("POST", "/api/v1/captures", route_take_capture)                                              \
    X("POST", "/api/v1/heap/histogram", route_take_histogram)                                      \
    X("POST", "/api/v1/heap/dump", route_take_heap_dump)                                           \
    X("GET", "/api/v1/heap/dump", route_fetch_heap_dump)                                           \
    X("GET", "/api/v1/heap/waiting", route_waiting_heap_dumps)                                     \
    X("GET", "/api/v1/targets", route_targets)                                                     \
    X("GET", "/api/v1/heap/analysis", route_heap_analysis)                                         \
    X("POST", "/api/v1/heap/analysis", route_start_heap_analysis)                                  \
    X("POST", "/api/v1/heap/analysis/cancel", route_cancel_heap_analysis)                          \
    X("GET", "/api/v1/heap/object", route_heap_object)                                             \
    X("GET", "/api/v1/heap/paths", route_heap_paths)                                               \
    X("GET", "/metrics", route_prometheus)                                                         \
    X("GET", "/debug/pprof/wall", route_pprof_wall)

/* Query routes without a path, which daemon routes run. */
#define INNER_QUERY_ROUTES(X) X(read_prometheus) X(read_pprof_wall)

/* Every parameter that a route under /api/ reads. */
#define API_PARAMETERS                                                                             \
    "service", "pid", "jvm-id", "from", "to", "at", "window", "thread", "frame", "pool",           \
        "category", "peer", "path", "statement", "request", "activity", "baseline-from",           \
        "baseline-to", "baseline-service", "baseline-pid", "baseline-jvm-id", "by", "transform",   \
        "capture", "detail", "inverted", "limit", "depth", "min-share", "node", "search", "sort",  \
        "backtraces", "method", "format", "points", "step", "series", "virtual", "bins", "names",  \
        "finding-id", "histogram", "histogram-jvm-id", "baseline", "id", "kind", "severity",       \
        "object", "class"

#define DECLARE_DAEMON_ROUTE(method, path, route) gboolean route(Request *request, GError **error);
#define DECLARE_INNER_ROUTE(route) gboolean route(QueryCall *call, GError **error);
#define DECLARE_QUERY_ROUTE(method, path, route) DECLARE_INNER_ROUTE(route)
DAEMON_ROUTES(DECLARE_DAEMON_ROUTE)
QUERY_ROUTES(DECLARE_QUERY_ROUTE)
INNER_QUERY_ROUTES(DECLARE_INNER_ROUTE)
