#include "query/threads/instant.h"

#include "query/calls/call.h"
#include "query/calls/listeners.h"
#include "query/selection/values.h"
#include "store/read/runs.h"
#include "util/text.h"

/* How far from the instant another JVM's dump may be, when no window says; and a virtual dump. */
#define NEARBY_MS MINUTE_MS

typedef struct {
    Scan *scan;
    Db *db;
    gint64 dump_id;
    json_t *dump;
    GHashTable *waits; /* by Java's id: "waits_for" */
    GHashTable *holds; /* by Java's id: "holds" */
    const Listeners *listeners;
} Reading;

typedef struct {
    const Shape *shape;
    json_t *threads;
} Group;

/* Finding the dump */

static FoundDump find_nearest(Db *db, const ScanJvm *jvm, gboolean is_virtual, gint64 from_ms,
                              gint64 at_ms, gint64 to_ms) {
    FoundDump before = dumps_last(db, jvm->id, is_virtual, from_ms, at_ms);
    FoundDump after = dumps_first(db, jvm->id, is_virtual, at_ms, to_ms);
    if (!before.id || !after.id)
        return before.id ? before : after;
    return at_ms - before.time_ms < after.time_ms - at_ms ? before : after;
}

/* Locks */

static gboolean is_in_dump(const Reading *reading, guint64 mask) {
    return mask >> (reading->dump_id & ((1 << SEGMENT_SHIFT) - 1)) & 1;
}

/* Of every thread, since the filters may leave out a lock's owner. */
static GHashTable *read_thread_names(const Reading *reading) {
    GHashTable *names = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(StoredRun));
    runs_read(reading->db, reading->dump_id >> SEGMENT_SHIFT, runs);
    for (guint i = 0; i < runs->len; i++) {
        const StoredRun *run = &g_array_index(runs, StoredRun, i);
        if (!is_in_dump(reading, run->mask))
            continue;
        const StoredThread *thread =
            dictionary_thread(scan_dictionary(reading->scan), run->thread_id);
        g_hash_table_insert(names, GSIZE_TO_POINTER(thread->java_id), (gpointer)thread->name);
    }
    return names;
}

static const char *lock_kind(LockRole role) {
    if (role == LOCK_CLASS_INIT)
        return "class_init";
    return role == LOCK_PARKED ? "synchronizer" : "monitor";
}

static json_t *lock_to_json(const Reading *reading, const LockWait *wait) {
    return json_pack("{so ss? ss}", "lock_id", value_int_if(wait->lock != 0, wait->lock),
                     "lock_class", dictionary_label(scan_dictionary(reading->scan), wait->class_id),
                     "lock_kind", lock_kind(wait->role));
}

static int by_held_lock(gconstpointer left, gconstpointer right) {
    const LockWait *a = left, *b = right;
    gint64 order = a->owner_id - b->owner_id ?: a->lock - b->lock ?: a->class_id - b->class_id ?: (gint64)a->role - b->role;
    return (order > 0) - (order < 0);
}

static void add_hold(Reading *reading, const LockWait *wait, gint64 depth, gint64 waiters) {
    gpointer owner = GSIZE_TO_POINTER(wait->owner_id);
    if (!g_hash_table_contains(reading->holds, owner))
        g_hash_table_insert(reading->holds, owner, json_array());
    json_t *hold = lock_to_json(reading, wait);
    json_object_set_new(hold, "depth", value_int_if(depth >= 0, depth));
    json_object_set_new(hold, "waiters", json_integer(waiters));
    json_array_append_new(g_hash_table_lookup(reading->holds, owner), hold);
}

static void read_locks(Reading *reading) {
    g_autoptr(GHashTable) names = read_thread_names(reading);
    g_autoptr(GArray) waits = runs_read_lock_waits(reading->db, reading->dump_id >> SEGMENT_SHIFT);
    g_array_sort(waits, by_held_lock);
    gint64 depth = -1, waiters = 0; /* of the lock at hand */
    for (guint i = 0; i < waits->len; i++) {
        const LockWait *wait = &g_array_index(waits, LockWait, i);
        if (is_in_dump(reading, wait->mask)) {
            json_t *json = lock_to_json(reading, wait);
            json_object_update_new(
                json, json_pack("{so so ss?}", "readers",
                                value_int_if(wait->readers > 0, wait->readers), "owner_thread_id",
                                value_int_if(wait->owner_id != 0, wait->owner_id), "owner_name",
                                g_hash_table_lookup(names, GSIZE_TO_POINTER(wait->owner_id))));
            g_hash_table_insert(reading->waits, GSIZE_TO_POINTER(wait->java_id), json);
            depth = MAX(depth, wait->owner_depth);
            waiters++;
        }
        if (i + 1 < waits->len && by_held_lock(wait, wait + 1) == 0)
            continue;
        if (waiters && wait->owner_id)
            add_hold(reading, wait, depth, waiters);
        depth = -1;
        waiters = 0;
    }
}

/* Threads */

static json_t *thread_to_json(const Reading *reading, const Segment *segment, const Run *run) {
    const StoredThread *thread = dictionary_thread(scan_dictionary(reading->scan), run->thread_id);
    json_t *holds = g_hash_table_lookup(reading->holds, GSIZE_TO_POINTER(thread->java_id));
    json_t *json = json_pack(
        "{sI so ss ss sb sb so sO? so ss?}", "thread_id", (json_int_t)thread->java_id, "os_tid",
        value_int_if(thread->os_tid != 0, thread->os_tid), "name", thread->name, "pool",
        run->shape->pool, "daemon", thread->is_daemon, "virtual", thread->is_virtual, "cpu_us",
        value_int_if(run->cpu_us >= 0, run->cpu_us / __builtin_popcountll(run->mask)), "waits_for",
        g_hash_table_lookup(reading->waits, GSIZE_TO_POINTER(thread->java_id)), "holds",
        holds ? json_incref(holds) : json_array(), "native_frames", run->shape->native_frames);
    gint64 time_ms = segment->dumps[reading->dump_id - (segment->id << SEGMENT_SHIFT)].time_ms;
    json_object_update_new(
        json, call_to_json(run->shape, listeners_find(reading->listeners, segment->jvm->id,
                                                      run->shape, time_ms, time_ms + 1)));
    return json;
}

static json_t *group_to_json(const Reading *reading, const Group *group) {
    const Shape *shape = group->shape;
    const StoredStack *stack = dictionary_stack(scan_dictionary(reading->scan), shape->stack_id);
    return json_pack("{so ss? ss ss? sb so so}", "stack_id",
                     value_int_if(stack != NULL, shape->stack_id), "state",
                     thread_state_name(shape->state), "activity", activity_name(shape->activity),
                     "category", shape->category, "truncated", stack && stack->truncated, "frames",
                     value_of_stack(stack), "threads", group->threads);
}

static guint hash_group(gconstpointer shape) {
    return g_int64_hash(&((const Shape *)shape)->stack_id);
}

static gboolean in_same_group(gconstpointer left, gconstpointer right) {
    const Shape *a = left, *b = right;
    return a->stack_id == b->stack_id && a->state == b->state && a->activity == b->activity;
}

static int display_order(const Shape *shape) {
    return (shape->activity == ACTIVITY_IDLE) + (shape->stack_id ? 0 : 2);
}

static int busy_first(gconstpointer left, gconstpointer right) {
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;
    int difference = display_order(a->shape) - display_order(b->shape);
    return difference ? difference
                      : (int)json_array_size(b->threads) - (int)json_array_size(a->threads);
}

static void read_segment(const Segment *segment, gpointer data) {
    Reading *reading = data;
    if (segment->id != reading->dump_id >> SEGMENT_SHIFT)
        return;
    gint64 bit = reading->dump_id - (segment->id << SEGMENT_SHIFT), count = 0;
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_shape = g_hash_table_new(hash_group, in_same_group);
    for (const Run *run = segment->runs; run < segment->runs + segment->run_count; run++) {
        if (!(run->mask >> bit & 1))
            continue;
        Group *group = g_hash_table_lookup(by_shape, run->shape);
        if (!group) {
            group = g_memdup2(&(Group){run->shape, json_array()}, sizeof *group);
            g_hash_table_insert(by_shape, (gpointer)run->shape, group);
            g_ptr_array_add(groups, group);
        }
        json_array_append_new(group->threads, thread_to_json(reading, segment, run));
        count++;
    }
    g_ptr_array_sort(groups, busy_first);
    json_t *list = json_array();
    for (guint i = 0; i < groups->len; i++)
        json_array_append_new(list, group_to_json(reading, groups->pdata[i]));
    json_object_set_new(reading->dump, "thread_count", json_integer(count));
    json_object_set_new(reading->dump, "groups", list);
}

/* Dumps */

#define DUMP(how_taken)                                                                            \
    "SELECT source, weight_ms, pause_us, vm_name, java_version, " how_taken                        \
    " FROM dumps JOIN jvms USING (jvm_id) WHERE dump_id = ?"

static json_t *describe_dump(Db *db, const ScanJvm *jvm, gboolean is_virtual, FoundDump found) {
    /* Virtual dumps may be days apart, and looking for one reads every other dump in between. */
    gint64 reach_ms = is_virtual ? HOUR_MS : TIME_LATEST - TIME_EARLIEST;
    FoundDump previous =
        dumps_last(db, jvm->id, is_virtual, found.time_ms - reach_ms, found.time_ms);
    FoundDump next =
        dumps_first(db, jvm->id, is_virtual, found.time_ms + 1, found.time_ms + reach_ms);
    g_autoptr(Rows) rows = db_query(
        db, db_format(db) == 1 ? DUMP("'dump', 0, 1") : DUMP("taken_by, unread_threads, one_in"),
        SQL_INT(found.id));
    if (!db_next(db, rows))
        return json_object();
    return json_pack("{sI sI ss so ss? ss? ss sI sI so so so ss sI sI}", "dump_id",
                     (json_int_t)found.id, "jvm_id", (json_int_t)jvm->id, "service", jvm->service,
                     "pid", value_int_if(jvm->pid != 0, jvm->pid), "vm_name", row_text(rows, 3),
                     "java_version", row_text(rows, 4), "source", row_text(rows, 0), "time_ms",
                     (json_int_t)found.time_ms, "weight_ms", (json_int_t)row_int(rows, 1),
                     "pause_us", value_int_if(!row_is_null(rows, 2), row_int(rows, 2)),
                     "previous_ms", value_int_if(previous.id != 0, previous.time_ms), "next_ms",
                     value_int_if(next.id != 0, next.time_ms), "taken_by", row_text(rows, 5),
                     "unread_threads", (json_int_t)row_int(rows, 6), "one_in",
                     (json_int_t)row_int(rows, 7));
}

static GHashTable *json_table_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
}

static json_t *read_dump(Scan *scan, const ScanJvm *jvm, gboolean is_virtual, FoundDump found) {
    Db *db = dictionary_db(scan_dictionary(scan));
    g_autoptr(GHashTable) waits = json_table_new();
    g_autoptr(GHashTable) holds = json_table_new();
    g_autoptr(Listeners) listeners = listeners_read(scan_dictionary(scan));
    Reading reading = {scan,  db,    found.id, describe_dump(db, jvm, is_virtual, found),
                       waits, holds, listeners};
    read_locks(&reading);
    scan_range(scan, jvm, found.time_ms, found.time_ms + 1, SEGMENTS_ALL, read_segment, &reading);
    return reading.dump;
}

GArray *instant_find_dumps(const Query *query) {
    const Selection *selection = query->selection;
    Scan *scan = query->scan;
    Db *db = query->db;
    gint64 from_ms = selection->from_ms, at_ms = selection->at_ms, to_ms = selection->to_ms;
    if (at_ms == TIME_LATEST && scan_extent(scan, &from_ms, &to_ms)) {
        at_ms = to_ms - 1;
        from_ms = MAX(from_ms, at_ms - NEARBY_MS);
    }
    at_ms = MIN(at_ms, to_ms);

    GArray *dumps = g_array_new(FALSE, FALSE, sizeof(InstantDump));
    for (guint i = 0; i < query_jvm_count(query); i++) {
        const ScanJvm *jvm = query_jvm(query, i);
        FoundDump found = find_nearest(db, jvm, FALSE, from_ms, at_ms, to_ms);
        if (found.id)
            g_array_append_vals(dumps, &(InstantDump){jvm, FALSE, found}, 1);
        found = find_nearest(db, jvm, TRUE, MAX(from_ms, at_ms - NEARBY_MS), at_ms,
                             MIN(to_ms, at_ms + NEARBY_MS));
        if (found.id)
            g_array_append_vals(dumps, &(InstantDump){jvm, TRUE, found}, 1);
    }
    return dumps;
}

json_t *query_instant(Query *query, GError **error) {
    g_autoptr(GArray) found = instant_find_dumps(query);
    json_t *dumps = json_array();
    for (guint i = 0; i < found->len; i++) {
        const InstantDump *dump = &g_array_index(found, InstantDump, i);
        json_array_append_new(dumps,
                              read_dump(query->scan, dump->jvm, dump->is_virtual, dump->found));
    }
    return query_result(query, json_pack("{so}", "dumps", dumps), error);
}

json_t *instant_last_dump(const Query *query, const ScanJvm *jvm) {
    FoundDump found =
        dumps_last(query->db, jvm->id, FALSE, query->selection->from_ms, query->selection->to_ms);
    return found.id ? read_dump(query->scan, jvm, FALSE, found) : NULL;
}

void instant_append_frame(GString *out, const json_t *frame) {
    int line = (int)json_integer_value(json_object_get(frame, "line"));
    g_autoptr(GString) text = g_string_new(NULL);
    frame_append_text(text, json_string_value(json_object_get(frame, "method")),
                      json_string_value(json_object_get(frame, "file")),
                      json_is_true(json_object_get(frame, "native")) ? LINE_NATIVE : line);
    text_append_printable(out, text->str);
}
