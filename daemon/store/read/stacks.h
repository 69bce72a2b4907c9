/* Stacks as lists of frame ids, and shapes, as they are stored in either format. */
#pragma once

#include "model/activity.h"
#include "model/dump.h"
#include "store/format/db.h"
#include "store/format/facts.h"

/* A stack's own frames, and where the others are. */
typedef struct {
    gint64 base_id, app_frame_id;
    guint shared, depth;
    guint flags;
    guint32 frames[]; /* from `shared` to `depth`, outermost first */
} StackRow;

/* It keeps rows that it has read, in a few megabytes. */
typedef struct StackReader StackReader;

StackReader *stack_reader_new(Db *db);
void stack_reader_free(StackReader *reader);

/* For when rows have changed. */
void stack_reader_forget(StackReader *reader);

/* The row lasts until the next call. One that cannot be read has no frames, and db_ok() tells. */
const StackRow *stack_reader_row(StackReader *reader, gint64 id);

/* The same, and appends all of its frames, outermost first, to an array of guint32. */
const StackRow *stack_reader_expand(StackReader *reader, gint64 id, GArray *frames);

/* A row of the table `attributes`. It has no padding, so that it can be hashed. */
typedef struct {
    gint64 pool_id, category_id, native_frames_id; /* labels, or 0 */
    ThreadState state;
    KernelState kernel;
    Activity activity;
    TakenBy taken_by;
    gint64 folded;
    IoKind io;
    gboolean inbound;
    gint64 fact_ids[FACT_COUNT]; /* labels, or 0 */
} Attributes;

typedef struct {
    gint64 stack_id;      /* 0 without frames */
    gint64 attributes_id; /* 0 in format 1 */
    Attributes attributes;
} ShapeRow;

/* One that cannot be read is all zeros, and db_ok() tells. */
ShapeRow stack_reader_shape(StackReader *reader, gint64 id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackReader, stack_reader_free)
