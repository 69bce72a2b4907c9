#include "parse/threads/body.h"

#include "model/limits.h"
#include "parse/java_names.h"
#include "parse/threads/frame.h"
#include "parse/threads/header.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/lru_cache.h"

#define RELEASE " to release lock on "

enum { DEFAULT_DEPTH_LIMIT = 1024, SPARE_BODIES = 64, SPARE_FRAMES = 1024 };

struct BodyReader {
    LruCache *bodies, *frames;
    LimitPolicy policy;
    guint depth_limit;
    guint bodies_read, frames_read; /* in this dump */
};

typedef struct {
    ThreadBody body;
    GPtrArray *frames; /* borrowed from the reader */
    GArray *locks;
    guint carrier_frames, carrier_locks; /* how many came before a mounted thread's */
    gboolean in_lock_list, truncated;
} BodyBuilder;

/* People add remarks, and loggers the name of a jar: "at a.B.c(B.java:7)  <-- here". */
static gboolean cut_after_frame(Span *line) {
    Span rest = *line;
    if (!span_skip(&rest, "at "))
        return FALSE;
    Span name = span_before(rest, "("), frame = span_before(rest, ") ");
    if (frame.length == rest.length || name.length > frame.length || span_find(name, " ") ||
        !span_find(name, "."))
        return FALSE;
    *line = (Span){frame.at, frame.length + 1};
    return TRUE;
}

/* A page that took the dump for Markdown shows its dashes as bullets, or a copy of it has none. */
static gboolean is_lock_without_dash(Span line) {
    return (span_starts(line, "locked <") || span_starts(line, "parking to wait for ") ||
            (span_starts(line, "waiting ") && span_find(line, " <")));
}

LineKind body_line_kind(Span *line) {
    static const struct {
        const char *opening;
        LineKind kind;
    } OPENINGS[] = {
        {"- ", LINE_LOCK},
        {"• ", LINE_LOCK},
        {"java.lang.Thread.State: ", LINE_STATE},
        {"Locked ownable synchronizers:", LINE_LOCK_LIST},
        {"Number of locked synchronizers", LINE_LOCK_LIST},
        {"Locked synchronizers:", LINE_LOCK_LIST},
        {"owned by ", LINE_OWNER},
        {"Carrying virtual thread #", LINE_CARRYING},
        {"Mounted virtual thread", LINE_MOUNTED},
        {"No compile task", LINE_REMARK},
        {"Compiling: ", LINE_REMARK},
        {"blocks ", LINE_REMARK}, /* IntelliJ's debugger lists a lock's waiters so */
        {"(in native)", LINE_REMARK},
        {"(suspended)", LINE_REMARK},
        {"JNI global ref", LINE_THREADS_END},
        {"Found one Java-level deadlock", LINE_DEADLOCK},
    };
    if (cut_after_frame(line))
        return LINE_FRAME;
    if (span_ends(*line, ")") && span_find(*line, "(")) {
        /* JDK 21's Thread.dump_to_file prints no "at". */
        Span name = span_before(*line, "(");
        if (span_skip(line, "at ") || (!span_find(name, " ") && span_find(name, ".")))
            return LINE_FRAME;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(OPENINGS); i++) {
        if (span_skip(line, OPENINGS[i].opening))
            return OPENINGS[i].kind;
    }
    if ((span_starts(*line, "on ") && span_find(*line, "@")) || is_lock_without_dash(*line) ||
        (span_starts(*line, "waiting for ") && span_find(*line, RELEASE)))
        return LINE_LOCK; /* the first and the last are IntelliJ's */
    return span_is(*line, "...") ? LINE_MORE_FRAMES : LINE_OTHER;
}

gboolean line_fits(Span line, GError **error) {
    return line.length <= LIMIT_LINE_BYTES ||
           fail(error, ERROR_REFUSED, "a line is longer than the limit of %d KiB",
                LIMIT_LINE_BYTES / 1024);
}

static void assign_text(GString *out, Span text) {
    java_text_append(g_string_truncate(out, 0), text.at, text.length);
}

/* A debugger's "instance of a.B(id=929)", whose id is the address that its other lines have. */
static Span read_debugger_object(LockLine *lock, Span text) {
    Span class_name = span_trim_end(span_before(text, "("));
    lock->address = span_skip_past(&text, "id=") ? span_take_decimal(&text) : 0;
    return class_name;
}

static Span read_printed_object(LockLine *lock, Span text) {
    Span object = text;
    object = span_skip(&object, "<") ? span_before(object, ">") : span_take_word(&object);
    const char *hash = span_find_last(object, '@');
    Span class_name = {"", 0};
    if (hash) {
        class_name = span_between(object.at, hash);
        object = span_from(object, hash + 1);
    } else if (span_skip_past(&text, "(a ")) {
        class_name = span_before(text, ")");
    }
    lock->address = span_take_hex(&object);
    if (object.length)
        lock->address = 0; /* words, such as <no object reference available> */
    return class_name;
}

void lock_line_read_object(LockLine *lock, Span text) {
    gboolean is_too_long = text.length > LIMIT_LINE_BYTES;
    text = span_trim_start(text);
    Span class_name = span_skip(&text, "instance of ") ? read_debugger_object(lock, text)
                                                       : read_printed_object(lock, text);
    GString *name = g_string_new(NULL);
    assign_text(name, class_name);
    java_name_normalise(name);
    if (is_too_long)
        java_name_cut(name);
    lock->class_name = g_string_free(name, FALSE);
}

static void read_owner(BodyBuilder *builder, Span text) {
    Span name;
    lock_owner_parse(text, &builder->body.owner_id, &name);
    builder->body.owner_name = name.length ? hash_bytes(0, name.at, name.length) : 0;
}

static gboolean take_lock_phrase(const BodyBuilder *builder, Span *text, LockPhrase *phrase) {
    static const struct {
        const char *opening;
        LockPhrase phrase;
    } OPENINGS[] = {
        {"locked ", PHRASE_LOCKED},
        {"waiting to lock ", PHRASE_ENTERING},
        {"blocked on ", PHRASE_ENTERING},
        {"parking to wait for ", PHRASE_PARKING},
        {"waiting on the Class initialization monitor for ", PHRASE_CLASS_INIT},
        {"waiting on ", PHRASE_WAITING},
        {"waiting to re-lock in wait() ", PHRASE_WAITING},
        {"on ", PHRASE_WAITING},
    };
    if (builder->in_lock_list) {
        if (!span_skip(text, "Locked "))
            span_skip(text, "locked ");
        *phrase = PHRASE_OWNS_SYNCHRONIZER;
        return !span_is(*text, "None");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(OPENINGS); i++) {
        *phrase = OPENINGS[i].phrase;
        if (span_skip(text, OPENINGS[i].opening))
            return TRUE;
    }
    return FALSE; /* such as a lock that the compiler has eliminated */
}

/* "waiting for main@1 to release lock on". The state tells whether the thread is entering. */
static gboolean take_debuggers_wait(BodyBuilder *builder, Span *text, LockPhrase *phrase) {
    Span owner = span_before(*text, RELEASE);
    if (!span_skip(&owner, "waiting for ") || !span_skip_past(text, RELEASE))
        return FALSE;
    debugger_take_object_id(&owner);
    builder->body.owner_name = hash_bytes(0, owner.at, owner.length);
    *phrase = PHRASE_WAITING;
    return TRUE;
}

static void read_lock(BodyBuilder *builder, Span text) {
    LockLine lock = {.depth = MAX(builder->frames->len, 1) - 1};
    if (!take_debuggers_wait(builder, &text, &lock.phrase) &&
        !take_lock_phrase(builder, &text, &lock.phrase))
        return;
    if (lock.phrase == PHRASE_CLASS_INIT) {
        GString *name = g_string_new(NULL);
        assign_text(name, text);
        lock.address = hash_bytes(0, name->str, name->len);
        if (text.length > LIMIT_LINE_BYTES)
            java_name_cut(name);
        lock.class_name = g_string_free(name, FALSE);
    } else {
        lock_line_read_object(&lock, text);
    }
    if (span_skip_past(&text, " owned by "))
        read_owner(builder, text);
    else if (span_skip_past(&text, ">, owner #"))
        builder->body.owner_id = span_take_decimal(&text);
    g_array_append_val(builder->locks, lock);
}

static void read_line(BodyBuilder *builder, LineKind kind, Span rest) {
    switch (kind) {
    case LINE_STATE:
        builder->body.state = thread_state_parse(span_take_word(&rest));
        break;
    case LINE_LOCK:
        read_lock(builder, span_trim_start(rest));
        break;
    case LINE_LOCK_LIST:
        builder->in_lock_list = TRUE;
        break;
    case LINE_OWNER:
        read_owner(builder, rest);
        break;
    case LINE_CARRYING:
        builder->body.carried_id = span_take_decimal(&rest);
        break;
    case LINE_MOUNTED:
        builder->carrier_frames = builder->frames->len;
        builder->carrier_locks = builder->locks->len;
        break;
    case LINE_MORE_FRAMES:
        builder->truncated = TRUE;
        break;
    default:
        break;
    }
}

static gboolean read_lines(BodyReader *reader, BodyBuilder *builder, Span text, GError **error) {
    for (Span rest = text; rest.length; builder->body.length = rest.at - text.at) {
        Span line = span_take_line(&rest);
        if (!body_reader_cuts(reader) && !line_fits(line, error))
            return FALSE;
        /* Most lines are frames that were seen before, and those need no reading at all. */
        guint64 key = hash_bytes(0, line.at, line.length);
        Frame *frame = lru_cache_find(reader->frames, key);
        if (!frame) {
            line = span_trim(line);
            LineKind kind = body_line_kind(&line);
            if (kind == LINE_THREADS_END || kind == LINE_DEADLOCK)
                break;
            if (kind != LINE_FRAME) {
                read_line(builder, kind, line);
                continue;
            }
            frame = frame_parse(line);
            lru_cache_add(reader->frames, key, frame);
        }
        reader->frames_read++;
        g_ptr_array_add(builder->frames, frame);
        if (!body_reader_cuts(reader) && builder->frames->len > LIMIT_FRAMES)
            return fail(error, ERROR_REFUSED, "a stack is deeper than the limit of %d frames",
                        LIMIT_FRAMES);
    }
    return TRUE;
}

/* A mounted virtual thread is printed under its carrier, but runs on top of it. */
static void put_mounted_on_top(BodyBuilder *builder) {
    guint mounted = builder->frames->len - builder->carrier_frames;
    for (guint i = 0; i < builder->carrier_frames; i++)
        g_ptr_array_add(builder->frames, builder->frames->pdata[i]);
    g_ptr_array_remove_range(builder->frames, 0, builder->carrier_frames);
    for (guint i = 0; i < builder->locks->len; i++) {
        guint *depth = &g_array_index(builder->locks, LockLine, i).depth;
        if (i < builder->carrier_locks)
            *depth += mounted;
        else
            *depth -= MIN(*depth, builder->carrier_frames);
    }
}

/* The locks of the outer frames stay, since other threads may wait for them. */
static void cut_outer_frames(BodyBuilder *builder) {
    g_ptr_array_set_size(builder->frames, LIMIT_FRAMES);
    builder->truncated = TRUE;
    for (guint i = 0; i < builder->locks->len; i++) {
        LockLine *lock = &g_array_index(builder->locks, LockLine, i);
        lock->depth = MIN(lock->depth, LIMIT_FRAMES - 1);
    }
}

static void body_free(gpointer data) {
    ThreadBody *body = data;
    for (guint i = 0; i < body->lock_count; i++)
        g_free(body->locks[i].class_name);
    g_free(body->locks);
    g_clear_pointer(&body->stack, stack_unref);
    g_free(body);
}

static ThreadBody *parse_body(BodyReader *reader, Span text, GError **error) {
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(128);
    BodyBuilder builder = {.frames = frames, .locks = g_array_new(FALSE, FALSE, sizeof(LockLine))};
    gboolean fits = read_lines(reader, &builder, text, error);

    /* The JVM stops at its limit without saying so. */
    builder.truncated |= frames->len - builder.carrier_frames == reader->depth_limit;
    if (builder.carrier_frames)
        put_mounted_on_top(&builder);
    if (frames->len > LIMIT_FRAMES)
        cut_outer_frames(&builder);
    if (frames->len)
        builder.body.stack = stack_new((Frame **)frames->pdata, frames->len, builder.truncated);
    builder.body.lock_count = builder.locks->len;
    builder.body.locks = (LockLine *)g_array_free(builder.locks, FALSE);

    ThreadBody *body = g_memdup2(&builder.body, sizeof builder.body);
    if (!fits)
        g_clear_pointer(&body, body_free);
    return body;
}

const ThreadBody *body_reader_read(BodyReader *reader, Span text, GError **error) {
    guint64 key = hash_bytes(0, text.at, text.length) + reader->depth_limit;
    ThreadBody *body = lru_cache_find(reader->bodies, key);
    if (!body && (body = parse_body(reader, text, error)))
        lru_cache_add(reader->bodies, key, body);
    reader->bodies_read++;
    return body;
}

void body_reader_end_dump(BodyReader *reader) {
    lru_cache_trim(reader->bodies, reader->bodies_read + SPARE_BODIES);
    lru_cache_trim(reader->frames, reader->frames_read + SPARE_FRAMES);
    reader->bodies_read = reader->frames_read = 0;
}

void body_reader_set_depth_limit(BodyReader *reader, guint frames) {
    reader->depth_limit = frames;
}

gboolean body_reader_cuts(const BodyReader *reader) {
    return reader->policy == CUT_PAST_LIMITS;
}

BodyReader *body_reader_new(LimitPolicy policy) {
    BodyReader *reader = g_new0(BodyReader, 1);
    reader->policy = policy;
    reader->bodies = lru_cache_new(body_free);
    reader->frames = lru_cache_new((GDestroyNotify)frame_unref);
    reader->depth_limit = DEFAULT_DEPTH_LIMIT;
    return reader;
}

void body_reader_free(BodyReader *reader) {
    lru_cache_free(reader->bodies);
    lru_cache_free(reader->frames);
    g_free(reader);
}
