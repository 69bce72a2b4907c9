#include "cli/opened_heap_dumps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/output/heap_report.h"
#include "cli/output/progress.h"
#include "control/heap_summary.h"
#include "heap/process/open_dumps.h"
#include "util/error.h"

typedef struct {
    const char *path;
    Analyzer *analyzer;
} OpenedDump;

static void opened_dump_free(gpointer data) {
    analyzer_unref(((OpenedDump *)data)->analyzer);
    g_free(data);
}

static gboolean add_dump(GPtrArray *dumps, const char *path, GError **error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(error, ERROR_FAILED, "cannot open %s: %s", path, g_strerror(errno));
    OpenedDump dump = {path, analyzer_new(fd, error)};
    close(fd);
    if (dump.analyzer)
        g_ptr_array_add(dumps, g_memdup2(&dump, sizeof dump));
    return dump.analyzer != NULL;
}

GPtrArray *opened_heap_dumps_take(int *argc, char **argv, GError **error) {
    g_autoptr(GPtrArray) dumps = g_ptr_array_new_with_free_func(opened_dump_free);
    int others = 1;
    for (int i = 1; i < *argc; i++) {
        if (!hprof_is_at(argv[i]))
            argv[others++] = argv[i];
        else if (!add_dump(dumps, argv[i], error))
            return NULL;
    }
    *argc = others;
    return g_steal_pointer(&dumps);
}

static gboolean show(const OpenedDump *dump, const char *store_path, const char *service,
                     GError **error) {
    Progress progress = {0};
    g_autoptr(json_t) summary =
        analyzer_run(dump->analyzer, FALSE, heap_report_progress, &progress, error);
    progress_clear(&progress);
    gint64 id = summary ? heap_summary_add(store_path, service, summary, error) : 0;
    if (!id) {
        g_prefix_error(error, "%s: ", dump->path);
        return FALSE;
    }
    open_dumps_add(id, dump->analyzer);
    heap_report_warn(dump->path, json_is_true(json_object_get(summary, "truncated")));
    heap_report_print_suspects(summary);
    (void)putchar('\n');
    (void)fflush(stdout);
    return TRUE;
}

gboolean opened_heap_dumps_show(GPtrArray *dumps, const char *store_path, const char *service,
                                GError **error) {
    g_autofree char *name =
        dumps->len ? g_path_get_basename(((OpenedDump *)dumps->pdata[0])->path) : NULL;
    char *suffix = name ? strstr(name + 1, ".hprof") : NULL;
    if (suffix)
        *suffix = '\0';
    for (guint i = 0; i < dumps->len; i++) {
        if (!show(dumps->pdata[i], store_path, service ?: name, error))
            return FALSE;
    }
    return TRUE;
}
