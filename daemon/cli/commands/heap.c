#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/heap_analyze.h"
#include "cli/operation_command.h"
#include "cli/options.h"
#include "cli/output/table.h"
#include "cli/selection_flags.h"
#include "parse/class_histogram.h"
#include "query/memory/histograms.h"
#include "util/error.h"

enum { USUAL_LIMIT = 30 };

#define OPTION_ALL(variable)                                                                       \
    OPTION_FLAG("all", variable, "Include garbage, and force no collection")
#define SIZE_COLUMNS                                                                               \
    {"bytes", "SIZE", CELL_BYTES}, {                                                               \
        "instances", "INSTANCES", CELL_PLAIN                                                       \
    }
#define CHANGE_COLUMNS                                                                             \
    {"bytes_change", "CHANGE", CELL_BYTES}, {                                                      \
        "instances_change", "IN INSTANCES", CELL_PLAIN                                             \
    }

static const Column SIZES[] = {SIZE_COLUMNS, {"class", "CLASS", CELL_PLAIN}, {0}};
static const Column CHANGES[] = {CHANGE_COLUMNS, SIZE_COLUMNS, {"class", "CLASS", CELL_PLAIN}, {0}};
static const Column GROWTH[] = {{"steady_bytes", "STEADY", CELL_BYTES},
                                CHANGE_COLUMNS,
                                SIZE_COLUMNS,
                                {"rises", "RISES", CELL_PLAIN},
                                {"steps", "OF", CELL_PLAIN},
                                {"class", "CLASS", CELL_PLAIN},
                                {0}};

static void print_counts(TableFormat format, const GArray *counts, guint limit) {
    g_autoptr(Table) table = table_new(format, SIZES);
    for (guint i = 0; i < MIN(limit, counts->len); i++) {
        const ClassCount *count = &g_array_index(counts, ClassCount, i);
        g_autoptr(json_t) row =
            json_pack("{ss sI sI}", "class", count->name, "instances", (json_int_t)count->instances,
                      "bytes", (json_int_t)count->bytes);
        table_add(table, row);
    }
    table_print(table);
    if (limit < counts->len)
        g_message("these are the largest %u of %u classes; --limit shows more", limit, counts->len);
}

static gboolean store_histogram(OperationCommand *command, GError **error) {
    const GString *reply = command->result.reply;
    int fd = memfd_create("histogram", MFD_CLOEXEC);
    gboolean stored =
        fd >= 0 && write(fd, reply->str, reply->len) == (ssize_t)reply->len
            ? operation_command_store(command, "add_histogram",
                                      json_pack("{sI sb}", "time_ms",
                                                (json_int_t)command->result.time_ms, "live",
                                                !command->plan.with_garbage),
                                      fd, NULL, error)
            : fail(error, ERROR_FAILED, "cannot store the histogram: %s", g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return stored;
}

static gboolean take_histogram(int argc, char **argv, GError **error) {
    g_auto(OperationCommand) command = OPERATION_COMMAND_INIT;
    command.plan.kind = OPERATION_HISTOGRAM;
    int limit = 0;
    const GOptionEntry entries[] = {
        OPTION_ALL(&command.plan.with_garbage),
        {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "The most classes to print; all are stored", "N"},
        OPTION_FORMAT(&command.format),
        OPTION_DB(&command.db),
        OPTION_CONFIG(&command.config),
        {0}};
    Usage usage = {"PID",
                   "Counts a JVM's objects by class, and stores the counts. It pauses the JVM.",
                   1,
                   1,
                   {entries}};
    TableFormat format;
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(command.format, &format, error))
        return FALSE;
    if (limit < 0)
        return fail(error, ERROR_USAGE, "--limit cannot be negative");
    if (!operation_command_start(&command, argv[1], error) ||
        !operation_command_run(&command, error))
        return FALSE;
    const GString *reply = command.result.reply;
    g_autoptr(GArray) counts = class_histogram_parse(reply->str, reply->len, error);
    if (!counts)
        return FALSE;
    /* It is stored first, because a pager or `head` may end us as we print. */
    gboolean stored = store_histogram(&command, error);
    print_counts(format, counts,
                 limit                  ? (guint)limit
                 : format == TABLE_TEXT ? USUAL_LIMIT
                                        : G_MAXUINT);
    return stored;
}

static gboolean take_dump(int argc, char **argv, GError **error) {
    g_auto(OperationCommand) command = OPERATION_COMMAND_INIT;
    command.plan.kind = OPERATION_HEAP_DUMP;
    const GOptionEntry entries[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &command.output,
                                     "Gzipped, unless it ends in .hprof; - is standard output",
                                     "FILE"},
                                    OPTION_ALL(&command.plan.with_garbage),
                                    OPTION_DB(&command.db),
                                    OPTION_CONFIG(&command.config),
                                    {0}};
    Usage usage = {
        "PID -o FILE", "Writes a JVM's heap as an HPROF file. It pauses the JVM.", 1, 1, {entries}};
    if (!options_parse(&usage, &argc, &argv, error))
        return FALSE;
    if (!command.output)
        return fail(error, ERROR_USAGE, "heap dump needs -o FILE, such as -o heap.hprof.gz");
    gboolean is_piped = g_str_equal(command.output, "-");
    if (is_piped && isatty(STDOUT_FILENO))
        return fail(error, ERROR_USAGE,
                    "a heap dump is not for a terminal; redirect it, or name a file");
    if (!operation_command_start(&command, argv[1], error))
        return FALSE;
    if (is_piped)
        return operation_command_run(&command, error) && operation_command_pipe(&command, error);
    gboolean compress = !g_str_has_suffix(command.output, ".hprof");
    gint64 room = heap_dump_estimate(&command.jvm) / (compress ? 2 : 1);
    return private_file_check_room(command.file, room, error) &&
           operation_command_run(&command, error) &&
           operation_command_save(&command, compress, error);
}

static json_t *query_store(int argc, char **argv, const char *summary, gboolean with_baseline,
                           TableFormat *format, GError **error) {
    static const ParameterFlag MORE[] = {{"limit", "N", "The most classes to print (100)"}, {0}};
    g_autofree char *db_flag = NULL, *format_flag = NULL;
    g_autoptr(SelectionFlags) flags =
        selection_flags_new(with_baseline ? SELECT_BASELINE : 0, MORE);
    const GOptionEntry entries[] = {OPTION_DB(&db_flag), OPTION_FORMAT(&format_flag), {0}};
    Usage usage = {NULL, summary, 0, 0, {entries, selection_flags_entries(flags)}};
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(format_flag, format, error))
        return NULL;
    GHashTable *parameters = selection_flags_table(flags, error);
    if (!parameters)
        return NULL;
    g_autofree char *path = options_any_store(db_flag);
    g_autoptr(Db) db = db_open_reader(path, error);
    g_autoptr(json_t) answer = db ? memory_query(db, parameters, error) : NULL;
    if (answer && json_is_null(json_object_get(answer, "histogram_id")))
        return fail_null(error, ERROR_NOT_FOUND,
                         "the selection has no histogram; jstrata heap histogram PID takes one");
    if (answer)
        g_message("the heap of %s, pid %d", json_string_value(json_object_get(answer, "service")),
                  (int)json_integer_value(json_object_get(answer, "pid")));
    return g_steal_pointer(&answer);
}

static gboolean show_classes(int argc, char **argv, GError **error) {
    TableFormat format;
    g_autoptr(json_t) answer = query_store(
        argc, argv,
        "Prints the latest stored histogram of a selection, or its change since a baseline.", TRUE,
        &format, error);
    if (!answer)
        return FALSE;
    gboolean compares = !json_is_null(json_object_get(answer, "baseline_id"));
    table_print_rows(format, compares ? CHANGES : SIZES, json_object_get(answer, "classes"));
    return TRUE;
}

static gboolean show_growth(int argc, char **argv, GError **error) {
    TableFormat format;
    g_autoptr(json_t) answer =
        query_store(argc, argv, "Ranks the classes that keep growing over the stored histograms.",
                    FALSE, &format, error);
    if (!answer)
        return FALSE;
    size_t used = json_array_size(json_object_get(answer, "growing_times_ms"));
    const json_t *growing = json_object_get(answer, "growing");
    if (used < 3)
        return fail(error, ERROR_NOT_FOUND,
                    "telling growth takes three histograms of one kind, and there are fewer");
    g_message("%s over %zu histograms%s",
              json_array_size(growing) ? "growth" : "no class grows steadily", used,
              json_is_true(json_object_get(answer, "growing_live")) ? ""
                                                                    : ", which count garbage too");
    table_print_rows(format, GROWTH, growing);
    return TRUE;
}

static const struct {
    const char *name, *summary;
    Command run;
} SUBCOMMANDS[] = {
    {"histogram", "Count a JVM's objects by class", take_histogram},
    {"dump", "Write a JVM's heap as an HPROF file", take_dump},
    {"analyze", "Say what holds the memory in a heap dump", command_heap_analyze},
    {"classes", "Print a stored histogram, or the difference between two", show_classes},
    {"growth", "Rank the classes that keep growing", show_growth},
};

gboolean command_heap(int argc, char **argv, GError **error) {
    const char *name = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(SUBCOMMANDS); i++) {
        if (g_str_equal(name, SUBCOMMANDS[i].name)) {
            g_autofree char *program = g_strconcat("jstrata heap ", name, NULL);
            g_set_prgname(program);
            argv[1] = program + strlen("jstrata ");
            return SUBCOMMANDS[i].run(argc - 1, argv + 1, error);
        }
    }
    if (!g_str_equal(name, "--help") && !g_str_equal(name, "-h"))
        return fail(
            error, ERROR_USAGE,
            "heap needs histogram, dump, analyze, classes or growth; see jstrata heap --help");
    (void)puts("Usage: jstrata heap COMMAND [OPTION...]\n");
    for (size_t i = 0; i < G_N_ELEMENTS(SUBCOMMANDS); i++)
        (void)printf("  %-12s %s\n", SUBCOMMANDS[i].name, SUBCOMMANDS[i].summary);
    return TRUE;
}
