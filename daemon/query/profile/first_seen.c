#include "query/profile/first_seen.h"

#include "query/profile/search.h"
#include "store/read/shape_totals.h"

enum { DEFAULT_LIMIT = 20, MOST_METHODS = 200, MOST_WAITING_STACKS = 20000 };

typedef enum { FIRST, LAST, END_COUNT } End;

/* An occurrence lies in [from, to). */
typedef struct {
    gint64 from_ms, to_ms;
} Span;

static const Span UNSEEN[END_COUNT] = {{TIME_LATEST, TIME_LATEST}, {TIME_EARLIEST, TIME_EARLIEST}};

/* Of a method, or of a stack, which has no `method`. */
typedef struct {
    const char *method;
    gint64 total_ms, samples;
    Span spans[END_COUNT];
    GPtrArray *services;
    guint64 counted; /* Search.counted at the latest stack, so that recursion counts once */
} Occurrence;

typedef struct {
    Scan *scan;
    GHashTable *methods;
    GHashTable *stacks; /* by id: those that are not in `methods` yet */
    guint64 counted;
} Search;

static void occurrence_free(gpointer data) {
    Occurrence *occurrence = data;
    g_ptr_array_unref(occurrence->services);
    g_free(occurrence);
}

static Occurrence *find_occurrence(GHashTable *table, gconstpointer key) {
    Occurrence *occurrence = g_hash_table_lookup(table, key);
    if (!occurrence) {
        occurrence = g_new(Occurrence, 1);
        *occurrence =
            (Occurrence){.spans = {UNSEEN[FIRST], UNSEEN[LAST]}, .services = g_ptr_array_new()};
        g_hash_table_insert(table, (gpointer)key, occurrence);
    }
    return occurrence;
}

static void move_span(Span *span, End end, Span seen) {
    span->from_ms =
        end == FIRST ? MIN(span->from_ms, seen.from_ms) : MAX(span->from_ms, seen.from_ms);
    span->to_ms = end == FIRST ? MIN(span->to_ms, seen.to_ms) : MAX(span->to_ms, seen.to_ms);
}

static void add_service(Occurrence *occurrence, const char *service) {
    if (!g_ptr_array_find(occurrence->services, service, NULL))
        g_ptr_array_add(occurrence->services, (gpointer)service);
}

static void add_methods(gpointer stack_id, gpointer of_stack, gpointer data) {
    Search *search = data;
    const Occurrence *seen = of_stack;
    const StoredStack *stack =
        dictionary_stack(scan_dictionary(search->scan), (gint64)GPOINTER_TO_SIZE(stack_id));
    search->counted++;
    for (guint d = 0; stack && d < stack->depth; d++) {
        if (!scan_wants_frame(search->scan, stack->frames[d]))
            continue;
        Occurrence *occurrence = find_occurrence(search->methods, stack->frames[d]->method);
        if (occurrence->counted == search->counted)
            continue;
        occurrence->method = stack->frames[d]->method;
        occurrence->counted = search->counted;
        occurrence->total_ms += seen->total_ms;
        occurrence->samples += seen->samples;
        for (guint i = 0; i < seen->services->len; i++)
            add_service(occurrence, seen->services->pdata[i]);
        for (End end = 0; end < END_COUNT; end++)
            move_span(&occurrence->spans[end], end, seen->spans[end]);
    }
}

static void count_stacks(Search *search) {
    g_hash_table_foreach(search->stacks, add_methods, search);
    g_hash_table_remove_all(search->stacks);
}

static void add_slice(const Slice *slice, gpointer data) {
    Search *search = data;
    for (guint i = 0; i < slice->total_count; i++) {
        const ShapeTotal *total = &slice->totals[i];
        Occurrence *occurrence =
            find_occurrence(search->stacks, GSIZE_TO_POINTER(total->shape->stack_id));
        occurrence->total_ms += total->weight_ms;
        occurrence->samples += total->samples;
        add_service(occurrence, slice->jvm->service);
        for (End end = 0; end < END_COUNT; end++)
            move_span(&occurrence->spans[end], end, (Span){slice->from_ms, slice->to_ms});
    }
    if (g_hash_table_size(search->stacks) > MOST_WAITING_STACKS)
        count_stacks(search);
}

/* Of Occurrence, by method: all that were seen in the span, to the step. */
static GHashTable *find_methods(Scan *scan, Span span, gint64 step_ms, Coverage *coverage,
                                GError **error) {
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(NULL, NULL, NULL, occurrence_free);
    g_autoptr(GHashTable) methods = g_hash_table_new_full(NULL, NULL, NULL, occurrence_free);
    Search search = {scan, methods, stacks, 0};
    if (!scan_totals_between(scan, span.from_ms, span.to_ms, step_ms, add_slice, &search, coverage,
                             error))
        return NULL;
    count_stacks(&search);
    return g_steal_pointer(&methods);
}

/* Reads a span again in finer steps, for every occurrence that has an end there. */
static gboolean narrow_span(Scan *scan, GPtrArray *occurrences, Span span, gint64 step_ms,
                            GError **error) {
    g_autoptr(GHashTable) finer = find_methods(scan, span, step_ms, &(Coverage){0}, error);
    for (guint i = 0; finer && i < occurrences->len; i++) {
        Occurrence *occurrence = occurrences->pdata[i];
        const Occurrence *again = g_hash_table_lookup(finer, occurrence->method);
        for (End end = 0; again && end < END_COUNT; end++) {
            if (memcmp(&occurrence->spans[end], &span, sizeof span) == 0)
                occurrence->spans[end] = again->spans[end];
        }
    }
    return finer != NULL;
}

/* From the day to the hour, ten minutes and the dump, so that few samples are ever read. */
static gboolean narrow(Scan *scan, GPtrArray *occurrences, GError **error) {
    const gint64 steps_ms[] = {HOUR_MS, LEVEL_SPAN_MS[LEVEL_TEN_MINUTES], MINUTE_MS, 1};
    for (size_t s = 0; s < G_N_ELEMENTS(steps_ms); s++) {
        for (guint i = 0; i < occurrences->len * END_COUNT; i++) {
            Span span = ((Occurrence *)occurrences->pdata[i / END_COUNT])->spans[i % END_COUNT];
            if (span.to_ms - span.from_ms > steps_ms[s] &&
                !narrow_span(scan, occurrences, span, steps_ms[s], error))
                return FALSE;
        }
    }
    return TRUE;
}

static int heavier_first(gconstpointer left, gconstpointer right) {
    const Occurrence *a = *(Occurrence *const *)left, *b = *(Occurrence *const *)right;
    if (a->total_ms != b->total_ms)
        return a->total_ms > b->total_ms ? -1 : 1;
    return strcmp(a->method, b->method);
}

static GPtrArray *rank(GHashTable *methods, const char *typed) {
    g_autofree char *search = typed ? search_text(typed) : NULL;
    GPtrArray *ranking = g_ptr_array_new();
    GHashTableIter each;
    gpointer method, occurrence;
    for (g_hash_table_iter_init(&each, methods);
         g_hash_table_iter_next(&each, &method, &occurrence);) {
        if (!search || strcasestr(method, search))
            g_ptr_array_add(ranking, occurrence);
    }
    g_ptr_array_sort(ranking, heavier_first);
    return ranking;
}

static int compare_text(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static json_t *occurrence_to_json(const Occurrence *occurrence) {
    json_t *services = json_array();
    g_ptr_array_sort(occurrence->services, compare_text);
    for (guint i = 0; i < occurrence->services->len; i++)
        json_array_append_new(services, json_string(occurrence->services->pdata[i]));
    Span first = occurrence->spans[FIRST], last = occurrence->spans[LAST];
    return json_pack("{ss sI sI sI sI sb so}", "method", occurrence->method, "total_ms",
                     (json_int_t)occurrence->total_ms, "samples", (json_int_t)occurrence->samples,
                     "first_ms", (json_int_t)first.from_ms, "last_ms", (json_int_t)last.to_ms - 1,
                     "exact", first.to_ms - first.from_ms == 1 && last.to_ms - last.from_ms == 1,
                     "services", services);
}

json_t *query_first_seen(Query *query, GError **error) {
    gint64 limit = DEFAULT_LIMIT;
    if (!parameter_int(query->parameters, "limit", 1, MOST_METHODS, &limit, error))
        return NULL;
    scan_ask_for_whole_stacks(query->scan, G_MAXINT64);
    Span whole = {query->selection->from_ms, query->selection->to_ms};
    Coverage coverage;
    g_autoptr(GHashTable) methods = find_methods(query->scan, whole, 0, &coverage, error);
    if (!methods)
        return NULL;
    g_autoptr(GPtrArray) ranking = rank(methods, parameter_text(query->parameters, "search"));
    guint count = ranking->len;
    g_ptr_array_set_size(ranking, (int)MIN(count, limit));
    if (!narrow(query->scan, ranking, error))
        return NULL;
    json_t *frames = json_array();
    for (guint i = 0; i < ranking->len; i++)
        json_array_append_new(frames, occurrence_to_json(ranking->pdata[i]));
    return query_result(query,
                        json_pack("{sI sb so}", "count", (json_int_t)count, "folded",
                                  coverage.folded, "frames", frames),
                        error);
}
