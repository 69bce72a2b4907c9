#include "query/profile/tree.h"

#include "cli/commands/commands.h"
#include "cli/output/instant.h"
#include "cli/profile_command.h"

/* A table for people leaves out what is smaller. */
#define SHOWN_SHARE 0.005

static const ParameterFlag FLAGS[] = {
    {"format", "FORMAT", "table, csv or json"},
    {"inverted", NULL, "Start from the innermost frames, and go to their callers"},
    {"search", "TEXT", "Only stacks with a name that holds this"},
    {"min-share", "PERCENT", "Leave out smaller nodes (in a table, 0.5%)"},
    {"depth", "N", "Print at most so many levels"},
    {"limit", "N", "Print only the heaviest N nodes"},
    {"instant", NULL, "Print all threads of the dump nearest to --at, with equal stacks grouped"},
    {0},
};

static const Column PLACE_COLUMNS[] = {
    {"depth", NULL, CELL_PLAIN}, {"parent", NULL, CELL_PLAIN}, {"id", NULL, CELL_PLAIN}, {0}};

static void print_tree(const Profile *profile, const Tree *tree, TableFormat format) {
    g_autoptr(GArray) columns = profile_columns(profile, format, PLACE_COLUMNS);
    g_autoptr(Table) table = table_new(format, (const Column *)columns->data);
    for (guint i = 0; i < tree_size(tree); i++) {
        g_autoptr(json_t) row = tree_node(tree, i);
        if (format == TABLE_TEXT) {
            g_autoptr(GString) shown = g_string_new(NULL);
            tree_append_branches(tree, i, shown);
            g_string_append(shown, json_string_value(json_object_get(row, "name")));
            json_object_set_new(row, "shown", json_string(shown->str));
        }
        table_add(table, row);
        table_print_so_far(table);
    }
    table_print(table);
}

gboolean command_tree(int argc, char **argv, GError **error) {
    g_auto(ProfileCommand) command = {0};
    TableFormat format;
    if (!profile_command_parse(&command, "Print the call tree of a selection.", FLAGS, NULL, argc,
                               argv, error) ||
        !table_parse_format(parameter_text(command.parameters, "format"), &format, error))
        return FALSE;
    if (parameter_text(command.parameters, "instant"))
        return profile_command_refuse_flags(&command, "inverted search min-share depth limit",
                                            "--instant", error) &&
               query_command_run(&INSTANT_COMMAND, command.store_path, command.config_path,
                                 command.parameters, format, error);

    /* What is searched for is shown however small it is. */
    gboolean trimmed = format == TABLE_TEXT && !parameter_text(command.parameters, "search");
    TreeOptions options = {.limit = MOST_ROWS, .min_share = trimmed ? SHOWN_SHARE : 0};
    if (!tree_options_parse(command.parameters, &options, error))
        return FALSE;
    g_autoptr(Profile) profile = profile_command_read(&command, (TraceCounter){0}, error);
    g_autoptr(Tree) tree = profile ? tree_new(profile, &options, error) : NULL;
    if (!tree)
        return FALSE;
    if (tree_is_pruned(tree))
        g_message("Some nodes are left out; see --min-share, --depth and --limit.");
    print_tree(profile, tree, format);
    return TRUE;
}
