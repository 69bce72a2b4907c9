#include "attach/reader/threads/platform.h"

#include "attach/reader/threads/class_init.h"
#include "attach/reader/threads/native_frames.h"
#include "attach/reader/threads/owners.h"
#include "attach/reader/threads/running.h"
#include "attach/reader/threads/thread_list.h"
#include "attach/reader/threads/waiting.h"

struct Platform {
    GHashTable *threads; /* by the address of the JavaThread */
    TaskIds *ids;
    Running *running;
};

Platform *platform_new(TaskIds *ids) {
    Platform *platform = g_new(Platform, 1);
    *platform = (Platform){g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_free),
                           ids, running_new()};
    return platform;
}

void platform_free(Platform *platform) {
    running_free(platform->running);
    g_hash_table_unref(platform->threads);
    g_free(platform);
}

void platform_forget_stacks(Platform *platform) {
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, platform->threads);
    for (Thread *thread; g_hash_table_iter_next(&iterator, NULL, (gpointer *)&thread);) {
        thread->is_stack_kept = false;
        thread->waited_at = 0;
    }
}

/* A JavaThread's memory is used again for a later thread, and often its stack too. But the task of
 * the earlier one has then ended, or has left the JVM, which the Thread's id shows. */
static void find_task(Platform *platform, Vm *vm, Thread *thread) {
    Address base = vm_get(vm, THREAD_STACK_BASE, thread->address);
    Range stack = {base - vm_get(vm, THREAD_STACK_SIZE, thread->address), base};
    if (thread->progress.turns && stack.end == thread->stack_range.end)
        return;
    int32_t tid = (int32_t)vm_get(vm, OS_THREAD_ID, vm_get(vm, THREAD_OS_THREAD, thread->address));
    thread->stack_range = stack;
    thread->frames_end = 0;
    if (tid == thread->tid && thread->task.tid)
        return;
    running_forget(platform->running, thread);
    task_close(&thread->task);
    thread->tid = tid;
    thread->task = task_open(platform->ids, tid);
    thread->progress = task_progress(&thread->task);
    waiting_begin(vm, thread); /* a stack must be newer than its progress */
}

static void read_thread(Platform *platform, Sample *sample, Thread *thread) {
    TaskProgress before = thread->progress;
    thread->progress = task_progress(&thread->task);
    if (thread->is_stack_kept && task_stood_still(before, thread->progress)) {
        thread->outcome = OUTCOME_READ;
        if (waiting_refresh(sample, thread))
            return;
        thread->stamp = HEAP_IS_MOVING; /* so that its name is read again */
    }
    waiting_begin(sample->vm, thread);
    find_task(platform, sample->vm, thread);
    waiting_read(sample, thread);
    /* One that will not hold still is busy, so the kernel soon has a sample of it. */
    if (thread->outcome == OUTCOME_UNREAD && thread->task.tid &&
        !task_stood_still(thread->progress, task_progress(&thread->task)))
        thread->outcome = OUTCOME_RUNNING;
    if (thread->outcome == OUTCOME_RUNNING)
        running_add(platform->running, sample, thread);
}

static void list_threads(Platform *platform, Sample *sample, const GArray *addresses) {
    for (guint i = 0; i < addresses->len; i++) {
        gpointer key = GSIZE_TO_POINTER(g_array_index(addresses, Address, i));
        Thread *thread = g_hash_table_lookup(platform->threads, key);
        if (!thread)
            g_hash_table_insert(platform->threads, key, thread = thread_new(GPOINTER_TO_SIZE(key)));
        if (thread->listed_in != sample->number)
            g_ptr_array_add(sample->threads, thread);
        thread->listed_in = sample->number;
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, platform->threads);
    for (Thread *thread; g_hash_table_iter_next(&iterator, NULL, (gpointer *)&thread);) {
        if (thread->listed_in != sample->number) {
            running_forget(platform->running, thread);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

/* One lock must have one address in a sample, also if a collection has come in the middle. */
static void renew_addresses(Platform *platform, Sample *sample) {
    for (guint i = 0; i < sample->threads->len; i++) {
        Thread *thread = sample_thread(sample, i);
        if (thread->outcome == OUTCOME_READ && thread->stamp != sample->stamp &&
            (thread->wait.lock.object || thread->held_count))
            read_thread(platform, sample, thread);
    }
}

/* A thread that has ended while it was read is not missing. */
static void excuse_ended_threads(Sample *sample) {
    g_autoptr(GHashTable) listed = NULL;
    for (guint i = 0; i < sample->threads->len; i++) {
        Thread *thread = sample_thread(sample, i);
        if (thread->outcome == OUTCOME_READ || thread->outcome == OUTCOME_ABSENT)
            continue;
        if (!listed) {
            g_autoptr(GArray) addresses = thread_list_read(sample->vm);
            if (!addresses)
                return;
            listed = g_hash_table_new(NULL, NULL);
            for (guint k = 0; k < addresses->len; k++)
                g_hash_table_add(listed, GSIZE_TO_POINTER(g_array_index(addresses, Address, k)));
        }
        if (!g_hash_table_contains(listed, GSIZE_TO_POINTER(thread->address)))
            thread->outcome = OUTCOME_ABSENT;
    }
}

void platform_read(Platform *platform, Sample *sample) {
    g_autoptr(GArray) addresses = thread_list_read(sample->vm);
    if (!addresses) {
        sample->end.problem = READER_NO_THREADS;
        return;
    }
    uint64_t count = vm_get(sample->vm, THREAD_COUNT, 0);
    if (addresses->len == READER_THREADS && count > READER_THREADS)
        sample->end.unread += count - READER_THREADS;
    if (platform->ids)
        task_ids_begin_sample(platform->ids);
    list_threads(platform, sample, addresses);
    HeapStamp stamp = sample->stamp;
    for (guint i = 0; i < sample->threads->len; i++)
        read_thread(platform, sample, sample_thread(sample, i));
    if (sample->stamp != stamp && sample->stamp != HEAP_IS_MOVING)
        renew_addresses(platform, sample);
    running_collect(platform->running, sample);
    excuse_ended_threads(sample);
    class_init_find_waits(sample);
    owners_find(sample, waiting_is_unchanged);
    native_frames_read(sample);
}
