#include "query/series/mean_threads.h"

#include <math.h>

#include "query/calls/futures.h"
#include "query/selection/values.h"
#include "store/read/dumps.h"
#include "store/read/jvms.h"
#include "store/read/shape_totals.h"

/* Thread names that fold badly must not make a result without end. */
enum { MOST_SERIES = 200, MOST_SERIES_OF_FACTS = 1000 };

/* One JVM's dumps, or its dumps of virtual threads: each is weighted by itself. */
typedef struct {
    gint64 jvm_id;
    gboolean is_virtual;
    JvmHistory history;
    gint64 *weights_ms;   /* one a bucket */
    GPtrArray *thread_ms; /* by series, NULL or one a bucket */
    int *shown;           /* for each bucket, the bucket whose dumps speak for it, or -1 */
} JvmSeries;

typedef struct {
    const Query *query;
    const Axis *axis;
    ThreadGrouping by;
    guint activities;
    MeanThreads *threads;
    GHashTable *series_by_name; /* the index plus 1 */
    GHashTable *jvms_by_key;
    GPtrArray *jvms;
    IdMap *on_futures;
} Reader;

static void free_jvm_series(gpointer data) {
    JvmSeries *jvm = data;
    g_ptr_array_unref(jvm->thread_ms);
    g_free(jvm->weights_ms);
    g_free(jvm->shown);
    g_free(jvm);
}

static JvmSeries *series_of_jvm(Reader *reader, const Slice *slice) {
    gboolean is_virtual = slice->source == SOURCE_VIRTUAL;
    gpointer key = GSIZE_TO_POINTER(slice->jvm->id * 2 + is_virtual);
    JvmSeries *jvm = g_hash_table_lookup(reader->jvms_by_key, key);
    if (!jvm) {
        jvm = g_new(JvmSeries, 1);
        *jvm = (JvmSeries){
            .jvm_id = slice->jvm->id,
            .is_virtual = is_virtual,
            .history = jvm_history(reader->query->db, slice->jvm->id),
            .weights_ms = g_new0(gint64, reader->axis->count),
            .thread_ms = g_ptr_array_new_with_free_func(g_free),
        };
        g_hash_table_insert(reader->jvms_by_key, key, jvm);
        g_ptr_array_add(reader->jvms, jvm);
    }
    return jvm;
}

/* Equal names are one pointer. */
static guint series_index(Reader *reader, const char *name) {
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(reader->series_by_name, name));
    if (place)
        return place - 1;
    GPtrArray *all = reader->threads->series;
    const char *others = dictionary_intern(reader->query->dictionary, OTHER_FACT);
    if (all->len >= (reader->by >= THREADS_BY_FACT ? MOST_SERIES_OF_FACTS : MOST_SERIES) &&
        name != others)
        return series_index(reader, others);
    MeanSeries *series = g_malloc0(sizeof *series + reader->axis->count * sizeof(double));
    series->name = name;
    g_ptr_array_add(all, series);
    g_hash_table_insert(reader->series_by_name, (gpointer)name, GUINT_TO_POINTER(all->len));
    return all->len - 1;
}

static const char *series_name(ThreadGrouping by, const Shape *shape) {
    static const char BUSY[] = "busy";
    if (by == THREADS_BY_ACTIVITY)
        return activity_name(shape->activity);
    if (by >= THREADS_BY_FACT && by < THREADS_BUSY)
        return shape->facts[by - THREADS_BY_FACT];
    return by == THREADS_BUSY ? BUSY : by == THREADS_BY_POOL ? shape->pool : shape->category;
}

static void add_slice(const Slice *slice, gpointer data) {
    Reader *reader = data;
    JvmSeries *jvm = series_of_jvm(reader, slice);
    guint bucket = axis_index(reader->axis, slice->from_ms);
    jvm->weights_ms[bucket] += slice->weight_ms;
    reader->threads->pause_us += slice->pause_us;
    if (!jvm->is_virtual) {
        reader->threads->dumps[bucket] += slice->dumps;
        reader->threads->jvm_ms += slice->weight_ms;
    }
    for (guint i = 0; i < slice->total_count; i++) {
        const Shape *shape = slice->totals[i].shape;
        const char *name = series_name(reader->by, shape);
        if (reader->by == THREADS_BY_CATEGORY &&
            futures_include(reader->query, reader->on_futures, shape))
            name = FUTURES;
        if (!name || !(reader->activities & ACTIVITY_BIT(shape->activity)))
            continue;
        guint index = series_index(reader, name);
        if (index >= jvm->thread_ms->len)
            g_ptr_array_set_size(jvm->thread_ms, (int)index + 1);
        if (!jvm->thread_ms->pdata[index])
            jvm->thread_ms->pdata[index] = g_new0(gint64, reader->axis->count);
        ((gint64 *)jvm->thread_ms->pdata[index])[bucket] += slice->totals[i].weight_ms;
    }
}

/* The start of the time that the first dump in the bucket stands for. */
static gint64 reach_ms(const Reader *reader, const JvmSeries *jvm, guint bucket) {
    gint64 start_ms = axis_start_ms(reader->axis, bucket);
    FoundDump first = dumps_first(reader->query->db, jvm->jvm_id, jvm->is_virtual, start_ms,
                                  start_ms + reader->axis->step_ms);
    return first.id ? first.time_ms - first.weight_ms : start_ms;
}

/* A stretched interval is no gap: its dump also speaks for the empty buckets before it. */
static void choose_shown(const Reader *reader, JvmSeries *jvm) {
    const Axis *axis = reader->axis;
    jvm->shown = g_new(int, axis->count);
    for (guint i = 0; i < axis->count; i++) {
        jvm->shown[i] = jvm->weights_ms[i] ? (int)i : -1;
        if (i == 0 || !jvm->weights_ms[i] || jvm->weights_ms[i - 1])
            continue;
        gint64 from_ms = reach_ms(reader, jvm, i);
        for (guint k = i; k > 0 && jvm->shown[k - 1] < 0 && axis_start_ms(axis, k) > from_ms; k--)
            jvm->shown[k - 1] = (int)i;
    }
}

/* Each JVM counts for the part of the bucket in which it lived. So JVMs that run together add up,
 * and a restart does not double the threads. `jvms` are in the order of their starts. */
static void combine_bucket(const Reader *reader, guint bucket) {
    GPtrArray *all = reader->threads->series;
    gint64 start_ms = MAX(axis_start_ms(reader->axis, bucket), reader->query->selection->from_ms);
    gint64 end_ms = MIN(axis_start_ms(reader->axis, bucket + 1), reader->query->selection->to_ms);
    gint64 covered_ms = 0, covered_until_ms = start_ms;
    for (guint t = 0; t < reader->jvms->len; t++) {
        const JvmSeries *jvm = reader->jvms->pdata[t];
        gint64 from_ms = MAX(start_ms, jvm->history.from_ms);
        gint64 to_ms = jvm->history.is_live ? end_ms : MIN(end_ms, jvm->history.to_ms);
        int shown = jvm->shown[bucket];
        if (shown < 0 || to_ms <= from_ms)
            continue;
        covered_ms += MAX(to_ms - MAX(from_ms, covered_until_ms), 0);
        covered_until_ms = MAX(covered_until_ms, to_ms);
        double factor = (double)(to_ms - from_ms) / (double)jvm->weights_ms[shown];
        for (guint s = 0; s < jvm->thread_ms->len; s++) {
            const gint64 *thread_ms = jvm->thread_ms->pdata[s];
            if (thread_ms)
                ((MeanSeries *)all->pdata[s])->values[bucket] += (double)thread_ms[shown] * factor;
        }
    }
    for (guint s = 0; s < all->len; s++) {
        double *value = &((MeanSeries *)all->pdata[s])->values[bucket];
        *value = covered_ms ? *value / (double)covered_ms : NAN;
    }
}

static int by_start(gconstpointer a, gconstpointer b) {
    gint64 left = (*(JvmSeries *const *)a)->history.from_ms;
    gint64 right = (*(JvmSeries *const *)b)->history.from_ms;
    return (left > right) - (left < right);
}

MeanThreads *mean_threads_read(const Query *query, const Axis *axis, ThreadGrouping by,
                               GError **error) {
    g_autoptr(MeanThreads) threads = g_new0(MeanThreads, 1);
    threads->series = g_ptr_array_new_with_free_func(g_free);
    threads->dumps = g_new0(gint64, axis->count);
    g_autoptr(GHashTable) series_by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) jvms_by_key = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) jvms = g_ptr_array_new_with_free_func(free_jvm_series);
    guint activities = query->selection->activities ?: ACTIVITIES_BUSY;
    g_auto(IdMap) on_futures = {0};
    Reader reader = {query,          axis,        by,   activities, threads,
                     series_by_name, jvms_by_key, jvms, &on_futures};

    /* These series exist even if they are all zero, because zero is not a gap. */
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        if ((by == THREADS_BY_ACTIVITY || by == THREADS_BUSY) &&
            activities & ACTIVITY_BIT(activity))
            series_index(&reader, series_name(by, &(Shape){.activity = activity}));
    }
    Coverage coverage;
    if (axis->count &&
        !scan_totals(query->scan, axis->step_ms, add_slice, &reader, &coverage, error))
        return NULL;
    g_ptr_array_sort(jvms, by_start);
    for (guint i = 0; i < jvms->len; i++)
        choose_shown(&reader, jvms->pdata[i]);
    for (guint bucket = 0; bucket < axis->count; bucket++)
        combine_bucket(&reader, bucket);
    return g_steal_pointer(&threads);
}

void mean_threads_free(MeanThreads *threads) {
    g_ptr_array_unref(threads->series);
    g_free(threads->dumps);
    g_free(threads);
}

json_t *mean_series_to_json(const MeanSeries *series, const Axis *axis) {
    json_t *values = json_array();
    for (guint i = 0; i < axis->count; i++)
        json_array_append_new(values, value_real(series->values[i]));
    return values;
}
