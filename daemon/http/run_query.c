#include "http/run_query.h"

#include <poll.h>

#include "config/query_settings.h"
#include "http/request_private.h"
#include "query/sandbox/capacity.h"
#include "query/sandbox/child.h"
#include "util/clock.h"
#include "util/error.h"

enum {
    /* Some clients close their sending side and then read. That looks the same as leaving, so a
     * quick query is still answered. */
    HALF_CLOSED_GRACE_MS = 400,
    /* While the WAL is too large, new queries wait longer than old ones may run. That leaves the
     * writer a moment without readers. */
    LARGE_WAL_RUN_MS = 1000,
    LARGE_WAL_WAIT_MS = 3000,
    BODY_BLOCK_BYTES = 64 * 1024,
};

typedef struct {
    Request *request;
    gint64 started_ms;
    gint64 first_wal_bytes;
} RunningQuery;

static gboolean is_still_wanted(gpointer data, GError **error) {
    Request *request = data;
    if (g_atomic_int_get(&request->site->is_stopping))
        return fail(error, ERROR_UNAVAILABLE, "jstrata is stopping");
    struct pollfd client = {request_socket(request), POLLRDHUP, 0};
    if (!request->client_closed_ms && poll(&client, 1, 0) > 0)
        request->client_closed_ms = clock_monotonic_ms();
    return !request->client_closed_ms ||
           clock_monotonic_ms() - request->client_closed_ms < HALF_CLOSED_GRACE_MS ||
           fail(error, ERROR_UNAVAILABLE,
                "the query was ended because the client closed its side "
                "of the connection");
}

static gboolean has_large_wal(Request *request) {
    return wal_is_too_large(request_store_path(request), request->settings->max_size);
}

static gboolean may_go_on(gpointer data, GError **error) {
    RunningQuery *query = data;
    if (clock_monotonic_ms() - query->started_ms > LARGE_WAL_RUN_MS &&
        has_large_wal(query->request) &&
        wal_bytes(request_store_path(query->request)) > query->first_wal_bytes)
        return fail(error, ERROR_UNAVAILABLE,
                    "the query was ended so that new samples can be stored; choose a shorter "
                    "range, or raise max-size");
    return is_still_wanted(query->request, error);
}

static gboolean wait_for_writer(Request *request, GError **error) {
    gint64 deadline_ms = clock_monotonic_ms() + LARGE_WAL_WAIT_MS;
    while (request_daemon(request) && has_large_wal(request) &&
           clock_monotonic_ms() < deadline_ms) {
        if (!is_still_wanted(request, error))
            return FALSE;
        g_usleep(50 * G_TIME_SPAN_MILLISECOND);
    }
    return TRUE;
}

static json_t *describe_job(Request *request, const char *route, json_t *input) {
    json_t *parameters = json_object();
    GHashTableIter each;
    gpointer name, value;
    g_hash_table_iter_init(&each, request_parameters(request));
    while (g_hash_table_iter_next(&each, &name, &value))
        json_object_set_new(parameters, name, json_string(value));
    /* A path need not be UTF-8. */
    g_autofree char *store_path = g_uri_escape_string(request_store_path(request), "/", FALSE);
    return json_pack("{ss ss so so sO?}", "route", route, "store_path", store_path, "parameters",
                     parameters, "settings", query_settings_to_json(request->settings), "input",
                     input);
}

static ssize_t read_body(void *child, G_GNUC_UNUSED uint64_t position, char *buffer, size_t size) {
    gssize count = query_child_read(child, buffer, size);
    return count < 0 ? (ssize_t)MHD_CONTENT_READER_END_WITH_ERROR : count;
}

static void free_child(void *child) {
    query_child_free(child);
}

gboolean run_query(Request *request, const char *route, json_t *input, json_t **output,
                   GError **error) {
    if (!wait_for_writer(request, error))
        return FALSE;
    g_autoptr(json_t) job = describe_job(request, route, input);
    RunningQuery query = {request, clock_monotonic_ms(), wal_bytes(request_store_path(request))};
    QueryChild *child = query_child_run(job, capacity_now().memory_bytes, may_go_on, &query, error);
    if (!child)
        return FALSE;
    /* The body passes through in blocks, so a large one takes none of the server's memory. */
    struct MHD_Response *response = MHD_create_response_from_callback(
        query_child_body_bytes(child), BODY_BLOCK_BYTES, read_body, child, free_child);
    if (!response) {
        query_child_free(child);
        return fail(error, ERROR_UNAVAILABLE, "there is no memory for the answer");
    }
    const json_t *header = query_child_header(child);
    if (output)
        *output = json_incref(json_object_get(header, "output"));
    return request_send_response(request, json_string_value(json_object_get(header, "type")),
                                 json_string_value(json_object_get(header, "file_name")), response);
}

gboolean wait_for_turn(Request *request, QueryQueue *queue, int max_running, GError **error) {
    return query_queue_enter(queue, max_running, is_still_wanted, request, error);
}

gboolean run_query_in_turn(Request *request, const char *route, json_t *input, GError **error) {
    static QueryQueue queue;
    if (!wait_for_turn(request, &queue, capacity_now().queries, error))
        return FALSE;
    gboolean done = run_query(request, route, input, NULL, error);
    query_queue_leave(&queue);
    return done;
}
