#include "query/memory/histograms.h"

#include "query/memory/class_growth.h"
#include "query/selection/parameters.h"
#include "query/selection/selection.h"
#include "query/selection/values.h"
#include "store/read/histograms.h"
#include "store/read/scan.h"
#include "util/error.h"

/* Of a longer history, this many are spread evenly over the range. */
enum { MOST_LISTED = 200, MOST_FOR_GROWTH = 30 };

enum { LEAST_FOR_GROWTH = 3 };

/* The latest histogram in the scan's range, and its JVM; or 0. Each `only_` may be 0 for any. */
static gint64 latest_histogram(Db *db, const Scan *scan, gint64 only_id, gint64 only_jvm_id,
                               const ScanJvm **owner) {
    const Selection *selection = scan_selection(scan);
    const GArray *jvms = scan_jvms(scan);
    gint64 id = 0, latest_ms = TIME_EARLIEST;
    for (guint i = 0; i < jvms->len; i++) {
        const ScanJvm *jvm = &g_array_index(jvms, ScanJvm, i);
        if (only_jvm_id && jvm->id != only_jvm_id)
            continue;
        if (only_id && histogram_jvm(db, only_id) == jvm->id) {
            *owner = jvm;
            return only_id;
        }
        g_autoptr(GArray) all = histograms_read(db, jvm->id, selection->from_ms, selection->to_ms);
        const Histogram *last = all->len ? &g_array_index(all, Histogram, all->len - 1) : NULL;
        if (!only_id && last && last->time_ms >= latest_ms) {
            id = last->id;
            latest_ms = last->time_ms;
            *owner = jvm;
        }
    }
    return id;
}

static gboolean choose_baseline(Dictionary *dictionary, const Selection *selection, gint64 *id,
                                GError **error) {
    Db *db = dictionary_db(dictionary);
    if (*id)
        return histogram_jvm(db, *id) ||
               fail(error, ERROR_NOT_FOUND, "there is no histogram %" G_GINT64_FORMAT, *id);
    if (!selection->baseline)
        return TRUE;
    g_autoptr(Scan) scan = scan_new(dictionary, selection->baseline, ACTIVITIES_ALL, error);
    if (!scan)
        return FALSE;
    const ScanJvm *owner;
    *id = latest_histogram(db, scan, 0, 0, &owner);
    return *id || fail(error, ERROR_NOT_FOUND, "the baseline's range has no histogram");
}

/* `live` is -1 for histograms of both kinds. The first and the last are always among them. */
static GArray *spread_histograms(Db *db, gint64 jvm_id, const Selection *selection, int live,
                                 guint most) {
    GArray *all = histograms_read(db, jvm_id, selection->from_ms, selection->to_ms);
    guint kept = 0;
    for (guint i = 0; i < all->len; i++) {
        if (live < 0 || g_array_index(all, Histogram, i).live == live)
            g_array_index(all, Histogram, kept++) = g_array_index(all, Histogram, i);
    }
    g_array_set_size(all, kept);
    if (all->len <= most)
        return all;
    for (guint i = 0; i < most; i++)
        g_array_index(all, Histogram, i) =
            g_array_index(all, Histogram, (guint64)i * (all->len - 1) / (most - 1));
    return g_array_set_size(all, most);
}

static json_t *list_histograms(Db *db, gint64 jvm_id, const Selection *selection) {
    g_autoptr(GArray) histograms = spread_histograms(db, jvm_id, selection, -1, MOST_LISTED);
    json_t *list = json_array();
    for (guint i = 0; i < histograms->len; i++) {
        const Histogram *histogram = &g_array_index(histograms, Histogram, i);
        HistogramTotals totals = histogram_totals(db, histogram->id);
        json_array_append_new(
            list,
            json_pack("{sI sI sb sI sI}", "histogram_id", (json_int_t)histogram->id, "time_ms",
                      (json_int_t)histogram->time_ms, "live", histogram->live, "instances",
                      (json_int_t)totals.instances, "bytes", (json_int_t)totals.bytes));
    }
    return list;
}

static json_t *list_classes(Dictionary *dictionary, gint64 id, gint64 baseline_id, gint64 limit) {
    g_autoptr(GArray) rows = histogram_compare(dictionary_db(dictionary), id, baseline_id, limit);
    json_t *classes = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const ClassRow *row = &g_array_index(rows, ClassRow, i);
        json_array_append_new(
            classes,
            json_pack("{ss? sI sI so so}", "class", dictionary_label(dictionary, row->class_id),
                      "instances", (json_int_t)row->instances, "bytes", (json_int_t)row->bytes,
                      "instances_change", value_int_if(baseline_id != 0, row->instances_change),
                      "bytes_change", value_int_if(baseline_id != 0, row->bytes_change)));
    }
    return classes;
}

static gboolean are_all_live(const GArray *histograms) {
    for (guint i = 0; i < histograms->len; i++) {
        if (!g_array_index(histograms, Histogram, i).live)
            return FALSE;
    }
    return TRUE;
}

/* Garbage blurs the growth. So this takes live histograms if there are enough, else those with
 * garbage, and both kinds only when neither is enough. */
static GArray *histograms_for_growth(Db *db, gint64 jvm_id, const Selection *selection) {
    for (int live = TRUE;; live--) {
        GArray *chosen = spread_histograms(db, jvm_id, selection, live, MOST_FOR_GROWTH);
        if (chosen->len >= LEAST_FOR_GROWTH || live < 0)
            return chosen;
        g_array_unref(chosen);
    }
}

static void add_growth(json_t *answer, Dictionary *dictionary, gint64 jvm_id,
                       const Selection *selection, guint limit) {
    g_autoptr(GArray) chosen = histograms_for_growth(dictionary_db(dictionary), jvm_id, selection);
    gint64 ids[MOST_FOR_GROWTH];
    json_t *times = json_array();
    for (guint i = 0; i < chosen->len; i++) {
        ids[i] = g_array_index(chosen, Histogram, i).id;
        json_array_append_new(times, json_integer(g_array_index(chosen, Histogram, i).time_ms));
    }
    json_object_set_new(answer, "growing", class_growth_query(dictionary, ids, chosen->len, limit));
    json_object_set_new(answer, "growing_times_ms", times);
    json_object_set_new(answer, "growing_live", json_boolean(are_all_live(chosen)));
}

/* Whatever the range, so that a caller can tell what it leaves out. */
static json_t *list_jvms(Db *db, const Scan *scan) {
    const GArray *jvms = scan_jvms(scan);
    json_t *list = json_array();
    for (guint i = 0; i < jvms->len; i++) {
        gint64 id = g_array_index(jvms, ScanJvm, i).id;
        g_autoptr(GArray) all = histograms_read(db, id, TIME_EARLIEST, TIME_LATEST);
        if (all->len)
            json_array_append_new(
                list, json_pack("{sI si sI sI}", "jvm_id", (json_int_t)id, "histograms", all->len,
                                "first_ms", (json_int_t)g_array_index(all, Histogram, 0).time_ms,
                                "last_ms",
                                (json_int_t)g_array_index(all, Histogram, all->len - 1).time_ms));
    }
    return list;
}

json_t *memory_query(Db *db, GHashTable *parameters, GError **error) {
    gint64 wanted_id = 0, jvm_id = 0, baseline_id = 0, limit = 100;
    g_autoptr(Selection) selection = selection_parse(parameters, error);
    if (!selection || !parameter_int(parameters, "histogram", 1, G_MAXINT64, &wanted_id, error) ||
        !parameter_int(parameters, "histogram-jvm-id", 1, G_MAXINT64, &jvm_id, error) ||
        !parameter_int(parameters, "baseline", 1, G_MAXINT64, &baseline_id, error) ||
        !parameter_int(parameters, "limit", 1, G_MAXINT, &limit, error))
        return NULL;
    g_autoptr(Dictionary) dictionary = dictionary_new(db);
    g_autoptr(Scan) scan = scan_new(dictionary, selection, ACTIVITIES_ALL, error);
    if (!scan || !choose_baseline(dictionary, selection, &baseline_id, error))
        return NULL;

    const ScanJvm *jvm = &(ScanJvm){0};
    gint64 id = latest_histogram(db, scan, wanted_id, jvm_id, &jvm);
    if (wanted_id && !id)
        return fail_null(error, ERROR_NOT_FOUND,
                         "the selected JVMs have no histogram %" G_GINT64_FORMAT, wanted_id);
    baseline_id = id ? baseline_id : 0;
    gint64 classes = histogram_totals(db, id).classes;
    g_autoptr(json_t) answer = json_pack(
        "{so ss? so so so so sI so}", "jvm_id", value_int_if(id != 0, jvm->id), "service",
        jvm->service, "pid", value_int_if(jvm->pid != 0, jvm->pid), "histograms",
        list_histograms(db, jvm->id, selection), "histogram_id", value_int_if(id != 0, id),
        "baseline_id", value_int_if(baseline_id != 0, baseline_id), "class_count",
        (json_int_t)classes, "classes", list_classes(dictionary, id, baseline_id, limit));
    json_object_set_new(answer, "jvms", list_jvms(db, scan));
    add_growth(answer, dictionary, jvm->id, selection, (guint)limit);
    return db_ok(db, error) ? g_steal_pointer(&answer) : NULL;
}
