#include "parse/hprof/records.h"

#include <errno.h>
#include <unistd.h>

#include "util/error.h"

enum {
    TAG_LAST_OLD = 0x0e,
    TAG_HEAP = 0x0c,
    TAG_HEAP_SEGMENT = 0x1c,
    TAG_HEAP_END = 0x2c,
    RECORD_HEAD_SIZE = 9,
    LONGEST_HEAD = 25,
};

/* The end of a segment whose length was never written. */
#define OPEN_ENDED G_MAXUINT64

HprofCursor hprof_cursor(const HprofFile *file, gsize read_size) {
    return (HprofCursor){.file = file, .place = {HPROF_HEADER_SIZE}, .read_size = read_size};
}

void hprof_cursor_clear(HprofCursor *cursor) {
    g_clear_pointer(&cursor->buffer, g_free);
    g_clear_error(&cursor->error);
}

gboolean hprof_cursor_ok(const HprofCursor *cursor, GError **error) {
    if (cursor->error)
        g_propagate_error(error, g_error_copy(cursor->error));
    return !cursor->error;
}

gboolean hprof_damaged(HprofCursor *cursor, guint64 offset, const char *what) {
    return !cursor->error &&
           fail(&cursor->error, ERROR_REFUSED,
                "it is damaged at byte %" G_GUINT64_FORMAT ": %s; copy it again, or take another",
                offset, what);
}

void hprof_fill(HprofCursor *cursor, guint64 offset, gsize size) {
    size = MAX(size, cursor->read_size);
    if (size > cursor->capacity)
        cursor->buffer = g_realloc(cursor->buffer, cursor->capacity = size);
    gsize expected = MIN(size, cursor->file->size - MIN(offset, cursor->file->size));
    ssize_t got = expected ? pread(cursor->file->fd, cursor->buffer, expected, (off_t)offset) : 0;
    if (got != (ssize_t)expected && !cursor->error)
        (void)fail(&cursor->error, ERROR_FAILED, "cannot read it: %s",
                   got < 0 ? g_strerror(errno) : "it has become shorter");
    memset(cursor->buffer + MAX(got, 0), 0, size - MAX(got, 0));
    cursor->buffer_offset = offset;
    cursor->filled = size;
}

guint64 hprof_take(HprofCursor *cursor, guint64 *offset, guint size) {
    const guint8 *at = hprof_bytes(cursor, *offset, size);
    guint64 value = 0;
    for (guint i = 0; i < size; i++)
        value = value << 8 | at[i];
    *offset += size;
    return value;
}

static gboolean end_early(HprofCursor *cursor) {
    cursor->is_truncated = TRUE;
    return FALSE;
}

/* Moves *at past a class's constants, statics and fields. FALSE if one has no valid type. */
static gboolean skip_class(HprofCursor *cursor, guint64 *at) {
    guint id_size = cursor->file->id_size;
    *at += 4 + 6 * id_size + 4;
    for (int list = 0; list < 3; list++) {
        for (guint left = hprof_take(cursor, at, 2); left > 0; left--) {
            *at += list == 0 ? 2 : id_size;
            guint size = hprof_type_size(hprof_take(cursor, at, 1), id_size);
            if (!size)
                return FALSE;
            *at += list == 2 ? 0 : size;
        }
    }
    return TRUE;
}

static int root_body_size(HprofTag tag, guint id_size) {
    switch (tag) {
    case TAG_ROOT_UNKNOWN:
    case TAG_ROOT_STICKY_CLASS:
    case TAG_ROOT_MONITOR:
        return 0;
    case TAG_ROOT_JNI_GLOBAL:
        return (int)id_size;
    case TAG_ROOT_NATIVE_STACK:
    case TAG_ROOT_THREAD_BLOCK:
        return 4;
    case TAG_ROOT_JNI_LOCAL:
    case TAG_ROOT_JAVA_FRAME:
    case TAG_ROOT_THREAD:
        return 8;
    default:
        return -1;
    }
}

/* Sets the body's place and size. FALSE if the record makes no sense. */
static inline gboolean read_heap_head(HprofCursor *cursor, HprofRecord *record) {
    guint id_size = cursor->file->id_size;
    const guint8 *at = hprof_bytes(cursor, cursor->place.offset, LONGEST_HEAD);
    record->tag = TAG_IN_HEAP + *at;
    record->id = hprof_id(at + 1, id_size);
    record->body = cursor->place.offset + 1 + id_size;
    at += 1 + id_size + 4;
    switch (record->tag) {
    case TAG_INSTANCE:
        record->class_id = hprof_id(at, id_size);
        record->body_size = hprof_u32(at + id_size);
        record->body += 8 + id_size;
        return record->body_size <= HPROF_LARGEST_BODY;
    case TAG_OBJECT_ARRAY:
        record->length = hprof_u32(at);
        record->type = HPROF_OBJECT;
        record->class_id = hprof_id(at + 4, id_size);
        record->body_size = (guint64)record->length * id_size;
        record->body += 8 + id_size;
        return record->length <= G_MAXINT32;
    case TAG_PRIMITIVE_ARRAY:
        record->length = hprof_u32(at);
        record->type = at[4];
        record->body_size = (guint64)record->length * hprof_type_size(at[4], 0);
        record->body += 9;
        return record->length <= G_MAXINT32 && hprof_type_size(at[4], 0);
    case TAG_CLASS: {
        guint64 end = record->body;
        gboolean is_valid = skip_class(cursor, &end);
        record->body_size = end - record->body;
        return is_valid;
    }
    default: {
        int size = root_body_size(record->tag, id_size);
        record->body_size = MAX(size, 0);
        return size >= 0;
    }
    }
}

static inline gboolean next_in_heap(HprofCursor *cursor, HprofRecord *record) {
    guint64 start = cursor->place.offset, size = cursor->file->size;
    gboolean is_valid = read_heap_head(cursor, record);
    guint64 end = record->body + record->body_size;
    if (G_UNLIKELY(end > size)) {
        gboolean is_array = record->tag == TAG_OBJECT_ARRAY || record->tag == TAG_PRIMITIVE_ARRAY;
        if (cursor->place.segment_end > size && (!is_array || record->body > size))
            return end_early(cursor);
        record->body_size = size - MIN(record->body, size);
    }
    if (G_UNLIKELY(!is_valid))
        return hprof_damaged(cursor, start, "no object starts there");
    if (G_UNLIKELY(end > cursor->place.segment_end))
        return hprof_damaged(cursor, start, "an object is longer than its segment");
    cursor->place.offset = end;
    return TRUE;
}

static gboolean is_known(guint tag) {
    return (tag > 0 && tag <= TAG_LAST_OLD) || tag == TAG_HEAP_SEGMENT || tag == TAG_HEAP_END;
}

/* JDK 8 writes a segment's length last, so a dump that it did not finish has a 0 there. */
static gboolean is_unfinished(HprofCursor *cursor, guint64 body) {
    guint next = *hprof_bytes(cursor, body, 1);
    return next != TAG_HEAP_SEGMENT && next != TAG_HEAP_END;
}

gboolean hprof_next(HprofCursor *cursor, HprofRecord *record) {
    HprofPlace *place = &cursor->place;
    guint64 size = cursor->file->size;
    while (G_LIKELY(!cursor->error)) {
        if (G_LIKELY(place->offset < place->segment_end))
            return next_in_heap(cursor, record);
        if (place->offset == size && !cursor->awaits_end_record)
            return FALSE;
        /* If zeros followed the last record, its own have gone with them. */
        if (place->offset >= size || size - place->offset < RECORD_HEAD_SIZE)
            return cursor->file->had_zeros && *hprof_bytes(cursor, place->offset, 1) == TAG_HEAP_END
                       ? FALSE
                       : end_early(cursor);
        const guint8 *at = hprof_bytes(cursor, place->offset, RECORD_HEAD_SIZE);
        guint tag = *at;
        guint64 body = place->offset + RECORD_HEAD_SIZE, length = hprof_u32(at + 5);
        if (!is_known(tag))
            return hprof_damaged(cursor, place->offset, "no record starts there");
        if (tag == TAG_HEAP || tag == TAG_HEAP_SEGMENT) {
            cursor->awaits_end_record = tag == TAG_HEAP_SEGMENT;
            gboolean is_open = !length && is_unfinished(cursor, body);
            *place = (HprofPlace){body, is_open ? OPEN_ENDED : body + length};
            continue;
        }
        if (body + length > size)
            return end_early(cursor);
        cursor->awaits_end_record &= tag != TAG_HEAP_END;
        place->offset = body + length;
        *record = (HprofRecord){.tag = tag, .body = body, .body_size = length};
        return TRUE;
    }
    return FALSE;
}

void hprof_skip_segment(HprofCursor *cursor) {
    cursor->place.offset = MAX(cursor->place.offset, cursor->place.segment_end);
}
