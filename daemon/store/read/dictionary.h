/* The shapes, stacks, frames and threads that one query meets. A range can have any number of
 * shapes and stacks, so those last only as their functions say; the rest last as long as the
 * dictionary. Its text is interned: equal text is one pointer. No lookup gives NULL for an id but
 * 0: a row that cannot be read gives a blank, and db_ok() tells.
 */
#pragma once

#include "model/activity.h"
#include "model/dump.h"
#include "store/format/db.h"
#include "store/format/facts.h"

typedef struct Dictionary Dictionary;

/* Each `index` counts from 0 in the order of first use, so that a query can keep arrays. */
typedef struct {
    guint index;
    const char *method;
    const char *file; /* or NULL */
    int line;
} StoredFrame;

typedef struct {
    gboolean truncated;
    const StoredFrame *app_frame; /* the innermost application frame, or NULL */
    guint depth;
    const StoredFrame *frames[]; /* innermost first */
} StoredStack;

typedef struct {
    gint64 id;
    gint64 stack_id; /* 0 without frames */
    ThreadState state;
    KernelState kernel;
    TakenBy taken_by; /* only of a thread that may be using a CPU; for others see the dump's */
    Activity activity;
    const char *pool;
    const char *category;      /* or NULL */
    const char *native_frames; /* or NULL */
    gboolean folded;           /* its stack has FOLDED_METHOD in place of some frames */
    IoKind io;
    gboolean inbound;              /* the JVM accepted the connection to its peer */
    const char *facts[FACT_COUNT]; /* each or NULL */
} Shape;

/* One thread under one name. It is java_id that identifies a thread within its JVM. */
typedef struct {
    gint64 id;
    guint index;
    gint64 java_id;
    gint64 os_tid; /* or 0 */
    const char *name;
    gboolean is_daemon;
    gboolean is_virtual;
} StoredThread;

Dictionary *dictionary_new(Db *db);
void dictionary_free(Dictionary *dictionary);
Db *dictionary_db(const Dictionary *dictionary);

/* It lasts until dictionary_release_shapes(), which a scan calls between its visits. */
const Shape *dictionary_shape(Dictionary *dictionary, gint64 id);
void dictionary_release_shapes(Dictionary *dictionary);

/* It lasts until the next call. */
const StoredStack *dictionary_stack(Dictionary *dictionary, gint64 id);

/* The stack's innermost application frame, or NULL. */
const StoredFrame *dictionary_app_frame(Dictionary *dictionary, gint64 stack_id);

const StoredThread *dictionary_thread(Dictionary *dictionary, gint64 id);
const char *dictionary_label(Dictionary *dictionary, gint64 id);

/* The dictionary's own copy of this text, to compare with its other text by pointer. */
const char *dictionary_intern(Dictionary *dictionary, const char *text);

/* How many frames have been met so far. */
guint dictionary_frame_count(const Dictionary *dictionary);

/* A copy that outlives the dictionary, with its hash. NULL for a stack without frames. */
Stack *stored_stack_to_model(const StoredStack *stack);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dictionary, dictionary_free)
