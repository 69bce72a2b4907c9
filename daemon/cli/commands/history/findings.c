#include "cli/commands/history/findings.h"

#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/output/summary.h"
#include "cli/query_command.h"
#include "query/findings.h"
#include "util/units.h"

static const ParameterFlag FLAGS[] = {
    {"finding-id", "ID", "Only this finding and its symptoms, with their threads and stacks"},
    {"kind", "KIND,...", "Only these kinds, such as deadlock,stall"},
    {"severity", "LEVEL,...", "Only these of critical, warning and info"},
    {"limit", "N", "The most findings (" G_STRINGIFY(FINDINGS_DEFAULT_LIMIT) ")"},
    {0},
};

static const Column COLUMNS[] = {
    {.key = "finding_id"},
    {.key = "jvm_id"},
    {.key = "service"},
    {.key = "pid"},
    {.key = "kind"},
    {.key = "severity"},
    {.key = "started_ms"},
    {.key = "ended_ms"},
    {.key = "cause_id"},
    {.key = "summary"},
    {0},
};

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key)) ?: "";
}

static long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void print_groups(const json_t *evidence, int indent) {
    const json_t *group, *frame;
    size_t i, k;
    json_array_foreach (json_object_get(evidence, "groups"), i, group) {
        const json_t *first = json_array_get(json_object_get(group, "threads"), 0);
        long long others = number_of(group, "count") - 1;
        (void)putchar('\n');
        print_text_line(others ? "%*s%s: \"%s\" and %lld more" : "%*s%s: \"%s\"", indent, "",
                        text_of(group, "role"), text_of(first, "thread_name"), others);
        json_array_foreach (json_object_get(group, "stack"), k, frame)
            print_text_line("%*sat %s", indent + 4, "", json_string_value(frame) ?: "");
    }
}

static void print_finding(const json_t *finding, const Selection *selection, gboolean with_stacks) {
    int indent = number_of(finding, "cause_id") ? 4 : 0;
    gint64 started_ms = number_of(finding, "started_ms"), ended_ms = number_of(finding, "ended_ms");
    g_autoptr(GString) where = g_string_new(text_of(finding, "service"));
    if (number_of(finding, "pid"))
        g_string_append_printf(where, " (pid %lld)", number_of(finding, "pid"));
    if (indent)
        g_string_append_printf(where, ", a symptom of #%lld", number_of(finding, "cause_id"));
    print_text_line("%*s#%lld  %s  %s  %s  %s  %s", indent, "", number_of(finding, "finding_id"),
                    format_time(started_ms).text,
                    ended_ms ? format_duration((double)(ended_ms - started_ms)).text : "open",
                    text_of(finding, "severity"), text_of(finding, "kind"), where->str);
    print_text_line("%*s%s", indent + 2, "", text_of(finding, "summary"));
    gint64 worst_ms = number_of(finding, "worst_ms");
    if (worst_ms && (worst_ms < selection->from_ms || worst_ms >= selection->to_ms))
        print_text_line("%*sThat was its worst moment, at %s, outside the selection.", indent + 2,
                        "", format_time(worst_ms).text);
    if (with_stacks)
        print_groups(json_object_get(finding, "evidence"), indent + 2);
}

static void print(const Query *query, const json_t *findings, TableFormat format) {
    size_t count = json_array_size(findings);
    if (format != TABLE_TEXT)
        table_print_rows(format, COLUMNS, findings);
    for (size_t i = 0; format == TABLE_TEXT && i < count; i++) {
        if (i)
            (void)putchar('\n');
        print_finding(json_array_get(findings, i), query->selection,
                      parameter_text(query->parameters, "finding-id") != NULL);
    }
    gboolean is_filtered = parameter_text(query->parameters, "finding-id") ||
                           parameter_text(query->parameters, "kind") ||
                           parameter_text(query->parameters, "severity");
    if (!count && format == TABLE_TEXT)
        g_message(is_filtered ? "no findings of that sort; leave out the filter to see any others"
                              : "no findings");
    /* Scripts take an empty standard output for good news. */
    if (format == TABLE_TEXT && !is_filtered)
        summary_print(stderr, query, count > 0);
    if (count == FINDINGS_DEFAULT_LIMIT && !parameter_text(query->parameters, "limit"))
        g_message("there may be older findings; narrow the range, or raise --limit");
}

static const QueryCommand COMMAND = {"Lists what went wrong, each cause with its symptoms.", FLAGS,
                                     query_findings, print, TRUE};

gboolean findings_print_all(const char *store_path, GError **error) {
    g_autoptr(GHashTable) none = g_hash_table_new(g_str_hash, g_str_equal);
    return query_command_run(&COMMAND, store_path, NULL, none, TABLE_TEXT, error);
}

gboolean command_findings(int argc, char **argv, GError **error) {
    return query_command_main(&COMMAND, argc, argv, error);
}
