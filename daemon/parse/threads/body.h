/* The lines under a thread's header: its state, frames and locks. */
#pragma once

#include "model/dump.h"
#include "util/span.h"

typedef enum {
    LINE_OTHER,
    LINE_FRAME,
    LINE_STATE,
    LINE_LOCK,
    LINE_LOCK_LIST, /* the heading of the synchronizers that it holds */
    LINE_OWNER,
    LINE_CARRYING,
    LINE_MOUNTED,
    LINE_MORE_FRAMES, /* ThreadInfo's "..." */
    LINE_REMARK,      /* it belongs to the thread, but adds nothing */
    LINE_THREADS_END,
    LINE_DEADLOCK,
} LineKind;

/* `line` is trimmed. The kind's own opening words are dropped from it. */
LineKind body_line_kind(Span *line);

/* What a lock line says. What that means also depends on the thread's state and other locks. */
typedef enum {
    PHRASE_LOCKED,
    PHRASE_OWNS_SYNCHRONIZER,
    PHRASE_ENTERING,
    PHRASE_WAITING,
    PHRASE_PARKING,
    PHRASE_CLASS_INIT,
} LockPhrase;

typedef struct {
    LockPhrase phrase;
    guint64 address;
    char *class_name;
    guint depth;
} LockLine;

/* Reads "<0x1f> (a Class)", "<Class@1f>" or "Class@1f". The caller frees class_name. */
void lock_line_read_object(LockLine *lock, Span text);

typedef struct {
    gsize length; /* of the text that is the thread's: the dump's closing lines are not */
    ThreadState state;
    gint64 carried_id;
    gint64 owner_id;    /* of the lock that it waits for */
    guint64 owner_name; /* its hash, or 0 */
    Stack *stack;
    LockLine *locks;
    guint lock_count;
} ThreadBody;

/* Parses bodies, and remembers recent ones and their frames by the hash of their text. */
typedef struct BodyReader BodyReader;

/* What becomes of a thread with too many frames, or too long a line. */
typedef enum { REFUSE_PAST_LIMITS, CUT_PAST_LIMITS } LimitPolicy;

BodyReader *body_reader_new(LimitPolicy policy);
void body_reader_free(BodyReader *reader);
void body_reader_set_depth_limit(BodyReader *reader, guint frames);

gboolean body_reader_cuts(const BodyReader *reader);

/* The body lasts until body_reader_end_dump(). It fails only on a limit that refuses. */
const ThreadBody *body_reader_read(BodyReader *reader, Span text, GError **error);
void body_reader_end_dump(BodyReader *reader);

/* Refuses a line that is longer than the limit. */
gboolean line_fits(Span line, GError **error);
