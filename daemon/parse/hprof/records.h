/* The records of an HPROF file, one after another. The format is described at the top of
 * HotSpot's heapDumper.cpp. */
#pragma once

#include <string.h>

#include "parse/hprof/file.h"

typedef enum {
    HPROF_OBJECT = 2,
    HPROF_BOOLEAN = 4,
    HPROF_CHAR,
    HPROF_FLOAT,
    HPROF_DOUBLE,
    HPROF_BYTE,
    HPROF_SHORT,
    HPROF_INT,
    HPROF_LONG,
    HPROF_TYPE_COUNT
} HprofType;

typedef enum {
    TAG_UTF8 = 0x01,
    TAG_LOAD_CLASS = 0x02,
    TAG_FRAME = 0x04,
    TAG_TRACE = 0x05,
    /* The records inside a heap segment have tags of their own, to which this is added. */
    TAG_IN_HEAP = 0x100,
    TAG_ROOT_JNI_GLOBAL,
    TAG_ROOT_JNI_LOCAL,
    TAG_ROOT_JAVA_FRAME,
    TAG_ROOT_NATIVE_STACK,
    TAG_ROOT_STICKY_CLASS,
    TAG_ROOT_THREAD_BLOCK,
    TAG_ROOT_MONITOR,
    TAG_ROOT_THREAD,
    TAG_CLASS = 0x120,
    TAG_INSTANCE,
    TAG_OBJECT_ARRAY,
    TAG_PRIMITIVE_ARRAY,
    TAG_ROOT_UNKNOWN = 0x1ff,
} HprofTag;

typedef struct {
    HprofTag tag;
    guint64 id;       /* of an object or a root */
    guint64 class_id; /* of an instance or an array of objects */
    HprofType type;   /* of an array's elements */
    guint32 length;   /* of an array */
    /* Where the rest is in the file. The end of the file may cut an array's short. */
    guint64 body, body_size;
} HprofRecord;

/* Where a record starts. */
typedef struct {
    guint64 offset, segment_end;
} HprofPlace;

typedef struct {
    const HprofFile *file;
    HprofPlace place;
    guint8 *buffer;
    gsize read_size, capacity, filled;
    guint64 buffer_offset;
    gboolean awaits_end_record, is_truncated;
    GError *error; /* ends the records */
} HprofCursor;

enum { HPROF_READ_ALL = 128 << 10, HPROF_READ_FEW = 4 << 10, HPROF_LARGEST_BODY = 4 << 20 };

/* `read_size` is HPROF_READ_ALL or HPROF_READ_FEW. */
HprofCursor hprof_cursor(const HprofFile *file, gsize read_size);
void hprof_cursor_clear(HprofCursor *cursor);

gboolean hprof_next(HprofCursor *cursor, HprofRecord *record);

/* Passes over the rest of the heap segment that the cursor is in. */
void hprof_skip_segment(HprofCursor *cursor);

gboolean hprof_cursor_ok(const HprofCursor *cursor, GError **error);

/* Ends the records with an error about the one at `offset`, and returns FALSE. */
gboolean hprof_damaged(HprofCursor *cursor, guint64 offset, const char *what);

void hprof_fill(HprofCursor *cursor, guint64 offset, gsize size);

/* Bytes of the file, and zeros past its end. They last until the cursor is used again. */
static inline const guint8 *hprof_bytes(HprofCursor *cursor, guint64 offset, gsize size) {
    if (G_UNLIKELY(offset < cursor->buffer_offset ||
                   offset + size > cursor->buffer_offset + cursor->filled))
        hprof_fill(cursor, offset, size);
    return cursor->buffer + (offset - cursor->buffer_offset);
}

static inline guint32 hprof_u32(const guint8 *at) {
    guint32 value;
    memcpy(&value, at, sizeof value);
    return GUINT32_FROM_BE(value);
}

static inline guint64 hprof_u64(const guint8 *at) {
    guint64 value;
    memcpy(&value, at, sizeof value);
    return GUINT64_FROM_BE(value);
}

static inline guint64 hprof_id(const guint8 *at, guint id_size) {
    return id_size == 8 ? hprof_u64(at) : hprof_u32(at);
}

/* 0 if there is no such type. */
static inline guint hprof_type_size(guint type, guint reference_size) {
    static const guint8 SIZES[HPROF_TYPE_COUNT] = {0, 0, 0, 0, 1, 2, 4, 8, 1, 2, 4, 8};
    return type == HPROF_OBJECT ? reference_size : type < HPROF_TYPE_COUNT ? SIZES[type] : 0;
}

/* Reads a number of `size` bytes at *offset, and moves that past it. */
guint64 hprof_take(HprofCursor *cursor, guint64 *offset, guint size);

static inline gboolean hprof_is_object(const HprofRecord *record) {
    return record->tag >= TAG_CLASS && record->tag <= TAG_PRIMITIVE_ARRAY;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HprofCursor, hprof_cursor_clear)
