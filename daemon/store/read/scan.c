#include "store/read/scan.h"

#include "store/read/dumps.h"
#include "store/read/jvms.h"
#include "util/error.h"
#include "util/id_map.h"
#include "util/regex.h"

typedef enum { UNASKED, WANTED, UNWANTED } Answer;

struct Scan {
    Dictionary *dictionary;
    Db *db;
    const Selection *selection;
    guint activities;
    const char *pool, *category; /* interned */
    GArray *jvms, *jvm_ids;
    GArray *frame_answers, *thread_answers; /* of Answer, by index */
    IdMap stack_answers;
    GArray *stored_runs, *runs;
    gboolean needs_whole_stacks, skips_runs;
};

/* JVMs */

static gboolean lists_id(const GArray *ids, gint64 id) {
    for (guint i = 0; i < ids->len; i++) {
        if (g_array_index(ids, gint64, i) == id)
            return TRUE;
    }
    return FALSE;
}

static void read_jvms(Scan *scan) {
    const Selection *selection = scan->selection;
    g_autoptr(Rows) rows =
        db_query(scan->db,
                 "SELECT id, service, pid, whole_from_ms FROM jvm "
                 "WHERE (?1 IS NULL OR service = ?1) AND (?2 = 0 OR pid = ?2) ORDER BY id",
                 SQL_TEXT(selection->service), SQL_INT(selection->pid));
    while (db_next(scan->db, rows)) {
        if (selection->jvm_ids && !lists_id(selection->jvm_ids, row_int(rows, 0)))
            continue;
        ScanJvm jvm = {
            .id = row_int(rows, 0),
            .service = dictionary_intern(scan->dictionary, row_text(rows, 1)),
            .pid = row_int(rows, 2),
            .whole_from_ms = row_is_null(rows, 3) ? TIME_EARLIEST : row_int(rows, 3),
        };
        g_array_append_val(scan->jvms, jvm);
        g_array_append_val(scan->jvm_ids, jvm.id);
    }
}

static gboolean explain_no_jvm(Scan *scan, GError **error) {
    const char *service = scan->selection->service;
    if (!service || jvms_have_service(scan->db, service))
        return fail(error, ERROR_NOT_FOUND,
                    "the store has no such JVM; jstrata sql 'SELECT * FROM jvms' lists its JVMs");
    g_autoptr(Rows) rows = db_query(scan->db, "SELECT group_concat(service, ', ') FROM "
                                              "(SELECT DISTINCT service FROM jvm LIMIT 20)");
    const char *known = db_next(scan->db, rows) ? row_text(rows, 0) : NULL;
    return fail(error, ERROR_NOT_FOUND, "the store has no service \"%s\"; it has %s", service,
                known ? known : "none");
}

Scan *scan_new(Dictionary *dictionary, const Selection *selection, guint default_activities,
               GError **error) {
    g_autoptr(Scan) scan = g_new(Scan, 1);
    *scan = (Scan){
        .dictionary = dictionary,
        .db = dictionary_db(dictionary),
        .selection = selection,
        .activities = selection->activities ? selection->activities : default_activities,
        .pool = dictionary_intern(dictionary, selection->pool),
        .category = dictionary_intern(dictionary, selection->category),
        .jvms = g_array_new(FALSE, FALSE, sizeof(ScanJvm)),
        .jvm_ids = g_array_new(FALSE, FALSE, sizeof(gint64)),
        .frame_answers = g_array_new(FALSE, TRUE, sizeof(Answer)),
        .thread_answers = g_array_new(FALSE, TRUE, sizeof(Answer)),
        .stored_runs = g_array_new(FALSE, FALSE, sizeof(StoredRun)),
        .runs = g_array_new(FALSE, FALSE, sizeof(Run)),
    };
    read_jvms(scan);
    if (!db_ok(scan->db, error))
        return NULL;
    if (!scan->jvms->len && (selection->service || selection->pid || selection->jvm_ids)) {
        explain_no_jvm(scan, error);
        return NULL;
    }
    return g_steal_pointer(&scan);
}

void scan_free(Scan *scan) {
    g_array_unref(scan->jvms);
    g_array_unref(scan->jvm_ids);
    g_array_unref(scan->frame_answers);
    id_map_clear(&scan->stack_answers);
    g_array_unref(scan->thread_answers);
    g_array_unref(scan->stored_runs);
    g_array_unref(scan->runs);
    g_free(scan);
}

Dictionary *scan_dictionary(const Scan *scan) {
    return scan->dictionary;
}

const Selection *scan_selection(const Scan *scan) {
    return scan->selection;
}

const GArray *scan_jvms(const Scan *scan) {
    return scan->jvms;
}

const GArray *scan_jvm_ids(const Scan *scan) {
    return scan->jvm_ids;
}

void scan_ask_for_whole_stacks(Scan *scan, gint64 most_rows) {
    g_autoptr(Rows) sizes = db_query(
        scan->db,
        "SELECT size FROM segment INDEXED BY segment_by_time"
        " WHERE jvm_id IN (SELECT value FROM json_each(?)) AND first_ms >= ? AND first_ms < ?",
        SQL_IDS(scan->jvm_ids), SQL_INT(scan->selection->from_ms), SQL_INT(scan->selection->to_ms));
    gint64 rows = 0;
    while (most_rows < G_MAXINT64 && rows <= most_rows && db_next(scan->db, sizes))
        rows += row_int(sizes, 0);
    scan->needs_whole_stacks = rows <= most_rows;
}

gboolean scan_needs_whole_stacks(const Scan *scan) {
    return scan->needs_whole_stacks || scan->selection->frame;
}

/* Filters */

static Answer *answer_at(GArray *answers, guint index) {
    if (index >= answers->len)
        g_array_set_size(answers, index + 1);
    return &g_array_index(answers, Answer, index);
}

static gboolean passes(Scan *scan, const GRegex *regex, const char *parameter, const char *text) {
    g_autoptr(GError) error = NULL;
    /* After one match has given up, the others would take as long for nothing. */
    if (!regex || (db_ok(scan->db, NULL) && regex_matches(regex, text, &error)))
        return TRUE;
    if (error) {
        g_prefix_error(&error, "%s: ", parameter);
        db_fail(scan->db, error);
    }
    return FALSE;
}

gboolean scan_wants_method(Scan *scan, const char *method) {
    return passes(scan, scan->selection->frame, "frame", method);
}

gboolean scan_wants_thread_name(Scan *scan, const char *name) {
    return passes(scan, scan->selection->thread, "thread", name);
}

gboolean scan_wants_frame(Scan *scan, const StoredFrame *frame) {
    if (!scan->selection->frame)
        return TRUE;
    Answer *answer = answer_at(scan->frame_answers, frame->index);
    if (*answer == UNASKED) {
        g_autoptr(GString) text = g_string_new(NULL);
        frame_append_text(text, frame->method, frame->file, frame->line);
        gboolean wanted =
            scan_wants_method(scan, frame->method) || scan_wants_method(scan, text->str);
        *answer = wanted ? WANTED : UNWANTED;
    }
    return *answer == WANTED;
}

gboolean scan_wants_stack(Scan *scan, gint64 stack_id) {
    if (!scan->selection->frame)
        return TRUE;
    gint64 answer = id_map_get(&scan->stack_answers, stack_id);
    if (answer != UNASKED)
        return answer == WANTED;
    const StoredStack *stack = dictionary_stack(scan->dictionary, stack_id);
    gboolean wanted = FALSE;
    for (guint i = 0; stack && i < stack->depth && !wanted; i++)
        wanted = scan_wants_frame(scan, stack->frames[i]);
    id_map_cache(&scan->stack_answers, stack_id, wanted ? WANTED : UNWANTED);
    return wanted;
}

gboolean scan_wants_shape(Scan *scan, const Shape *shape) {
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        const char *pattern = scan->selection->facts[fact];
        if (pattern && !fact_matches(pattern, shape->facts[fact]))
            return FALSE;
    }
    return scan->activities & ACTIVITY_BIT(shape->activity) &&
           (!scan->pool || scan->pool == shape->pool) &&
           (!scan->category || scan->category == shape->category) &&
           scan_wants_stack(scan, shape->stack_id);
}

gboolean scan_wants_thread(Scan *scan, gint64 thread_id) {
    if (!scan->selection->thread)
        return TRUE;
    const StoredThread *thread = dictionary_thread(scan->dictionary, thread_id);
    Answer *answer = answer_at(scan->thread_answers, thread->index);
    if (*answer == UNASKED)
        *answer = scan_wants_thread_name(scan, thread->name) ? WANTED : UNWANTED;
    return *answer == WANTED;
}

/* Segments */

gint64 segment_weight_ms(const Segment *segment, guint64 mask) {
    gint64 weight_ms = 0;
    while (mask)
        weight_ms += segment->dumps[mask_pop(&mask)].weight_ms;
    return weight_ms;
}

static void read_dumps(Scan *scan, Segment *segment, gint64 from_ms, gint64 to_ms) {
    gint64 first_id = segment->id << SEGMENT_SHIFT;
    g_autoptr(Rows) rows = db_query(
        scan->db,
        "SELECT id, time_ms, weight_ms, pause_us, after_gap FROM dump WHERE id >= ? AND id < ?",
        SQL_INT(first_id), SQL_INT(first_id + G_N_ELEMENTS(segment->dumps)));
    while (db_next(scan->db, rows)) {
        gint64 bit = row_int(rows, 0) - first_id;
        ScanDump *dump = &segment->dumps[bit];
        dump->time_ms = row_int(rows, 1);
        dump->weight_ms = row_int(rows, 2);
        dump->pause_us = row_is_null(rows, 3) ? -1 : row_int(rows, 3);
        dump->after_gap = row_int(rows, 4) != 0;
        if (dump->time_ms >= from_ms && dump->time_ms < to_ms)
            segment->mask |= G_GUINT64_CONSTANT(1) << bit;
    }
}

static void read_format_2_columns(Scan *scan, Segment *segment) {
    g_autoptr(Rows) row =
        db_query(scan->db, "SELECT one_in, folded FROM segment WHERE id = ?", SQL_INT(segment->id));
    if (db_next(scan->db, row)) {
        segment->one_in = row_int(row, 0);
        segment->folded = row_int(row, 1) != 0;
    }
}

static void read_runs(Scan *scan, Segment *segment) {
    g_array_set_size(scan->runs, 0);
    dictionary_release_shapes(scan->dictionary);
    runs_read(scan->db, segment->id, scan->stored_runs);
    for (guint i = 0; i < scan->stored_runs->len; i++) {
        const StoredRun *stored = &g_array_index(scan->stored_runs, StoredRun, i);
        Run run = {.thread_id = stored->thread_id, .mask = stored->mask & segment->mask};
        if (!run.mask || !scan_wants_thread(scan, run.thread_id))
            continue;
        run.shape = dictionary_shape(scan->dictionary, stored->shape_id);
        if (!scan_wants_shape(scan, run.shape))
            continue;
        run.cpu_us = run_cpu_us(stored, run.mask);
        g_array_append_val(scan->runs, run);
    }
    segment->runs = (const Run *)scan->runs->data;
    segment->run_count = scan->runs->len;
}

/* `row` has the segment's id and source. */
static void visit_segment(Scan *scan, const ScanJvm *jvm, Rows *row, gint64 from_ms, gint64 to_ms,
                          SegmentVisitor visit, gpointer data) {
    Segment segment = {
        .id = row_int(row, 0), .jvm = jvm, .source = (DumpSource)row_int(row, 1), .one_in = 1};
    read_dumps(scan, &segment, from_ms, to_ms);
    segment.mask &= watermark_unseen(scan->selection->since, segment.id);
    if (!segment.mask)
        return;
    if (db_format(scan->db) > 1)
        read_format_2_columns(scan, &segment);
    if (!scan->skips_runs)
        read_runs(scan, &segment);
    visit(&segment, data);
}

void scan_range(Scan *scan, const ScanJvm *jvm, gint64 from_ms, gint64 to_ms, SegmentChoice choice,
                SegmentVisitor visit, gpointer data) {
#define SEGMENTS_IN_RANGE(index, condition)                                                        \
    "SELECT id, source FROM segment INDEXED BY " index " WHERE jvm_id = ? AND first_ms >= ? "      \
    "AND last_ms >= ? AND first_ms < ? " condition " ORDER BY first_ms, id"
    static const char *const SQL[] = {
        [SEGMENTS_ALL] = SEGMENTS_IN_RANGE("segment_by_time", ""),
        [SEGMENTS_CLOSED] = SEGMENTS_IN_RANGE("segment_by_time", "AND closed IS NOT NULL"),
        [SEGMENTS_OPEN] = SEGMENTS_IN_RANGE("segment_by_closed", "AND closed IS NULL"),
    };
    /* No segment crosses a ten-minute boundary, which gives the index a lower bound. */
    gint64 bucket_ms = clock_floor(from_ms, LEVEL_SPAN_MS[LEVEL_TEN_MINUTES]);
    g_autoptr(Rows) rows = db_query(scan->db, SQL[choice], SQL_INT(jvm->id), SQL_INT(bucket_ms),
                                    SQL_INT(from_ms), SQL_INT(to_ms));
    while (db_next(scan->db, rows))
        visit_segment(scan, jvm, rows, from_ms, to_ms, visit, data);
}

void scan_one_segment(Scan *scan, gint64 segment_id, SegmentVisitor visit, gpointer data) {
    g_autoptr(Rows) rows = db_query(scan->db, "SELECT id, source, jvm_id FROM segment WHERE id = ?",
                                    SQL_INT(segment_id));
    gint64 jvm_id = db_next(scan->db, rows) ? row_int(rows, 2) : 0;
    for (guint i = 0; i < scan->jvms->len; i++) {
        const ScanJvm *jvm = &g_array_index(scan->jvms, ScanJvm, i);
        if (jvm->id == jvm_id)
            visit_segment(scan, jvm, rows, scan->selection->from_ms, scan->selection->to_ms, visit,
                          data);
    }
}

gboolean scan_segments(Scan *scan, SegmentVisitor visit, gpointer data, GError **error) {
    for (guint i = 0; i < scan->jvms->len; i++)
        scan_range(scan, &g_array_index(scan->jvms, ScanJvm, i), scan->selection->from_ms,
                   scan->selection->to_ms, SEGMENTS_ALL, visit, data);
    return db_ok(scan->db, error);
}

gboolean scan_dumps(Scan *scan, SegmentVisitor visit, gpointer data, GError **error) {
    scan->skips_runs = TRUE;
    gboolean is_read = scan_segments(scan, visit, data, error);
    scan->skips_runs = FALSE;
    return is_read;
}

/* Extent */

#define HOURS "FROM bucket WHERE jvm_id = ?1 AND level = ?2 AND start_ms >= ?3 AND start_ms < ?4"

static gboolean widen_by_expired(const Scan *scan, const ScanJvm *jvm, gint64 *from_ms,
                                 gint64 *to_ms) {
    if (jvm->whole_from_ms <= scan->selection->from_ms)
        return FALSE;
    g_autoptr(Rows) rows = db_query(
        scan->db, "SELECT (SELECT min(start_ms) " HOURS "), (SELECT max(start_ms) " HOURS ")",
        SQL_INT(jvm->id), SQL_INT(LEVEL_HOUR),
        SQL_INT(clock_floor(scan->selection->from_ms, HOUR_MS)),
        SQL_INT(MIN(scan->selection->to_ms, jvm->whole_from_ms)));
    if (!db_next(scan->db, rows) || row_is_null(rows, 0))
        return FALSE;
    *from_ms = MIN(*from_ms, row_int(rows, 0));
    *to_ms = MAX(*to_ms, row_int(rows, 1) + HOUR_MS);
    return TRUE;
}

gint64 scan_expired_before_ms(const Scan *scan) {
    gint64 before_ms = TIME_EARLIEST, from_ms = TIME_LATEST, to_ms = TIME_EARLIEST;
    for (guint i = 0; i < scan->jvms->len; i++) {
        const ScanJvm *jvm = &g_array_index(scan->jvms, ScanJvm, i);
        if (widen_by_expired(scan, jvm, &from_ms, &to_ms))
            before_ms = MAX(before_ms, jvm->whole_from_ms);
    }
    return before_ms;
}

gboolean scan_extent(const Scan *scan, gint64 *from_ms, gint64 *to_ms) {
    const Selection *selection = scan->selection;
    gint64 first_ms = TIME_LATEST, end_ms = TIME_EARLIEST;
    for (guint i = 0; i < scan->jvms->len; i++) {
        const ScanJvm *jvm = &g_array_index(scan->jvms, ScanJvm, i);
        dumps_widen_range(scan->db, jvm->id, selection->from_ms, selection->to_ms, &first_ms,
                          &end_ms);
        widen_by_expired(scan, jvm, &first_ms, &end_ms);
    }
    if (first_ms >= end_ms)
        return FALSE;
    *from_ms = MAX(first_ms, selection->from_ms);
    *to_ms = MIN(end_ms, selection->to_ms);
    return TRUE;
}
