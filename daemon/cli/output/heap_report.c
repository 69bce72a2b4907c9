#include "cli/output/heap_report.h"

#include <stdio.h>

#include "cli/output/progress.h"
#include "heap/report/describe.h"

enum { FRAMES_BELOW = 8 };

#define WASTE_COLUMNS(count_heading)                                                               \
    {"wasted_bytes", "WASTED", CELL_BYTES}, {                                                      \
        "count", count_heading, CELL_PLAIN                                                         \
    }

static const Column CLASSES[] = {{"retained_bytes", "RETAINED", CELL_BYTES},
                                 {"bytes", "SHALLOW", CELL_BYTES},
                                 {"instances", "INSTANCES", CELL_PLAIN},
                                 {"class", "CLASS", CELL_PLAIN},
                                 {"unreachable_bytes", NULL, CELL_BYTES},
                                 {"unreachable_instances", NULL, CELL_PLAIN},
                                 {0}};
static const Column GROWTH[] = {
    {"bytes_change", "GREW BY", CELL_BYTES}, {"retained_bytes", "RETAINED", CELL_BYTES},
    {"count_change", "NEW", CELL_PLAIN},     {"class", "CLASS", CELL_PLAIN},
    {"where", "HELD BY", CELL_PLAIN},        {0}};
static const Column COLLECTIONS[] = {WASTE_COLUMNS("COUNT"),
                                     {"class", "CLASS", CELL_PLAIN},
                                     {"field", "ONE IS IN", CELL_PLAIN},
                                     {0}};

static json_int_t number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static ShortText size(const json_t *object, const char *key) {
    return format_size(number(object, key));
}

static ShortText count(const json_t *object, const char *key) {
    return describe_count(number(object, key));
}

static void print_heading(const char *heading) {
    (void)printf("\n%s\n", heading);
}

static void print_object(const json_t *object, int indent) {
    const char *root = text(object, "root"), *field = text(object, "field");
    g_autofree char *how = root    ? g_strdup_printf("GC root (%s): ", root)
                           : field ? g_strconcat(field, ": ", NULL)
                                   : g_strdup("");
    g_autofree char *contents =
        text(object, "text") ? g_strdup_printf(" \"%s\"", text(object, "text")) : g_strdup("");
    print_text_line("%10s  %*s%s%s %s%s", size(object, "retained_bytes").text, indent, "", how,
                    text(object, "class"), text(object, "id"), contents);
}

static void print_path(const json_t *path) {
    for (size_t i = 0; i < json_array_size(path); i++) {
        const json_t *step = json_array_get(path, i);
        if (number(step, "skipped"))
            print_text_line("%10s    (%s more steps)", "", count(step, "skipped").text);
        print_object(step, i ? 2 : 0);
    }
}

static void print_children(const json_t *parent, int indent) {
    const json_t *children = json_object_get(parent, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        print_object(json_array_get(children, i), indent);
        print_children(json_array_get(children, i), indent + 2);
    }
    /* A few bytes beside a large child are not worth a line. */
    if (number(parent, "other_children") > 1 &&
        number(parent, "other_bytes") * 10 > number(parent, "retained_bytes"))
        print_text_line("%10s  %*s%s other objects", size(parent, "other_bytes").text, indent, "",
                        count(parent, "other_children").text);
}

static void print_stack(const json_t *thread) {
    const json_t *stack = json_object_get(thread, "stack"),
                 *frame = json_object_get(thread, "frame");
    size_t shown = MIN(json_array_size(stack), (size_t)json_integer_value(frame) + FRAMES_BELOW);
    if (shown)
        print_text_line("   The thread's stack:");
    for (size_t i = 0; i < shown; i++)
        print_text_line("   %2s at %s",
                        json_is_integer(frame) && (size_t)json_integer_value(frame) == i ? "=>"
                                                                                         : "",
                        json_string_value(json_array_get(stack, i)));
    if (shown < json_array_size(stack))
        print_text_line("      and %zu more frames", json_array_size(stack) - shown);
}

static void print_explained(const json_t *rows) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        print_text_line("%zu. %s", i + 1, text(row, "summary"));
        print_path(json_object_get(row, "path"));
        print_stack(json_object_get(row, "thread"));
        if (i + 1 < json_array_size(rows))
            (void)putchar('\n');
    }
}

static void print_totals(const json_t *report) {
    const json_t *layout = json_object_get(report, "layout");
    print_text_line("The heap at %s had %s reachable objects, of %s.",
                    format_time(number(report, "time_ms")).text, count(report, "objects").text,
                    size(report, "bytes").text);
    print_text_line("Not counted: %s unreachable objects, of %s. Weak, soft or phantom references "
                    "lead to %s of that.",
                    count(report, "unreachable_objects").text,
                    size(report, "unreachable_bytes").text,
                    size(report, "weakly_reachable_bytes").text);
    print_text_line("Sizes are for %d-byte headers, %d-byte references and %d-byte alignment, %s.",
                    (int)number(layout, "header_bytes"), (int)number(layout, "reference_bytes"),
                    (int)number(layout, "alignment_bytes"),
                    json_is_true(json_object_get(layout, "assumed"))
                        ? "which is assumed, as the dump does not tell"
                        : "as the dump shows");
}

static void print_growth(const json_t *growth) {
    print_heading("GROWTH");
    json_int_t change = number(growth, "bytes_change");
    print_text_line("Since %s, the reachable heap has %s by %s.",
                    format_time(number(growth, "baseline_time_ms")).text,
                    change < 0 ? "shrunk" : "grown", format_size(ABS(change)).text);
    if (json_is_true(json_object_get(growth, "baseline_truncated")))
        print_text_line("The earlier dump was truncated, so what it lacked is shown as growth.");
    table_print_rows(TABLE_TEXT, GROWTH, json_object_get(growth, "rows"));
}

static void print_waste(const json_t *waste, const char *key, const char *what,
                        const Column *columns) {
    const json_t *section = json_object_get(waste, key);
    print_heading(what);
    print_text_line("%s of them waste %s.", count(section, "count").text,
                    size(section, "wasted_bytes").text);
    table_print_rows(TABLE_TEXT, columns, json_object_get(section, "rows"));
}

void heap_report_print_classes(TableFormat format, const json_t *report) {
    table_print_rows(format, CLASSES, json_object_get(report, "classes"));
}

static void print_section(const char *heading, const json_t *rows) {
    if (json_array_size(rows))
        print_heading(heading);
    print_explained(rows);
}

void heap_report_print_suspects(const json_t *report) {
    const json_t *suspects = json_object_get(report, "suspects");
    const json_t *soft = json_object_get(report, "soft_references");
    gboolean is_soft_larger = number(json_array_get(soft, 0), "bytes") >
                              number(json_array_get(suspects, 0), "retained_bytes");
    print_totals(report);
    if (json_object_get(report, "growth"))
        print_growth(json_object_get(report, "growth"));
    if (is_soft_larger)
        print_section("SOFT REFERENCES", soft);
    print_heading("SUSPECTS");
    if (!json_array_size(suspects))
        print_text_line("None. No object or group retains 5%% of the heap.");
    print_explained(suspects);
    if (!is_soft_larger)
        print_section("SOFT REFERENCES", soft);
    print_section("CLASS LOADERS", json_object_get(report, "class_loaders"));
}

void heap_report_print(const json_t *report) {
    const json_t *waste = json_object_get(report, "waste");
    heap_report_print_suspects(report);
    print_heading("DOMINATOR TREE");
    print_children(json_object_get(report, "dominators"), 0);
    print_heading("CLASSES");
    heap_report_print_classes(TABLE_TEXT, report);

    const json_t *strings = json_object_get(json_object_get(waste, "duplicate_strings"), "rows");
    const Column columns[] = {
        WASTE_COLUMNS("COPIES"),
        {"length", "LENGTH", CELL_PLAIN},
        {"field", "ONE IS IN", CELL_PLAIN},
        {"text", text(json_array_get(strings, 0), "text") ? "TEXT" : NULL, CELL_PLAIN},
        {0}};
    print_waste(waste, "duplicate_strings", "DUPLICATE STRINGS", columns);
    print_waste(waste, "empty_collections", "EMPTY COLLECTIONS", COLLECTIONS);
    print_waste(waste, "sparse_collections", "SPARSE COLLECTIONS", COLLECTIONS);
}

void heap_report_print_object(const json_t *object) {
    print_path(json_object_get(object, "path"));
    print_heading("IT RETAINS");
    print_text_line("%10s  itself", size(object, "bytes").text);
    print_children(object, 0);
}

void heap_report_print_paths(const json_t *rows) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (i > 0)
            (void)putchar('\n');
        print_text_line("%s %s, retaining %s. The path to the largest:", count(row, "count").text,
                        text(row, "class"), size(row, "retained_bytes").text);
        print_path(json_object_get(row, "path"));
    }
}

void heap_report_progress(gpointer progress, const char *stage, double share) {
    progress_show(progress, share > 0 ? "%s: %.0f%%" : "%s", stage, share * 100);
}

void heap_report_warn(const char *name, gboolean is_truncated) {
    if (is_truncated)
        g_warning("%s is truncated, so sizes are too low and paths may be missing. Objects whose "
                  "holder is not in the file count as roots",
                  name);
}
