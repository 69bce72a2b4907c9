#include "cli/output/instant.h"

#include <stdio.h>

#include "cli/output/summary.h"
#include "query/calls/call.h"
#include "query/threads/instant.h"
#include "query/threads/summary.h"
#include "util/text.h"
#include "util/units.h"

static const Column COLUMNS[] = {
    {.key = "time_ms"},   {.key = "service"},  {.key = "jvm_id"},
    {.key = "thread_id"}, {.key = "name"},     {.key = "pool"},
    {.key = "state"},     {.key = "activity"}, {.key = "stack_id"},
    {.key = "stack"},     {.key = "peer"},     {.key = "path"},
    {.key = "statement"}, {.key = "request"},  {0},
};

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void append_stack(GString *out, const json_t *group, const char *indent) {
    size_t i;
    const json_t *frame;
    json_array_foreach (json_object_get(group, "frames"), i, frame) {
        g_string_append(out, indent);
        instant_append_frame(out, frame);
        g_string_append_c(out, '\n');
    }
}

static void append_thread(GString *out, const json_t *thread) {
    const json_t *wait = json_object_get(thread, "waits_for");
    g_string_append(out, "  \"");
    text_append_printable(out, text_of(thread, "name"));
    g_string_append_c(out, '"');
    if (text_of(wait, "lock_class")) {
        g_string_append(out, " waits for ");
        text_append_printable(out, text_of(wait, "lock_class"));
    }
    if (text_of(wait, "owner_name")) {
        g_string_append(out, ", held by \"");
        text_append_printable(out, text_of(wait, "owner_name"));
        g_string_append_c(out, '"');
    }
    json_int_t readers = json_integer_value(json_object_get(wait, "readers"));
    if (readers)
        g_string_append_printf(out, ", held by %" JSON_INTEGER_FORMAT " reader%s", readers,
                               readers > 1 ? "s" : "");
    g_autofree char *call = call_text(thread);
    if (call)
        g_string_append_printf(out, "%s %s", text_of(wait, "lock_class") ? "," : "", call);
    g_string_append_c(out, '\n');
}

static void print_for_people(const json_t *dump) {
    g_autoptr(GString) out = g_string_new(NULL);
    text_append_printable(out, text_of(dump, "service"));
    g_string_append_printf(out, " (JVM %" JSON_INTEGER_FORMAT ") at %s%s\n",
                           json_integer_value(json_object_get(dump, "jvm_id")),
                           format_time(json_integer_value(json_object_get(dump, "time_ms"))).text,
                           g_strcmp0(text_of(dump, "source"), "virtual") ? ""
                                                                         : ", virtual threads");
    (void)fputs(out->str, stdout);
    g_autoptr(json_t) summary = summary_of_dump(dump);
    summary_print_lines(stdout, summary);
    g_string_assign(out, "\n");
    size_t g, t;
    const json_t *group, *thread;
    json_array_foreach (json_object_get(dump, "groups"), g, group) {
        const json_t *threads = json_object_get(group, "threads");
        g_string_append_printf(out, "%zu %s (%s)\n", json_array_size(threads),
                               text_of(group, "activity"), text_of(group, "state") ?: "no state");
        json_array_foreach (threads, t, thread)
            append_thread(out, thread);
        append_stack(out, group, "      at ");
        g_string_append_c(out, '\n');
    }
    (void)fputs(out->str, stdout);
}

static void add_thread_rows(Table *table, json_t *dump, json_t *group) {
    g_autoptr(GString) stack = g_string_new(NULL);
    append_stack(stack, group, "");
    g_autoptr(json_t) shared = json_pack("{ss}", "stack", g_strchomp(stack->str));
    json_object_update(shared, dump);
    json_object_update(shared, group);
    size_t i;
    json_t *thread;
    json_array_foreach (json_object_get(group, "threads"), i, thread) {
        json_object_update(shared, thread);
        table_add(table, shared);
    }
}

static void print(G_GNUC_UNUSED const Query *query, const json_t *instant, TableFormat format) {
    const json_t *dumps = json_object_get(instant, "dumps");
    if (!json_array_size(dumps))
        g_message(INSTANT_NO_DUMP);
    if (format == TABLE_JSON) {
        print_json(dumps);
        return;
    }
    g_autoptr(Table) table = table_new(format, COLUMNS);
    size_t d, g;
    json_t *dump, *group;
    json_array_foreach (dumps, d, dump) {
        if (format == TABLE_TEXT) {
            print_for_people(dump);
            continue;
        }
        json_array_foreach (json_object_get(dump, "groups"), g, group)
            add_thread_rows(table, dump, group);
    }
    table_print(table);
}

const QueryCommand INSTANT_COMMAND = {.run = query_instant, .print = print};
