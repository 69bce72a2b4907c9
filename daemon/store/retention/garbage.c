#include "store/retention/garbage.h"

#include "store/format/layout.h"
#include "store/read/rollups.h"
#include "store/read/runs.h"
#include "store/write/stacks/intern.h"

/* A step does about this many look-ups. A deletion also makes pages dirty. */
enum { WORK_PER_STEP = 20000, WORK_PER_DELETION = 20 };

typedef struct {
    gint64 id;
    ServiceBytes *service;
} Jvm;

struct Collection {
    Store *store;
    IdMap marks[KIND_COUNT]; /* 64 bits by id / 64, since the ids in use have wide holes */
    GPtrArray *services;
    GArray *jvms;
    gint64 marked_bytes, work;

    /* Where it has got to: among the users while there are JVMs left, and then among the kinds. */
    guint jvm, user, kind;
    gint64 last_id;
};

typedef DictionaryKind ColumnKinds[3 + FACT_COUNT];

/* The columns are its bytes, and ids of the given kinds. */
#define TABLE(name, columns, ...)                                                                  \
    {                                                                                              \
        "SELECT " columns " FROM " name " WHERE id = ?",                                           \
            "SELECT id FROM " name " WHERE id < ? ORDER BY id DESC",                               \
            "DELETE FROM " name " WHERE id = ?", {                                                 \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
static const struct {
    const char *uses, *ids, *delete;
    ColumnKinds kinds;
} TABLES[KIND_COUNT] = {
    [KIND_SHAPE] = TABLE("shape", "iif(other_stack_id IS NULL, 13, 30), stack_id, attributes_id",
                         KIND_STACK, KIND_ATTRIBUTES),
    [KIND_STACK] = TABLE("stack", "42 + length(frames), app_frame_id", KIND_FRAME),
    [KIND_ATTRIBUTES] = TABLE(
        "attributes",
        "50, pool_id, category_id, native_frames_id, peer_id, path_id, statement_id, request_id",
        KIND_LABEL, KIND_LABEL, KIND_LABEL, KIND_LABEL, KIND_LABEL, KIND_LABEL, KIND_LABEL),
    [KIND_FRAME] = TABLE("frame", "28, method_id", KIND_METHOD),
    [KIND_METHOD] = TABLE("method", "40 + length(name) + coalesce(length(file), 0)", 0),
    [KIND_LABEL] = TABLE("label", "20 + 2 * length(text)", 0),
};

static gboolean is_marked(const Collection *collection, DictionaryKind kind, gint64 id) {
    return (guint64)id_map_get(&collection->marks[kind], id >> 6) >> (id & 63) & 1;
}

/* FALSE if there is no more to do for it. */
static gboolean set_mark(Collection *collection, DictionaryKind kind, gint64 id) {
    guint64 bits = id_map_get(&collection->marks[kind], id >> 6);
    guint64 bit = G_GUINT64_CONSTANT(1) << (id & 63);
    if (!id || bits & bit)
        return FALSE;
    id_map_put(&collection->marks[kind], id >> 6, (gint64)(bits | bit));
    return TRUE;
}

static void mark(Collection *collection, DictionaryKind kind, gint64 id);

static void mark_columns(Collection *collection, Rows *row, int first, const ColumnKinds kinds) {
    int count = sqlite3_column_count(row) - first;
    g_assert(count <= (int)(sizeof(ColumnKinds) / sizeof *kinds));
    for (int i = 0; i < count; i++)
        mark(collection, kinds[i], row_int(row, first + i));
}

/* Gives the stack's base. */
static gint64 mark_frames(Collection *collection, gint64 stack_id) {
    const StackRow *row = stack_reader_row(collection->store->stacks, stack_id);
    for (guint i = 0; i < row->depth - row->shared; i++)
        mark(collection, KIND_FRAME, row->frames[i]);
    return row->base_id;
}

static void mark(Collection *collection, DictionaryKind kind, gint64 id) {
    Db *db = collection->store->db;
    while (set_mark(collection, kind, id)) {
        collection->work++;
        g_autoptr(Rows) row = db_query(db, TABLES[kind].uses, SQL_INT(id));
        if (!db_next(db, row))
            return;
        collection->marked_bytes += row_int(row, 0);
        mark_columns(collection, row, 1, TABLES[kind].kinds);
        id = kind == KIND_STACK ? mark_frames(collection, id) : 0;
    }
}

void garbage_spare(Store *store, DictionaryKind kind, gint64 id) {
    if (store->collection)
        mark(store->collection, kind, id);
}

/* Marking */

static void mark_rows(Collection *collection, const char *sql, gint64 id, const ColumnKinds kinds) {
    Db *db = collection->store->db;
    g_autoptr(Rows) rows = db_query(db, sql, SQL_INT(id));
    for (; db_next(db, rows); collection->work++)
        mark_columns(collection, rows, 0, kinds);
}

static void mark_entry(const RollupEntry *entry, gpointer collection) {
    mark(collection, KIND_SHAPE, entry->shape_id);
}

static void mark_bucket(Collection *collection, ServiceBytes *service, Rows *row) {
    rollups_read(collection->store->db, row_int(row, 0), mark_entry, collection);
    collection->work += row_int(row, 1) / 8;
    service->rollup_shapes += row_int(row, 1);
    service->rollups += 80 + row_int(row, 2);
}

static void mark_runs(Collection *collection, gint64 segment_id) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(StoredRun));
    runs_read(collection->store->db, segment_id, runs);
    for (guint i = 0; i < runs->len; i++)
        mark(collection, KIND_SHAPE, g_array_index(runs, StoredRun, i).shape_id);
    collection->work += runs->len / 8;
}

/* An hour that is not folded has every shape of its segments, and it is marked before them. That
 * is not sure of an hour that has begun to expire, because a repair cannot sum it again. */
static void mark_segment(Collection *collection, ServiceBytes *service, Rows *row) {
    gboolean is_folded = row_int(row, 2) != 0, is_in_hour = row_int(row, 3) != 0;
    if (is_folded || !is_in_hour)
        mark_runs(collection, row_int(row, 0));
    mark_rows(collection,
              "SELECT class_id FROM lock_run WHERE segment_id = ?1"
              " UNION ALL SELECT DISTINCT pool_id FROM level_run WHERE segment_id = ?1",
              row_int(row, 0), (ColumnKinds){KIND_LABEL});
    service->samples += row_int(row, 1);
    service->unfolded_segments += is_folded ? 0 : row_int(row, 1);
    service->kept_segments += row_int(row, 4) ? row_int(row, 1) : 0;
}

static void mark_histogram(Collection *collection, ServiceBytes *service, Rows *row) {
    mark_rows(collection, "SELECT class_id FROM histogram_row WHERE histogram_id = ?",
              row_int(row, 0), (ColumnKinds){KIND_LABEL});
    service->samples += 17 * row_int(row, 1);
}

static void mark_capture(Collection *collection, ServiceBytes *service, Rows *row) {
    mark_rows(collection,
              "SELECT stack_id, thread_name_id, detail_id FROM capture_row WHERE capture_id = ?",
              row_int(row, 0), (ColumnKinds){KIND_STACK, KIND_LABEL, KIND_LABEL});
    service->samples += 32 * row_int(row, 1);
}

static void count_the_rest(Collection *collection, ServiceBytes *service, Rows *row) {
    service->samples += row_int(row, 1);
    service->rollups += row_int(row, 2);
    service->records += row_int(row, 3);
    collection->work += row_int(row, 1) / 1000;
}

/* What a JVM ?1 has, in the order of the first column, from after ?2. */
static const struct {
    const char *rows;
    void (*mark)(Collection *collection, ServiceBytes *service, Rows *row);
} USERS[] = {
    {"SELECT b.id, shapes, (SELECT length(totals) FROM rollup WHERE bucket_id = b.id)"
     " FROM bucket b INDEXED BY bucket_by_id WHERE jvm_id = ?1 AND b.id > ?2 ORDER BY b.id",
     mark_bucket},
    {"SELECT id, bytes, folded, closed AND (SELECT NOT folded FROM bucket WHERE jvm_id = ?1"
     "  AND level = 1 AND start_ms = first_ms / 3600000 * 3600000 AND source = s.source"
     "  AND start_ms >= (SELECT coalesce(whole_from_ms, 0) FROM jvm WHERE id = ?1)"
     "  AND first_ms >= 0), kept"
     " FROM segment s WHERE jvm_id = ?1 AND id > ?2 ORDER BY id",
     mark_segment},
    {"SELECT id, (SELECT count(*) FROM histogram_row WHERE histogram_id = h.id) FROM"
     " (SELECT id FROM histogram WHERE jvm_id = ?1 AND +id > ?2 ORDER BY id LIMIT 100) h",
     mark_histogram},
    {"SELECT id, (SELECT count(*) FROM capture_row WHERE capture_id = c.id) FROM"
     " (SELECT id FROM capture WHERE jvm_id = ?1 AND +id > ?2 ORDER BY id LIMIT 100) c",
     mark_capture},
    {"SELECT id, (SELECT total(40 + length(name)) FROM thread WHERE jvm_id = ?1)"
     "  + (SELECT 110 * count(*) FROM tick WHERE jvm_id = ?1),"
     " (SELECT 36 * count(*) FROM tick_rollup WHERE jvm_id = ?1),"
     " (SELECT total(50 + length(text)) FROM event WHERE jvm_id = ?1)"
     "  + (SELECT total(150 + length(summary) + length(evidence)) FROM finding WHERE jvm_id = ?1)"
     "  + (SELECT total(1.1 * length(report)) FROM heap_summary WHERE jvm_id = ?1)"
     "  + (SELECT 45 * count(*) FROM listener WHERE jvm_id = ?1)"
     "  + 300 + coalesce(length(flags), 0) + coalesce(length(command), 0)"
     " FROM jvm WHERE id = ?1 AND id > ?2",
     count_the_rest},
};

static void mark_some_uses(Collection *collection) {
    Db *db = collection->store->db;
    const Jvm *jvm = &g_array_index(collection->jvms, Jvm, collection->jvm);
    gint64 last_id = collection->last_id, bytes = collection->marked_bytes;
    g_autoptr(Rows) rows =
        db_query(db, USERS[collection->user].rows, SQL_INT(jvm->id), SQL_INT(last_id));
    for (collection->work++; db_next(db, rows);) {
        collection->last_id = row_int(rows, 0);
        USERS[collection->user].mark(collection, jvm->service, rows);
        if (++collection->work >= WORK_PER_STEP)
            break;
    }
    *(collection->user == 0 ? &jvm->service->rollup_stacks : &jvm->service->sample_stacks) +=
        collection->marked_bytes - bytes;
    if (collection->last_id != last_id)
        return;
    collection->last_id = 0;
    collection->user = (collection->user + 1) % G_N_ELEMENTS(USERS);
    collection->jvm += collection->user == 0;
}

/* Sweeping */

/* From the highest id down, so that no stack is left without its base between two steps. */
static void sweep_some_rows(Collection *collection) {
    Db *db = collection->store->db;
    g_autoptr(Rows) rows =
        db_query(db, TABLES[collection->kind].ids, SQL_INT(collection->last_id ?: G_MAXINT64));
    for (; collection->work < WORK_PER_STEP; collection->work++) {
        if (!db_next(db, rows)) {
            collection->kind++;
            collection->last_id = 0;
            return;
        }
        collection->last_id = row_int(rows, 0);
        if (is_marked(collection, collection->kind, collection->last_id))
            continue;
        db_run(db, TABLES[collection->kind].delete, SQL_INT(collection->last_id));
        collection->work += WORK_PER_DELETION;
    }
}

static void service_free(gpointer service) {
    g_free(((ServiceBytes *)service)->name);
    g_free(service);
}

/* A stack is charged to the first service that uses it, so the largest comes first. */
static void list_jvms(Collection *collection) {
    Db *db = collection->store->db;
    ServiceBytes *service = NULL;
    g_autoptr(Rows) rows =
        db_query(db, "SELECT id, service FROM jvm ORDER BY sum((SELECT total(bytes) FROM segment"
                     " WHERE jvm_id = jvm.id)) OVER (PARTITION BY service) DESC, service");
    while (db_next(db, rows)) {
        if (!service || g_strcmp0(service->name, row_text(rows, 1)) != 0) {
            service = g_new0(ServiceBytes, 1);
            service->name = g_strdup(row_text(rows, 1));
            service->records = db_int(db,
                                      "SELECT total(50 + length(text)) FROM event"
                                      " WHERE jvm_id IS NULL AND service = ?",
                                      SQL_TEXT(service->name));
            g_ptr_array_add(collection->services, service);
        }
        g_array_append_vals(collection->jvms, &(Jvm){row_int(rows, 0), service}, 1);
    }
}

/* Whatever the cache holds from now on has been spared, so a sweep leaves it valid. Open segments
 * are marked in their turn, with what they had before, like the others. */
void garbage_begin(Store *store) {
    Collection *collection = store->collection = g_new0(Collection, 1);
    collection->store = store;
    collection->services = g_ptr_array_new_with_free_func(service_free);
    collection->jvms = g_array_new(FALSE, FALSE, sizeof(Jvm));
    intern_forget(store);
    list_jvms(collection);
}

void garbage_abandon(Store *store) {
    Collection *collection = g_steal_pointer(&store->collection);
    if (!collection)
        return;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        id_map_clear(&collection->marks[kind]);
    g_ptr_array_unref(collection->services);
    g_array_unref(collection->jvms);
    g_free(collection);
}

GPtrArray *garbage_step(Store *store) {
    Collection *collection = store->collection;
    for (collection->work = 0; collection->work < WORK_PER_STEP && db_ok(store->db, NULL);) {
        if (collection->jvm < collection->jvms->len) {
            mark_some_uses(collection);
        } else if (collection->kind < KIND_COUNT) {
            sweep_some_rows(collection);
        } else {
            GPtrArray *services = g_ptr_array_ref(collection->services);
            garbage_abandon(store);
            return services;
        }
    }
    return NULL;
}
