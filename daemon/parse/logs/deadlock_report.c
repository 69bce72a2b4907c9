#include "parse/logs/deadlock_report.h"

#include "model/limits.h"
#include "parse/threads/body.h"
#include "util/hash.h"

typedef struct {
    GString *name, *lines;
    gboolean has_stack;
} Entry;

/* Each cycle lists its threads twice, in one order: with what they wait for, and with stacks. */
struct DeadlockReport {
    GPtrArray *entries;
    Entry *current;
    guint next_stack; /* the entry whose stack is expected next */
    gboolean in_stacks;
    gsize bytes;
};

static void entry_free(gpointer data) {
    Entry *entry = data;
    g_string_free(entry->name, TRUE);
    g_string_free(entry->lines, TRUE);
    g_free(entry);
}

DeadlockReport *deadlock_report_new(void) {
    DeadlockReport *report = g_new0(DeadlockReport, 1);
    report->entries = g_ptr_array_new_with_free_func(entry_free);
    return report;
}

void deadlock_report_free(DeadlockReport *report) {
    g_ptr_array_unref(report->entries);
    g_free(report);
}

static Entry *add_entry(DeadlockReport *report, Span name) {
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){g_string_new_len(name.at, (gssize)name.length), g_string_new(NULL), FALSE};
    g_ptr_array_add(report->entries, entry);
    return entry;
}

/* People leave threads out of what they paste, so the expected one may not be the next. */
static Entry *entry_of_stack(DeadlockReport *report, Span name) {
    enum { MOST_LEFT_OUT = 64 };
    guint end = MIN(report->entries->len, report->next_stack + MOST_LEFT_OUT);
    for (guint i = report->next_stack; i < end; i++) {
        Entry *entry = report->entries->pdata[i];
        if (!entry->has_stack && span_equal(span_of_string(entry->name), name)) {
            report->next_stack = i + 1;
            return entry;
        }
    }
    return add_entry(report, name);
}

/* "waiting to lock monitor 0x1 (object 0x2, a C)," or "waiting for ownable synchronizer 0x2, (a
 * C)," */
static void read_wait(Entry *entry, Span line) {
    gboolean is_monitor = span_skip_past(&line, "(object ");
    if (!is_monitor && !span_skip_past(&line, "synchronizer "))
        return;
    guint64 address = span_take_hex(&line);
    span_skip_past(&line, "a ");
    Span class_name = span_before(line, ")");
    g_string_printf(entry->lines, "- %s <0x%" G_GINT64_MODIFIER "x> (a %.*s)\n",
                    is_monitor ? "waiting to lock" : "parking to wait for", address,
                    (int)class_name.length, class_name.at);
}

static void read_stack_line(Entry *entry, Span line) {
    Span rest = line;
    LineKind kind = body_line_kind(&rest);
    if (kind != LINE_FRAME && kind != LINE_LOCK)
        return;
    /* The stack's own line says the same as the first listing, at the right frame. */
    if (!entry->has_stack)
        g_string_truncate(entry->lines, 0);
    entry->has_stack = TRUE;
    g_string_append_c(g_string_append_len(entry->lines, line.at, (gssize)line.length), '\n');
}

void deadlock_report_add(DeadlockReport *report, Span line) {
    if ((report->bytes += line.length) > LIMIT_DUMP_BYTES)
        return;
    if (span_starts(line, DEADLOCK_OPENING) || span_starts(line, DEADLOCK_STACKS_OPENING)) {
        report->in_stacks = span_starts(line, DEADLOCK_STACKS_OPENING);
        report->next_stack = report->in_stacks ? report->next_stack : report->entries->len;
        report->current = NULL;
    } else if (line.length > 2 && span_starts(line, "\"") && span_ends(line, "\":")) {
        Span name = {line.at + 1, line.length - 3};
        report->current =
            report->in_stacks ? entry_of_stack(report, name) : add_entry(report, name);
    } else if (report->current && report->in_stacks) {
        read_stack_line(report->current, line);
    } else if (report->current && span_starts(line, "waiting ")) {
        read_wait(report->current, line);
    }
}

guint deadlock_report_write_threads(const DeadlockReport *report, GHashTable *known, GString *out) {
    guint count = 0;
    for (guint i = 0; i < report->entries->len; i++) {
        const Entry *entry = report->entries->pdata[i];
        guint64 name = hash_bytes(0, entry->name->str, entry->name->len);
        if (g_hash_table_contains(known, GSIZE_TO_POINTER(name)))
            continue;
        gboolean is_parked = strstr(entry->lines->str, "parking to wait for") != NULL;
        g_string_append_printf(out, "\"%s\" tid=0x0 nid=0x0\njava.lang.Thread.State: %s\n%s",
                               entry->name->str, is_parked ? "WAITING" : "BLOCKED",
                               entry->lines->str);
        count++;
    }
    return count;
}
