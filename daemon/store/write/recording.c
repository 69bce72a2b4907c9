#include "store/write/recording.h"

#include "store/write/queue.h"
#include "store/write/recorder.h"
#include "util/error.h"

struct Recording {
    Writer *writer;
    Recorder *recorder; /* only the writer's thread looks inside */
    gboolean imported;
    gint64 dropped_from_ms; /* the first dump that found the queue full, or 0 */
};

/* Whatever is set in it is done to the recorder. */
typedef struct {
    Recorder *recorder;
    JvmInfo *info;
    PendingRow *row;
    Tick *tick;
    Dump *dump;
    GPtrArray *usual_waits;
    gint64 dropped_from_ms;
    WriteFunc also;
    gpointer data;
    GDestroyNotify free_data;
    gboolean close;
    gint64 ended_ms;
    char **failure;
} Change;

static void apply(Store *store, gpointer data) {
    Change *change = data;
    Recorder *recorder = change->recorder;
    if (change->info)
        recorder_set_info(recorder, g_steal_pointer(&change->info));
    if (change->row)
        recorder_add_row(recorder, g_steal_pointer(&change->row));
    if (change->tick)
        recorder_add_tick(recorder, change->tick);
    if (change->dropped_from_ms)
        recorder_lose(recorder, change->dropped_from_ms, "the disk is too slow");
    if (change->dump && recorder_add_dump(recorder, change->dump) && change->also)
        change->also(store, change->data);
    if (change->usual_waits)
        recorder_add_usual_waits(recorder, change->usual_waits);
    if (change->close)
        recorder_close(recorder, change->ended_ms, change->failure);
}

static void change_free(gpointer data) {
    Change *change = data;
    g_clear_pointer(&change->dump, dump_unref);
    g_clear_pointer(&change->usual_waits, g_ptr_array_unref);
    g_free(change->tick);
    if (change->free_data)
        change->free_data(change->data);
    g_free(change);
}

static gboolean send(Recording *recording, WhenBehind when_behind, Change change) {
    change.recorder = recording->recorder;
    return writer_enqueue(recording->writer, recording->imported ? WHEN_BEHIND_WAIT : when_behind,
                          4 + (change.dump ? change.dump->threads->len : 0), apply,
                          g_memdup2(&change, sizeof change), change_free);
}

static void start(Store *store, gpointer recorder) {
    recorder_start(recorder, store);
}

Recording *recording_open(Writer *writer, const JvmInfo *info) {
    Recording *recording = g_new0(Recording, 1);
    recording->writer = writer;
    recording->recorder = recorder_new(jvm_info_copy(info));
    recording->imported = info->imported;
    writer_enqueue(writer, WHEN_BEHIND_ADD, 1, start, recording->recorder, NULL);
    return recording;
}

void recording_update_jvm(Recording *recording, const JvmInfo *info) {
    send(recording, WHEN_BEHIND_ADD, (Change){.info = jvm_info_copy(info)});
}

void recording_add_dump(Recording *recording, Dump *dump) {
    recording_add_dump_with(recording, dump, NULL, NULL, NULL);
}

void recording_add_dump_with(Recording *recording, Dump *dump, WriteFunc also, gpointer data,
                             GDestroyNotify free_data) {
    Change change = {.dump = dump_ref(dump),
                     .dropped_from_ms = recording->dropped_from_ms,
                     .also = also,
                     .data = data,
                     .free_data = free_data};
    gint64 time_ms = dump->time_ms;
    if (send(recording, WHEN_BEHIND_DROP, change))
        recording->dropped_from_ms = 0;
    else if (!recording->dropped_from_ms)
        recording->dropped_from_ms = time_ms;
}

void recording_add_tick(Recording *recording, const Tick *tick) {
    send(recording, WHEN_BEHIND_DROP, (Change){.tick = g_memdup2(tick, sizeof *tick)});
}

void recording_put_event(Recording *recording, gint64 time_ms, gint64 ended_ms, const char *kind,
                         const char *text) {
    send(recording, WHEN_BEHIND_ADD,
         (Change){.row = pending_row_from_event(time_ms, ended_ms, kind, text)});
}

void recording_put_finding(Recording *recording, const Finding *finding) {
    send(recording, WHEN_BEHIND_ADD, (Change){.row = pending_row_from_finding(finding)});
}

void recording_put_usual_waits(Recording *recording, GPtrArray *usual_waits) {
    send(recording, WHEN_BEHIND_DROP, (Change){.usual_waits = g_ptr_array_ref(usual_waits)});
}

void recording_close(Recording *recording, gint64 ended_ms) {
    send(recording, WHEN_BEHIND_ADD, (Change){.close = TRUE, .ended_ms = ended_ms});
    g_free(recording);
}

gboolean recording_finish(Recording *recording, gint64 ended_ms, GError **error) {
    g_autofree char *failure = NULL;
    Change change = {
        .recorder = recording->recorder, .close = TRUE, .ended_ms = ended_ms, .failure = &failure};
    gboolean committed = writer_call(recording->writer, apply, &change, error);
    g_free(recording);
    if (committed && failure)
        return fail(error, ERROR_FAILED, "%s", failure);
    return committed;
}
