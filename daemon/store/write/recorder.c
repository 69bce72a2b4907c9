#include "store/write/recorder.h"

#include "store/write/outbox.h"
#include "store/write/segments.h"
#include "store/write/stacks/app_packages.h"
#include "store/write/ticks.h"
#include "store/write/usual_waits.h"

/* How many events and findings wait out a full disk. */
enum { MOST_PENDING_ROWS = 1000 };

struct Recorder {
    Store *store;
    JvmInfo *info;
    gint64 jvm_id; /* 0 until the row is found, and after a rollback */
    Segments *segments[SOURCE_VIRTUAL + 1];
    GArray *ticks;
    GPtrArray *rows;

    gint64 uncommitted_from_ms; /* the first dump of this transaction, or 0 */
    gint64 lost_from_ms;        /* the first dump of a gap that is not yet committed, or 0 */
    char *lost_cause;
    gboolean gap_written;

    gboolean closed;
    gint64 ended_ms;
};

Recorder *recorder_new(JvmInfo *info) {
    Recorder *recorder = g_new0(Recorder, 1);
    recorder->info = info;
    recorder->ticks = g_array_new(FALSE, FALSE, sizeof(Tick));
    recorder->rows = g_ptr_array_new_with_free_func(pending_row_free);
    return recorder;
}

void recorder_start(Recorder *recorder, Store *store) {
    recorder->store = store;
    g_ptr_array_add(store->recorders, recorder);
}

static void drop_segments(Recorder *recorder) {
    for (size_t source = 0; source < G_N_ELEMENTS(recorder->segments); source++)
        g_clear_pointer(&recorder->segments[source], segments_free);
}

void recorder_free(gpointer data) {
    Recorder *recorder = data;
    drop_segments(recorder);
    jvm_info_free(recorder->info);
    g_array_unref(recorder->ticks);
    g_ptr_array_unref(recorder->rows);
    g_free(recorder->lost_cause);
    g_free(recorder);
}

static gint64 jvm_id(Recorder *recorder) {
    if (!recorder->jvm_id)
        recorder->jvm_id = store_jvm(recorder->store, recorder->info);
    return recorder->jvm_id;
}

/* An import stops at its first failure, since it can be run again. */
static gboolean has_failed(const Recorder *recorder) {
    return recorder->info->imported && recorder->lost_cause;
}

void recorder_set_info(Recorder *recorder, JvmInfo *info) {
    jvm_info_free(recorder->info);
    recorder->info = info;
    recorder->jvm_id = 0;
}

void recorder_add_row(Recorder *recorder, PendingRow *row) {
    guint index;
    if (g_ptr_array_find_with_equal_func(recorder->rows, row, pending_row_same_subject, &index)) {
        g_ptr_array_remove_index(recorder->rows, index);
    } else if (recorder->rows->len >= MOST_PENDING_ROWS) {
        pending_row_write(recorder->rows->pdata[0], recorder->store->db, jvm_id(recorder));
        g_ptr_array_remove_index(recorder->rows, 0);
    }
    g_ptr_array_add(recorder->rows, row);
}

void recorder_lose(Recorder *recorder, gint64 from_ms, const char *cause) {
    recorder->gap_written = FALSE;
    if (recorder->lost_cause)
        return;
    recorder->lost_from_ms = from_ms;
    recorder->lost_cause = g_strdup(cause);
}

static void add_gap(Recorder *recorder, gint64 until_ms) {
    g_autofree char *text = g_strconcat("dumps could not be stored: ", recorder->lost_cause, NULL);
    recorder_add_row(recorder,
                     pending_row_from_event(recorder->lost_from_ms, until_ms, "gap", text));
}

gboolean recorder_add_dump(Recorder *recorder, const Dump *dump) {
    if (recorder->store->halted) {
        recorder_lose(recorder, dump->time_ms, recorder->store->halted);
        add_gap(recorder, dump->time_ms);
    }
    if (recorder->store->halted || has_failed(recorder))
        return FALSE;
    gboolean ends_gap = recorder->lost_cause && !recorder->gap_written;
    if (ends_gap) {
        add_gap(recorder, dump->time_ms);
        recorder->gap_written = TRUE;
    }
    if (!recorder->uncommitted_from_ms)
        recorder->uncommitted_from_ms = dump->time_ms;
    Segments **segments = &recorder->segments[dump->source];
    if (!*segments && dump->source != SOURCE_VIRTUAL)
        app_packages_infer(recorder->store, jvm_id(recorder), recorder->info, dump);
    if (!*segments)
        *segments = segments_new(recorder->store, jvm_id(recorder), dump->source);
    segments_add(*segments, dump, dump->after_gap || ends_gap);
    return TRUE;
}

void recorder_add_tick(Recorder *recorder, const Tick *tick) {
    if (!recorder->store->halted)
        g_array_append_vals(recorder->ticks, tick, 1);
}

void recorder_add_usual_waits(Recorder *recorder, const GPtrArray *usual_waits) {
    if (!recorder->store->halted && !has_failed(recorder))
        usual_waits_put(recorder->store, jvm_id(recorder), usual_waits);
}

void recorder_close(Recorder *recorder, gint64 ended_ms, char **outcome) {
    for (size_t source = 0; source < G_N_ELEMENTS(recorder->segments); source++) {
        if (recorder->segments[source])
            segments_finish(recorder->segments[source]);
    }
    recorder->closed = TRUE;
    recorder->ended_ms = ended_ms;
    if (outcome && has_failed(recorder))
        *outcome = g_strdup(recorder->lost_cause);
}

static void flush(Recorder *recorder) {
    Db *db = recorder->store->db;
    if (has_failed(recorder))
        return;
    gint64 id = jvm_id(recorder);
    for (size_t source = 0; source < G_N_ELEMENTS(recorder->segments); source++) {
        if (recorder->segments[source])
            segments_flush(recorder->segments[source]);
    }
    ticks_write(db, id, (Tick *)recorder->ticks->data, recorder->ticks->len);
    g_array_set_size(recorder->ticks, 0);
    for (guint i = 0; i < recorder->rows->len; i++)
        pending_row_write(recorder->rows->pdata[i], db, id);
    if (recorder->ended_ms) {
        db_run(db, "UPDATE jvm SET ended_ms = ? WHERE id = ?", SQL_INT(recorder->ended_ms),
               SQL_INT(id));
        outbox_mark_changed(db, id, recorder->ended_ms);
    }
}

void recorders_flush(Store *store) {
    for (guint i = 0; i < store->recorders->len; i++)
        flush(store->recorders->pdata[i]);
}

void recorders_committed(Store *store) {
    for (guint i = store->recorders->len; i-- > 0;) {
        Recorder *recorder = store->recorders->pdata[i];
        g_ptr_array_set_size(recorder->rows, 0);
        recorder->uncommitted_from_ms = 0;
        if (recorder->gap_written)
            g_clear_pointer(&recorder->lost_cause, g_free);
        recorder->gap_written = FALSE;
        if (recorder->closed)
            g_ptr_array_remove_index(store->recorders, i);
    }
}

void recorders_rolled_back(Store *store, const char *cause) {
    for (guint i = 0; i < store->recorders->len; i++) {
        Recorder *recorder = store->recorders->pdata[i];
        if (recorder->uncommitted_from_ms || recorder->info->imported)
            recorder_lose(recorder, recorder->uncommitted_from_ms, cause);
        recorder->uncommitted_from_ms = 0;
        recorder->jvm_id = 0;
        drop_segments(recorder);
        g_array_set_size(recorder->ticks, 0);
    }
}

gboolean recorders_have_jvm(Store *store, gint64 id) {
    for (guint i = 0; i < store->recorders->len; i++) {
        if (((Recorder *)store->recorders->pdata[i])->jvm_id == id)
            return TRUE;
    }
    return FALSE;
}
