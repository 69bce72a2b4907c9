#include "sample/waits/lock_holders.h"

/* The answers come a moment after the sample, so they count only where nothing can have changed. */
typedef struct {
    Inquiry *inquiry;
    guint64 address;
    enum { WAITERS_UNCHECKED, WAITERS_STILL, WAITERS_MOVED } waiters;
} Contention;

static Lock *awaited_lock(const Dump *dump, const Thread *thread) {
    Lock *lock = (Lock *)thread_wanted_lock(dump, thread);
    return lock && lock->role == LOCK_PARKED && lock->address ? lock : NULL;
}

/* One waiter stands for all that wait for the same lock. */
void lock_holders_ask(Inquiry *inquiry) {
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

/* Whoever releases a lock wakes one of its waiters. */
static gboolean waiters_stood_still(Contention *contention) {
    const Inquiry *inquiry = contention->inquiry;
    for (guint i = 0; i < inquiry->dump->threads->len && !contention->waiters; i++) {
        const Thread *thread = dump_thread(inquiry->dump, i);
        if (waits_for(contention, thread) && !tasks_stood_still(inquiry->tasks, thread))
            contention->waiters = WAITERS_MOVED;
    }
    contention->waiters = contention->waiters ?: WAITERS_STILL;
    return contention->waiters == WAITERS_STILL;
}

/* The id by which the sample knows the holder, if it was the holder then too; otherwise 0. */
static gint64 confirm_holder(Contention *contention, gint64 id, gboolean is_reader) {
    const Thread *holder = id > 0 ? inquiry_find(contention->inquiry, id) : NULL;
    gboolean is_still = holder && tasks_stood_still(contention->inquiry->tasks, holder);
    /* A reader can wait for the write lock for ever. An owner among the waiters is a new one. */
    if (id <= 0 || (holder && waits_for(contention, holder) && !(is_reader && is_still)))
        return 0;
    return is_still || waiters_stood_still(contention) ? holder ? holder->id : id : 0;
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
        Contention contention = {inquiry, awaited_lock(dump, waiter)->address, WAITERS_UNCHECKED};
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
