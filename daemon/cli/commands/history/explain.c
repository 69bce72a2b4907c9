#include "query/threads/explain.h"

#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/options.h"
#include "cli/output/table.h"
#include "cli/selection_flags.h"

static const Column COLUMNS[] = {
    {.key = "time_ms"},     {.key = "service"},  {.key = "jvm_id"},
    {.key = "thread_name"}, {.key = "pool"},     {.key = "threads"},
    {.key = "state"},       {.key = "activity"}, {.key = "stored_activity"},
    {.key = "reason"},      {.key = "rule"},     {0},
};

static void print_row(json_t *row) {
    const char *service = "", *name = "", *activity = "", *stored = "", *reason = "";
    int threads = 0;
    json_unpack(row, "{ss ss si ss ss ss}", "service", &service, "thread_name", &name, "threads",
                &threads, "activity", &activity, "stored_activity", &stored, "reason", &reason);
    if (threads > 1)
        print_text_line("\"%s\" and %d more, in %s: %s", name, threads - 1, service, activity);
    else
        print_text_line("\"%s\", in %s: %s", name, service, activity);
    print_text_line("  %s", reason);
    if (!g_str_equal(stored, activity))
        print_text_line("  The store says %s, because it follows other rules.", stored);
    const char *rule = json_string_value(json_object_get(row, "rule"));
    print_text_line(rule ? "  To change that, add this to your rules file:"
                         : "  No rule can change that.");
    g_auto(GStrv) lines = g_strsplit(rule ?: "", "\n", 0);
    for (char **line = lines; *line; line++)
        print_text_line("    %s", *line);
}

static json_t *explain(const char *store_path, const char *config_path, GHashTable *parameters,
                       GError **error) {
    g_autoptr(Settings) settings = settings_load(config_path, error);
    g_autoptr(Rules) rules = settings ? rules_load(settings, error) : NULL;
    g_autoptr(Db) db = rules ? db_open_reader(store_path, error) : NULL;
    if (!db)
        return NULL;
    db_script(db, "BEGIN");
    g_autoptr(Query) query = query_new(db, parameters, error);
    return query ? query_explain(query, rules, error) : NULL;
}

gboolean command_explain(int argc, char **argv, GError **error) {
    g_autofree char *db_flag = NULL, *config_flag = NULL, *format_flag = NULL;
    const GOptionEntry entries[] = {
        OPTION_DB(&db_flag), OPTION_CONFIG(&config_flag), OPTION_FORMAT(&format_flag), {0}};
    g_autoptr(SelectionFlags) flags = selection_flags_new(SELECT_THREADS, NULL);
    Usage usage = {.summary = "Says why each thread of a dump has its activity, and prints the "
                              "rule that would change it.",
                   .entries = {entries, selection_flags_entries(flags)}};
    TableFormat format;
    GHashTable *parameters = NULL;
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(format_flag, &format, error) ||
        !(parameters = selection_flags_table(flags, error)))
        return FALSE;
    g_autofree char *store_path = options_any_store(db_flag);
    g_autoptr(json_t) rows = explain(store_path, config_flag, parameters, error);
    if (!rows)
        return FALSE;
    if (!json_array_size(rows))
        g_message("no thread matches in the last dump of the selection; choose another with --at");
    if (format != TABLE_TEXT)
        table_print_rows(format, COLUMNS, rows);
    for (size_t i = 0; format == TABLE_TEXT && i < json_array_size(rows); i++) {
        if (i)
            (void)putchar('\n');
        print_row(json_array_get(rows, i));
    }
    return TRUE;
}
