#include "attach/reader/reply.h"

#include <string.h>
#include <unistd.h>

enum { OVERHEAD_BYTES = 48 };

struct Reply {
    int fd;
    bool is_broken;
    GHashTable *stacks, *class_names;
    uint32_t frame_count, stack_count, class_count;
    size_t bytes;
    size_t used;
    uint8_t packet[READER_PACKET_BYTES];
};

static guint stack_hash(gconstpointer stack) {
    return ((const Stack *)stack)->hash;
}

static gboolean stacks_are_equal(gconstpointer first, gconstpointer second) {
    const Stack *a = first, *b = second;
    return a->depth == b->depth && a->is_truncated == b->is_truncated &&
           memcmp(a->frames, b->frames, a->depth * sizeof *a->frames) == 0;
}

Reply *reply_new(int fd) {
    Reply *reply = g_new0(Reply, 1);
    reply->fd = fd;
    reply->stacks = g_hash_table_new_full(stack_hash, stacks_are_equal, g_free, NULL);
    reply->class_names = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return reply;
}

void reply_free(Reply *reply) {
    g_hash_table_unref(reply->stacks);
    g_hash_table_unref(reply->class_names);
    g_free(reply);
}

Stack *reply_stack(Reply *reply, Frame *const *frames, unsigned depth, bool is_truncated) {
    Stack wanted = {.depth = depth, .is_truncated = is_truncated, .frames = frames};
    for (unsigned i = 0; i < depth; i++)
        wanted.hash = wanted.hash * 31 + g_direct_hash(frames[i]);
    Stack *stack = g_hash_table_lookup(reply->stacks, &wanted);
    if (stack)
        return stack;
    size_t frame_bytes = depth * sizeof *frames;
    stack = g_malloc(sizeof *stack + frame_bytes);
    *stack = wanted;
    stack->frames = memcpy(stack + 1, frames, frame_bytes);
    g_hash_table_add(reply->stacks, stack);
    reply->bytes += sizeof *stack + frame_bytes + OVERHEAD_BYTES;
    return stack;
}

ClassName *reply_class_name(Reply *reply, const char *text) {
    ClassName *name = g_hash_table_lookup(reply->class_names, text);
    if (name)
        return name;
    size_t size = strlen(text) + 1;
    name = g_malloc0(sizeof *name + size);
    g_hash_table_insert(reply->class_names, memcpy(name->text, text, size), name);
    reply->bytes += sizeof *name + size + OVERHEAD_BYTES;
    return name;
}

static void flush(Reply *reply) {
    reply->is_broken |= write(reply->fd, reply->packet, reply->used) != (ssize_t)reply->used;
    reply->used = 0;
}

static void put(Reply *reply, const void *bytes, size_t size) {
    memcpy(reply->packet + reply->used, bytes, size);
    reply->used += size;
}

/* The limits of protocol.h make every record smaller than a packet. */
static void begin_record(Reply *reply, RecordKind kind, size_t size) {
    RecordHeader header = {kind, size};
    if (reply->used + sizeof header + size > sizeof reply->packet)
        flush(reply);
    put(reply, &header, sizeof header);
}

static size_t text_bytes(const char *text) {
    return strnlen(text, READER_TEXT_BYTES);
}

static void send_frame(Reply *reply, Frame *frame) {
    FrameRecord record = {frame->line, text_bytes(frame->method)};
    begin_record(reply, RECORD_FRAME,
                 sizeof record + record.method_bytes + text_bytes(frame->file));
    put(reply, &record, sizeof record);
    put(reply, frame->method, record.method_bytes);
    put(reply, frame->file, text_bytes(frame->file));
    frame->number = ++reply->frame_count;
}

uint32_t reply_number_stack(Reply *reply, Stack *stack) {
    if (stack->number)
        return stack->number;
    for (unsigned i = 0; i < stack->depth; i++) {
        if (!stack->frames[i]->number)
            send_frame(reply, stack->frames[i]);
    }
    StackRecord record = {stack->is_truncated};
    begin_record(reply, RECORD_STACK, sizeof record + stack->depth * sizeof(uint32_t));
    put(reply, &record, sizeof record);
    for (unsigned i = 0; i < stack->depth; i++)
        put(reply, &stack->frames[i]->number, sizeof(uint32_t));
    return stack->number = ++reply->stack_count;
}

uint32_t reply_number_class(Reply *reply, ClassName *name) {
    if (name->number)
        return name->number;
    begin_record(reply, RECORD_CLASS, text_bytes(name->text));
    put(reply, name->text, text_bytes(name->text));
    return name->number = ++reply->class_count;
}

void reply_add_thread(Reply *reply, const ThreadRecord *thread, const LockRecord *locks,
                      const char *name) {
    size_t lock_bytes = thread->lock_count * sizeof *locks, name_bytes = text_bytes(name);
    begin_record(reply, RECORD_THREAD, sizeof *thread + lock_bytes + name_bytes);
    put(reply, thread, sizeof *thread);
    put(reply, locks, lock_bytes);
    put(reply, name, name_bytes);
}

void reply_add_texts(Reply *reply, const char *statement, const char *request, const char *client) {
    TextsRecord record = {text_bytes(statement), text_bytes(request)};
    begin_record(reply, RECORD_TEXTS,
                 sizeof record + record.statement_bytes + record.request_bytes +
                     text_bytes(client));
    put(reply, &record, sizeof record);
    put(reply, statement, record.statement_bytes);
    put(reply, request, record.request_bytes);
    put(reply, client, text_bytes(client));
}

void reply_add_answer(Reply *reply, const AnswerRecord *answer, const char *text) {
    begin_record(reply, RECORD_ANSWER, sizeof *answer + text_bytes(text));
    put(reply, answer, sizeof *answer);
    put(reply, text, text_bytes(text));
}

bool reply_end(Reply *reply, const EndRecord *end) {
    begin_record(reply, RECORD_END, sizeof *end);
    put(reply, end, sizeof *end);
    flush(reply);
    return !reply->is_broken;
}

size_t reply_bytes(const Reply *reply) {
    return reply->bytes;
}

void reply_forget(Reply *reply) {
    g_hash_table_remove_all(reply->stacks);
    g_hash_table_remove_all(reply->class_names);
    reply->frame_count = reply->stack_count = reply->class_count = 0;
    reply->bytes = 0;
    begin_record(reply, RECORD_FORGET, 0);
}
