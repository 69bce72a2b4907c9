#include "cli/commands/heap_analyze.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/output/heap_report.h"
#include "cli/output/progress.h"
#include "control/heap_summary.h"
#include "heap/memory_guard.h"
#include "heap/report/browse.h"
#include "heap/report/growth.h"
#include "heap/report/report.h"
#include "store/read/heap_summaries.h"
#include "util/error.h"
#include "util/privileges.h"
#include "util/units.h"

enum { USUAL_LIMIT = 10 };

typedef struct {
    char *baseline, *object, *class, *max_memory, *format_flag, *service, *db;
    char *store_path; /* NULL unless the summary is to be stored */
    int limit;
    TableFormat format;
    HeapOptions options;
    Progress progress;
} Analysis;

static void analysis_clear(Analysis *analysis) {
    g_free(analysis->baseline);
    g_free(analysis->object);
    g_free(analysis->class);
    g_free(analysis->max_memory);
    g_free(analysis->format_flag);
    g_free(analysis->service);
    g_free(analysis->db);
    g_free(analysis->store_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Analysis, analysis_clear)

static void exit_with(G_GNUC_UNUSED gpointer data, const GError *error) {
    if (isatty(STDERR_FILENO))
        (void)fputc('\n', stderr); /* after the line of progress */
    g_log(G_LOG_DOMAIN, G_LOG_LEVEL_CRITICAL, "%s", error->message);
    _exit(EXIT_FAILURE);
}

static gboolean read_flags(Analysis *analysis, int *argc, char ***argv, GError **error) {
    const GOptionEntry entries[] = {
        OPTION_TEXT("baseline", &analysis->baseline, "FILE", "Show what grew since this dump"),
        OPTION_TEXT("object", &analysis->object, "ID", "Show only this object's path and children"),
        OPTION_TEXT("class", &analysis->class, "NAME",
                    "Show only the paths to this class's objects"),
        OPTION_FLAG("show-contents", &analysis->options.shows_contents,
                    "Show the text of strings and arrays, which may be secrets"),
        OPTION_TEXT("max-memory", &analysis->max_memory, "SIZE",
                    "Use no more than this, and the disk for the rest"),
        {"limit", 0, 0, G_OPTION_ARG_INT, &analysis->limit, "The most rows in each table", "N"},
        OPTION_TEXT("service", &analysis->service, "NAME",
                    "Also store a summary, for this service"),
        OPTION_DB(&analysis->db),
        OPTION_FORMAT(&analysis->format_flag),
        {0}};
    Usage usage = {"FILE",
                   "Says what holds the memory in a heap dump.\n"
                   "FILE is HPROF, plain or gzipped, or - for standard input.",
                   1,
                   1,
                   {entries}};
    gint64 max_memory = 0;
    if (!options_parse(&usage, argc, argv, error) ||
        !table_parse_format(analysis->format_flag, &analysis->format, error) ||
        (analysis->max_memory && !parse_size(analysis->max_memory, &max_memory, error)))
        return FALSE;
    analysis->options.max_memory = analysis->max_memory ? MAX(max_memory, 1) : 0;
    int questions = !!analysis->baseline + !!analysis->object + !!analysis->class;
    if (questions > 1)
        return fail(error, ERROR_USAGE, "give only one of --baseline, --object and --class");
    if (analysis->service ? !*analysis->service : analysis->db != NULL)
        return fail(error, ERROR_USAGE, "to store a summary, give --service NAME");
    if (analysis->service && analysis->options.shows_contents)
        return fail(error, ERROR_USAGE,
                    "contents are never stored, so give either --service or --show-contents");
    if (questions && analysis->format == TABLE_CSV)
        return fail(error, ERROR_USAGE, "CSV has only the table of classes; use --format json");
    return analysis->limit >= 0 || fail(error, ERROR_USAGE, "--limit cannot be negative");
}

static gboolean open_dump(const char *path, int *fd, GError **error) {
    gboolean is_input = g_str_equal(path, "-");
    if (is_input && isatty(STDIN_FILENO))
        return fail(error, ERROR_USAGE, "standard input is a terminal; name the heap dump's file");
    *fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || fail(error, ERROR_FAILED, "cannot open %s: %s%s", path, g_strerror(errno),
                            errno == EACCES ? "; run this as the JVM's user, or with sudo" : "");
}

static Heap *analyze(Analysis *analysis, const char *path, int fd, GError **error) {
    const char *name = g_str_equal(path, "-") ? "standard input" : path;
    Heap *heap = heap_analyze(fd, &analysis->options, error);
    progress_clear(&analysis->progress);
    if (heap)
        heap_report_warn(name, heap->dump.is_truncated);
    else
        g_prefix_error(error, "%s: ", name);
    return heap;
}

static gboolean print_answer(const Analysis *analysis, Heap *heap, GError **error) {
    guint limit = analysis->limit ?: USUAL_LIMIT;
    g_autoptr(json_t) answer = analysis->object
                                   ? browse_object(heap, analysis->object, limit, error)
                                   : browse_class(heap, analysis->class, limit, error);
    if (!answer)
        return FALSE;
    if (analysis->format == TABLE_JSON)
        print_json(answer);
    else if (analysis->object)
        heap_report_print_object(answer);
    else
        heap_report_print_paths(answer);
    return TRUE;
}

static void print_report(const Analysis *analysis, Heap *heap, const json_t *baseline) {
    g_autoptr(json_t) report = heap_report(heap, analysis->limit
                                                     ?: analysis->format == TABLE_TEXT ? USUAL_LIMIT
                                                                                       : G_MAXINT);
    if (baseline)
        json_object_set_new(report, "growth", growth_between(baseline, report));
    if (analysis->format == TABLE_JSON)
        print_json(report);
    else if (analysis->format == TABLE_CSV)
        heap_report_print_classes(TABLE_CSV, report);
    else
        heap_report_print(report);
}

/* Unless there is a baseline already, the service's previous summary becomes that. */
static gboolean store_summary(const Analysis *analysis, Heap *heap, json_t **baseline,
                              GError **error) {
    g_autoptr(json_t) summary = heap_summary(heap);
    if (!heap_summary_add(analysis->store_path, analysis->service, summary, error))
        return FALSE;
    g_autoptr(Db) db = db_open_reader(analysis->store_path, error);
    if (db && !*baseline)
        *baseline = heap_summary_read(
            db, heap_summary_before(db, analysis->service, heap->dump.file.time_ms));
    return db && db_ok(db, error);
}

gboolean command_heap_analyze(int argc, char **argv, GError **error) {
    g_auto(Analysis) analysis = {.options = {.on_progress = heap_report_progress,
                                             .on_failure = exit_with,
                                             .data = &analysis.progress}};
    int fd = -1, baseline_fd = -1;
    if (!read_flags(&analysis, &argc, &argv, error) || !open_dump(argv[1], &fd, error) ||
        (analysis.baseline && !open_dump(analysis.baseline, &baseline_fd, error)))
        return FALSE;
    g_autoptr(TemporaryFile) for_unpacking = temporary_file_new(temporary_folder_on_disk());
    g_autoptr(TemporaryFile) for_paging = temporary_file_new(temporary_folder_on_disk());
    analysis.options.for_unpacking = for_unpacking;
    analysis.options.for_paging = for_paging;
    analysis.store_path = analysis.service ? options_any_store(analysis.db) : NULL;
    memory_guard_volunteer();
    if (!privileges_drop((RunAs){.store_path = analysis.store_path}, error))
        return FALSE;
    memory_guard_start(exit_with, NULL);

    g_autoptr(json_t) baseline = NULL;
    if (analysis.baseline) {
        g_autoptr(Heap) earlier = analyze(&analysis, analysis.baseline, baseline_fd, error);
        if (!earlier)
            return FALSE;
        baseline = heap_report(earlier, 1);
    }
    g_autoptr(Heap) heap = analyze(&analysis, argv[1], fd, error);
    if (!heap)
        return FALSE;
    /* The analysis took long, so its result is printed even if it cannot be stored. */
    gboolean is_stored = !analysis.service || store_summary(&analysis, heap, &baseline, error);
    if (analysis.object || analysis.class)
        return print_answer(&analysis, heap, is_stored ? error : NULL) && is_stored;
    print_report(&analysis, heap, baseline);
    return is_stored;
}
