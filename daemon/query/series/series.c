#include "query/series/series.h"

#include <string.h>

#include "parse/java_names.h"
#include "query/calls/futures.h"
#include "query/series/call_grouping.h"
#include "query/series/dwells.h"
#include "query/series/metrics.h"
#include "store/read/dumps.h"
#include "store/read/shape_totals.h"
#include "store/read/ticks.h"
#include "util/error.h"
#include "util/id_map.h"

typedef enum {
    SERIES_METHOD,
    SERIES_CLASS,
    SERIES_PACKAGE,
    SERIES_DWELL,
    SERIES_POOL,
    SERIES_CALLS,
    SERIES_LEVEL,
    SERIES_ACTIVITY,
    SERIES_FUTURES,
    SERIES_METRIC,
} Kind;

static const struct {
    const char *prefix;
    Kind kind;
    int which; /* CallGrouping or PoolGauge */
} PREFIXES[] = {
    {"method:", SERIES_METHOD, 0},
    {"class:", SERIES_CLASS, 0},
    {"package:", SERIES_PACKAGE, 0},
    {"dwell:", SERIES_DWELL, 0},
    {"pool:", SERIES_POOL, 0},
    {"category:", SERIES_CALLS, CALLS_BY_CATEGORY},
    {"peer:", SERIES_CALLS, FACT_PEER},
    {"path:", SERIES_CALLS, FACT_PATH},
    {"statement:", SERIES_CALLS, FACT_STATEMENT},
    {"request:", SERIES_CALLS, FACT_REQUEST},
    {"workers:", SERIES_LEVEL, GAUGE_WORKERS},
    {"busy:", SERIES_LEVEL, GAUGE_BUSY},
    {"maximum:", SERIES_LEVEL, GAUGE_MAXIMUM},
    {"queued:", SERIES_LEVEL, GAUGE_QUEUED},
    {"activity:", SERIES_ACTIVITY, 0},
    {"metric:", SERIES_METRIC, 0},
};

enum { UNKNOWN, OUTSIDE, INSIDE };

struct Series {
    Query *query;
    Kind kind;
    int which;
    char *name;
    guint activities;
    Metric metric;
    gboolean is_virtual;
    IdMap included; /* by stack */
};

/* A package holds those below it, and a class holds those nested in it. */
static gboolean has_method(const Series *series, const char *method) {
    if (!g_str_has_prefix(method, series->name))
        return FALSE;
    const char *rest = method + strlen(series->name);
    if (series->kind == SERIES_PACKAGE)
        return *rest == '.' && strchr(rest + 1, '.');
    if (series->kind == SERIES_CLASS)
        return *rest == '$' || (*rest == '.' && !strchr(rest + 1, '.'));
    return *rest == '\0';
}

static gboolean includes(const Series *series, gint64 stack_id) {
    const StoredStack *stack = dictionary_stack(series->query->dictionary, stack_id);
    for (guint i = 0; stack && i < stack->depth; i++) {
        if (has_method(series, stack->frames[i]->method))
            return TRUE;
    }
    return FALSE;
}

gboolean series_has_shape(Series *series, const Shape *shape) {
    if (series->kind == SERIES_ACTIVITY)
        return (series->activities & ACTIVITY_BIT(shape->activity)) != 0;
    if (series->kind == SERIES_POOL)
        return !g_strcmp0(series->name, shape->pool);
    if (series->kind == SERIES_CALLS)
        return fact_matches(series->name, call_group(series->query, series->which, shape));
    if (series->kind == SERIES_FUTURES)
        return futures_include(series->query, &series->included, shape);
    gint64 answer = id_map_get(&series->included, shape->stack_id);
    if (answer == UNKNOWN)
        answer = id_map_cache(&series->included, shape->stack_id,
                              includes(series, shape->stack_id) ? INSIDE : OUTSIDE);
    return answer == INSIDE;
}

/* A name as it is pasted from a dump, "at a.B$$Lambda$7/0x1f.run(Unknown Source)", or from an
 * import, "a.b.*". */
static char *stored_name(const char *text) {
    g_autoptr(GRegex) around = g_regex_new("^\\s*(at\\s+)?|(\\([^()]*(\\.\\w+(:\\d+)?|Native "
                                           "Method|Unknown Source)\\)|\\(\\)|\\.\\*)?\\s*$",
                                           G_REGEX_RAW, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(around, text, -1, 0, "", 0, NULL);
    GString *name = g_string_new(bare);
    java_name_normalise(name);
    return g_string_free(name, FALSE);
}

static gboolean parse_word(Series *series, const char *word) {
    Activity activity;
    series->kind = SERIES_ACTIVITY;
    if (activity_from_name(word, &activity))
        series->activities = ACTIVITY_BIT(activity);
    else if (g_str_equal(word, "threads") || g_str_equal(word, "all"))
        series->activities = ACTIVITIES_ALL;
    else if (g_str_equal(word, "busy"))
        series->activities = ACTIVITIES_BUSY;
    else
        series->kind = g_str_equal(word, "futures") ? SERIES_FUTURES : SERIES_METRIC;
    return series->kind != SERIES_METRIC || metric_from_name(word, &series->metric);
}

static gboolean parse_series(Series *series, const char *text, GError **error) {
    const char *word = text;
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++) {
        if (!g_str_has_prefix(text, PREFIXES[i].prefix))
            continue;
        word = text + strlen(PREFIXES[i].prefix);
        Kind kind = series->kind = PREFIXES[i].kind;
        series->which = PREFIXES[i].which;
        series->name = kind <= SERIES_DWELL ? stored_name(word) : g_strdup(word);
        if (kind < SERIES_ACTIVITY && *word)
            return TRUE;
    }
    return parse_word(series, word) ||
           fail(
               error, ERROR_USAGE,
               "\"%s\" is not a series: use method:M, class:C, package:P, dwell:M, pool:P, "
               "category:C, peer:P, path:P, statement:S, request:R, workers:POOL, busy:POOL, "
               "maximum:POOL, queued:POOL, activity:A, threads, busy, futures, or a metric such as "
               "heap_used_bytes",
               text);
}

static gint64 slice_thread_ms(Series *series, const Slice *slice) {
    gint64 thread_ms = 0;
    for (guint i = 0; i < slice->total_count; i++)
        thread_ms +=
            series_has_shape(series, slice->totals[i].shape) ? slice->totals[i].weight_ms : 0;
    return thread_ms;
}

typedef struct {
    Series *series;
    gint64 virtual_lead_ms;
} SourceWeights;

static void weigh_slice(const Slice *slice, gpointer data) {
    SourceWeights *weights = data;
    weights->virtual_lead_ms +=
        (slice->source == SOURCE_VIRTUAL ? 1 : -1) * slice_thread_ms(weights->series, slice);
}

/* Dumps of virtual threads cannot be pooled with the others. Unless the user has chosen, the kind
 * that holds more of the series is taken. */
static gboolean choose_dumps(Series *series, GError **error) {
    const Query *query = series->query;
    if (series->kind == SERIES_METRIC || series->kind == SERIES_DWELL ||
        series->kind == SERIES_LEVEL)
        return TRUE;
    if (parameter_text(query->parameters, "virtual"))
        return parameter_bool(query->parameters, "virtual", &series->is_virtual, error);
    if (!dumps_may_be_virtual(query->db, query_jvm_ids(query)))
        return TRUE;
    SourceWeights weights = {series, 0};
    Coverage coverage;
    if (!scan_totals(query->scan, 0, weigh_slice, &weights, &coverage, error))
        return FALSE;
    series->is_virtual = weights.virtual_lead_ms > 0;
    return TRUE;
}

Series *series_new(Query *query, GError **error) {
    const char *method = parameter_text(query->parameters, "method");
    const char *text = parameter_text(query->parameters, "series");
    if (!method == !text)
        return fail_null(error, ERROR_USAGE, "give either a method or a series");
    g_autoptr(Series) series = g_new(Series, 1);
    *series = (Series){.query = query, .name = method ? stored_name(method) : NULL};
    if ((text && !parse_series(series, text, error)) || !choose_dumps(series, error))
        return NULL;
    return g_steal_pointer(&series);
}

void series_free(Series *series) {
    id_map_clear(&series->included);
    g_free(series->name);
    g_free(series);
}

const char *series_unit(const Series *series) {
    if (series->kind == SERIES_METRIC)
        return metric_unit(series->metric);
    if (series->kind == SERIES_LEVEL)
        return "count";
    return series->kind == SERIES_DWELL ? "ms" : "threads";
}

gboolean series_is_metric(const Series *series) {
    return series->kind == SERIES_METRIC;
}

gboolean series_is_virtual(const Series *series) {
    return series->is_virtual;
}

typedef struct {
    Series *series;
    ReadingVisitor visit_reading;
    SummaryVisitor visit_summary;
    gpointer data;
    const ScanJvm *jvm; /* whose metric is being read */
} Reader;

static void count_threads(const Segment *segment, gpointer data) {
    const Reader *reader = data;
    if ((segment->source == SOURCE_VIRTUAL) != reader->series->is_virtual)
        return;
    gint64 counts[G_N_ELEMENTS(segment->dumps)] = {0}, throughout = 0;
    for (guint i = 0; i < segment->run_count; i++) {
        const Run *run = &segment->runs[i];
        if (!series_has_shape(reader->series, run->shape))
            continue;
        throughout += run->mask == segment->mask;
        for (guint64 mask = run->mask == segment->mask ? 0 : run->mask; mask;)
            counts[mask_pop(&mask)]++;
    }
    for (guint64 mask = segment->mask; mask;) {
        guint bit = mask_pop(&mask);
        const ScanDump *dump = &segment->dumps[bit];
        Reading reading = {segment->jvm->id, dump->time_ms,
                           (throughout + counts[bit]) * segment->one_in, dump->weight_ms};
        reader->visit_reading(&reading, reader->data);
    }
}

static void read_levels(const Segment *segment, gpointer data) {
    const Reader *reader = data;
    const Series *series = reader->series;
    g_autoptr(GArray) levels = runs_read_levels(series->query->db, segment->id);
    for (guint i = 0; i < levels->len; i++) {
        const LevelRun *level = &g_array_index(levels, LevelRun, i);
        gint64 value = level->counts[series->which];
        if (value < 0 || g_strcmp0(series->name, dictionary_label(series->query->dictionary,
                                                                  level->pool_id)) != 0)
            continue;
        for (guint64 mask = level->mask & segment->mask; mask;) {
            const ScanDump *dump = &segment->dumps[mask_pop(&mask)];
            reader->visit_reading(
                &(Reading){segment->jvm->id, dump->time_ms, value, dump->weight_ms}, reader->data);
        }
    }
}

static void read_dwell(const Dwell *dwell, gpointer data) {
    const Reader *reader = data;
    reader->visit_reading(&(Reading){dwell->jvm_id, dwell->started_ms, dwell->dwell_ms, 1},
                          reader->data);
}

static void read_tick(const Tick *tick, gpointer data) {
    const Reader *reader = data;
    gint64 value = tick->values[reader->series->metric];
    if (value != METRIC_UNKNOWN)
        reader->visit_reading(&(Reading){reader->jvm->id, tick->time_ms, value, tick->weight_ms},
                              reader->data);
}

gboolean series_read(Series *series, ReadingVisitor visit, gpointer data, GError **error) {
    Reader reader = {.series = series, .visit_reading = visit, .data = data};
    const Query *query = series->query;
    if (series->kind == SERIES_DWELL)
        return dwells_read(query, series, read_dwell, &reader, error);
    if (series->kind == SERIES_LEVEL)
        return scan_dumps(query->scan, read_levels, &reader, error);
    if (series->kind != SERIES_METRIC)
        return scan_segments(query->scan, count_threads, &reader, error);
    for (guint i = 0; i < query_jvm_count(query); i++) {
        reader.jvm = query_jvm(query, i);
        ticks_read(query->db, reader.jvm->id, query->selection->from_ms, query->selection->to_ms,
                   METRIC_BIT(series->metric), read_tick, &reader);
    }
    return db_ok(query->db, error);
}

static void summarise_slice(const Slice *slice, gpointer data) {
    const Reader *reader = data;
    if ((slice->source == SOURCE_VIRTUAL) != reader->series->is_virtual)
        return;
    Summary summary = {
        .jvm_id = slice->jvm->id,
        .time_ms = slice->from_ms,
        .count = slice->dumps,
        .weight = (double)slice->weight_ms,
        .total = (double)slice_thread_ms(reader->series, slice),
        .highest = -1,
        .expired =
            slice->to_ms - slice->from_ms >= HOUR_MS && slice->from_ms < slice->jvm->whole_from_ms,
    };
    reader->visit_summary(&summary, reader->data);
}

static void summarise_hour(const MetricHour *hour, gpointer data) {
    const Reader *reader = data;
    gint64 from_ms = reader->series->query->selection->from_ms;
    Summary summary = {
        .jvm_id = reader->jvm->id,
        .time_ms = hour->start_ms,
        .count = hour->ticks,
        .weight = (double)(METRICS[hour->metric].is_counter ? hour->ticks : hour->weight_ms),
        .total = hour->total,
        .highest = hour->highest,
        .expired = MAX(hour->start_ms, from_ms) < reader->jvm->whole_from_ms,
    };
    reader->visit_summary(&summary, reader->data);
}

gboolean series_read_expired(Series *series, gint64 step_ms, SummaryVisitor visit, gpointer data,
                             GError **error) {
    Reader reader = {.series = series, .visit_summary = visit, .data = data};
    const Query *query = series->query;
    gint64 expired_ms = scan_expired_before_ms(query->scan);
    if (expired_ms == TIME_EARLIEST || series->kind == SERIES_DWELL || series->kind == SERIES_LEVEL)
        return TRUE;
    gint64 to_ms = MIN(clock_floor(expired_ms + step_ms - 1, step_ms), query->selection->to_ms);
    Coverage coverage;
    if (series->kind != SERIES_METRIC)
        return scan_totals_between(query->scan, query->selection->from_ms, to_ms, step_ms,
                                   summarise_slice, &reader, &coverage, error);
    for (guint i = 0; i < query_jvm_count(query); i++) {
        reader.jvm = query_jvm(query, i);
        ticks_read_hours(query->db, reader.jvm->id, query->selection->from_ms, to_ms,
                         METRIC_BIT(series->metric), summarise_hour, &reader);
    }
    return db_ok(query->db, error);
}
