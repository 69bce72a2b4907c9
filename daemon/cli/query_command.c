#include "cli/query_command.h"

#include "cli/options.h"
#include "util/units.h"

Db *query_command_open(const char *store_path, const char *config_path, GError **error) {
    g_autoptr(Db) db = db_open_reader(store_path, error);
    if (!db)
        return NULL;
    db_script(db, "BEGIN");
    if (!config_path)
        return g_steal_pointer(&db);
    g_autoptr(Settings) settings = settings_load(config_path, error);
    g_autoptr(Rules) rules = settings ? rules_load(settings, error) : NULL;
    if (!rules)
        return NULL;
    db_follow_rules(db, rules);
    if (db_other_rules(db))
        g_message("using the rules of %s, which differ from the store's", config_path);
    return g_steal_pointer(&db);
}

gboolean query_command_run(const QueryCommand *command, const char *store_path,
                           const char *config_path, GHashTable *parameters, TableFormat format,
                           GError **error) {
    g_autoptr(Db) db = query_command_open(store_path, config_path, error);
    if (!db)
        return FALSE;
    g_autoptr(Query) query = query_new(db, parameters, error);
    g_autoptr(json_t) result = query ? command->run(query, error) : NULL;
    if (!result)
        return FALSE;
    /* A pager may hold us for hours, and an open transaction would pin the writer's WAL. */
    db_script(db, "COMMIT");
    command->print(query, result, format);
    return TRUE;
}

gboolean query_command_main(const QueryCommand *command, int argc, char **argv, GError **error) {
    g_autofree char *db_flag = NULL, *format_flag = NULL, *config_path = NULL;
    const GOptionEntry entries[] = {OPTION_DB(&db_flag), OPTION_FORMAT(&format_flag), {0}};
    const GOptionEntry of_threads[] = {OPTION_CONFIG(&config_path), {0}};
    g_autoptr(SelectionFlags) flags =
        selection_flags_new(command->is_about_jvms ? 0 : SELECT_THREADS, command->flags);
    Usage usage = {.summary = command->summary,
                   .entries = {entries, selection_flags_entries(flags),
                               command->is_about_jvms ? NULL : of_threads}};
    TableFormat format;
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(format_flag, &format, error))
        return FALSE;
    GHashTable *parameters = selection_flags_table(flags, error);
    if (!parameters)
        return FALSE;
    g_autofree char *path = options_any_store(db_flag);
    return query_command_run(command, path, config_path, parameters, format, error);
}

void query_command_note_expiry(const Query *query, const char *consequence) {
    gint64 expired_ms = scan_expired_before_ms(query->scan);
    if (expired_ms != TIME_EARLIEST)
        g_message("samples before %s have expired: %s", format_time(expired_ms).text, consequence);
}

void query_command_note_peers(const json_t *result) {
    const char *service;
    json_t *note;
    json_object_foreach (json_object_get(result, "peer_notes"), service, note)
        g_message("%s", json_string_value(note));
}
