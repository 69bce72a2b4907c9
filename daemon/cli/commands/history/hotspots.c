#include "query/profile/hotspots.h"

#include "cli/commands/commands.h"
#include "cli/profile_command.h"
#include "cli/query_command.h"
#include "query/profile/first_seen.h"
#include "query/profile/tree.h"

enum { SHOWN_HOTSPOTS = 30, SHOWN_CALLERS = 8 };

static const ParameterFlag FLAGS[] = {
    {"format", "FORMAT", "table, csv or json"},
    {"sort", "KEY", "self, total or change"},
    {"limit", "N", "Print at most so many (in a table, 30)"},
    {"search", "TEXT", "Only names that hold this"},
    {"backtraces", "N", "Print each one's N heaviest backtraces"},
    {"method", "NAME", "Print this one, with its callers and callees"},
    {"seen", NULL,
     "Print when the methods that --frame or --search match were first and last seen"},
    {0},
};

/* When methods were seen */

static void print_first_seen(const Query *query, const json_t *answer, TableFormat format) {
    static const Column COLUMNS[] = {
        {"first_ms", "FIRST SEEN", CELL_TIME_MS},
        {"last_ms", "LAST SEEN", CELL_TIME_MS},
        {"total_ms", "TOTAL", CELL_DURATION_MS},
        {"samples", "SAMPLES", CELL_PLAIN},
        {"method", "METHOD", CELL_PLAIN},
        {"services", "SERVICES", CELL_PLAIN},
        {"exact", NULL, CELL_PLAIN},
        {0},
    };
    const json_t *frames = json_object_get(answer, "frames");
    json_int_t count = json_integer_value(json_object_get(answer, "count"));
    query_command_note_expiry(query, "earlier times are to the hour");
    if (json_is_true(json_object_get(answer, "folded")))
        g_message("Rare stacks are folded here, so a method may also have run earlier, later or "
                  "for longer.");
    if (!count)
        g_message("No such method was seen.");
    if (count > (json_int_t)json_array_size(frames))
        g_message("%" JSON_INTEGER_FORMAT " methods match; see --limit.", count);
    table_print_rows(format, COLUMNS, frames);
}

static const QueryCommand SEEN_COMMAND = {.run = query_first_seen, .print = print_first_seen};

/* Hot spots */

static json_t *join_callers(const json_t *backtrace, size_t most) {
    g_autoptr(GString) text = g_string_new(NULL);
    size_t i;
    const json_t *name;
    json_array_foreach (json_object_get(backtrace, "frames"), i, name) {
        g_string_append(text, i ? " ← " : "  ← ");
        g_string_append(text, i < most ? json_string_value(name) : "…");
        if (i == most)
            break;
    }
    return json_string(text->len ? text->str : "  (no caller)");
}

static void add_backtraces(Table *table, const json_t *hotspot) {
    size_t i;
    json_t *backtrace;
    json_array_foreach (json_object_get(hotspot, "backtraces"), i, backtrace) {
        json_object_set_new(backtrace, "shown", join_callers(backtrace, SHOWN_CALLERS));
        table_add(table, backtrace);
    }
}

/* `role` is NULL in a plain list. */
static void add_rows(Table *table, TableFormat format, const json_t *rows, const char *role) {
    size_t i;
    json_t *row;
    json_array_foreach (rows, i, row) {
        if (role)
            json_object_set_new(row, "role", json_string(role));
        if (format == TABLE_TEXT)
            json_object_set(row, "shown", json_object_get(row, "name"));
        table_add(table, row);
        if (format == TABLE_TEXT)
            add_backtraces(table, row);
    }
}

static gboolean is_a_wait(const char *method) {
    return method && (g_str_has_suffix(method, ".Unsafe.park") ||
                      g_str_has_prefix(method, "java.lang.Object.wait"));
}

static void print_hotspots(const Profile *profile, const json_t *answer, TableFormat format) {
    static const Column ROLE[] = {{"role", "ROLE", CELL_PLAIN}, {0}}, NONE[] = {{0}};
    static const Column BACKTRACES = {"backtraces", NULL, CELL_PLAIN};
    const json_t *hotspots = json_object_get(answer, "hotspots");
    gboolean of_method = json_object_get(answer, "callers") != NULL;
    json_int_t count = json_integer_value(json_object_get(answer, "count"));
    if (count > (json_int_t)json_array_size(hotspots))
        g_message("These are %zu of %" JSON_INTEGER_FORMAT "; see --limit.",
                  json_array_size(hotspots), count);
    if (of_method && !count)
        g_message("The selection has nothing of that name; --search finds names by a part.");

    const char *first = json_string_value(json_object_get(json_array_get(hotspots, 0), "name"));
    if (format == TABLE_TEXT && profile->by == BY_METHOD && !of_method && is_a_wait(first))
        g_message("--by app shows which of the application's methods wait.");

    g_autoptr(GArray) columns = profile_columns(profile, format, of_method ? ROLE : NONE);
    if (json_object_get(json_array_get(hotspots, 0), "backtraces"))
        g_array_append_val(columns, BACKTRACES);
    g_autoptr(Table) table = table_new(format, (const Column *)columns->data);
    add_rows(table, format, json_object_get(answer, "callers"), "caller");
    add_rows(table, format, hotspots, of_method ? "method" : NULL);
    add_rows(table, format, json_object_get(answer, "callees"), "callee");
    table_print(table);
}

gboolean command_hotspots(int argc, char **argv, GError **error) {
    g_auto(ProfileCommand) command = {0};
    TableFormat format;
    if (!profile_command_parse(&command, "List the methods that take the most time.", FLAGS, NULL,
                               argc, argv, error) ||
        !table_parse_format(parameter_text(command.parameters, "format"), &format, error))
        return FALSE;
    if (parameter_text(command.parameters, "seen"))
        return profile_command_refuse_flags(&command, "sort backtraces method", "--seen", error) &&
               query_command_run(&SEEN_COMMAND, command.store_path, command.config_path,
                                 command.parameters, format, error);

    gint64 limit = format == TABLE_TEXT ? SHOWN_HOTSPOTS : MOST_ROWS;
    g_autoptr(Hotspots) hotspots = hotspots_new(command.parameters, limit, error);
    g_autoptr(Profile) profile =
        hotspots ? profile_command_read(&command, hotspots_counter(hotspots), error) : NULL;
    if (!profile)
        return FALSE;
    g_autoptr(json_t) answer = hotspots_list(hotspots, profile);
    print_hotspots(profile, answer, format);
    return TRUE;
}
