#include "cli/profile_command.h"

#include "cli/options.h"
#include "cli/query_command.h"
#include "query/selection/parameters.h"
#include "util/units.h"

static const ParameterFlag PROFILE_FLAGS[] = {
    {"by", "LEVEL",
     "Group frames by line, method, class or package; app keeps only the application's methods"},
    {"transform", "STEP;...",
     "focus:NAME, callers:NAME, merge:NAME, drop:NAME, fold:PACKAGE or fold-libraries"},
    {"capture", "KIND", "Read captures: cpu, wall, allocation, exception, io, lock or method"},
    {"detail", "TEXT", "Only captured events of this class, path or method"},
    {0},
};

gboolean profile_command_parse(ProfileCommand *command, const char *summary,
                               const ParameterFlag *more, const GOptionEntry *entries, int argc,
                               char **argv, GError **error) {
    g_autofree char *db_flag = NULL;
    const GOptionEntry common[] = {OPTION_DB(&db_flag), OPTION_CONFIG(&command->config_path), {0}};
    command->flags = selection_flags_new(SELECT_THREADS | SELECT_BASELINE, PROFILE_FLAGS);
    selection_flags_add(command->flags, more);
    Usage usage = {.summary = summary,
                   .entries = {common, selection_flags_entries(command->flags), entries}};
    if (!options_parse(&usage, &argc, &argv, error))
        return FALSE;
    command->parameters = selection_flags_table(command->flags, error);
    if (!command->parameters ||
        (parameter_text(command->parameters, "capture") &&
         !selection_flags_refuse(command->parameters, DUMP_ONLY_FLAGS, "captures", error)))
        return FALSE;
    command->store_path = options_any_store(db_flag);
    return TRUE;
}

gboolean profile_command_refuse_flags(const ProfileCommand *command, const char *more,
                                      const char *what, GError **error) {
    return selection_flags_refuse(command->parameters, PROFILE_ONLY_FLAGS " " BASELINE_FLAGS, what,
                                  error) &&
           selection_flags_refuse(command->parameters, more, what, error);
}

gboolean profile_command_open(ProfileCommand *command, GError **error) {
    command->db = query_command_open(command->store_path, command->config_path, error);
    if (!command->db)
        return FALSE;
    command->settings = settings_load(command->config_path, error);
    return command->settings != NULL;
}

static void describe_side(const Profile *profile, Side side) {
    const Basis *basis = &profile->bases[side];
    const Coverage *coverage = &basis->coverage;
    if (!coverage->jvm_ms)
        return;
    g_autofree char *source = profile->capture
                                  ? g_strdup("captures")
                                  : g_strdup_printf("%" G_GINT64_FORMAT " dump%s", coverage->dumps,
                                                    coverage->dumps == 1 ? "" : "s");
    g_message("%s%s for %s of JVM time, %s to %s", side == SIDE_BASELINE ? "baseline: " : "",
              source, format_duration((double)coverage->jvm_ms).text,
              format_time(coverage->from_ms).text, format_time(coverage->to_ms).text);
}

static void describe_bias(double memory_share) {
    if (memory_share < 0.95)
        g_message("A dump sees a thread only at a safepoint, so a hot loop's time can go to its "
                  "caller, above all with the Parallel or Serial collector.");
    if (memory_share >= 0.05)
        g_message(
            "%.0f%% of this time was read from memory, without safepoint bias. A loop that was "
            "inlined can still be charged to its caller, unless the JVM has "
            "-XX:+DebugNonSafepoints.",
            100 * memory_share);
}

static void describe(const Profile *profile) {
    describe_side(profile, SIDE_SELECTION);
    describe_side(profile, SIDE_BASELINE);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    profile_add_notes(profile, notes);
    for (guint i = 0; i < notes->len; i++)
        g_message("%s", (char *)notes->pdata[i]);
    if (profile->capture)
        return;
    guint activities = profile->selection->activities;
    if (!activities && !profile->traces->len && !profile->has_dropped_traces &&
        profile->bases[SIDE_SELECTION].coverage.dumps)
        g_message("No busy thread matches; --activity all counts idle ones too.");
    if (activities == ACTIVITY_BIT(ACTIVITY_RUNNING))
        describe_bias(basis_memory_share(&profile->bases[SIDE_SELECTION]));
}

Profile *profile_command_read(ProfileCommand *command, TraceCounter counter, GError **error) {
    if (!profile_command_open(command, error))
        return NULL;
    Profile *profile =
        profile_read_counting(command->db, command->settings, command->parameters, counter, error);
    /* A pager may hold us for hours, and an open transaction would pin the writer's WAL. */
    db_script(command->db, "COMMIT");
    if (profile)
        describe(profile);
    return profile;
}

void profile_command_clear(ProfileCommand *command) {
    g_clear_pointer(&command->flags, selection_flags_free);
    g_clear_pointer(&command->settings, settings_unref);
    g_clear_pointer(&command->db, db_close);
    g_free(command->store_path);
    g_free(command->config_path);
}

static void add_columns(GArray *columns, const Column *more) {
    for (; more->key; more++)
        g_array_append_vals(columns, more, 1);
}

static Column amount_column(const Profile *profile, const char *stem, const char *heading) {
    static const CellKind KINDS[] = {[UNIT_MS] = CELL_DURATION_MS,
                                     [UNIT_NS] = CELL_DURATION_MS,
                                     [UNIT_BYTES] = CELL_BYTES,
                                     [UNIT_COUNT] = CELL_PLAIN};
    g_autofree char *key = g_strconcat(stem, "_", profile_unit_name(profile), NULL);
    return (Column){g_intern_string(key), heading, KINDS[profile->unit]};
}

GArray *profile_columns(const Profile *profile, TableFormat format, const Column *before) {
    gboolean compares = profile_compares(profile);
    const Column own[] = {
        amount_column(profile, "total", "TOTAL"),
        {"share", "SHARE", CELL_SHARE},
        {"share_error", compares ? NULL : "±", CELL_SHARE},
        amount_column(profile, "self", "SELF"),
        {"samples", "SAMPLES", CELL_PLAIN},
        {0},
    };
    const Column comparison[] = {
        amount_column(profile, "baseline_total", NULL),
        amount_column(profile, "baseline_self", NULL),
        {"baseline_samples", NULL, CELL_PLAIN},
        {"baseline_rate", "BASELINE/S", CELL_ROUNDED},
        {"rate", "NOW/S", CELL_ROUNDED},
        {"change", "CHANGE", CELL_ROUNDED},
        {"change_error", "±", CELL_ROUNDED},
        {"self_change", NULL, CELL_ROUNDED},
        {"verdict", "VERDICT", CELL_PLAIN},
        {0},
    };
    const Column naming[] = {
        {format == TABLE_TEXT ? "shown" : "name", "NAME", CELL_PLAIN},
        {"file", NULL, CELL_PLAIN},
        {"line", NULL, CELL_PLAIN},
        {0},
    };
    GArray *columns = g_array_new(TRUE, TRUE, sizeof(Column));
    add_columns(columns, before);
    add_columns(columns, own);
    if (compares)
        add_columns(columns, comparison);
    add_columns(columns, naming);
    return columns;
}
