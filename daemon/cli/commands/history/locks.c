#include "query/threads/locks.h"

#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/query_command.h"
#include "query/calls/call.h"
#include "query/threads/instant.h"
#include "util/units.h"

static const ParameterFlag FLAGS[] = {
    {"stacks", NULL, "Print the most common stack of each lock's holders and waiters"},
    {"limit", "N", "The most locks (50)"},
    {0},
};

static const Column COLUMNS[] = {
    {"wait_ms", "WAITED", CELL_DURATION_MS},
    {"samples", NULL, CELL_PLAIN},
    {"dumps", NULL, CELL_PLAIN},
    {"max_waiters", "MOST WAITERS", CELL_PLAIN},
    {"peak_ms", "AT", CELL_TIME_MS},
    {"jvm_id", NULL, CELL_PLAIN},
    {"lock_class", "LOCK", CELL_PLAIN},
    {"lock_kind", NULL, CELL_PLAIN},
    {"waiting_in", "WAITING IN", CELL_PLAIN},
    {"holder", "HELD BY", CELL_PLAIN},
    {"holder_in", "HELD IN", CELL_PLAIN},
    {"holder_activity", "DOING", CELL_PLAIN},
    {"unknown_holder_ms", NULL, CELL_PLAIN},
    {"max_readers", NULL, CELL_PLAIN},
    {"holder_call", NULL, CELL_PLAIN},
    {0},
};

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static ShortText duration_of(const json_t *object, const char *key) {
    return format_duration(json_number_value(json_object_get(object, key)));
}

static const json_t *heaviest(const json_t *lock, const char *role) {
    return json_array_get(json_object_get(lock, role), 0);
}

static json_t *frame_text(const json_t *frame) {
    if (!text_of(frame, "method"))
        return json_null();
    g_autoptr(GString) text = g_string_new(NULL);
    instant_append_frame(text, frame);
    return json_string(text->str);
}

static void flatten(json_t *lock) {
    const json_t *holder = heaviest(lock, "holders");
    g_autofree char *call = call_text(heaviest(lock, "holder_calls"));
    json_object_update_new(lock, json_pack("{ss? so ss? ss? so}", "holder_call", call, "waiting_in",
                                           frame_text(json_object_get(lock, "site")), "holder",
                                           text_of(holder, "thread_name"), "holder_activity",
                                           text_of(holder, "activity"), "holder_in",
                                           frame_text(heaviest(lock, "held_in"))));
}

static void print_stack(const char *role, const json_t *total) {
    print_text_line("  %s \"%s\" (%s), for %s of the waiting:", role, text_of(total, "thread_name"),
                    text_of(total, "activity"), duration_of(total, "total_ms").text);
    const json_t *frame, *lock_depth = json_object_get(total, "lock_depth");
    size_t depth;
    json_array_foreach (json_object_get(total, "stack"), depth, frame) {
        g_autoptr(GString) line = g_string_new("      at ");
        instant_append_frame(line, frame);
        if (json_is_integer(lock_depth) && json_integer_value(lock_depth) == (json_int_t)depth)
            g_string_append(line, "  ← takes the lock");
        (void)puts(line->str);
    }
}

/* Too long for a column. */
static void print_holders(const json_t *lock) {
    const char *name = text_of(lock, "lock_class") ?: "a lock";
    json_int_t readers = json_integer_value(json_object_get(lock, "max_readers"));
    if (text_of(lock, "holder_call"))
        print_text_line("For %s of the waiting, the holder of %s was %s",
                        duration_of(heaviest(lock, "holder_calls"), "total_ms").text, name,
                        text_of(lock, "holder_call"));
    if (readers)
        print_text_line("Up to %" JSON_INTEGER_FORMAT " readers held %s while a writer waited.",
                        readers, name);
}

static void print_stacks(const json_t *lock) {
    (void)putchar('\n');
    print_text_line("%s: %s of waiting", text_of(lock, "lock_class") ?: "A lock",
                    duration_of(lock, "wait_ms").text);
    if (heaviest(lock, "holders"))
        print_stack("holder", heaviest(lock, "holders"));
    else
        print_text_line("  The dumps do not name its holder.");
    print_stack("waiter", heaviest(lock, "waiters"));
}

static void print(const Query *query, const json_t *result, TableFormat format) {
    const json_t *locks = json_object_get(result, "locks");
    size_t count = json_array_size(locks);
    for (size_t i = 0; format != TABLE_JSON && i < count; i++)
        flatten(json_array_get(locks, i));
    table_print_rows(format, COLUMNS, locks);
    for (size_t i = 0; format == TABLE_TEXT && i < count; i++)
        print_holders(json_array_get(locks, i));
    gboolean with_stacks = format == TABLE_TEXT && parameter_text(query->parameters, "stacks");
    for (size_t i = 0; with_stacks && i < count; i++)
        print_stacks(json_array_get(locks, i));

    json_int_t total = json_integer_value(json_object_get(result, "total"));
    if (!count)
        g_message("no thread of the selection was seen waiting for a lock");
    if (total > (json_int_t)count)
        g_message("these are %zu of %" JSON_INTEGER_FORMAT " locks; see --limit", count, total);
    query_command_note_expiry(query, "that time is left out");
}

gboolean command_locks(int argc, char **argv, GError **error) {
    static const QueryCommand COMMAND = {
        "Lists the locks that threads waited for, and their holders.", FLAGS, query_locks, print,
        FALSE};
    return query_command_main(&COMMAND, argc, argv, error);
}
