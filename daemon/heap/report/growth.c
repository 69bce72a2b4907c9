#include "heap/report/growth.h"

#include "heap/report/describe.h"
#include "heap/report/moves.h"

/* A report leaves out small branches, so smaller changes than this cannot be told. */
enum { LEAST_PARTS = 200 };

typedef struct {
    json_int_t least_bytes;
    json_t *trail;
    GPtrArray *rows;
} Comparison;

static json_int_t number(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static json_int_t change(const json_t *before, const json_t *now, const char *key) {
    return number(now, key) - number(before, key);
}

/* For a map's entries, what they hold. */
static const char *element_class(const json_t *before, const json_t *now) {
    const char *class = text(now, "class");
    const json_t *children = json_object_get(now, "children");
    json_int_t most = 0;
    for (size_t i = 0; describe_is_internal(text(now, "class")) && i < json_array_size(children);
         i++) {
        const json_t *child = json_array_get(children, i);
        json_int_t bytes = change(moves_counterpart(json_object_get(before, "children"), child),
                                  child, "retained_bytes");
        if (bytes > most) {
            most = bytes;
            class = text(child, "class");
        }
    }
    return class;
}

static char *trail_text(const json_t *trail) {
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(trail); i++) {
        const json_t *step = json_array_get(trail, i);
        const char *holder = text(step, "holder");
        if (holder && g_strcmp0(holder, text(step, "field")) != 0)
            g_string_printf(out, "%s > ...", holder);
        /* The way to a class is of no interest. */
        if (g_str_has_prefix(text(step, "class"), "class ") && i + 1 < json_array_size(trail))
            g_string_truncate(out, 0);
        else
            g_string_append_printf(out, "%s%s", out->len ? " > " : "",
                                   text(step, "field") ?: describe_short_name(text(step, "class")));
    }
    return g_string_free(out, FALSE);
}

static void add_row(Comparison *comparison, const json_t *before, const json_t *now,
                    json_int_t bytes) {
    g_autofree char *where = trail_text(comparison->trail);
    g_ptr_array_add(comparison->rows,
                    json_pack("{sI sI sI sI ss ss so}", "bytes_change", bytes, "retained_bytes",
                              number(now, "retained_bytes"), "count_change",
                              change(before, now, "count"), "count", number(now, "count"), "class",
                              element_class(before, now), "where", where, "path",
                              json_copy(comparison->trail)));
}

/* Whether there are more objects here, rather than the same ones holding more. */
static gboolean has_multiplied(const json_t *before, const json_t *now) {
    double count = (double)number(now, "count"), bytes = (double)number(now, "retained_bytes");
    return count > 2 && (double)change(before, now, "count") / count >=
                            (double)change(before, now, "retained_bytes") / bytes / 2;
}

/* Gives the growth that it has put in rows. */
static json_int_t compare(Comparison *comparison, const json_t *earlier, const json_t *branches) {
    json_int_t total = 0;
    for (size_t i = 0; i < json_array_size(branches); i++) {
        const json_t *now = json_array_get(branches, i), *before = moves_counterpart(earlier, now);
        json_int_t bytes = change(before, now, "retained_bytes"), below = 0;
        json_array_append_new(comparison->trail,
                              json_pack("{ss? ss* ss}", "field", text(now, "field"), "holder",
                                        text(now, "holder"), "class", text(now, "class")));
        if (bytes < comparison->least_bytes || !has_multiplied(before, now))
            below = compare(comparison, json_object_get(before, "children"),
                            json_object_get(now, "children"));
        gboolean is_row = bytes - below >= comparison->least_bytes;
        if (is_row)
            add_row(comparison, before, now, bytes - below);
        total += is_row ? bytes : below;
        json_array_remove(comparison->trail, json_array_size(comparison->trail) - 1);
    }
    return total;
}

static int compare_rows(gconstpointer a, gconstpointer b) {
    json_int_t left = number(*(json_t *const *)a, "bytes_change");
    json_int_t right = number(*(json_t *const *)b, "bytes_change");
    return (left < right) - (left > right);
}

json_t *growth_between(const json_t *baseline, const json_t *report) {
    g_autoptr(json_t) trail = json_array();
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    json_int_t larger = MAX(number(baseline, "bytes"), number(report, "bytes"));
    Comparison comparison = {MAX(larger / LEAST_PARTS, 1), trail, found};
    const json_t *later = json_object_get(report, "retainers");
    g_autoptr(json_t) earlier = moves_follow(json_object_get(baseline, "retainers"), later);
    compare(&comparison, earlier, later);
    g_ptr_array_sort(found, compare_rows);
    json_t *rows = json_array();
    for (guint i = 0; i < found->len; i++)
        json_array_append_new(rows, found->pdata[i]);
    return json_pack("{sI sb sI so}", "baseline_time_ms", number(baseline, "time_ms"),
                     "baseline_truncated", json_is_true(json_object_get(baseline, "truncated")),
                     "bytes_change", change(baseline, report, "bytes"), "rows", rows);
}
