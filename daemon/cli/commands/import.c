#include "cli/commands/commands.h"
#include "cli/importing.h"
#include "util/error.h"
#include "util/privileges.h"

gboolean command_import(int argc, char **argv, GError **error) {
    g_auto(ImportFlags) flags = {0};
    g_autofree char *db_flag = NULL, *config_flag = NULL, *format_flag = NULL;
    const GOptionEntry entries[] = {IMPORT_OPTIONS(&flags),
                                    OPTION_DB(&db_flag),
                                    OPTION_CONFIG(&config_flag),
                                    OPTION_FORMAT(&format_flag),
                                    {0}};
    const Usage usage = {"PATH...",
                         "Adds saved thread dumps and Flight Recorder files to the store.\n"
                         "A PATH is a file, a folder, or - for standard input.",
                         1,
                         -1,
                         {entries}};
    TableFormat format;
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(format_flag, &format, error))
        return FALSE;
    g_autofree char *store_path = options_own_store(db_flag);
    const ImportJob job = {argv + 1,    argc - 1, store_path,
                           config_flag, format,   format == TABLE_TEXT};
    guint refusals;
    if (!privileges_drop_but_reading((RunAs){.store_path = store_path}, error) ||
        !import_paths(&flags, &job, &refusals, error))
        return FALSE;
    return !refusals || fail(error, ERROR_REFUSED,
                             "what is named above was refused; anything else was imported");
}
