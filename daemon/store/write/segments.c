#include "store/write/segments.h"

#include "model/pool.h"
#include "store/format/layout.h"
#include "store/write/call_limits.h"
#include "store/write/level_runs.h"
#include "store/write/lock_runs.h"
#include "store/write/rollup.h"
#include "store/write/runs.h"
#include "store/write/stacks/shapes.h"
#include "util/hash.h"

/* Bound what a JVM costs whose threads change all the time, or whose names cannot be folded. */
enum { MOST_RUNS = 50000, MOST_POOLS_A_DAY = 1000 };
#define OTHER_POOL "(other)"

/* A thread that the open segment or the one before has seen. */
typedef struct {
    gint64 java_id, os_tid;
    char *name;
    char *pool;
    guint64 pool_hash;
    gint64 row_id;
    gint64 last_segment_id;
    GArray *runs;
    guint64 written; /* for runs_write_open() */
} SegmentThread;

struct Segments {
    Store *store;
    gint64 jvm_id;
    DumpSource source;

    GHashTable *member_set;
    GPtrArray *members; /* by row id, which is the order of the table `run` */
    GHashTable *pools;  /* those seen today */
    gint64 day_ms;
    CallLimits *calls;

    /* The open segment */
    gint64 id; /* 0 when there is none */
    gint64 last_ms;
    guint one_in;
    guint dumps, written_dumps, run_count;
    gint64 stack_bytes; /* of those that it was the first to have */
    LockRuns *locks;
    LevelRuns *levels;
};

static guint member_hash(gconstpointer data) {
    const SegmentThread *member = data;
    return hash_text(member->java_id, member->name);
}

static gboolean member_equal(gconstpointer left, gconstpointer right) {
    const SegmentThread *a = left, *b = right;
    return a->java_id == b->java_id && a->os_tid == b->os_tid && g_str_equal(a->name, b->name);
}

static void member_free(gpointer data) {
    SegmentThread *member = data;
    g_free(member->name);
    g_free(member->pool);
    g_array_unref(member->runs);
    g_free(member);
}

Segments *segments_new(Store *store, gint64 jvm_id, DumpSource source) {
    Segments *segments = g_new(Segments, 1);
    *segments = (Segments){
        .store = store,
        .jvm_id = jvm_id,
        .source = source,
        .member_set = g_hash_table_new_full(member_hash, member_equal, member_free, NULL),
        .members = g_ptr_array_new(),
        .pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .calls = call_limits_new(),
    };
    return segments;
}

void segments_free(Segments *segments) {
    g_clear_pointer(&segments->locks, lock_runs_free);
    g_clear_pointer(&segments->levels, level_runs_free);
    call_limits_free(segments->calls);
    g_hash_table_unref(segments->member_set);
    g_ptr_array_unref(segments->members);
    g_hash_table_unref(segments->pools);
    g_free(segments);
}

static char *pool_of(Segments *segments, const char *thread_name) {
    g_autoptr(GString) pool = g_string_new(NULL);
    pool_from_thread_name(pool, thread_name);
    if (!g_hash_table_contains(segments->pools, pool->str)) {
        if (g_hash_table_size(segments->pools) >= MOST_POOLS_A_DAY)
            return g_strdup(OTHER_POOL);
        g_hash_table_add(segments->pools, g_strdup(pool->str));
    }
    return g_strdup(pool->str);
}

static SegmentThread *member_for(Segments *segments, const Thread *thread) {
    SegmentThread key = {
        .java_id = thread->id, .os_tid = thread->os_tid, .name = (char *)thread->name};
    SegmentThread *member = g_hash_table_lookup(segments->member_set, &key);
    if (member)
        return member;
    member = g_memdup2(&key, sizeof key);
    member->name = g_strdup(thread->name);
    member->pool = pool_of(segments, thread->name);
    member->pool_hash = hash_text(0, member->pool);
    member->runs = g_array_new(FALSE, FALSE, sizeof(StoredRun));
    member->row_id = db_insert(
        segments->store->db,
        "INSERT INTO thread(jvm_id, java_id, os_tid, name, is_daemon, is_virtual, first_segment_id)"
        " VALUES (?, ?, nullif(?, 0), ?, ?, ?, ?)",
        SQL_INT(segments->jvm_id), SQL_INT(thread->id), SQL_INT(thread->os_tid),
        SQL_TEXT(thread->name), SQL_INT(thread->is_daemon), SQL_INT(thread->is_virtual),
        SQL_INT(segments->id));
    g_hash_table_add(segments->member_set, member);
    g_ptr_array_add(segments->members, member);
    return member;
}

static StoredRun *run_for(Segments *segments, SegmentThread *member, gint64 shape_id) {
    for (guint i = 0; i < member->runs->len; i++) {
        if (g_array_index(member->runs, StoredRun, i).shape_id == shape_id)
            return &g_array_index(member->runs, StoredRun, i);
    }
    segments->run_count++;
    g_array_append_vals(member->runs, &(StoredRun){member->row_id, shape_id, 0, -1}, 1);
    return &g_array_index(member->runs, StoredRun, member->runs->len - 1);
}

static void add_sample(Segments *segments, const Dump *dump, const Thread *thread, guint64 bit) {
    SegmentThread *member = member_for(segments, thread);
    member->last_segment_id = segments->id;
    KeptCall call = call_limits_keep(segments->calls, dump, &thread->call);
    StoredRun *run =
        run_for(segments, member,
                shapes_of_thread(segments->store, thread, &call, member->pool, member->pool_hash));
    run->mask |= bit;
    if (thread->cpu_us >= 0)
        run->cpu_us = MAX(run->cpu_us, 0) + thread->cpu_us;
}

static void write_all_but_runs(Segments *segments) {
    Db *db = segments->store->db;
    lock_runs_flush(segments->locks, db, segments->id);
    level_runs_flush(segments->levels, db, segments->id);
    db_run(db, "UPDATE segment SET last_ms = ?, dumps = ? WHERE id = ?", SQL_INT(segments->last_ms),
           SQL_INT(segments->dumps), SQL_INT(segments->id));
    segments->written_dumps = segments->dumps;
}

void segments_flush(Segments *segments) {
    if (segments->dumps == segments->written_dumps)
        return;
    for (guint i = 0; i < segments->members->len; i++) {
        SegmentThread *member = segments->members->pdata[i];
        runs_write_open(segments->store->db, segments->id, segments->dumps,
                        (const StoredRun *)member->runs->data, member->runs->len, &member->written);
    }
    write_all_but_runs(segments);
}

/* Keeps the threads of one segment, since the next is likely to see them too. */
static void keep_members_of(Segments *segments, gint64 segment_id) {
    guint kept = 0;
    for (guint i = 0; i < segments->members->len; i++) {
        SegmentThread *member = segments->members->pdata[i];
        if (member->last_segment_id == segment_id) {
            g_array_set_size(member->runs, 0);
            segments->members->pdata[kept++] = member;
            continue;
        }
        db_run(segments->store->db, "UPDATE thread SET last_segment_id = ? WHERE id = ?",
               SQL_INT(member->last_segment_id), SQL_INT(member->row_id));
        g_hash_table_remove(segments->member_set, member);
    }
    g_ptr_array_set_size(segments->members, (int)kept);
}

static void close_segment(Segments *segments) {
    if (!segments->id)
        return;
    g_autoptr(GArray) runs =
        g_array_sized_new(FALSE, FALSE, sizeof(StoredRun), segments->run_count);
    for (guint i = 0; i < segments->members->len; i++) {
        const SegmentThread *member = segments->members->pdata[i];
        g_array_append_vals(runs, member->runs->data, member->runs->len);
    }
    runs_write(segments->store->db, segments->id, segments->dumps, runs);
    write_all_but_runs(segments);
    rollup_close_segment(segments->store, segments->id);
    keep_members_of(segments, segments->id);
    g_clear_pointer(&segments->locks, lock_runs_free);
    g_clear_pointer(&segments->levels, level_runs_free);
    segments->id = segments->stack_bytes = 0;
    segments->dumps = segments->written_dumps = segments->run_count = 0;
}

void segments_finish(Segments *segments) {
    close_segment(segments);
    keep_members_of(segments, 0);
}

static void open_segment(Segments *segments, gint64 time_ms, guint one_in) {
    segments->one_in = one_in;
    segments->id = db_insert(segments->store->db,
                             "INSERT INTO segment(jvm_id, source, first_ms, last_ms, dumps, one_in)"
                             " VALUES (?, ?, ?3, ?3, 0, ?)",
                             SQL_INT(segments->jvm_id), SQL_INT(segments->source), SQL_INT(time_ms),
                             SQL_INT(one_in));
    segments->locks = lock_runs_new();
    segments->levels = level_runs_new();
    if (segments->day_ms != clock_floor(time_ms, DAY_MS)) {
        segments->day_ms = clock_floor(time_ms, DAY_MS);
        g_hash_table_remove_all(segments->pools);
    }
}

static gboolean continues_segment(const Segments *segments, gint64 time_ms) {
    gint64 span_ms = LEVEL_SPAN_MS[LEVEL_TEN_MINUTES];
    return time_ms >= segments->last_ms &&
           clock_floor(time_ms, span_ms) == clock_floor(segments->last_ms, span_ms);
}

void segments_add(Segments *segments, const Dump *dump, gboolean after_gap) {
    Store *store = segments->store;
    if (!continues_segment(segments, dump->time_ms) || dump->one_in != segments->one_in)
        close_segment(segments);
    if (!segments->locks)
        open_segment(segments, dump->time_ms, dump->one_in);

    guint64 bit = G_GUINT64_CONSTANT(1) << segments->dumps;
    store->last_dump_id = segments->id << SEGMENT_SHIFT | segments->dumps++;
    segments->last_ms = dump->time_ms;
    db_run(store->db, "INSERT INTO dump VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
           SQL_INT(store->last_dump_id), SQL_INT(segments->jvm_id), SQL_INT(dump->time_ms),
           SQL_INT(dump->weight_ms), SQL_INT_IF(dump->pause_us >= 0, dump->pause_us),
           SQL_INT(after_gap), SQL_INT(dump->taken_by), SQL_INT(dump->unread_threads));
    call_limits_begin_dump(segments->calls, store->db, segments->jvm_id, dump);
    gint64 bytes_before = store->stack_bytes;
    for (guint i = 0; i < dump->threads->len; i++)
        add_sample(segments, dump, dump_thread(dump, i), bit);
    segments->stack_bytes += store->stack_bytes - bytes_before;
    lock_runs_add(segments->locks, store, dump, bit);
    level_runs_add(segments->levels, store, dump, bit);

    if (segments->dumps == SEGMENT_DUMPS || segments->run_count > MOST_RUNS ||
        segments->stack_bytes > store->most_segment_bytes)
        close_segment(segments);
}
