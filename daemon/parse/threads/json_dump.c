/* Each thread's frames and locks are written out as the lines of a text dump, so that one reader
 * gives them their meaning. */
#include "parse/threads/json_dump.h"

#include "parse/java_names.h"
#include "parse/threads/dump_builder.h"
#include "util/error.h"
#include "util/hash.h"
#include "util/json.h"

enum { OPENING_BYTES = 16 * 1024 };

typedef struct {
    BodyReader *bodies;
    DumpBuilder *builder;
    JsonFacts *facts;
    GString *lines;
    GHashTable *mounted;     /* virtual threads, by the ids of their carriers */
    GHashTable *carrier_ids; /* the ids of carriers, by those of the threads joined to them */
} JsonReader;

gboolean thread_json_opens(Span start) {
    start.length = MIN(start.length, OPENING_BYTES);
    if (span_skip_token(&start, "{")) {
        if (span_skip_token(&start, "\"threadDump\""))
            return TRUE;
        if (!span_skip_token(&start, "\"threads\"") || !span_skip_token(&start, ":"))
            return FALSE;
    }
    return span_skip_token(&start, "[") && span_skip_token(&start, "{") &&
           (span_find(start, "\"threadState\"") || span_find(start, "\"thread_state\"") ||
            span_find(start, "\"lockOwnerId\"") || span_find(start, "\"lock_owner_id\""));
}

static Span text_of(json_t *value) {
    return json_is_string(value) ? (Span){json_string_value(value), json_string_length(value)}
                                 : span_of("");
}

/* JDK 21 and 25 write their numbers as strings. */
static gint64 number_of(json_t *value) {
    Span digits = text_of(value);
    return json_is_integer(value) ? json_integer_value(value) : span_take_decimal(&digits);
}

/* An application's own Jackson settings can turn the actuator's "lockInfo" into "lock_info". */
static json_t *member(json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    if (value)
        return value;
    g_autoptr(GString) snake_case = g_string_new(NULL);
    for (; *name; name++) {
        if (g_ascii_isupper(*name))
            g_string_append_c(snake_case, '_');
        g_string_append_c(snake_case, g_ascii_tolower(*name));
    }
    return json_object_get(object, snake_case->str);
}

static const char *text_in(json_t *object, const char *name) {
    return text_of(member(object, name)).at;
}

static gboolean add_thread(JsonReader *reader, const ThreadHeader *header, GError **error) {
    const ThreadBody *body = body_reader_read(reader->bodies, span_of_string(reader->lines), error);
    g_string_truncate(reader->lines, 0);
    return body && dump_builder_add(reader->builder, header, body, error);
}

static void write_lock(GString *lines, const char *words, json_t *object) {
    if (json_is_string(object))
        g_string_append_printf(lines, "- %s <%s>\n", words, json_string_value(object));
    else if (json_is_object(object))
        g_string_append_printf(lines, "- %s <%s@%x>\n", words, text_in(object, "className"),
                               (guint)number_of(member(object, "identityHashCode")));
}

/* Both formats list monitors in the order of their frames, so `next` only moves forward. */
static json_t *take_monitor(json_t *monitors, size_t *next, const char *depth_key, size_t depth) {
    json_t *monitor = json_array_get(monitors, *next);
    if (!monitor || number_of(member(monitor, depth_key)) > (gint64)depth)
        return NULL;
    ++*next;
    return monitor;
}

static void write_file_stack(GString *lines, json_t *thread) {
    json_t *monitors = member(thread, "monitorsOwned"), *frame, *monitor, *lock;
    size_t depth, next = 0, i;
    json_array_foreach (member(thread, "stack"), depth, frame) {
        g_string_append_printf(lines, "at %s\n", text_of(frame).at);
        while ((monitor = take_monitor(monitors, &next, "depth", depth))) {
            json_array_foreach (member(monitor, "locks"), i, lock)
                write_lock(lines, "locked", lock);
        }
    }
}

static gpointer id_key(json_t *object, const char *name) {
    return GSIZE_TO_POINTER(number_of(member(object, name)));
}

/* A carrier and its virtual thread are one sample, as Thread.print has them. */
static gboolean add_file_thread(JsonReader *reader, json_t *thread, GError **error) {
    if (g_hash_table_contains(reader->carrier_ids, id_key(thread, "tid")))
        return TRUE;
    GString *lines = reader->lines;
    json_t *mounted = g_hash_table_lookup(reader->mounted, id_key(thread, "tid"));
    if (mounted)
        g_string_append_printf(lines, "Carrying virtual thread #%" G_GINT64_FORMAT "\n",
                               number_of(member(mounted, "tid")));
    json_t *running = thread;
    if (mounted && g_hash_table_contains(reader->carrier_ids, id_key(mounted, "tid"))) {
        write_file_stack(lines, thread);
        g_string_append(lines, "Mounted virtual thread\n");
        running = mounted;
    }
    json_t *blocker = member(running, "parkBlocker");
    write_lock(lines, "waiting to lock", member(running, "blockedOn"));
    write_lock(lines, "waiting on", member(running, "waitingOn"));
    write_lock(lines, "parking to wait for", member(blocker, "object"));
    write_file_stack(lines, running);

    gpointer owner = id_key(blocker, "owner");
    ThreadHeader header = {
        .style = STYLE_FILE,
        .name = text_of(member(thread, "name")),
        .java_id = number_of(member(thread, "tid")),
        .is_virtual = json_is_true(member(thread, "virtual")),
        .cpu_us = -1,
        .cpu_us_per_second = -1,
        .state = thread_state_parse(text_of(member(running, "state"))),
        .owner_id = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->carrier_ids, owner) ?: owner),
    };
    return add_thread(reader, &header, error);
}

/* Each thread is seen at a moment of its own, so a carrier may be idle by then, or be named by
 * several virtual threads. To join those would invent a stack. */
static void pair_with_carriers(JsonReader *reader, const GPtrArray *threads) {
    g_autoptr(GHashTable) carriers = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < threads->len; i++) {
        json_t *thread = threads->pdata[i], *top = json_array_get(member(thread, "stack"), 0);
        if (span_find(text_of(top), "jdk.internal.vm.Continuation.") &&
            !id_key(thread, "carrier") && !json_is_true(member(thread, "virtual")) &&
            id_key(thread, "tid"))
            g_hash_table_add(carriers, id_key(thread, "tid"));
    }
    for (guint i = 0; i < threads->len; i++) {
        gpointer carrier = id_key(threads->pdata[i], "carrier");
        if (!carrier || g_hash_table_contains(reader->mounted, carrier))
            continue;
        g_hash_table_insert(reader->mounted, carrier, threads->pdata[i]);
        if (g_hash_table_contains(carriers, carrier))
            g_hash_table_insert(reader->carrier_ids, id_key(threads->pdata[i], "tid"), carrier);
    }
}

static gboolean read_file_dump(JsonReader *reader, json_t *dump, GError **error) {
    JsonFacts *facts = reader->facts;
    facts->pid = CLAMP(number_of(member(dump, "processId")), 0, G_MAXINT);
    g_strlcpy(facts->time, text_in(dump, "time"), sizeof facts->time);
    g_strlcpy(facts->java_version, text_in(dump, "runtimeVersion"), sizeof facts->java_version);

    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    json_t *container, *thread;
    size_t i, j;
    json_array_foreach (member(dump, "threadContainers"), i, container) {
        json_array_foreach (member(container, "threads"), j, thread)
            g_ptr_array_add(threads, thread);
    }
    pair_with_carriers(reader, threads);
    for (i = 0; i < threads->len; i++) {
        if (!add_file_thread(reader, threads->pdata[i], error))
            return FALSE;
    }
    return TRUE;
}

/* Spark writes "Monitor(a.B@1f)" or "Lock(a.B@1f)", and before version 4 the hash in decimal, with
 * a stray brace. Read as hexadecimal, it is still equal for one lock. */
static Span spark_lock(Span text) {
    if (span_skip(&text, "Monitor(") || span_skip(&text, "Lock("))
        return span_before(span_before(text, ")"), "}");
    return text;
}

static void write_spark_lock(GString *lines, const char *phrase, Span text) {
    Span object = spark_lock(text);
    if (object.length)
        g_string_append_printf(lines, "- %s <%.*s>\n", phrase, (int)object.length, object.at);
}

/* Spark's frames are text, followed by " => holding LOCK" or by lines that tell of locks. */
static void write_text_frames(GString *lines, Span text, GHashTable *held) {
    while (text.length) {
        Span line = span_trim(span_take_line(&text)), lock = line;
        if (span_skip(&lock, "-") && !span_skip_token(&lock, "locked "))
            continue; /* the thread's wait, which has a member of its own */
        if (lock.at == line.at && line.length) {
            Span frame = span_before(line, " => holding ");
            span_skip(&frame, "at ");
            g_string_append_printf(lines, "at %.*s\n", (int)frame.length, frame.at);
            if (!span_skip_past(&lock, " => holding "))
                continue;
        }
        lock = spark_lock(lock);
        write_spark_lock(lines, "locked", lock);
        g_hash_table_add(held, GSIZE_TO_POINTER(hash_bytes(0, lock.at, lock.length)));
    }
}

static void write_object_frame(JsonReader *reader, json_t *frame) {
    json_t *class = member(frame, "className") ?: member(frame, "declaringClass");
    if (!class)
        return;
    gint64 line = number_of(member(frame, "lineNumber"));
    gboolean is_native = line == LINE_NATIVE || json_is_true(member(frame, "nativeMethod"));
    g_string_append_printf(reader->lines, "at %s.%s(%s:%" G_GINT64_FORMAT ")\n", text_of(class).at,
                           text_in(frame, "methodName"), text_in(frame, "fileName"),
                           is_native ? LINE_NATIVE : MAX(line, LINE_UNKNOWN));
    JsonFacts *facts = reader->facts;
    if (!*facts->java_version && g_str_equal(text_in(frame, "moduleName"), "java.base"))
        g_strlcpy(facts->java_version, text_in(frame, "moduleVersion"), sizeof facts->java_version);
}

/* The actuator's stack is an array of objects. Spark's is one text, or {"elems": [TEXT, ...]}. */
static void write_listed_stack(JsonReader *reader, json_t *thread) {
    GString *lines = reader->lines;
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    json_t *stack = member(thread, "stackTrace"), *monitors = member(thread, "lockedMonitors");
    json_t *frame, *lock;
    size_t depth, next = 0, i;
    write_text_frames(lines, text_of(stack), held);
    json_array_foreach (json_object_get(stack, "elems") ?: stack, depth, frame) {
        write_text_frames(lines, text_of(frame), held);
        if (json_is_object(frame))
            write_object_frame(reader, frame);
        while ((lock = take_monitor(monitors, &next, "lockedStackDepth", depth)))
            write_lock(lines, "locked", lock);
    }
    g_string_append(lines, "Locked ownable synchronizers:\n");
    json_array_foreach (member(thread, "lockedSynchronizers"), i, lock)
        write_lock(lines, "locked", lock);
    json_array_foreach (member(thread, "holdingLocks") ?: member(thread, "synchronizers"), i,
                        lock) {
        Span object = spark_lock(text_of(lock));
        if (g_hash_table_add(held, GSIZE_TO_POINTER(hash_bytes(0, object.at, object.length))))
            write_spark_lock(lines, "locked", object);
    }
}

static gboolean is_empty(json_t *value) {
    value = json_object_get(value, "elems") ?: value;
    return !text_of(value).length && !json_array_size(value) && !json_object_size(value);
}

static gboolean add_listed_thread(JsonReader *reader, json_t *thread, GError **error) {
    GString *lines = reader->lines;
    write_lock(lines, "waiting on", member(thread, "lockInfo"));
    write_spark_lock(lines, "waiting on", text_of(member(thread, "blockedByLock")));
    write_lock(lines, "waiting on", member(thread, "lockName"));
    write_listed_stack(reader, thread);
    gboolean has_frames = strstr(lines->str, ")\n") != NULL;
    ThreadState state = thread_state_parse(text_of(member(thread, "threadState")));
    if (!state || (!has_frames && !is_empty(member(thread, "stackTrace")))) {
        reader->facts->unread_threads++;
        g_string_truncate(lines, 0);
        return TRUE;
    }

    ThreadHeader header = thread_header_new(STYLE_MXBEAN, text_of(member(thread, "threadName")));
    header.java_id = number_of(member(thread, "threadId"));
    header.is_daemon = json_is_true(member(thread, "daemon") ?: member(thread, "isDaemon"));
    header.state = state;
    gint64 owner_id =
        number_of(member(thread, "lockOwnerId") ?: member(thread, "blockedByThreadId"));
    header.owner_id = MAX(owner_id, 0);
    return add_thread(reader, &header, error);
}

static gboolean read_document(JsonReader *reader, json_t *root, GError **error) {
    if (member(root, "threadDump"))
        return read_file_dump(reader, member(root, "threadDump"), error);
    json_t *threads = json_is_array(root) ? root : member(root, "threads"), *thread;
    size_t i;
    json_array_foreach (threads, i, thread) {
        if (!member(thread, "threadName") || !member(thread, "threadState"))
            return fail(error, ERROR_REFUSED, "the JSON lists something other than threads");
        if (!add_listed_thread(reader, thread, error))
            return FALSE;
    }
    return TRUE;
}

Dump *thread_json_parse(BodyReader *bodies, Span text, JsonFacts *facts, GError **error) {
    g_autoptr(GString) valid = g_string_sized_new(text.length);
    java_text_append(valid, text.at, text.length);
    json_error_t fault;
    g_autoptr(json_t) root = json_loadb(valid->str, valid->len, JSON_ALLOW_NUL, &fault);
    if (!root)
        return fail_null(error, ERROR_REFUSED, "the JSON is cut off or damaged: %s", fault.text);

    g_autoptr(DumpBuilder) builder = dump_builder_new();
    *facts = (JsonFacts){0};
    g_autoptr(GHashTable) mounted = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) carrier_ids = g_hash_table_new(NULL, NULL);
    JsonReader reader = {bodies, builder, facts, g_string_truncate(valid, 0), mounted, carrier_ids};
    gboolean is_read = read_document(&reader, root, error);
    body_reader_end_dump(bodies);
    return is_read ? dump_builder_finish(builder, span_of("")) : NULL;
}
