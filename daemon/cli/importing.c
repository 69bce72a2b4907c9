#include "cli/importing.h"

#include "cli/output/progress.h"
#include "cli/output/summary.h"
#include "control/control.h"
#include "import/files.h"
#include "query/threads/summary.h"
#include "util/error.h"

#include <unistd.h>

static const Column COLUMNS[] = {
    {"jvm_id", "JVM", CELL_PLAIN},        {"service", "SERVICE", CELL_PLAIN},
    {"dumps", "DUMPS", CELL_PLAIN},       {"repeated", "ALREADY THERE", CELL_PLAIN},
    {"from_ms", "FROM", CELL_TIME_MS},    {"to_ms", "TO", CELL_TIME_MS},
    {"findings", "FINDINGS", CELL_PLAIN}, {0},
};

typedef struct {
    ImportFiles *files;
    Progress progress;
    json_t *rows;
    long long stored;
} Import;

void import_flags_clear(ImportFlags *flags) {
    g_free(flags->service);
    g_free(flags->timezone);
}

static void print_message(ImportLevel level, const char *text, gpointer data) {
    Import *import = data;
    if (level == IMPORT_PROGRESS) {
        progress_show(&import->progress, "%s", text);
        return;
    }
    progress_clear(&import->progress);
    g_log(G_LOG_DOMAIN, level == IMPORT_WARNING ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_MESSAGE, "%s",
          text);
}

static void on_report(json_t *line, gpointer data) {
    Import *import = data;
    if (json_object_get(line, "stored")) {
        import->stored += json_integer_value(json_object_get(line, "stored"));
        progress_show(&import->progress, "storing: %lld of %" G_GUINT64_FORMAT " dumps",
                      import->stored, import_files_dumps(import->files));
    } else if (json_object_get(line, "name")) {
        import_files_report_recording(import->files, line);
    } else {
        json_array_append(import->rows, line);
    }
}

static json_t *give_next_recording(G_GNUC_UNUSED json_t *question, int *fd, gpointer data) {
    Import *import = data;
    const char *name;
    *fd = import_files_next_recording(import->files, &name);
    return *fd >= 0 ? json_pack("{ss}", "name", name) : json_object();
}

static int read_paths(ImportFiles *files, const ImportJob *job, GError **error) {
    for (int i = 0; i < job->path_count; i++) {
        if (g_str_equal(job->paths[i], "-"))
            import_files_add_stream(files, STDIN_FILENO, "standard input");
        else
            import_files_add_path(files, job->paths[i]);
    }
    g_autoptr(GError) cause = NULL;
    int spool = import_files_finish(files, &cause);
    if (g_error_matches(cause, JSTRATA_ERROR, ERROR_NOT_FOUND))
        (void)fail(error, ERROR_REFUSED, "%s in %s%s; jstrata-import(7) lists the formats",
                   cause->message, job->paths[0], job->path_count > 1 ? " or the others" : "");
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return spool;
}

/* Whoever may hand dumps to a daemon may still be unable to read its store, and then gets none. */
static void summarise(const char *store_path, const json_t *rows) {
    g_autoptr(Db) db = db_open_reader(store_path, NULL);
    for (size_t i = 0; db && i < MIN(json_array_size(rows), SUMMARY_JVMS); i++) {
        json_int_t jvm_id = 0, dumps = 0, findings = 0;
        json_unpack(json_array_get(rows, i), "{sI sI sI}", "jvm_id", &jvm_id, "dumps", &dumps,
                    "findings", &findings);
        g_autofree char *id = g_strdup_printf("%" JSON_INTEGER_FORMAT, jvm_id);
        g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_insert(parameters, "jvm-id", id);
        g_autoptr(Query) query = dumps ? query_new(db, parameters, NULL) : NULL;
        if (query)
            summary_print(stdout, query, findings > 0);
    }
}

gboolean import_paths(const ImportFlags *flags, const ImportJob *job, guint *refusals,
                      GError **error) {
    g_autoptr(json_t) rows = json_array();
    Import import = {.rows = rows};
    g_autoptr(ImportFiles) files = import.files = import_files_new(
        flags->service, flags->timezone, (ImportListener){print_message, &import}, error);
    if (!files)
        return FALSE;
    int spool = read_paths(files, job, error);
    g_autoptr(json_t) arguments = json_pack("{ss?}", "service", flags->service);
    ControlCall call = {.store_path = job->store_path,
                        .config_path = job->config_path,
                        .creates_store = TRUE,
                        .action = "import",
                        .arguments = arguments,
                        .fds = &spool,
                        .fd_count = 1,
                        .on_report = on_report,
                        .on_question = give_next_recording,
                        .data = &import};
    gboolean is_stored = spool >= 0 && control_perform(&call, error);
    progress_clear(&import.progress);
    if (is_stored)
        table_print_rows(job->format, COLUMNS, rows);
    if (is_stored && job->summarises)
        summarise(job->store_path, rows);
    *refusals = import_files_refusals(files);
    return is_stored;
}
