#include "store/copy/whole_copy.h"

#include "store/copy/loose_ends.h"
#include "store/copy/readable_rows.h"
#include "store/format/layout.h"
#include "store/write/rollup.h"
#include "store/write/runs.h"

/* A bucket whose samples have expired is all that is known of its time, so it keeps more. */
enum { EXPIRED_BUCKET_SHAPES = 50000 };

typedef struct {
    Copier copier;
    CopyProgress on_progress;
    gpointer data;
    GPtrArray *losses;
    const char *table, *columns; /* those at hand */
    char *part;
    gint64 done, total;
    gboolean has_lost_rollups;
} Copy;

static void note_loss(Copy *copy, const char *what) {
    if (!g_ptr_array_find_with_equal_func(copy->losses, what, g_str_equal, NULL))
        g_ptr_array_add(copy->losses, g_strdup(what));
}

static void copy_row(Copier *copier, Rows *row, gpointer data) {
    Copy *copy = data;
    copier_insert(copier, copy->table, copy->columns, row, 1);
    copy->done++;
}

static void copy_last_id(Copier *copier, Rows *row, G_GNUC_UNUSED gpointer data) {
    db_run(copier->store.db, "DELETE FROM sqlite_sequence WHERE name = ?",
           SQL_TEXT(row_text(row, 1)));
    db_run(copier->store.db,
           "INSERT INTO sqlite_sequence SELECT ?1, ?2 WHERE ?1 NOT IN ('stack', 'trunk', 'shape')",
           SQL_TEXT(row_text(row, 1)), SQL_INT(row_int(row, 2)));
}

static void copy_stack(Copier *copier, Rows *row, gpointer data) {
    if (copier_stack(copier, row_int(row, 0)) != row_int(row, 0) && !copier->is_lenient &&
        copier_ok(copier))
        db_fail_damaged(copier->source, "stack", row_int(row, 0));
    ((Copy *)data)->done++;
}

/* A segment that has lost its samples is marked for loose_ends_tie(). */
static void copy_segment(Copier *copier, Rows *row, gpointer data) {
    Db *db = copier->store.db;
    gint64 id = row_int(row, 0);
    copier_runs(copier, id, 0, CLAMP(row_int(row, 1), 0, SEGMENT_DUMPS));
    runs_note_bytes(db, id);
    if (copier_meets_damage(copier))
        db_run(db, "UPDATE segment SET dumps = -dumps WHERE id = ? AND dumps > 0", SQL_INT(id));
    ((Copy *)data)->done++;
}

static void copy_bucket(Copier *copier, Rows *row, gpointer data) {
    Copy *copy = data;
    Bucket bucket = {
        .id = row_int(row, 0),
        .key = {row_int(row, 1), (int)row_int(row, 2), row_int(row, 3),
                (DumpSource)row_int(row, 4)},
        .dumps = row_int(row, 5),
        .weight_ms = row_int(row, 6),
        .squared_weight = row_real(row, 7),
        .pause_us = row_int(row, 8),
        .folded = row_int(row, 9) != 0,
    };
    BucketKey key = bucket.key;
    gboolean has_expired =
        db_int(copier->store.db, "SELECT whole_from_ms > ? FROM jvm WHERE id = ?",
               SQL_INT(key.start_ms), SQL_INT(key.jvm_id)) != 0;
    copier_bucket(copier, &bucket, has_expired ? EXPIRED_BUCKET_SHAPES : BUCKET_SHAPES);
    if (copier_meets_damage(copier)) {
        rollup_delete(copier->store.db, key.jvm_id, key.level, key.start_ms, key.start_ms + 1);
        copy->has_lost_rollups = TRUE;
    }
    copy->done++;
}

typedef struct {
    const char *table, *key;
    const char *name; /* for people */
    gboolean is_record;
    RowVisitor copy;     /* NULL to copy the rows as they are */
    const char *columns; /* NULL for those that both stores have */
} Part;

/* Frames, methods, attributes, shapes, runs and the totals of rollups come with what uses them. */
static const Part PARTS[] = {
    {"meta", "key", "counters", TRUE, NULL, NULL},
    {"clock_span", "elapsed_ms", "counters", TRUE, NULL, NULL},
    {"service_usage", "service", "counters", TRUE, NULL, NULL},
    {"outgoing", "jvm_id", "counters", TRUE, NULL, NULL},
    {"jvm", "id", "descriptions of JVMs", TRUE, NULL, NULL},
    {"pause", "service", "pauses", TRUE, NULL, NULL},
    {"event", "id", "events and marks", TRUE, NULL, NULL},
    {"finding", "id", "findings", TRUE, NULL, NULL},
    {"heap_summary", "id", "summaries of heap dumps", TRUE, NULL, NULL},
    {"heap_suspect", "summary_id", "suspects of heap dumps", TRUE, NULL, NULL},
    {"usual_wait", "jvm_id", "usual waits", FALSE, NULL, NULL},
    {"label", "id", "names of pools and classes", FALSE, NULL, NULL},
    {"thread", "id", "names of threads", FALSE, NULL, NULL},
    {"segment", "id", "dumps", FALSE, NULL, NULL},
    {"dump", "id", "dumps", FALSE, NULL, NULL},
    {"lock_run", "segment_id", "lock waits", FALSE, NULL, NULL},
    {"level_run", "segment_id", "pool levels", FALSE, NULL, NULL},
    {"listener", "jvm_id", "addresses of JVMs", FALSE, NULL, NULL},
    {"imported", "digest", "checksums of imported dumps", FALSE, NULL, NULL},
    {"tick", "jvm_id", "metrics", FALSE, NULL, NULL},
    {"tick_rollup", "jvm_id", "hourly metrics", FALSE, NULL, NULL},
    {"histogram", "id", "histograms", FALSE, NULL, NULL},
    {"histogram_row", "histogram_id", "rows of histograms", FALSE, NULL, NULL},
    {"capture", "id", "captures", FALSE, NULL, NULL},
    {"capture_row", "capture_id", "captured events", FALSE, NULL, NULL},
    {"sqlite_sequence", "rowid", "counters", TRUE, copy_last_id, "name, seq"},
    {"stack", "id", "stacks", FALSE, copy_stack, "0"},
    {"segment", "id", "dumps", FALSE, copy_segment, "dumps"},
    {"bucket", "id", "rollups", FALSE, copy_bucket, NULL},
};

static char *columns_of(Copier *copier, const Part *part) {
    if (part->copy == copy_bucket)
        return g_strconcat(
            "jvm_id, level, start_ms, source, dumps, weight_ms, squared_weight, pause_us, ",
            db_format(copier->source) > 1 ? "folded" : "0", NULL);
    return part->columns ? g_strdup(part->columns) : copier_columns(copier, part->table);
}

static void copy_part(Copy *copy, const Part *part) {
    Copier *copier = &copy->copier;
    g_autofree char *columns = columns_of(copier, part);
    if (!columns)
        return;
    copy->table = part->table;
    copy->columns = columns;
    g_free(copy->part);
    copy->part = g_strdup_printf("%s (step %d of %d)", part->name, (int)(part - PARTS) + 1,
                                 (int)G_N_ELEMENTS(PARTS));
    g_autofree char *count = g_strdup_printf("SELECT count(*) FROM %s", part->table);
    copy->total = db_int(copier->source, count);
    copy->done = 0;
    copier_meets_damage(copier);
    if (readable_rows_visit(copier, part->table, part->key, copy->columns, part->copy ?: copy_row,
                            copy))
        return;
    g_autofree char *loss = g_strconcat("some ", part->name, NULL);
    if (part->copy == copy_bucket)
        copy->has_lost_rollups = TRUE;
    else
        note_loss(copy, loss);
}

static gboolean tell_progress(gpointer data) {
    const Copy *copy = data;
    return copy->on_progress(copy->part ?: "store",
                             MIN(1, (double)copy->done / (double)MAX(copy->total, 1)), copy->data);
}

static void sum_rollups_again(Copy *copy) {
    Db *db = copy->copier.store.db;
    g_autoptr(Rows) jvms = db_query(db, "SELECT id, whole_from_ms FROM jvm");
    while (copier_ok(&copy->copier) && db_next(db, jvms)) {
        rollup_rebuild(&copy->copier.store, row_int(jvms, 0));
        if (!row_is_null(jvms, 1))
            note_loss(copy, "perhaps some hourly totals of expired samples");
    }
}

gboolean whole_copy(Db *old, const char *draft, CopyMode mode, GPtrArray *losses,
                    CopyProgress on_progress, gpointer data, GError **error) {
    Copy copy = {.on_progress = on_progress, .data = data, .losses = losses};
    Copier *copier = &copy.copier;
    if (!copier_open(copier, old, draft, error))
        return FALSE;
    copier->on_progress = tell_progress;
    copier->data = &copy;
    copier->is_lenient = mode != COPY_EXACT;
    db_int(old, "SELECT count(*) FROM sqlite_schema");
    gboolean is_readable = !copier_meets_damage(copier);
    for (size_t i = 0; is_readable && i < G_N_ELEMENTS(PARTS) && copier_ok(copier); i++) {
        if (PARTS[i].is_record || mode != COPY_RECORDS)
            copy_part(&copy, &PARTS[i]);
    }
    if (!is_readable)
        note_loss(&copy, "all history, and any pauses");
    else if (mode == COPY_RECORDS)
        note_loss(&copy, "all samples, rollups and metrics, for lack of room to copy them");
    if (copier->has_replaced_stacks)
        note_loss(&copy, "frames of some stacks, which now show as " DAMAGED_NAME);
    if (copier->is_lenient)
        loose_ends_tie(copier->store.db, losses);
    if (copy.has_lost_rollups)
        sum_rollups_again(&copy);
    g_free(copy.part);
    return copier_close(copier, error);
}
