#include "control/heap_summary.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/actions.h"
#include "control/control.h"
#include "store/write/heap_summaries.h"
#include "store/write/operations.h"
#include "util/error.h"

static void keep_id(json_t *line, gpointer id) {
    *(gint64 *)id = json_integer_value(json_object_get(line, "summary_id"));
}

/* The report goes in a file, as it can be larger than a request may be. */
gint64 heap_summary_add(const char *store_path, const char *service, const json_t *report,
                        GError **error) {
    g_autofree char *text = json_dumps(report, JSON_COMPACT);
    g_autofree char *name = g_utf8_make_valid(service, -1);
    g_autoptr(json_t) arguments = json_pack("{ss}", "service", name);
    int fd = memfd_create("summary", MFD_CLOEXEC);
    gint64 id = 0;
    ControlCall call = {.store_path = store_path,
                        .creates_store = TRUE,
                        .action = "add_heap_summary",
                        .arguments = arguments,
                        .fds = &fd,
                        .fd_count = 1,
                        .on_report = keep_id,
                        .data = &id};
    gboolean is_stored =
        fd >= 0 && write(fd, text, strlen(text)) >= 0
            ? control_perform(&call, error)
            : fail(error, ERROR_FAILED, "cannot store the summary: %s", g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_stored ? id : 0;
}

/* A dump does not say which process it is of, so each service has one imported JVM for them. */
gboolean action_add_heap_summary(Action *action, GError **error) {
    const char *service = json_string_value(json_object_get(action_arguments(action), "service"));
    g_autoptr(GMappedFile) file =
        action_fd(action, 0) < 0 ? NULL
                                 : g_mapped_file_new_from_fd(action_fd(action, 0), FALSE, NULL);
    if (!service || !*service || !file)
        return fail(error, ERROR_USAGE, "a summary needs the name of a service, and a report");
    g_autoptr(json_t) report =
        json_loadb(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), 0, NULL);
    g_autofree char *identity = g_strconcat("heap dumps of ", service, NULL);
    const JvmInfo jvm = {.identity = identity, .service = (char *)service, .imported = TRUE};
    gint64 id = heap_summaries_store(action_writer(action), &jvm, report, error);
    gint64 time_ms = json_integer_value(json_object_get(report, "time_ms"));
    const OperationEvent event = {"heap_dump", time_ms, time_ms, "Heap dump, read from a file"};
    if (!id || !operation_event_put(action_writer(action), &jvm, &event, error))
        return FALSE;
    action_report(action, json_pack("{sI}", "summary_id", (json_int_t)id));
    return TRUE;
}
