#include "cli/commands/run_flags.h"

#include "model/limits.h"
#include "util/error.h"
#include "util/units.h"

static gboolean read_pids(RunFlags *flags, char **texts, GError **error) {
    flags->pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (char **text = texts; text && *text; text++) {
        int pid;
        if (!options_parse_pid(*text, &pid, error))
            return FALSE;
        g_array_append_val(flags->pids, pid);
    }
    if (flags->pids->len > LIMIT_JVMS)
        return fail(error, ERROR_USAGE, "the limit is %d JVMs a host", LIMIT_JVMS);
    return TRUE;
}

static gboolean read_match(RunFlags *flags, const char *pattern, GError **error) {
    if (!pattern)
        return TRUE;
    if (!g_utf8_validate(pattern, -1, NULL))
        return fail(error, ERROR_USAGE, "--match: the pattern must be UTF-8");
    g_autoptr(GError) cause = NULL;
    flags->match = g_regex_new(pattern, 0, 0, &cause);
    return flags->match || fail(error, ERROR_USAGE, "--match: %s", cause->message);
}

static gboolean read_duration(RunFlags *flags, const char *text, GError **error) {
    if (text && !parse_duration(text, &flags->duration_ms, error)) {
        g_prefix_error(error, "--duration: ");
        return FALSE;
    }
    return !text || flags->duration_ms > 0 ||
           fail(error, ERROR_USAGE, "--duration must be above zero");
}

gboolean run_flags_parse(RunFlags *flags, int argc, char **argv, GError **error) {
    g_auto(GStrv) pids = NULL;
    g_autofree char *match = NULL, *duration = NULL;
    const GOptionEntry entries[] = {
        {"pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pids, "Sample this JVM; may be repeated",
         "PID"},
        OPTION_TEXT("match", &match, "REGEX", "Sample JVMs whose service or command line matches"),
        OPTION_TEXT("source", &flags->source, "auto|dump|memory", "Where samples come from (auto)"),
        OPTION_TEXT("interval", &flags->interval, "DURATION", "Between dumps (1s; at least 10ms)"),
        OPTION_TEXT("pause-budget", &flags->pause_budget, "PERCENT",
                    "The share of time for which dumps may stop a JVM (1%)"),
        OPTION_TEXT("duration", &duration, "DURATION", "Stop after this long"),
        OPTION_TEXT("user", &flags->user, "NAME", "As root: the user to run as"),
        OPTION_TEXT("host-name", &flags->host_name, "NAME", "The name to store for this host"),
        OPTION_DB(&flags->db),
        SERVING_OPTIONS(&flags->serving),
        {0},
    };
    const Usage usage = {
        .summary = "Samples JVMs and serves the UI; --listen none only samples.\n"
                   "Without --pid or --match it samples every JVM that it may attach to.",
        .entries = {entries},
    };
    return options_parse(&usage, &argc, &argv, error) && read_pids(flags, pids, error) &&
           read_match(flags, match, error) && read_duration(flags, duration, error);
}

Settings *run_flags_settings(const RunFlags *flags, GError **error) {
    g_autoptr(Settings) settings = serving_settings(&flags->serving, error);
    if (!settings || !settings_override(settings, "interval", flags->interval, error) ||
        !settings_override(settings, "source", flags->source, error) ||
        !settings_override(settings, "host-name", flags->host_name, error) ||
        !settings_override(settings, "pause-budget", flags->pause_budget, error))
        return NULL;
    return g_steal_pointer(&settings);
}

void run_flags_clear(RunFlags *flags) {
    serving_flags_clear(&flags->serving);
    g_free(flags->db);
    g_free(flags->source);
    g_free(flags->interval);
    g_free(flags->pause_budget);
    g_free(flags->user);
    g_free(flags->host_name);
    g_clear_pointer(&flags->pids, g_array_unref);
    g_clear_pointer(&flags->match, g_regex_unref);
}
