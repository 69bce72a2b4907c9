#include "query/calls/dependencies.h"

#include "query/calls/listeners.h"
#include "query/calls/missing_peers.h"
#include "query/selection/values.h"
#include "store/read/shape_totals.h"
#include "util/hash.h"
#include "util/id_map.h"

enum { DEFAULT_LIMIT = 200, MOST_LISTED = 10000 };

typedef struct {
    const char *service, *peer, *peer_service; /* interned; together they are the key */
    const char *category;                      /* the one with most of the time */
    gint64 total_ms, connecting_ms, samples, category_ms;
} Dependency;

typedef struct {
    const Query *query;
    Listeners *listeners;
    MissingPeers *missing;
    GArray *dependencies;
    IdMap places;      /* by key: the index plus 1 */
    IdMap category_ms; /* by key and category */
    IdMap jvm_ms;      /* by service */
} Reader;

static gint64 add_to(IdMap *sums, guint64 key, gint64 ms) {
    gint64 sum = id_map_get(sums, key) + ms;
    if (sum)
        id_map_put(sums, key, sum);
    return sum;
}

static void add_total(Reader *reader, const Slice *slice, const ShapeTotal *total) {
    const Shape *shape = total->shape;
    Dependency first = {.service = slice->jvm->service,
                        .peer = shape->facts[FACT_PEER],
                        .peer_service = listeners_find(reader->listeners, slice->jvm->id, shape,
                                                       slice->from_ms, slice->to_ms)};
    guint64 key = hash_bytes(0, &first, offsetof(Dependency, category));
    if (!id_map_get(&reader->places, key))
        id_map_put(&reader->places, key, g_array_append_val(reader->dependencies, first)->len);
    Dependency *dependency =
        &g_array_index(reader->dependencies, Dependency, id_map_get(&reader->places, key) - 1);
    dependency->total_ms += total->weight_ms;
    dependency->connecting_ms += shape->io == IO_CONNECTING ? total->weight_ms : 0;
    dependency->samples += total->samples;
    gint64 category_ms =
        add_to(&reader->category_ms, hash_number(key, GPOINTER_TO_SIZE(shape->category)),
               total->weight_ms);
    if (category_ms > dependency->category_ms) {
        dependency->category = shape->category;
        dependency->category_ms = category_ms;
    }
}

static void add_slice(const Slice *slice, gpointer data) {
    Reader *reader = data;
    missing_peers_add(reader->missing, slice);
    if (slice->source != SOURCE_VIRTUAL)
        add_to(&reader->jvm_ms, GPOINTER_TO_SIZE(slice->jvm->service), slice->weight_ms);
    for (guint i = 0; i < slice->total_count; i++) {
        const Shape *shape = slice->totals[i].shape;
        if (shape->facts[FACT_PEER] && !shape->inbound &&
            query_counts_as_work(reader->query, shape))
            add_total(reader, slice, &slice->totals[i]);
    }
}

static int heaviest_first(gconstpointer left, gconstpointer right) {
    const Dependency *a = left, *b = right;
    return (a->total_ms < b->total_ms) - (a->total_ms > b->total_ms);
}

static json_t *dependency_to_json(const Reader *reader, const Dependency *dependency) {
    gint64 jvm_ms = id_map_get(&reader->jvm_ms, GPOINTER_TO_SIZE(dependency->service));
    return json_pack(
        "{ss ss ss? ss? sI sI sI so}", "service", dependency->service, "peer", dependency->peer,
        "peer_service", dependency->peer_service, "category", dependency->category, "total_ms",
        (json_int_t)dependency->total_ms, "connecting_ms", (json_int_t)dependency->connecting_ms,
        "samples", (json_int_t)dependency->samples, "mean",
        jvm_ms ? value_real((double)dependency->total_ms / (double)jvm_ms) : json_null());
}

json_t *query_dependencies(Query *query, GError **error) {
    g_autoptr(Listeners) listeners = listeners_read(query->dictionary);
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Dependency));
    g_autoptr(MissingPeers) missing = missing_peers_new();
    Reader reader = {
        .query = query, .listeners = listeners, .missing = missing, .dependencies = all};
    gint64 limit = DEFAULT_LIMIT;
    Coverage coverage;
    json_t *result = NULL;
    if (parameter_int(query->parameters, "limit", 1, MOST_LISTED, &limit, error) &&
        scan_totals(query->scan, 0, add_slice, &reader, &coverage, error)) {
        g_array_sort(all, heaviest_first);
        json_t *rows = json_array();
        for (guint i = 0; i < MIN(all->len, limit); i++)
            json_array_append_new(rows,
                                  dependency_to_json(&reader, &g_array_index(all, Dependency, i)));
        result = json_pack("{sI si ss? so so}", "dumps", (json_int_t)coverage.dumps, "total",
                           all->len, "note", coverage_note(&coverage), "peer_notes",
                           missing_peers_notes(missing), "dependencies", rows);
    }
    id_map_clear(&reader.places);
    id_map_clear(&reader.category_ms);
    id_map_clear(&reader.jvm_ms);
    return result;
}
