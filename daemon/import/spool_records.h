/* A spool is a run of records, which refer to earlier ones by their place. It never outlives the
 * command that wrote it, so its numbers are in the machine's own form. */
#pragma once

#include <glib.h>

typedef enum {
    RECORD_JVM = 0x4a530101, /* JSON */
    RECORD_FRAME,            /* FrameRecord, the method, the file */
    RECORD_STACK,            /* guint64 truncated, then each frame's place */
    RECORD_DUMP, /* SpoolEntry; for each thread its ThreadRecord and name, then for each of its
                    locks a LockRecord and the class */
} RecordKind;

typedef struct {
    guint32 kind, length;
} RecordHead;

typedef struct {
    gint32 line, has_file;
} FrameRecord;

typedef struct {
    gint64 id, os_tid, carried_id, total_cpu_us, cpu_us;
    guint64 stack; /* 0 for none */
    guint32 lock_count;
    guint8 state, is_daemon, is_virtual, deadlocked;
} ThreadRecord;

typedef struct {
    guint64 address;
    gint64 owner_id;
    guint32 role, depth;
} LockRecord;

/* How many stacks and frames each side remembers. */
enum { SPOOL_STACKS = 16 * 1024, SPOOL_FRAMES = 32 * 1024 };
