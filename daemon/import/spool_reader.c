#include "import/spool.h"

#include "import/spool_records.h"
#include "model/limits.h"
#include "util/error.h"
#include "util/lru_cache.h"
#include "util/span.h"

#include <unistd.h>

#define DAMAGED "the import's temporary file is damaged, or from another version of jstrata"

/* Beyond the years that a timestamp can have, and far from overflow. */
#define TIME_BOUND_MS (G_GINT64_CONSTANT(1) << 50)

struct SpoolReader {
    int fd;
    LruCache *stacks, *frames; /* by place */
};

SpoolReader *spool_reader_new(int fd) {
    SpoolReader *reader = g_new(SpoolReader, 1);
    *reader = (SpoolReader){fd, lru_cache_new((GDestroyNotify)stack_unref),
                            lru_cache_new((GDestroyNotify)frame_unref)};
    return reader;
}

void spool_reader_free(SpoolReader *reader) {
    lru_cache_free(reader->stacks);
    lru_cache_free(reader->frames);
    g_free(reader);
}

static gboolean read_at(SpoolReader *reader, guint64 place, void *into, gsize size) {
    return pread(reader->fd, into, size, (off_t)place) == (gssize)size;
}

/* Gives the memory behind `content`, or NULL. */
static char *read_record(SpoolReader *reader, guint64 place, RecordKind kind, Span *content) {
    RecordHead head;
    if (!read_at(reader, place - sizeof head, &head, sizeof head) || head.kind != kind ||
        head.length > 4U * LIMIT_DUMP_BYTES)
        return NULL;
    g_autofree char *bytes = g_malloc(head.length);
    *content = (Span){bytes, head.length};
    return read_at(reader, place, bytes, head.length) ? g_steal_pointer(&bytes) : NULL;
}

static gboolean take_bytes(Span *content, void *into, gsize size) {
    if (content->length < size)
        return FALSE;
    memcpy(into, content->at, size);
    span_advance(content, size);
    return TRUE;
}

#define take_value(content, value) take_bytes(content, value, sizeof *(value))

static gboolean take_text(Span *content, const char **text) {
    const char *end;
    g_utf8_validate_len(content->at, content->length, &end);
    if (end == span_end(*content) || *end)
        return FALSE;
    *text = content->at;
    *content = span_from(*content, end + 1);
    return TRUE;
}

static Frame *get_frame(SpoolReader *reader, guint64 place) {
    Frame *frame = lru_cache_find(reader->frames, place);
    if (frame)
        return frame;
    Span content;
    g_autofree char *bytes = read_record(reader, place, RECORD_FRAME, &content);
    FrameRecord record;
    const char *method, *file;
    if (!bytes || !take_value(&content, &record) || !take_text(&content, &method) ||
        !take_text(&content, &file))
        return NULL;
    frame = frame_new(method, record.has_file ? file : NULL, record.line);
    lru_cache_add(reader->frames, place, frame);
    return frame;
}

static Stack *read_stack(SpoolReader *reader, guint64 place) {
    Span content;
    g_autofree char *bytes = read_record(reader, place, RECORD_STACK, &content);
    guint64 truncated;
    if (!bytes || !take_value(&content, &truncated))
        return NULL;
    Frame *frames[LIMIT_FRAMES];
    guint depth = 0;
    for (guint64 frame; depth < LIMIT_FRAMES && take_value(&content, &frame); depth++) {
        if (!(frames[depth] = get_frame(reader, frame)))
            return NULL;
    }
    return depth ? stack_new(frames, depth, truncated != 0) : NULL;
}

static Stack *get_stack(SpoolReader *reader, guint64 place) {
    Stack *stack = lru_cache_find(reader->stacks, place);
    if (!stack && (stack = read_stack(reader, place)))
        lru_cache_add(reader->stacks, place, stack);
    return stack ? stack_ref(stack) : NULL;
}

static gboolean take_lock(Span *content, Dump *dump) {
    LockRecord record;
    const char *class_name;
    if (!take_value(content, &record) || !take_text(content, &class_name) ||
        record.role > LOCK_CONDITION)
        return FALSE;
    dump_add_lock(
        dump, (Lock){record.role, record.address, class_name, record.depth, record.owner_id, 0});
    return TRUE;
}

static gboolean take_thread(SpoolReader *reader, Span *content, Dump *dump) {
    ThreadRecord record;
    const char *name;
    if (!take_value(content, &record) || !take_text(content, &name) || !record.id ||
        record.state >= STATE_COUNT)
        return FALSE;
    Thread *thread = dump_add_thread(dump, name, -1);
    thread->id = record.id;
    thread->os_tid = record.os_tid;
    thread->carried_id = record.carried_id;
    thread->total_cpu_us = record.total_cpu_us;
    thread->cpu_us = CLAMP(record.cpu_us, -1, G_USEC_PER_SEC);
    thread->state = record.state;
    thread->is_daemon = record.is_daemon != 0;
    thread->is_virtual = record.is_virtual != 0;
    thread->deadlocked = record.deadlocked != 0;
    if (record.stack && !(thread->stack = get_stack(reader, record.stack)))
        return FALSE;
    for (guint i = 0; i < record.lock_count; i++) {
        if (!take_lock(content, dump))
            return FALSE;
    }
    return TRUE;
}

Dump *spool_get_dump(SpoolReader *reader, guint64 place, GError **error) {
    Span content;
    g_autofree char *bytes = read_record(reader, place, RECORD_DUMP, &content);
    g_autoptr(Dump) dump = dump_new();
    gboolean is_sound = bytes && take_value(&content, &(SpoolEntry){0});
    while (is_sound && content.length)
        is_sound = take_thread(reader, &content, dump);
    lru_cache_trim(reader->stacks, SPOOL_STACKS);
    lru_cache_trim(reader->frames, SPOOL_FRAMES);
    return is_sound ? g_steal_pointer(&dump) : fail_null(error, ERROR_REFUSED, DAMAGED);
}

json_t *spool_get_jvm(SpoolReader *reader, guint64 place, GError **error) {
    Span content;
    g_autofree char *bytes = read_record(reader, place, RECORD_JVM, &content);
    const char *text;
    json_t *description = bytes && take_text(&content, &text) ? json_loads(text, 0, NULL) : NULL;
    return description ? description : fail_null(error, ERROR_REFUSED, DAMAGED);
}

gboolean spool_list(SpoolReader *reader, void (*visit)(const SpoolEntry *entry, gpointer data),
                    gpointer data, GError **error) {
    RecordHead head;
    for (guint64 place = 0; read_at(reader, place, &head, sizeof head); place += head.length) {
        place += sizeof head;
        if (head.kind < RECORD_JVM || head.kind > RECORD_DUMP)
            return fail(error, ERROR_REFUSED, DAMAGED);
        if (head.kind != RECORD_DUMP)
            continue;
        SpoolEntry entry;
        if (!read_at(reader, place, &entry, sizeof entry) || entry.printed_ms > TIME_BOUND_MS ||
            entry.printed_ms < -TIME_BOUND_MS)
            return fail(error, ERROR_REFUSED, DAMAGED);
        entry.place = place;
        visit(&entry, data);
    }
    return TRUE;
}
