/* The routes that make a JVM do something costly. The token alone is not enough for them. */
#include <sys/stat.h>

#include "http/downloads.h"
#include "http/routes/routes.h"
#include "operations/stored.h"
#include "query/captures/report.h"
#include "sample/daemon.h"
#include "store/read/jvms.h"
#include "util/descriptor.h"
#include "util/error.h"

static gboolean check_allowed(Request *request, OperationKind kind, GError **error) {
    Daemon *daemon = request_daemon(request);
    if (!daemon)
        return fail(error, ERROR_FORBIDDEN, "this jstrata only serves a store, and reaches no JVM");
    return (daemon_allowed(daemon) & OPERATIONS[kind].allowed_by) ||
           fail(error, ERROR_FORBIDDEN,
                "a %s is not allowed; add %s to the key allow in the [daemon] section of %s, and "
                "restart jstrata",
                OPERATIONS[kind].title, OPERATIONS[kind].allow_name,
                settings_file(request_settings(request)));
}

/* It reads through a connection of its own, as the request's would hold back the store's
 * checkpoints for as long as the work takes. */
static gboolean find_jvm(Request *request, json_int_t jvm_id, SampledJvm *jvm, GError **error) {
    g_autoptr(Db) db = db_open_reader(request_store_path(request), error);
    if (!db)
        return FALSE;
    g_autoptr(GPtrArray) running = jvms_running(db);
    for (guint i = 0; i < running->len; i++) {
        const RunningJvm *stored = running->pdata[i];
        if (stored->id != jvm_id)
            continue;
        if (!daemon_find_jvm(request_daemon(request), stored->pid, jvm, error))
            return FALSE;
        if (g_str_equal(jvm->info->identity, stored->identity))
            return TRUE;
    }
    return db_ok(db, error) && fail(error, ERROR_NOT_FOUND, "JVM %lld is not running", jvm_id);
}

static gboolean read_plan(json_t *body, OperationPlan *plan, json_int_t *jvm_id, int *dry_run,
                          GError **error) {
    const char *duration = NULL, *threshold = NULL;
    json_t *methods = NULL;
    json_error_t cause;
    int status = plan->kind == OPERATION_CAPTURE
                     ? json_unpack_ex(body, &cause, JSON_STRICT, "{sI s?b s?s s?s s?o}", "jvm_id",
                                      jvm_id, "dry_run", dry_run, "duration", &duration,
                                      "threshold", &threshold, "methods", &methods)
                     : json_unpack_ex(body, &cause, JSON_STRICT, "{sI s?b s?b}", "jvm_id", jvm_id,
                                      "dry_run", dry_run, "all", &plan->with_garbage);
    if (status != 0)
        return fail(error, ERROR_USAGE, "the body is not as jstrata-api(7) describes it: %s",
                    cause.text);
    if (methods && !json_is_array(methods))
        return fail(error, ERROR_USAGE, "methods must be a list");
    g_autofree const char **names = g_new0(const char *, json_array_size(methods) + 1);
    for (size_t i = 0; i < json_array_size(methods); i++) {
        if (!(names[i] = json_string_value(json_array_get(methods, i))))
            return fail(error, ERROR_USAGE, "each of methods must be text");
    }
    return plan->kind != OPERATION_CAPTURE ||
           operation_plan_capture(plan, duration, threshold, names, error);
}

static gboolean send_dry_run(Request *request, const OperationPlan *plan, json_int_t jvm_id) {
    g_auto(SampledJvm) jvm = {.counters_fd = -1};
    g_autoptr(GError) refusal = NULL;
    g_autofree char *cost = NULL;
    BrokerRequest order;
    if (check_allowed(request, plan->kind, &refusal) && find_jvm(request, jvm_id, &jvm, &refusal) &&
        operation_plan_request(plan, &jvm, &order, &refusal))
        cost = operation_plan_cost(plan, &jvm);
    return request_send_json(request, json_pack("{sb ss? ss?}", "allowed", !refusal, "reason",
                                                refusal ? refusal->message : NULL, "cost", cost));
}

static json_t *offer_heap_dump(const SampledJvm *jvm, OperationResult *result, GError **error) {
    struct stat status = {0};
    fstat(result->fd, &status);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(result->time_ms / 1000);
    g_autofree char *stamp = g_date_time_format(time, "%Y%m%dT%H%M%SZ");
    g_autofree char *name =
        g_strdup_printf("%.60s-%d-%s.hprof.gz", jvm->info->service, jvm->info->pid, stamp);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-.", '_');
    g_autofree char *id = download_offer(steal_fd(&result->fd), jvm->info, name, error);
    if (!id)
        return NULL;
    return json_pack("{ss+ sI}", "url", DOWNLOAD_URL, id, "size_bytes", (json_int_t)status.st_size);
}

static json_t *describe_capture(Request *request, const OperationPlan *plan,
                                const StoredCapture *capture) {
    g_autoptr(json_t) report = *plan->methods
                                   ? capture_report_of(request_store_path(request), capture->jvm_id,
                                                       capture->from_ms, capture->to_ms, NULL)
                                   : NULL;
    return json_pack("{sI sI sI so}", "from_ms", (json_int_t)capture->from_ms, "to_ms",
                     (json_int_t)capture->to_ms, "events", (json_int_t)capture->events,
                     "untimed_methods", capture_report_unmatched(report, plan->methods));
}

static gboolean inspect_and_answer(Request *request, const SampledJvm *jvm,
                                   const OperationPlan *plan, GError **error) {
    Daemon *daemon = request_daemon(request);
    g_autofree char *cost = operation_plan_cost(plan, jvm);
    StoredOperation stored = {daemon_writer(daemon), .result = OPERATION_RESULT_INIT};
    gboolean done = operation_run_and_store(daemon_broker(daemon), jvm, plan, "asked for over HTTP",
                                            &stored, error);
    if (done) {
        json_t *answer = plan->kind == OPERATION_HEAP_DUMP
                             ? offer_heap_dump(jvm, &stored.result, error)
                         : plan->kind == OPERATION_CAPTURE
                             ? describe_capture(request, plan, &stored.capture)
                             : json_pack("{sI}", "histogram_id", (json_int_t)stored.histogram_id);
        json_object_update_new(answer, json_pack("{ss sI sI}", "cost", cost, "time_ms",
                                                 (json_int_t)stored.result.time_ms, "pause_us",
                                                 (json_int_t)stored.result.pause_us));
        done = answer && request_send_json(request, answer);
    }
    operation_result_clear(&stored.result);
    return done;
}

static gboolean inspect(Request *request, OperationKind kind, GError **error) {
    OperationPlan plan = {.kind = kind};
    json_t *body = request_body(request);
    json_int_t jvm_id;
    int dry_run = json_is_true(json_object_get(body, "dry_run"));
    if ((!dry_run && !check_allowed(request, kind, error)) ||
        !read_plan(body, &plan, &jvm_id, &dry_run, error))
        return FALSE;
    if (dry_run)
        return send_dry_run(request, &plan, jvm_id);
    if (kind == OPERATION_HEAP_DUMP && downloads_are_full())
        return fail(
            error, ERROR_BUSY,
            "earlier heap dumps are waiting to be fetched; they expire within five minutes");
    g_auto(SampledJvm) jvm = {.counters_fd = -1};
    return find_jvm(request, jvm_id, &jvm, error) &&
           inspect_and_answer(request, &jvm, &plan, error);
}

gboolean route_take_histogram(Request *request, GError **error) {
    return inspect(request, OPERATION_HISTOGRAM, error);
}

gboolean route_take_heap_dump(Request *request, GError **error) {
    return inspect(request, OPERATION_HEAP_DUMP, error);
}

gboolean route_take_capture(Request *request, GError **error) {
    return inspect(request, OPERATION_CAPTURE, error);
}

gboolean route_waiting_heap_dumps(Request *request, G_GNUC_UNUSED GError **error) {
    return request_send_json(request, downloads_list());
}

gboolean route_fetch_heap_dump(Request *request, GError **error) {
    if (!check_allowed(request, OPERATION_HEAP_DUMP, error))
        return FALSE;
    g_autofree char *name = NULL;
    int fd = download_claim(request_parameter(request, "id"), &name, error);
    return fd >= 0 && request_send_file(request, "application/gzip", name, fd);
}
