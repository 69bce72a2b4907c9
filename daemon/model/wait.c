#include "model/wait.h"

Wait thread_wait(const Dump *dump, const Thread *thread) {
    /* Before JDK 17 a dump does not name the class that a thread waits for. */
    static const Lock UNNAMED_CLASS = {.role = LOCK_CLASS_INIT, .class_name = ""};
    const Lock *lock = thread_wanted_lock(dump, thread);
    if (!lock && thread->state == STATE_CLASS_INIT)
        lock = &UNNAMED_CLASS;
    if (!lock) {
        const Lock *first = thread->lock_count ? thread_lock(dump, thread, 0) : NULL;
        return (Wait){.kind = WAIT_NONE,
                      .lock = first && first->role == LOCK_CONDITION ? first : NULL};
    }
    WaitKind kind = lock->role == LOCK_ENTERING ? WAIT_MONITOR
                    : lock->role == LOCK_PARKED ? WAIT_LOCK
                                                : WAIT_CLASS;
    return (Wait){.kind = kind, .lock = lock, .target_id = lock->owner_id};
}
