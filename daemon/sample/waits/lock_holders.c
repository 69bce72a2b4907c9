#include "sample/waits/lock_holders.h"

enum { LOCK_FRAMES = 6 };

/* The answers come a moment after the sample, so they count only where nothing can have changed. */
typedef struct {
    Inquiry *inquiry;
    guint64 address;
    gint64 next_id; /* the first in its queue */
    enum { QUEUE_UNCHECKED, QUEUE_SLEPT, QUEUE_WOKEN } queue;
} Contention;

static Lock *awaited_lock(const Dump *dump, const Thread *thread) {
    Lock *lock = (Lock *)thread_wanted_lock(dump, thread);
    return lock && lock->role == LOCK_PARKED && lock->address ? lock : NULL;
}

/* Memory is read while the JVM runs, so the owner's stack may be from before it took the lock. */
static void doubt_owners(Inquiry *inquiry) {
    g_autoptr(GHashTable) has_slept = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        const Thread *thread = dump_thread(inquiry->dump, i);
        Lock *lock = awaited_lock(inquiry->dump, thread);
        Thread *owner = lock && lock->owner_id ? inquiry_find(inquiry, lock->owner_id) : NULL;
        if (!owner || thread->deadlocked || thread->carried_id)
            continue;
        if (!g_hash_table_contains(has_slept, owner))
            g_hash_table_insert(has_slept, owner,
                                GINT_TO_POINTER(tasks_slept_since_dump(inquiry->tasks, owner)));
        if (!g_hash_table_lookup(has_slept, owner))
            lock->owner_id = 0;
    }
}

/* One waiter stands for all that wait for the same lock. */
void lock_holders_ask(Inquiry *inquiry) {
    if (inquiry->dump->taken_by == TAKEN_BY_MEMORY)
        doubt_owners(inquiry);
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        Thread *thread = dump_thread(inquiry->dump, i);
        const Lock *lock = awaited_lock(inquiry->dump, thread);
        if (lock && !lock->owner_id && !thread->carried_id &&
            g_hash_table_add(waiters, GSIZE_TO_POINTER(lock->address)))
            inquiry_ask(inquiry, thread, ASK_LOCK);
    }
}

static gboolean waits_for(const Contention *contention, const Thread *thread) {
    const Lock *lock = awaited_lock(contention->inquiry->dump, thread);
    return lock && lock->address == contention->address;
}

static gboolean is_in_lock_code(const Thread *thread) {
    for (guint i = 0; thread->stack && i < MIN(thread->stack->depth, LOCK_FRAMES); i++) {
        if (g_str_has_prefix(thread->stack->frames[i]->method,
                             "java.util.concurrent.locks.AbstractQueued"))
            return TRUE;
    }
    return FALSE;
}

/* A thread may have released some lock, and still wait for a CPU to wake the next. */
static gboolean may_owe_wake_up(const Inquiry *inquiry) {
    for (guint i = 0; i < inquiry->dump->threads->len; i++) {
        const Thread *thread = dump_thread(inquiry->dump, i);
        if (thread->state == STATE_RUNNABLE && is_in_lock_code(thread) &&
            tasks_stood_still(inquiry->tasks, thread))
            return TRUE;
    }
    return FALSE;
}

/* Whoever releases a lock wakes the first thread in its queue. */
static gboolean queue_has_slept(Contention *contention) {
    Inquiry *inquiry = contention->inquiry;
    if (contention->queue == QUEUE_UNCHECKED) {
        const Thread *next = inquiry_find(inquiry, contention->next_id);
        gboolean has_slept =
            next && !may_owe_wake_up(inquiry) && tasks_slept_since_scan(inquiry->tasks, next);
        contention->queue = has_slept ? QUEUE_SLEPT : QUEUE_WOKEN;
    }
    return contention->queue == QUEUE_SLEPT;
}

/* The id by which the sample knows the holder, if it was the holder then too; otherwise 0. */
static gint64 confirm_holder(Contention *contention, gint64 id, gboolean is_reader) {
    const Thread *holder = id > 0 ? inquiry_find(contention->inquiry, id) : NULL;
    if (!holder)
        return id > 0 && queue_has_slept(contention) ? id : 0;
    /* A reader can wait for the write lock for ever. */
    if (tasks_slept_since_dump(contention->inquiry->tasks, holder))
        return is_reader || !waits_for(contention, holder) ? holder->id : 0;
    /* One that was on its way in may have been ahead of the thread that is now the first. */
    return !is_in_lock_code(holder) && queue_has_slept(contention) ? holder->id : 0;
}

/* Of several readers, the owner is the one that is most likely to keep the others waiting. */
static int suspicion(const Dump *dump, const Thread *holder) {
    return !holder                            ? 0
           : thread_wanted_lock(dump, holder) ? 3
           : holder->kernel == KERNEL_RUNNING ? 1
                                              : 2;
}

static gint64 mark_read_holders(Contention *contention, const Answer *answers, guint count) {
    Inquiry *inquiry = contention->inquiry;
    gint64 owner_id = 0;
    int most = -1;
    for (guint i = 0; i < count && answers[i].record.kind == ANSWER_READ_HOLDER; i++) {
        gint64 id = confirm_holder(contention, answers[i].record.thread_id, TRUE);
        Thread *holder = id ? inquiry_find(inquiry, id) : NULL;
        if (holder)
            holder->call.read_lock = contention->address;
        if (id && suspicion(inquiry->dump, holder) > most) {
            most = suspicion(inquiry->dump, holder);
            owner_id = id;
        }
    }
    return owner_id;
}

void lock_holders_apply(Inquiry *inquiry, const GArray *answers) {
    const Dump *dump = inquiry->dump;
    for (guint i = 0; i < answers->len; i++) {
        const Answer *answer = &g_array_index(answers, Answer, i);
        const Thread *waiter = inquiry_subject(inquiry, answer);
        /* One that has run may be parked on another lock by now. */
        if (answer->record.kind != ANSWER_LOCK || !awaited_lock(dump, waiter) ||
            !tasks_stood_still(inquiry->tasks, waiter))
            continue;
        Contention contention = {inquiry, awaited_lock(dump, waiter)->address,
                                 answer->record.next_id, QUEUE_UNCHECKED};
        gint64 owner_id = confirm_holder(&contention, answer->record.thread_id, FALSE)
                              ?: mark_read_holders(&contention, answer + 1, answers->len - i - 1);
        for (guint k = 0; k < dump->threads->len; k++) {
            if (!waits_for(&contention, dump_thread(dump, k)))
                continue;
            Lock *lock = awaited_lock(dump, dump_thread(dump, k));
            lock->owner_id = lock->owner_id ?: owner_id;
            lock->readers = answer->record.readers;
        }
    }
}
