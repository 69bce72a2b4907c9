/* Analysed heap dumps: their stored summaries, and the objects of those that are open. */
#include <unistd.h>

#include "heap/process/background.h"
#include "heap/process/open_dumps.h"
#include "heap/report/growth.h"
#include "http/downloads.h"
#include "http/routes/routes.h"
#include "query/selection/parameters.h"
#include "sample/daemon.h"
#include "store/read/heap_summaries.h"
#include "util/error.h"

enum { USUAL_ROWS = 100, MOST_ROWS = 1000 };

static gboolean read_id(GHashTable *parameters, gint64 *id, GError **error) {
    return parameter_text(parameters, "id")
               ? parameter_int(parameters, "id", 1, G_MAXINT64, id, error)
               : fail(error, ERROR_USAGE, "give the id of a summary; heap/summaries lists them");
}

static json_t *read_summary(Db *db, gint64 id, GError **error) {
    json_t *summary = heap_summary_read(db, id);
    if (!summary && db_ok(db, error))
        (void)fail(error, ERROR_NOT_FOUND, "there is no heap summary %" G_GINT64_FORMAT, id);
    return summary;
}

gboolean route_heap_summaries(QueryCall *call, GError **error) {
    Db *db = call_db(call, error);
    return db &&
           call_send_json(
               call, heap_summaries_read(db, parameter_text(call->parameters, "service")), error);
}

gboolean route_heap_summary(QueryCall *call, GError **error) {
    gint64 id = 0, baseline_id = 0;
    if (!read_id(call->parameters, &id, error) ||
        !parameter_int(call->parameters, "baseline", 1, G_MAXINT64, &baseline_id, error))
        return FALSE;
    Db *db = call_db(call, error);
    g_autoptr(json_t) summary = db ? read_summary(db, id, error) : NULL;
    if (!summary)
        return FALSE;
    baseline_id =
        baseline_id
            ?: heap_summary_before(db, json_string_value(json_object_get(summary, "service")),
                                   json_integer_value(json_object_get(summary, "time_ms")));
    g_autoptr(json_t) baseline = baseline_id ? read_summary(db, baseline_id, error) : NULL;
    if (baseline_id && !baseline)
        return FALSE;
    json_object_update_new(summary, json_pack("{sO? so?}", "baseline_id",
                                              json_object_get(baseline, "summary_id"), "growth",
                                              baseline ? growth_between(baseline, summary) : NULL));
    return call_send_json(call, g_steal_pointer(&summary), error);
}

gboolean route_heap_analysis(Request *request, G_GNUC_UNUSED GError **error) {
    return request_send_json(request, json_pack("{so? so}", "latest", background_analysis_status(),
                                                "open_summary_ids", open_dumps_ids()));
}

/* Only a daemon that may take heap dumps has any that wait. */
gboolean route_start_heap_analysis(Request *request, GError **error) {
    const char *dump_id;
    if (json_unpack(request_body(request), "{ss!}", "dump_id", &dump_id) != 0)
        return fail(error, ERROR_USAGE, "the body must have only dump_id, the id in a dump's url");
    g_autoptr(JvmInfo) jvm = NULL;
    int fd = download_borrow(dump_id, &jvm, error);
    if (fd < 0)
        return FALSE;
    gboolean has_started =
        background_analysis_start(daemon_writer(request_daemon(request)), jvm, dump_id, fd, error);
    close(fd);
    return has_started && route_heap_analysis(request, error);
}

gboolean route_cancel_heap_analysis(Request *request, GError **error) {
    background_analysis_cancel();
    return route_heap_analysis(request, error);
}

static gboolean browse(Request *request, const char *class, const char *object, GError **error) {
    gint64 id = 0, limit = USUAL_ROWS;
    if (!read_id(request_parameters(request), &id, error) ||
        !parameter_int(request_parameters(request), "limit", 1, MOST_ROWS, &limit, error))
        return FALSE;
    g_autoptr(Analyzer) analyzer = open_dumps_find(id, error);
    json_t *answer = analyzer ? analyzer_ask(analyzer, class, object, (guint)limit, error) : NULL;
    return answer && request_send_json(request, answer);
}

gboolean route_heap_object(Request *request, GError **error) {
    return browse(request, NULL, request_parameter(request, "object"), error);
}

gboolean route_heap_paths(Request *request, GError **error) {
    const char *class = request_parameter(request, "class");
    return class ? browse(request, class, NULL, error)
                 : fail(error, ERROR_USAGE, "give a class, such as java.lang.String");
}
