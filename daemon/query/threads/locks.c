#include "query/threads/locks.h"

#include "query/calls/call.h"
#include "query/calls/listeners.h"
#include "query/selection/values.h"
#include "query/threads/lock_identity.h"
#include "util/hash.h"

enum { DEFAULT_LIMIT = 50, MOST_LISTED = 1000, PARTS_LISTED = 5, MOST_PARTS = 100000 };

/* The waiting that goes with one stack, one thread's name, one holding frame or one call. */
typedef struct {
    gsize key;
    Shape shape;
    const char *peer_service;
    gint64 thread_id; /* the one with most of the time, if any has half */
    gint64 lead_ms;   /* of that thread over the others */
    gint64 lock_depth;
    gint64 total_ms, samples;
} Part;

typedef enum {
    WAITER_STACKS,
    HOLDER_STACKS,
    HOLDER_NAMES,
    HOLDER_FRAMES,
    HOLDER_CALLS,
    DIVISION_COUNT
} Division;

typedef struct {
    const char *lock_class;
    LockRole role;
    guint order; /* in which it was first seen */
    gint64 wait_ms, samples, dumps, unknown_holder_ms;
    gint64 max_waiters, peak_ms, peak_jvm_id, max_locks, max_readers;
    GHashTable *parts[DIVISION_COUNT]; /* of Part, by its key */

    /* Of the present segment. */
    gint64 counts[1 << SEGMENT_SHIFT]; /* of waiters */
    GHashTable *addresses;             /* a guint64 mask for each lock's number */
} Contention;

typedef struct {
    Query *query;
    LockIdentities *identities;
    const Listeners *listeners;
    GHashTable *contentions; /* by identity */
    guint parts, most_parts;
    GHashTable *touched; /* by the present segment */
    GHashTable *runs;    /* of the present segment: a GPtrArray for each of Java's ids */
} Reader;

static void free_contention(gpointer data) {
    Contention *contention = data;
    for (Division division = 0; division < DIVISION_COUNT; division++)
        g_hash_table_unref(contention->parts[division]);
    g_hash_table_unref(contention->addresses);
    g_free(contention);
}

static Contention *contention_of(Reader *reader, const Waiter *waiter) {
    gconstpointer identity = lock_identities_find(reader->identities, waiter);
    Contention *contention = g_hash_table_lookup(reader->contentions, identity);
    if (contention)
        return contention;
    contention = g_new(Contention, 1);
    *contention = (Contention){
        .lock_class = dictionary_label(reader->query->dictionary, waiter->wait->class_id),
        .role = waiter->wait->role,
        .order = g_hash_table_size(reader->contentions),
        .addresses = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    for (Division division = 0; division < DIVISION_COUNT; division++)
        contention->parts[division] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_hash_table_insert(reader->contentions, (gpointer)identity, contention);
    return contention;
}

static void add_part(Reader *reader, GHashTable *parts, gsize key, Part added) {
    Part *part = g_hash_table_lookup(parts, GSIZE_TO_POINTER(key));
    if (!part) {
        part = g_new(Part, 1);
        *part = (Part){.key = key,
                       .shape = added.shape,
                       .peer_service = added.peer_service,
                       .lock_depth = added.lock_depth};
        g_hash_table_insert(parts, GSIZE_TO_POINTER(key), part);
        reader->parts++;
    }
    part->total_ms += added.total_ms;
    part->samples += added.samples;
    /* Boyer and Moore's majority vote. */
    part->lead_ms += part->thread_id == added.thread_id ? added.total_ms : -added.total_ms;
    if (part->lead_ms < 0 || !part->thread_id) {
        part->thread_id = added.thread_id;
        part->lead_ms = -part->lead_ms;
    }
}

static Part part_of(const Segment *segment, const Run *run, guint64 mask, gint64 lock_depth) {
    return (Part){.shape = *run->shape,
                  .thread_id = run->thread_id,
                  .lock_depth = lock_depth,
                  .total_ms = segment->one_in * segment_weight_ms(segment, mask),
                  .samples = __builtin_popcountll(mask)};
}

/* The frame that took the lock. Where the dump does not say, the innermost application frame. */
static const StoredFrame *holding_frame(Dictionary *dictionary, const Part *part) {
    const StoredStack *stack = dictionary_stack(dictionary, part->shape.stack_id);
    if (stack && part->lock_depth >= 0 && part->lock_depth < stack->depth)
        return stack->frames[part->lock_depth];
    return dictionary_app_frame(dictionary, part->shape.stack_id);
}

/* A stack is one part whatever its calls were. */
static gsize stack_key(const Shape *shape) {
    const guint64 facts[] = {shape->stack_id, shape->activity, GPOINTER_TO_SIZE(shape->pool)};
    return hash_bytes(0, facts, sizeof facts);
}

static void add_holder_call(Reader *reader, Contention *contention, const Segment *segment,
                            Part part) {
    if (!call_is_known(&part.shape))
        return;
    gint64 time_ms = segment->dumps[__builtin_ctzll(segment->mask)].time_ms;
    part.peer_service =
        listeners_find(reader->listeners, segment->jvm->id, &part.shape, time_ms, time_ms + 1);
    add_part(reader, contention->parts[HOLDER_CALLS],
             hash_bytes(part.shape.io, part.shape.facts, sizeof part.shape.facts), part);
}

static void add_holder(Reader *reader, Contention *contention, const Segment *segment, Part part) {
    add_holder_call(reader, contention, segment, part);
    Dictionary *dictionary = reader->query->dictionary;
    const char *name =
        dictionary_intern(dictionary, dictionary_thread(dictionary, part.thread_id)->name);
    const StoredFrame *frame = holding_frame(dictionary, &part);
    add_part(reader, contention->parts[HOLDER_STACKS], stack_key(&part.shape), part);
    add_part(reader, contention->parts[HOLDER_NAMES], GPOINTER_TO_SIZE(name), part);
    add_part(reader, contention->parts[HOLDER_FRAMES], frame ? frame->index + 1 : 0, part);
}

static void add_address(Contention *contention, const Waiter *waiter) {
    gpointer key = GSIZE_TO_POINTER(waiter->wait->lock);
    guint64 *mask = g_hash_table_lookup(contention->addresses, key);
    if (!mask)
        g_hash_table_insert(contention->addresses, key, mask = g_new0(guint64, 1));
    *mask |= waiter->mask;
}

static void add_waiter(Reader *reader, const Segment *segment, const Waiter *waiter) {
    guint64 mask = waiter->mask, unexplained = mask;
    Contention *contention = contention_of(reader, waiter);
    g_hash_table_add(reader->touched, contention);
    add_address(contention, waiter);
    contention->max_readers = MAX(contention->max_readers, waiter->wait->readers);
    add_part(reader, contention->parts[WAITER_STACKS], stack_key(waiter->run->shape),
             part_of(segment, waiter->run, mask, -1));
    const GPtrArray *held = g_hash_table_lookup(reader->runs, &waiter->wait->owner_id);
    for (guint i = 0; held && i < held->len; i++) {
        const Run *holder = held->pdata[i];
        if (holder->mask & mask)
            add_holder(reader, contention, segment,
                       part_of(segment, holder, holder->mask & mask, waiter->wait->owner_depth));
        unexplained &= ~holder->mask;
    }
    contention->unknown_holder_ms += segment->one_in * segment_weight_ms(segment, unexplained);
    while (mask)
        contention->counts[mask_pop(&mask)]++;
}

static void index_runs(Reader *reader, const Segment *segment) {
    for (guint i = 0; i < segment->run_count; i++) {
        const Run *run = &segment->runs[i];
        const gint64 *id = &dictionary_thread(reader->query->dictionary, run->thread_id)->java_id;
        if (!g_hash_table_contains(reader->runs, id))
            g_hash_table_insert(reader->runs, (gpointer)id, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(reader->runs, id), (gpointer)run);
    }
}

static void count_locks(Contention *contention) {
    gint64 locks[1 << SEGMENT_SHIFT] = {0};
    g_autoptr(GList) masks = g_hash_table_get_values(contention->addresses);
    for (const GList *item = masks; item; item = item->next) {
        for (guint64 mask = *(guint64 *)item->data; mask;) {
            gint64 count = ++locks[mask_pop(&mask)];
            contention->max_locks = MAX(contention->max_locks, count);
        }
    }
    g_hash_table_remove_all(contention->addresses);
}

static void count_dumps(gpointer data, G_GNUC_UNUSED gpointer value, gpointer of_segment) {
    Contention *contention = data;
    const Segment *segment = of_segment;
    count_locks(contention);
    for (guint64 mask = segment->mask; mask;) {
        guint bit = mask_pop(&mask);
        gint64 waiters = contention->counts[bit];
        contention->counts[bit] = 0;
        contention->dumps += waiters > 0;
        contention->samples += waiters;
        waiters *= segment->one_in;
        contention->wait_ms += waiters * segment->dumps[bit].weight_ms;
        if (waiters > contention->max_waiters) {
            contention->max_waiters = waiters;
            contention->peak_ms = segment->dumps[bit].time_ms;
            contention->peak_jvm_id = segment->jvm->id;
        }
    }
}

static int heaviest_first(gconstpointer a, gconstpointer b) {
    const Part *left = a, *right = b;
    gint64 order = right->total_ms - left->total_ms
                       ?: left->shape.id - right->shape.id ?: left->thread_id - right->thread_id;
    return (order > 0) - (order < 0);
}

static GList *sorted_parts(GHashTable *parts) {
    return g_list_sort(g_hash_table_get_values(parts), heaviest_first);
}

static guint keep_heavier_half(GHashTable *parts) {
    g_autoptr(GList) sorted = sorted_parts(parts);
    guint kept = MAX(g_hash_table_size(parts) / 2, PARTS_LISTED);
    for (const GList *item = g_list_nth(sorted, kept); item; item = item->next)
        g_hash_table_remove(parts, GSIZE_TO_POINTER(((Part *)item->data)->key));
    return g_hash_table_size(parts);
}

/* Only the heaviest parts are listed. A rare one that comes again is counted from then on. */
static void forget_rare_parts(Reader *reader) {
    g_autoptr(GList) all = g_hash_table_get_values(reader->contentions);
    reader->parts = 0;
    for (const GList *item = all; item; item = item->next) {
        for (Division division = 0; division < DIVISION_COUNT; division++)
            reader->parts += keep_heavier_half(((Contention *)item->data)->parts[division]);
    }
    reader->most_parts = MAX(MOST_PARTS, 2 * reader->parts);
}

/* Of Waiter, for an array of LockWait. With `filter`, only those that it passes. */
static GArray *find_waiters(Reader *reader, const Segment *segment, const GArray *waits,
                            Scan *filter) {
    GArray *waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    g_hash_table_remove_all(reader->runs);
    if (waits->len)
        index_runs(reader, segment);
    for (guint w = 0; w < waits->len; w++) {
        const LockWait *wait = &g_array_index(waits, LockWait, w);
        const GPtrArray *runs = g_hash_table_lookup(reader->runs, &wait->java_id);
        for (guint i = 0; runs && i < runs->len; i++) {
            const Run *run = runs->pdata[i];
            if (run->mask & wait->mask && (!filter || (scan_wants_shape(filter, run->shape) &&
                                                       scan_wants_thread(filter, run->thread_id))))
                g_array_append_vals(waiters, &(Waiter){wait, run, run->mask & wait->mask}, 1);
        }
    }
    return waiters;
}

static void identify_locks(const Segment *segment, gpointer data) {
    Reader *reader = data;
    g_autoptr(GArray) waits = runs_read_lock_waits(reader->query->db, segment->id);
    g_autoptr(GArray) waiters = find_waiters(reader, segment, waits, NULL);
    lock_identities_learn(reader->identities, waiters);
}

static void count_waits(const Segment *segment, gpointer data) {
    Reader *reader = data;
    g_autoptr(GArray) waits = runs_read_lock_waits(reader->query->db, segment->id);
    g_autoptr(GArray) waiters = find_waiters(reader, segment, waits, reader->query->scan);
    for (guint i = 0; i < waiters->len; i++)
        add_waiter(reader, segment, &g_array_index(waiters, Waiter, i));
    g_hash_table_foreach(reader->touched, count_dumps, (gpointer)segment);
    g_hash_table_remove_all(reader->touched);
    if (reader->parts > reader->most_parts)
        forget_rare_parts(reader);
}

static int longest_wait_first(gconstpointer a, gconstpointer b) {
    const Contention *left = a, *right = b;
    return (left->wait_ms < right->wait_ms) - (left->wait_ms > right->wait_ms)
               ?: (int)left->order - (int)right->order;
}

static json_t *part_to_json(const Part *part, Division division, Dictionary *dictionary) {
    json_t *object = division == HOLDER_FRAMES ? value_of_frame(holding_frame(dictionary, part))
                     : division == HOLDER_CALLS
                         ? call_to_json(&part->shape, part->peer_service)
                         : json_pack("{ss}", "thread_name",
                                     dictionary_thread(dictionary, part->thread_id)->name);
    json_object_set_new(object, "total_ms", json_integer(part->total_ms));
    json_object_set_new(object, "samples", json_integer(part->samples));
    if (division == WAITER_STACKS || division == HOLDER_STACKS)
        json_object_update_new(
            object,
            json_pack("{ss so so}", "activity", activity_name(part->shape.activity), "lock_depth",
                      value_int_if(part->lock_depth >= 0, part->lock_depth), "stack",
                      value_of_stack(dictionary_stack(dictionary, part->shape.stack_id))));
    return object;
}

static json_t *contention_to_json(const Contention *lock, Dictionary *dictionary) {
    static const char *const KEYS[DIVISION_COUNT] = {"waiters", "holders", "held_by", "held_in",
                                                     "holder_calls"};
    const char *kind = lock->role == LOCK_ENTERING ? "monitor"
                       : lock->role == LOCK_PARKED ? "synchronizer"
                                                   : "class_init";
    g_autoptr(GList) waiters = sorted_parts(lock->parts[WAITER_STACKS]);
    const Shape *waiting = &((const Part *)waiters->data)->shape;
    json_t *object = json_pack(
        "{ss? ss so sI sI sI sI sI sI sI sI}", "lock_class", lock->lock_class, "lock_kind", kind,
        "site", value_of_frame(lock_site(dictionary_stack(dictionary, waiting->stack_id))),
        "wait_ms", (json_int_t)lock->wait_ms, "samples", (json_int_t)lock->samples, "dumps",
        (json_int_t)lock->dumps, "max_waiters", (json_int_t)lock->max_waiters, "max_locks",
        (json_int_t)lock->max_locks, "peak_ms", (json_int_t)lock->peak_ms, "jvm_id",
        (json_int_t)lock->peak_jvm_id, "unknown_holder_ms", (json_int_t)lock->unknown_holder_ms);
    json_object_set_new(object, "max_readers",
                        value_int_if(lock->max_readers > 0, lock->max_readers));
    for (Division division = 0; division < DIVISION_COUNT; division++) {
        g_autoptr(GList) parts = sorted_parts(lock->parts[division]);
        json_t *list = json_array();
        for (const GList *item = parts; item && json_array_size(list) < PARTS_LISTED;
             item = item->next)
            json_array_append_new(list, part_to_json(item->data, division, dictionary));
        json_object_set_new(object, KEYS[division], list);
    }
    return object;
}

/* The selection's filters choose among waiters. A holder is shown whatever it was doing. */
static gboolean read_contentions(Query *query, GHashTable *contentions, GError **error) {
    const Selection *chosen = query->selection;
    Selection unfiltered = {.service = chosen->service,
                            .pid = chosen->pid,
                            .jvm_ids = chosen->jvm_ids,
                            .from_ms = chosen->from_ms,
                            .to_ms = chosen->to_ms,
                            .at_ms = chosen->at_ms};
    g_autoptr(Scan) scan = scan_new(query->dictionary, &unfiltered, ACTIVITIES_ALL, error);
    g_autoptr(LockIdentities) identities = lock_identities_new(query->dictionary);
    g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) runs =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(Listeners) listeners = listeners_read(query->dictionary);
    Reader reader = {query, identities, listeners, contentions, 0, MOST_PARTS, touched, runs};
    if (!scan || !scan_segments(scan, identify_locks, &reader, error))
        return FALSE;
    lock_identities_settle(identities);
    return scan_segments(scan, count_waits, &reader, error);
}

json_t *query_locks(Query *query, GError **error) {
    gint64 limit = DEFAULT_LIMIT;
    g_autoptr(GHashTable) contentions = g_hash_table_new_full(NULL, NULL, NULL, free_contention);
    if (!parameter_int(query->parameters, "limit", 1, MOST_LISTED, &limit, error) ||
        !read_contentions(query, contentions, error))
        return NULL;
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(contentions), longest_wait_first);
    json_t *locks = json_array();
    for (const GList *item = sorted; item && json_array_size(locks) < (size_t)limit;
         item = item->next)
        json_array_append_new(locks, contention_to_json(item->data, query->dictionary));
    return query_result(query,
                        json_pack("{si so so}", "total", g_hash_table_size(contentions),
                                  "rollups_until_ms", query_rollups_until(query), "locks", locks),
                        error);
}
