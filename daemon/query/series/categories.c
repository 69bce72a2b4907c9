#include "query/series/categories.h"

#include "query/calls/futures.h"
#include "query/calls/listeners.h"
#include "query/calls/missing_peers.h"
#include "query/selection/values.h"
#include "query/series/call_grouping.h"
#include "query/series/distribution.h"
#include "store/read/shape_totals.h"

enum { DEFAULT_CALLERS = 20, MOST_CALLERS = 10000, MOST_GROUPS = 500 };

enum { CATEGORY, METHOD, LINE, LEVELS };

/* A category or what stands in its place, a method that calls it, or a line of that method. */
typedef struct {
    const char *category;
    const char *service; /* that a peer is */
    gboolean has_several_services;
    const StoredFrame *frame;
    GHashTable *parts; /* of Group: those of the next level */
    gint64 total_ms, virtual_ms, samples;
    Distribution threads;              /* in the dumps that have any */
    gint64 counts[1 << SEGMENT_SHIFT]; /* in the present segment */
} Group;

typedef struct {
    const Query *query;
    CallGrouping by;
    Listeners *listeners;
    MissingPeers *missing;
    Dictionary *dictionary;
    GHashTable *categories; /* of Group, by name */
    IdMap on_futures;
    GHashTable *jvms;
    GHashTable *touched;     /* by the present segment */
    Point platform, virtual; /* all dumps of each kind, as the value 0 */
    gint64 jvm_ms;
} Reader;

static void free_group(gpointer data) {
    Group *group = data;
    g_hash_table_unref(group->parts);
    distribution_clear(&group->threads);
    g_free(group);
}

static Group *group_in(GHashTable *groups, gconstpointer key) {
    Group *group = g_hash_table_lookup(groups, key);
    if (!group) {
        group = g_new0(Group, 1);
        group->parts = g_hash_table_new_full(NULL, NULL, NULL, free_group);
        g_hash_table_insert(groups, (gpointer)key, group);
    }
    return group;
}

static const char *category_of(Reader *reader, const Shape *shape) {
    if (reader->by == CALLS_BY_CATEGORY &&
        futures_include(reader->query, &reader->on_futures, shape))
        return FUTURES;
    return call_group(reader->query, reader->by, shape);
}

/* FALSE for a shape that is in no category. */
static gboolean find_groups(Reader *reader, const Shape *shape, Group *groups[LEVELS]) {
    const char *category = category_of(reader, shape);
    if (!category)
        return FALSE;
    const StoredFrame *frame = dictionary_app_frame(reader->dictionary, shape->stack_id);
    groups[CATEGORY] = group_in(reader->categories, category);
    groups[METHOD] = group_in(groups[CATEGORY]->parts,
                              frame ? dictionary_intern(reader->dictionary, frame->method) : NULL);
    groups[LINE] = group_in(groups[METHOD]->parts, frame);
    groups[CATEGORY]->category = category;
    groups[METHOD]->frame = groups[LINE]->frame = frame;
    return TRUE;
}

static void note_service(Group *peer, const char *service) {
    peer->has_several_services |= service && peer->service && service != peer->service;
    peer->service = peer->has_several_services ? NULL : service ?: peer->service;
}

static void add_slice(const Slice *slice, gpointer data) {
    Reader *reader = data;
    g_hash_table_add(reader->jvms, (gpointer)slice->jvm);
    if (reader->by == FACT_PEER)
        missing_peers_add(reader->missing, slice);
    for (const ShapeTotal *total = slice->totals; total != slice->totals + slice->total_count;
         total++) {
        Group *groups[LEVELS];
        if (!find_groups(reader, total->shape, groups))
            continue;
        if (reader->by == FACT_PEER)
            note_service(groups[CATEGORY],
                         listeners_find(reader->listeners, slice->jvm->id, total->shape,
                                        slice->from_ms, slice->to_ms));
        for (int i = 0; i < LEVELS; i++) {
            groups[i]->total_ms += total->weight_ms;
            groups[i]->virtual_ms += slice->source == SOURCE_VIRTUAL ? total->weight_ms : 0;
            groups[i]->samples += total->samples;
        }
    }
}

/* Dumps of virtual threads cannot be pooled with the others: a group takes those it is most in. */
static gboolean is_virtual(const Group *group) {
    return 2 * group->virtual_ms > group->total_ms;
}

static void add_counts(gpointer data, G_GNUC_UNUSED gpointer value, gpointer of_segment) {
    Group *group = data;
    const Segment *segment = of_segment;
    for (guint64 mask = segment->mask; mask;) {
        guint bit = mask_pop(&mask);
        if (group->counts[bit])
            distribution_add(&group->threads, (Point){(double)group->counts[bit],
                                                      (double)segment->dumps[bit].weight_ms, 1});
        group->counts[bit] = 0;
    }
}

static void add_segment(const Segment *segment, gpointer data) {
    Reader *reader = data;
    gboolean of_virtual = segment->source == SOURCE_VIRTUAL;
    Point *all = of_virtual ? &reader->virtual : &reader->platform;
    all->count += __builtin_popcountll(segment->mask);
    all->weight += (double)segment_weight_ms(segment, segment->mask);
    for (guint r = 0; r < segment->run_count; r++) {
        const Run *run = &segment->runs[r];
        Group *groups[LEVELS];
        if (!find_groups(reader, run->shape, groups))
            continue;
        for (int i = 0; i < LEVELS; i++) {
            if (is_virtual(groups[i]) != of_virtual)
                continue;
            g_hash_table_add(reader->touched, groups[i]);
            for (guint64 mask = run->mask; mask;)
                groups[i]->counts[mask_pop(&mask)] += segment->one_in;
        }
    }
    g_hash_table_foreach(reader->touched, add_counts, (gpointer)segment);
    g_hash_table_remove_all(reader->touched);
}

static int heaviest_first(gconstpointer a, gconstpointer b) {
    const Group *left = a, *right = b;
    if (left->total_ms != right->total_ms)
        return left->total_ms < right->total_ms ? 1 : -1;
    if (left->frame && right->frame)
        return g_strcmp0(left->frame->method, right->frame->method)
                   ?: left->frame->line - right->frame->line;
    return g_strcmp0(left->category, right->category) ?: !left->frame - !right->frame;
}

static json_t *describe(const Reader *reader, Group *group, json_t *object) {
    Point without = is_virtual(group) ? reader->virtual : reader->platform;
    without.count -= group->threads.count;
    without.weight -= group->threads.weight;
    if (without.count)
        distribution_add(&group->threads, without);
    json_object_set_new(object, "total_ms", json_integer(group->total_ms));
    json_object_set_new(object, "samples", json_integer(group->samples));
    json_object_set_new(object, "mean",
                        value_real((double)group->total_ms / (double)reader->jvm_ms));
    distribution_describe(&group->threads, object);
    return object;
}

static GList *sorted_parts(const Group *group) {
    return g_list_sort(g_hash_table_get_values(group->parts), heaviest_first);
}

static json_t *list_lines(const Reader *reader, const GList *lines, size_t limit) {
    json_t *list = json_array();
    for (; lines && json_array_size(list) < limit; lines = lines->next) {
        Group *line = lines->data;
        json_array_append_new(list, describe(reader, line, value_of_frame(line->frame)));
    }
    return list;
}

static json_t *method_to_json(const Reader *reader, Group *method, size_t limit) {
    g_autoptr(GList) lines = sorted_parts(method);
    json_t *object = describe(reader, method, value_of_frame(((Group *)lines->data)->frame));
    json_object_set_new(object, "lines", list_lines(reader, lines, limit));
    return object;
}

static json_t *category_to_json(const Reader *reader, Group *category, size_t limit) {
    json_t *object = describe(reader, category,
                              json_pack("{ss}", CALL_GROUPINGS[reader->by], category->category));
    if (reader->by == FACT_PEER)
        json_object_set_new(object, "peer_service", json_string(category->service) ?: json_null());
    json_t *listed = json_array();
    g_autoptr(GList) methods = sorted_parts(category);
    g_autoptr(GList) lines = NULL;
    for (const GList *item = methods; item; item = item->next) {
        Group *method = item->data;
        lines = g_list_concat(g_hash_table_get_values(method->parts), lines);
        if (json_array_size(listed) < limit)
            json_array_append_new(listed, method_to_json(reader, method, limit));
    }
    lines = g_list_sort(lines, heaviest_first);
    json_object_update_new(object, json_pack("{so so si}", "callers",
                                             list_lines(reader, lines, limit), "methods", listed,
                                             "method_count", g_hash_table_size(category->parts)));
    return object;
}

json_t *query_categories(Query *query, GError **error) {
    g_autoptr(GHashTable) categories = g_hash_table_new_full(NULL, NULL, NULL, free_group);
    g_autoptr(GHashTable) jvms = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
    CallGrouping by = CALLS_BY_CATEGORY;
    if (!parameter_choice(query->parameters, "by", CALL_GROUPINGS, &by, error))
        return NULL;
    /* Rollups may have joined rare values, and the percentiles read every sample anyway. */
    if (by != CALLS_BY_CATEGORY)
        scan_ask_for_whole_stacks(query->scan, G_MAXINT64);
    g_autoptr(Listeners) listeners = listeners_read(query->dictionary);
    g_autoptr(MissingPeers) missing = missing_peers_new();
    Reader reader = {.query = query,
                     .by = by,
                     .listeners = listeners,
                     .missing = missing,
                     .dictionary = query->dictionary,
                     .categories = categories,
                     .jvms = jvms,
                     .touched = touched};
    gint64 limit = DEFAULT_CALLERS;
    Coverage coverage;
    gboolean is_read =
        parameter_int(query->parameters, "limit", 1, MOST_CALLERS, &limit, error) &&
        scan_totals(query->scan, 0, add_slice, &reader, &coverage, error) &&
        (!g_hash_table_size(categories) || scan_segments(query->scan, add_segment, &reader, error));
    id_map_clear(&reader.on_futures);
    if (!is_read)
        return NULL;
    reader.jvm_ms = coverage.jvm_ms;

    json_t *rows = json_array(), *futures = NULL;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(categories), heaviest_first);
    for (const GList *item = sorted; item && json_array_size(rows) < MOST_GROUPS;
         item = item->next) {
        json_t *row = category_to_json(&reader, item->data, (size_t)limit);
        if (((Group *)item->data)->category == FUTURES)
            futures = row;
        else
            json_array_append_new(rows, row);
    }
    return query_result(query,
                        json_pack("{si sI si so so so? so}", "total",
                                  g_hash_table_size(categories) - (futures != NULL), "dumps",
                                  (json_int_t)coverage.dumps, "jvms", g_hash_table_size(jvms),
                                  "rollups_until_ms", query_rollups_until(query), "categories",
                                  rows, "futures", futures, "peer_notes",
                                  missing_peers_notes(missing)),
                        error);
}
