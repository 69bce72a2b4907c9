#include "attach/reader/session.h"

#include "attach/reader/requests/texts.h"
#include "attach/reader/threads/platform.h"
#include "attach/reader/threads/virtual.h"
#include "attach/reader/waits/waits.h"

enum { SPARE_BYTES = 2 * 1024 * 1024, MOST_PATIENCE_MS = 2000 };

struct Session {
    Vm *vm;
    Reply *reply;
    Platform *platform;
    Libraries *libraries;
    Directory *directory;
    WaitQuestions questions;
    TextPlaces places;
    uint64_t sample_count;
    size_t needed_bytes; /* by the first sample after all was forgotten */
    Walk walk;
};

Session *session_new(Vm *vm, TaskIds *ids, int channel) {
    Session *session = g_new0(Session, 1);
    session->vm = vm;
    session->reply = reply_new(channel);
    session->platform = platform_new(ids);
    session->libraries = libraries_new(vm);
    session->directory = directory_new(vm);
    return session;
}

void session_free(Session *session) {
    g_clear_pointer(&session->walk.wanted, g_hash_table_unref);
    platform_free(session->platform);
    directory_free(session->directory);
    libraries_free(session->libraries);
    reply_free(session->reply);
    vm_free(session->vm);
    g_free(session);
}

static size_t remembered_bytes(const Session *session) {
    return methods_frame_bytes(session->vm->methods) + code_cache_bytes(session->vm->code) +
           libraries_bytes(session->libraries) + reply_bytes(session->reply);
}

/* They point to each other, so all go at once. That costs one sample that walks every stack. */
static void forget(Session *session) {
    platform_forget_stacks(session->platform);
    reply_forget(session->reply);
    libraries_forget(session->libraries);
    code_cache_forget(session->vm->code);
    methods_forget_frames(session->vm->methods);
    session->needed_bytes = 0;
}

static void send_threads(Sample *sample) {
    for (guint i = 0; i < sample->threads->len; i++) {
        const Thread *thread = sample_thread(sample, i);
        if (thread->outcome == OUTCOME_READ) {
            thread_send(thread, sample->reply);
            sample->end.lacks |= thread->lacks;
        }
        sample->end.unread +=
            thread->outcome == OUTCOME_RUNNING || thread->outcome == OUTCOME_UNREAD;
    }
}

WaitQuestions *session_questions(Session *session) {
    return &session->questions;
}

void session_set_places(Session *session, const TextPlaces *places) {
    g_clear_pointer(&session->walk.wanted, g_hash_table_unref);
    session->places = *places;
    session->walk.wanted = texts_prepare(&session->places);
    platform_forget_stacks(session->platform);
}

bool session_answer(Session *session, const ReaderRequest *request) {
    if (remembered_bytes(session) > session->needed_bytes + SPARE_BYTES)
        forget(session);
    bool is_virtual = request->kind == READ_VIRTUAL_THREADS;
    g_autoptr(GPtrArray) threads =
        g_ptr_array_new_with_free_func(is_virtual ? (GDestroyNotify)thread_free : NULL);
    Sample sample = {.vm = session->vm,
                     .reply = session->reply,
                     .libraries = session->libraries,
                     .walk = &session->walk,
                     .places = &session->places,
                     .request = *request,
                     .number = ++session->sample_count,
                     .threads = threads,
                     .end.one_in = 1};
    sample.request.patience_ms = MIN(request->patience_ms, MOST_PATIENCE_MS);
    sample.deadline_us = g_get_monotonic_time() + sample.request.patience_ms * INT64_C(1000);
    vm_begin_sample(session->vm);
    sample_heap_held_still(&sample);
    if (request->kind == READ_WAITS)
        waits_answer(&sample, session->platform, session->directory, &session->questions);
    else if (!is_virtual)
        platform_read(session->platform, &sample);
    else if (vm_has(session->vm, THREAD_MOUNTED))
        virtual_read(&sample);
    send_threads(&sample);
    session->needed_bytes = session->needed_bytes ?: remembered_bytes(session);
    return reply_end(session->reply, &sample.end);
}
