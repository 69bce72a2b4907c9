#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/jvm_listing.h"
#include "jvm/calls/calls.h"
#include "jvm/discovery/advice.h"
#include "jvm/reader/trial.h"
#include "util/error.h"
#include "util/text.h"

enum { PATIENCE_MS = 5000 };

static const Column COLUMNS[] = {
    {"pid", "PID", CELL_PLAIN},
    {"service", "SERVICE", CELL_PLAIN},
    {"level", "LEVEL", CELL_PLAIN},
    {"cause", "CAUSE", CELL_PLAIN},
    {"reason", "REASON", CELL_PLAIN},
    {"fix", "FIX", CELL_PLAIN},
    {0},
};

static const char *text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void add_row(json_t *rows, const JvmInfo *info, const char *level, const char *cause,
                    const char *reason, const char *fix) {
    json_array_append_new(rows, json_pack("{s:i, s:s, s:s, s:s?, s:s, s:s?}", "pid", info->pid,
                                          "service", info->service, "level", level, "cause", cause,
                                          "reason", reason, "fix", fix));
}

static const char *describe_sampling(const Candidate *candidate, const ServiceSettings *service,
                                     const ReaderTrial *trial) {
    if (service->source == SOURCE_CHOICE_MEMORY && trial->can_read)
        return "it can be sampled from its memory, as source = memory asks";
    return candidate->facts.is_listening
               ? "it can be sampled, and its attach listener is running"
               : "it can be sampled, after one signal to start its attach listener";
}

static const char *describe_sources(const ServiceSettings *service, const ReaderTrial *trial) {
    if (service->source == SOURCE_CHOICE_DUMP)
        return ". Its memory is not read, because source = dump is set. So lock owners, pool "
               "levels and the peers of calls with a timeout are unknown";
    return service->source == SOURCE_CHOICE_AUTO && trial->can_read
               ? ". Its memory can be read, for what dumps cannot give, such as lock owners and "
                 "pool levels"
               : "";
}

static void examine_calls(const JvmListing *listing, const Candidate *candidate, json_t *rows) {
    g_autoptr(GError) error = NULL;
    if (calls_try(listing->broker, candidate->info->pid, candidate->facts.start_ticks, &error))
        return;
    g_autofree char *message =
        g_strconcat("its peers and files are unknown: ", error->message, NULL);
    g_auto(GStrv) parts = g_strsplit(message, "; ", 2);
    add_row(rows, candidate->info, "warning", "no-peers", parts[0], parts[1]);
}

/* Adds its verdict and then its warnings, and says whether it would be sampled. */
static gboolean examine(const JvmListing *listing, const Candidate *candidate, json_t *rows) {
    const JvmInfo *info = candidate->info;
    const ServiceSettings *service = settings_for_service(listing->settings, info->service);
    g_autoptr(json_t) jvm = jvm_listing_describe(listing, candidate);
    gboolean is_sampled = json_is_true(json_object_get(jvm, "sampled"));
    g_auto(ReaderTrial) trial = {0};
    if (is_sampled && service->source != SOURCE_CHOICE_DUMP)
        reader_try(listing->broker, candidate, &trial);
    g_autofree char *verdict = g_strconcat(describe_sampling(candidate, service, &trial),
                                           describe_sources(service, &trial), NULL);
    if (is_sampled)
        add_row(rows, info, "ok", NULL, verdict, NULL);
    else
        add_row(rows, info, "problem", text_at(jvm, "cause"), text_at(jvm, "reason"),
                text_at(jvm, "fix"));

    if (OBSTACLES[candidate->obstacle].verdict == VERDICT_NEVER || !candidate_is_settled(candidate))
        return is_sampled;
    g_autoptr(GPtrArray) warnings = advice_for(candidate, service, &trial);
    for (guint i = 0; i < warnings->len; i++) {
        const Advice *advice = warnings->pdata[i];
        add_row(rows, info, "warning", advice->name, advice->warning, advice->fix);
    }
    if (trial.cause)
        add_row(rows, info, "warning", trial.cause, trial.reason, trial.fix);
    if (is_sampled)
        examine_calls(listing, candidate, rows);
    return is_sampled;
}

/* Sentences do not fit in a table's cells. */
static void print_report(const json_t *rows) {
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *level = text_at(row, "level"), *service = text_at(row, "service");
        if (!g_str_equal(level, "warning")) {
            g_string_append_printf(out, "%spid %d%s", i ? "\n" : "",
                                   (int)json_integer_value(json_object_get(row, "pid")),
                                   *service ? ", " : "");
            text_append_printable(out, service);
            g_string_append_c(out, '\n');
        }
        g_string_append_printf(out, "  %s", level);
        if (text_at(row, "cause"))
            g_string_append_printf(out, " (%s)", text_at(row, "cause"));
        g_string_append(out, ": ");
        text_append_printable(out, text_at(row, "reason"));
        if (text_at(row, "fix"))
            g_string_append_printf(out, "\n    fix: %s", text_at(row, "fix"));
        g_string_append_c(out, '\n');
    }
    (void)fputs(out->str, stdout);
}

gboolean command_doctor(int argc, char **argv, GError **error) {
    g_auto(JvmListing) listing = {.permits = PERMIT_MEMORY};
    const GOptionEntry entries[] = {JVM_LISTING_OPTIONS(&listing), {0}};
    const Usage usage = {.operands = "[PID]",
                         .summary = "Explains why a JVM cannot be sampled, and warns of what "
                                    "biases or slows its dumps.\nIt attaches to nothing.",
                         .most = 1,
                         .entries = {entries}};
    int pid = 0;
    if (!options_parse(&usage, &argc, &argv, error) ||
        (argc > 1 && !options_parse_pid(argv[1], &pid, error)) ||
        !jvm_listing_begin(&listing, error))
        return FALSE;

    g_autoptr(GPtrArray) candidates =
        pid ? g_ptr_array_new_with_free_func((GDestroyNotify)candidate_free)
            : jvm_listing_find_all(&listing);
    if (pid)
        g_ptr_array_add(candidates,
                        candidate_survey(listing.broker, listing.settings, pid, PATIENCE_MS));
    g_autoptr(json_t) rows = json_array();
    gboolean is_sampled = TRUE;
    for (guint i = 0; i < candidates->len; i++)
        is_sampled &= examine(&listing, candidates->pdata[i], rows);
    if (listing.format == TABLE_TEXT)
        print_report(rows);
    else
        table_print_rows(listing.format, COLUMNS, rows);
    (void)fflush(stdout);
    return !pid || is_sampled || fail(error, ERROR_FAILED, "pid %d would not be sampled", pid);
}
