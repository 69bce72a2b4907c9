#include "import/spool.h"

#include "import/spool_records.h"
#include "util/error.h"
#include "util/lru_cache.h"

#include <errno.h>
#include <stdio.h>

struct SpoolWriter {
    FILE *file;
    int failure; /* an errno */
    guint64 size;
    LruCache *stacks, *frames; /* their places, by hash */
    GByteArray *dump, *stack, *frame;
};

SpoolWriter *spool_writer_new(int fd) {
    SpoolWriter *writer = g_new(SpoolWriter, 1);
    *writer = (SpoolWriter){.file = fdopen(fd, "w"),
                            .stacks = lru_cache_new(g_free),
                            .frames = lru_cache_new(g_free),
                            .dump = g_byte_array_new(),
                            .stack = g_byte_array_new(),
                            .frame = g_byte_array_new()};
    return writer;
}

void spool_writer_free(SpoolWriter *writer) {
    (void)fclose(writer->file);
    lru_cache_free(writer->stacks);
    lru_cache_free(writer->frames);
    g_byte_array_unref(writer->dump);
    g_byte_array_unref(writer->stack);
    g_byte_array_unref(writer->frame);
    g_free(writer);
}

#define append_value(bytes, value) g_byte_array_append(bytes, (guint8 *)&(value), sizeof(value))

static void append_text(GByteArray *bytes, const char *text) {
    g_byte_array_append(bytes, (const guint8 *)text, strlen(text) + 1);
}

/* Empties `bytes`, and gives the record's place, which is never 0. */
static guint64 put_record(SpoolWriter *writer, RecordKind kind, GByteArray *bytes) {
    RecordHead head = {kind, bytes->len};
    if (!writer->failure && (fwrite(&head, sizeof head, 1, writer->file) != 1 ||
                             fwrite(bytes->data, bytes->len, 1, writer->file) != 1))
        writer->failure = errno;
    guint64 place = writer->size + sizeof head;
    writer->size = place + bytes->len;
    g_byte_array_set_size(bytes, 0);
    return place;
}

static guint64 remember(LruCache *places, guint64 hash, guint64 place) {
    lru_cache_add(places, hash, g_memdup2(&place, sizeof place));
    return place;
}

static guint64 put_frame(SpoolWriter *writer, const Frame *frame) {
    const guint64 *known = lru_cache_find(writer->frames, frame->hash);
    if (known)
        return *known;
    FrameRecord record = {frame->line, frame->file != NULL};
    append_value(writer->frame, record);
    append_text(writer->frame, frame->method);
    append_text(writer->frame, frame->file ? frame->file : "");
    return remember(writer->frames, frame->hash, put_record(writer, RECORD_FRAME, writer->frame));
}

static guint64 put_stack(SpoolWriter *writer, const Stack *stack) {
    const guint64 *known = lru_cache_find(writer->stacks, stack->hash);
    if (known)
        return *known;
    guint64 truncated = stack->truncated;
    append_value(writer->stack, truncated);
    for (guint i = 0; i < stack->depth; i++) {
        guint64 place = put_frame(writer, stack->frames[i]);
        append_value(writer->stack, place);
    }
    return remember(writer->stacks, stack->hash, put_record(writer, RECORD_STACK, writer->stack));
}

static void append_thread(SpoolWriter *writer, const Dump *dump, const Thread *thread) {
    ThreadRecord record = {.id = thread->id,
                           .os_tid = thread->os_tid,
                           .carried_id = thread->carried_id,
                           .total_cpu_us = thread->total_cpu_us,
                           .cpu_us = thread->cpu_us,
                           .stack = thread->stack ? put_stack(writer, thread->stack) : 0,
                           .lock_count = thread->lock_count,
                           .state = thread->state,
                           .is_daemon = thread->is_daemon,
                           .is_virtual = thread->is_virtual,
                           .deadlocked = thread->deadlocked};
    append_value(writer->dump, record);
    append_text(writer->dump, thread->name);
    for (guint i = 0; i < thread->lock_count; i++) {
        const Lock *lock = thread_lock(dump, thread, i);
        LockRecord lock_record = {lock->address, lock->owner_id, lock->role, lock->depth};
        append_value(writer->dump, lock_record);
        append_text(writer->dump, lock->class_name);
    }
}

void spool_put_dump(SpoolWriter *writer, SpoolEntry entry, const Dump *dump) {
    append_value(writer->dump, entry);
    for (guint i = 0; i < dump->threads->len; i++)
        append_thread(writer, dump, dump_thread(dump, i));
    put_record(writer, RECORD_DUMP, writer->dump);
    lru_cache_trim(writer->stacks, SPOOL_STACKS);
    lru_cache_trim(writer->frames, SPOOL_FRAMES);
}

guint64 spool_put_jvm(SpoolWriter *writer, const json_t *description) {
    g_autofree char *text = json_dumps(description, JSON_COMPACT);
    append_text(writer->dump, text);
    return put_record(writer, RECORD_JVM, writer->dump);
}

int spool_writer_flush(SpoolWriter *writer, GError **error) {
    if (!writer->failure && fflush(writer->file))
        writer->failure = errno;
    if (!writer->failure)
        return fileno(writer->file);
    g_set_error(error, JSTRATA_ERROR, ERROR_FAILED,
                "cannot write a temporary file in %s: %s; set TMPDIR to a folder with room",
                g_get_tmp_dir(), g_strerror(writer->failure));
    return -1;
}
