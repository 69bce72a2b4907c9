#include "attach/reader/threads/thread.h"

Thread *thread_new(Address address) {
    return g_memdup2(&(Thread){.address = address, .task = TASK_NONE}, sizeof(Thread));
}

void thread_free(Thread *thread) {
    task_close(&thread->task);
    g_free(thread->name);
    g_free(thread->statement);
    g_free(thread->request);
    g_free(thread->client);
    g_free(thread->held);
    g_free(thread->monitors);
    g_free(thread);
}

void thread_keep_walk(Thread *thread, Reply *reply, const Walk *walk) {
    thread->stack =
        walk->depth ? reply_stack(reply, walk->frames, walk->depth, walk->is_truncated) : NULL;
    thread->waited_at = 0;
    if (walk->depth && !walk->is_truncated)
        thread->first_call = walk->first_call;
    g_free(thread->monitors);
    thread->monitors = g_memdup2(walk->monitors, walk->monitor_count * sizeof *walk->monitors);
    thread->monitor_count = walk->monitor_count;
}

static LockRecord describe_lock(const Lock *lock, int64_t owner_id, Reply *reply) {
    return (LockRecord){.address = lock->object,
                        .owner_id = owner_id,
                        .class_name = reply_number_class(reply, lock->class_name),
                        .depth = lock->depth,
                        .use = lock->use};
}

void thread_send(const Thread *thread, Reply *reply) {
    LockRecord locks[READER_LOCKS];
    unsigned count = 0;
    if (thread->wait.lock.object && thread->stack)
        locks[count++] = describe_lock(&thread->wait.lock, thread->wait.owner_id, reply);
    for (unsigned i = 0; i < thread->held_count && count < READER_LOCKS; i++)
        locks[count++] = describe_lock(&thread->held[i], 0, reply);

    ThreadRecord record;
    memset(&record, 0, sizeof record); /* its padding is sent too */
    record.id = thread->id;
    record.carried_id = thread->carried_id;
    record.cpu_ns = thread->progress.turns ? (int64_t)thread->progress.cpu_ns : -1;
    record.tid = thread->tid;
    record.stack = thread->stack ? reply_number_stack(reply, thread->stack) : 0;
    record.native_stack =
        thread->native_stack ? reply_number_stack(reply, thread->native_stack) : 0;
    record.lock_count = count;
    record.state = thread->state;
    record.is_daemon = thread->is_daemon;
    record.is_running = thread->is_running;
    record.is_deadlocked = thread->is_deadlocked;
    reply_add_thread(reply, &record, locks, thread->name ?: "");
    if (thread->statement || thread->request)
        reply_add_texts(reply, thread->statement ?: "", thread->request ?: "",
                        thread->client ?: "");
}
