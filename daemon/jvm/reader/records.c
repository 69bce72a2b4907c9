#include "jvm/reader/records.h"

#include "model/limits.h"
#include "parse/java_names.h"
#include "util/span.h"

struct RecordDecoder {
    GPtrArray *frames, *stacks, *class_names;
    gsize kept_bytes;
    GHashTable *ids; /* of this answer's threads */
    GString *text, *file;
    GArray *answers;
    gboolean follows_thread; /* the last record has added one */
};

RecordDecoder *record_decoder_new(void) {
    RecordDecoder *decoder = g_new0(RecordDecoder, 1);
    decoder->frames = g_ptr_array_new_with_free_func((GDestroyNotify)frame_unref);
    decoder->stacks = g_ptr_array_new_with_free_func((GDestroyNotify)stack_unref);
    decoder->class_names = g_ptr_array_new_with_free_func(g_free);
    decoder->ids = g_hash_table_new(NULL, NULL);
    decoder->text = g_string_new(NULL);
    decoder->file = g_string_new(NULL);
    return decoder;
}

void record_decoder_free(RecordDecoder *decoder) {
    g_ptr_array_unref(decoder->frames);
    g_ptr_array_unref(decoder->stacks);
    g_ptr_array_unref(decoder->class_names);
    g_hash_table_unref(decoder->ids);
    g_string_free(decoder->text, TRUE);
    g_string_free(decoder->file, TRUE);
    g_free(decoder);
}

static gboolean take(Span *bytes, void *value, gsize size) {
    if (bytes->length < size)
        return FALSE;
    memcpy(value, bytes->at, size);
    span_advance(bytes, size);
    return TRUE;
}

static GString *assign_text(GString *out, const char *bytes, gsize length) {
    java_text_append(g_string_truncate(out, 0), bytes, length);
    return out;
}

static gpointer numbered(const GPtrArray *array, guint32 number) {
    return number && number <= array->len ? array->pdata[number - 1] : NULL;
}

static gboolean read_frame(RecordDecoder *decoder, Span body) {
    FrameRecord record;
    if (!take(&body, &record, sizeof record) || !record.method_bytes ||
        record.method_bytes > body.length || record.line < READER_LINE_NATIVE_CODE)
        return FALSE;
    assign_text(decoder->text, body.at, record.method_bytes);
    if (record.line != READER_LINE_NATIVE_CODE)
        java_name_normalise(decoder->text);
    span_advance(&body, record.method_bytes);
    const char *file = body.length ? assign_text(decoder->file, body.at, body.length)->str : NULL;
    int line = record.line < 0 ? LINE_NATIVE : record.line;
    g_ptr_array_add(decoder->frames, frame_new(decoder->text->str, file, line));
    return TRUE;
}

static gboolean read_stack(RecordDecoder *decoder, Span body) {
    StackRecord record;
    Frame *frames[READER_FRAMES];
    guint depth = 0;
    if (!take(&body, &record, sizeof record))
        return FALSE;
    for (guint32 number; depth < READER_FRAMES && take(&body, &number, sizeof number); depth++) {
        if (!(frames[depth] = numbered(decoder->frames, number)))
            return FALSE;
    }
    if (depth)
        g_ptr_array_add(decoder->stacks, stack_new(frames, depth, record.is_truncated != 0));
    return depth && !body.length;
}

static void read_class(RecordDecoder *decoder, Span body) {
    java_name_normalise(assign_text(decoder->text, body.at, body.length));
    g_ptr_array_add(decoder->class_names, g_strdup(decoder->text->str));
}

static gboolean add_lock(const RecordDecoder *decoder, const LockRecord *record, Dump *dump,
                         const Stack *stack) {
    static const LockRole ROLES[USE_COUNT] = {[USE_HOLDS] = LOCK_HELD,
                                              [USE_ENTERS] = LOCK_ENTERING,
                                              [USE_WAITS_ON] = LOCK_CONDITION,
                                              [USE_PARKS_ON] = LOCK_CONDITION,
                                              [USE_NEEDS_CLASS] = LOCK_CLASS_INIT};
    const char *class_name = numbered(decoder->class_names, record->class_name);
    if (!class_name || record->use >= USE_COUNT || !stack || record->owner_id < 0)
        return FALSE;
    Lock lock = {.role = ROLES[record->use],
                 .address = record->address,
                 .class_name = class_name,
                 .depth = MIN(record->depth, stack->depth - 1),
                 .owner_id = record->owner_id};
    if (record->use == USE_PARKS_ON && (lock.owner_id || java_class_is_lock(class_name)))
        lock.role = LOCK_PARKED;
    dump_add_lock(dump, lock);
    return TRUE;
}

/* A line for each frame, such as "getaddrinfo (libc.so.6)". */
static const char *describe_native(RecordDecoder *decoder, const Stack *stack, Dump *dump) {
    GString *text = g_string_truncate(decoder->text, 0);
    for (guint i = 0; i < stack->depth && text->len < READER_TEXT_BYTES; i++) {
        const Frame *frame = stack->frames[i];
        g_string_append(text, i ? "\n" : "");
        g_string_append(text, frame->method);
        if (frame->file)
            g_string_append_printf(text, " (%s)", frame->file);
    }
    return g_string_chunk_insert_const(dump->text, text->str);
}

static gboolean read_thread(RecordDecoder *decoder, Span body, Dump *dump) {
    static const ThreadState STATES[JAVA_STATE_COUNT] = {[JAVA_NEW] = STATE_NEW,
                                                         [JAVA_RUNNABLE] = STATE_RUNNABLE,
                                                         [JAVA_BLOCKED] = STATE_BLOCKED,
                                                         [JAVA_WAITING] = STATE_WAITING,
                                                         [JAVA_TIMED_WAITING] = STATE_TIMED_WAITING,
                                                         [JAVA_TERMINATED] = STATE_TERMINATED,
                                                         [JAVA_CLASS_INIT] = STATE_CLASS_INIT};
    ThreadRecord record;
    LockRecord locks[READER_LOCKS];
    if (!take(&body, &record, sizeof record) || record.lock_count > READER_LOCKS ||
        !take(&body, locks, record.lock_count * sizeof *locks) || record.id <= 0 ||
        record.state >= JAVA_STATE_COUNT || record.stack > decoder->stacks->len ||
        record.native_stack > decoder->stacks->len || dump->threads->len >= LIMIT_THREADS)
        return FALSE;
    /* A concurrent collector can make one thread seem two objects. */
    if (!g_hash_table_add(decoder->ids, GSIZE_TO_POINTER(record.id)))
        return TRUE;
    assign_text(decoder->text, body.at, body.length);
    if (body.length >= READER_TEXT_BYTES)
        java_name_cut(decoder->text);
    Thread *thread = dump_add_thread(dump, decoder->text->str, (gssize)decoder->text->len);
    decoder->follows_thread = TRUE;
    thread->id = record.id;
    thread->os_tid = MAX(record.tid, 0);
    thread->is_daemon = record.is_daemon != 0;
    thread->is_virtual = !record.tid;
    thread->carried_id = MAX(record.carried_id, 0);
    thread->deadlocked = record.is_deadlocked != 0;
    thread->state = STATES[record.state];
    thread->kernel = record.is_running ? KERNEL_RUNNING : KERNEL_UNKNOWN;
    thread->total_cpu_us = record.cpu_ns < 0 ? -1 : record.cpu_ns / 1000;
    thread->stack = record.stack ? stack_ref(numbered(decoder->stacks, record.stack)) : NULL;
    if (record.native_stack)
        thread->native_frames =
            describe_native(decoder, numbered(decoder->stacks, record.native_stack), dump);
    gboolean is_sound = TRUE;
    for (guint i = 0; i < record.lock_count && is_sound; i++)
        is_sound = add_lock(decoder, &locks[i], dump, thread->stack);
    return is_sound;
}

static const char *keep_text(RecordDecoder *decoder, const char *bytes, gsize length, Dump *dump) {
    return length ? g_string_chunk_insert_const(dump->text,
                                                assign_text(decoder->text, bytes, length)->str)
                  : NULL;
}

static gboolean read_texts(RecordDecoder *decoder, Span body, Dump *dump, gboolean has_thread) {
    TextsRecord record;
    if (!take(&body, &record, sizeof record) ||
        (gsize)record.statement_bytes + record.request_bytes > body.length ||
        body.length > READER_TEXT_BYTES)
        return FALSE;
    if (has_thread) {
        Call *call = &dump_thread(dump, dump->threads->len - 1)->call;
        call->statement = keep_text(decoder, body.at, record.statement_bytes, dump);
        span_advance(&body, record.statement_bytes);
        call->request = keep_text(decoder, body.at, record.request_bytes, dump);
        span_advance(&body, record.request_bytes);
        call->client = keep_text(decoder, body.at, body.length, dump);
    }
    return TRUE;
}

void record_decoder_collect(RecordDecoder *decoder, GArray *answers) {
    decoder->answers = answers;
}

static gboolean read_answer(RecordDecoder *decoder, Span body, Dump *dump) {
    Answer answer = {0};
    if (!decoder->answers || decoder->answers->len >= LIMIT_THREADS ||
        !take(&body, &answer.record, sizeof answer.record))
        return FALSE;
    answer.text = keep_text(decoder, body.at, body.length, dump);
    g_array_append_val(decoder->answers, answer);
    return TRUE;
}

static gboolean read_record(RecordDecoder *decoder, RecordKind kind, Span body, Dump *dump) {
    gboolean follows_thread = decoder->follows_thread;
    decoder->follows_thread = FALSE;
    decoder->kept_bytes += kind < RECORD_THREAD ? sizeof(Frame) + body.length : 0;
    if (decoder->kept_bytes > LIMIT_DUMP_BYTES / 4)
        return FALSE;
    switch (kind) {
    case RECORD_FORGET:
        g_ptr_array_set_size(decoder->frames, 0);
        g_ptr_array_set_size(decoder->stacks, 0);
        g_ptr_array_set_size(decoder->class_names, 0);
        decoder->kept_bytes = 0;
        return TRUE;
    case RECORD_FRAME:
        return read_frame(decoder, body);
    case RECORD_STACK:
        return read_stack(decoder, body);
    case RECORD_CLASS:
        read_class(decoder, body);
        return TRUE;
    case RECORD_THREAD:
        return !decoder->answers && read_thread(decoder, body, dump);
    case RECORD_TEXTS:
        return read_texts(decoder, body, dump, follows_thread);
    case RECORD_ANSWER:
        return read_answer(decoder, body, dump);
    default:
        return FALSE;
    }
}

PacketResult record_decoder_add(RecordDecoder *decoder, const void *packet, gsize size, Dump *dump,
                                EndRecord *end) {
    Span rest = {packet, size};
    for (RecordHeader header; take(&rest, &header, sizeof header);) {
        if (header.size > rest.length)
            return PACKET_BAD;
        Span body = {rest.at, header.size};
        span_advance(&rest, header.size);
        if (header.kind == RECORD_END) {
            g_hash_table_remove_all(decoder->ids);
            decoder->follows_thread = FALSE;
            gboolean is_sound = take(&body, end, sizeof *end) && !rest.length && end->one_in &&
                                end->problem < READER_PROBLEM_COUNT;
            return is_sound ? PACKET_LAST : PACKET_BAD;
        }
        if (!read_record(decoder, header.kind, body, dump))
            return PACKET_BAD;
    }
    return rest.length ? PACKET_BAD : PACKET_MORE;
}
