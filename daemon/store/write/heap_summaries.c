#include "store/write/heap_summaries.h"

#include "store/write/operations.h"
#include "util/error.h"

typedef struct {
    const JvmInfo *jvm;
    json_int_t time_ms, objects, bytes, unreachable_bytes;
    int is_truncated;
    json_t *suspects;
    const char *report;
    gint64 id;
} Work;

static SqlValue text_of(const json_t *object, const char *key, const char *otherwise) {
    return SQL_TEXT(json_string_value(json_object_get(object, key)) ?: otherwise);
}

static void write_summary(Store *store, gpointer data) {
    Work *work = data;
    Db *db = store_db(store);
    gint64 jvm_id = store_known_jvm(store, work->jvm);
    db_run(db,
           "INSERT INTO heap_summary(jvm_id, time_ms, objects, bytes, unreachable_bytes, truncated,"
           " report) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT(jvm_id, time_ms) DO UPDATE"
           " SET (objects, bytes, unreachable_bytes, truncated, report) = (?3, ?4, ?5, ?6, ?7)",
           SQL_INT(jvm_id), SQL_INT(work->time_ms), SQL_INT(work->objects), SQL_INT(work->bytes),
           SQL_INT(work->unreachable_bytes), SQL_INT(work->is_truncated), SQL_TEXT(work->report));
    work->id = db_int(db, "SELECT id FROM heap_summary WHERE jvm_id = ? AND time_ms = ?",
                      SQL_INT(jvm_id), SQL_INT(work->time_ms));
    db_run(db, "DELETE FROM heap_suspect WHERE summary_id = ?", SQL_INT(work->id));
    for (size_t i = 0; i < json_array_size(work->suspects); i++) {
        const json_t *suspect = json_array_get(work->suspects, i);
        g_autofree char *path = json_dumps(json_object_get(suspect, "path"), JSON_COMPACT);
        db_run(db, "INSERT INTO heap_suspect VALUES (?, ?, ?, ?, ?, ?, ?, ?)", SQL_INT(work->id),
               SQL_INT(i + 1), text_of(suspect, "kind", ""), text_of(suspect, "class", ""),
               text_of(suspect, "field", NULL),
               SQL_INT(json_integer_value(json_object_get(suspect, "retained_bytes"))),
               text_of(suspect, "summary", ""), SQL_TEXT(path ?: "[]"));
    }
}

gint64 heap_summaries_store(Writer *writer, const JvmInfo *jvm, json_t *report, GError **error) {
    g_autofree char *text = json_dumps(report, JSON_COMPACT);
    Work work = {.jvm = jvm, .report = text};
    if (!text || json_unpack(report, "{sI sI sI sI sb so}", "time_ms", &work.time_ms, "objects",
                             &work.objects, "bytes", &work.bytes, "unreachable_bytes",
                             &work.unreachable_bytes, "truncated", &work.is_truncated, "suspects",
                             &work.suspects) != 0)
        return fail(error, ERROR_USAGE, "that is no summary of a heap dump");
    return writer_call(writer, write_summary, &work, error) ? work.id : 0;
}
