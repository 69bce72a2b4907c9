/* The owner of a lock of java.util.concurrent, and the holders of a read lock. */
#include "attach/reader/threads/facts.h"
#include "attach/reader/waits/waits.h"

#define LOCKS "java.util.concurrent.locks."

enum { MOST_PROBES = 64, MOST_HOLDERS = 256, MOST_CANCELLED = 16, STAMPED_READERS = 0x7f };

static int64_t id_of(Vm *vm, Address thread) {
    return (int64_t)facts_thread_field(vm, thread, "tid");
}

/* What ThreadLocal.get() would give on that thread. */
static Address thread_local_get(Vm *vm, Address thread, Address local, uint32_t hash) {
    JavaArray table =
        object_array(vm, object_get(vm, facts_thread_field(vm, thread, "threadLocals"), "table"));
    for (uint32_t i = 0; i < MIN(table.length, MOST_PROBES); i++) {
        Address slot = table.start + (uint64_t)((hash + i) % table.length) * table.element_bytes;
        Address entry = object_load(vm, slot, REFERENCE_IN_HEAP);
        if (!entry || object_get(vm, entry, "referent") == local)
            return object_get(vm, entry, "value");
    }
    return 0;
}

/* The lock knows its first reader. Each other one counts its holds in a thread-local. */
static uint64_t add_read_holders(Inquiry *inquiry, unsigned question, Address sync, int64_t holds) {
    Vm *vm = inquiry->sample->vm;
    Address first = object_get(vm, sync, "firstReader"), local = object_get(vm, sync, "readHolds");
    if (first) {
        inquiry_add(inquiry, question, ANSWER_READ_HOLDER, NULL)->thread_id = id_of(vm, first);
        holds -= (int64_t)object_get(vm, sync, "firstReaderHoldCount");
    }
    if (holds > 0 && vm_is_ok(vm))
        directory_update(inquiry->directory, inquiry->sample->number);
    uint32_t hash = object_get(vm, local, "threadLocalHashCode");
    uint64_t digest = digest_add(first, local);
    const GArray *ids = directory_ids(inquiry->directory);
    for (guint i = 0, found = 0; i < ids->len && holds > 0 && found < MOST_HOLDERS; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        Address counter =
            thread_local_get(vm, directory_object(inquiry->directory, id), local, hash);
        int64_t count = (int64_t)object_get(vm, counter, "count");
        if (count > 0) {
            inquiry_add(inquiry, question, ANSWER_READ_HOLDER, NULL)->thread_id = id;
            digest = digest_add(digest, id);
            holds -= count;
            found++;
        }
    }
    return digest;
}

/* The upper half of the state counts them. It is a long from JDK 25. */
static uint32_t read_holds(Vm *vm, Address sync, Class *class) {
    JavaField state = class_field(vm, class, "state");
    uint64_t bits = object_read(vm, sync, state);
    return state.type == 'J' ? bits >> 32 : (uint32_t)bits >> 16;
}

/* The thread that the next release wakes. A node without a thread has been cancelled. */
static Address first_in_queue(Vm *vm, Address sync) {
    Address node = object_get(vm, sync, "head"), thread = 0;
    for (int i = 0; i < MOST_CANCELLED && node && !thread; i++) {
        node = object_get(vm, node, "next");
        thread = object_get(vm, node, "waiter") ?: object_get(vm, node, "thread");
    }
    return thread;
}

uint64_t locks_read(Inquiry *inquiry, unsigned question) {
    Vm *vm = inquiry->sample->vm;
    Address lock = facts_thread_field(vm, inquiry_thread(inquiry, question), "parkBlocker");
    Class *class = object_class(vm, lock);
    if (class_is_a(vm, class, LOCKS "StampedLock")) {
        inquiry_add(inquiry, question, ANSWER_LOCK, NULL)->readers =
            (object_get(vm, lock, "state") & STAMPED_READERS) +
            object_get(vm, lock, "readerOverflow");
        return lock;
    }
    if (!class_is_a(vm, class, LOCKS "AbstractOwnableSynchronizer"))
        return 0;
    int64_t owner = id_of(vm, object_get(vm, lock, "exclusiveOwnerThread"));
    bool has_readers = !owner && class_is_a(vm, class, LOCKS "ReentrantReadWriteLock$Sync");
    uint32_t holds = has_readers ? read_holds(vm, lock, class) : 0;
    AnswerRecord *answer = inquiry_add(inquiry, question, ANSWER_LOCK, NULL);
    answer->thread_id = owner;
    answer->next_id = id_of(vm, first_in_queue(vm, lock));
    answer->readers = holds;
    uint64_t digest = digest_add(digest_add(lock, owner), answer->next_id);
    return digest_add(digest, holds ? add_read_holders(inquiry, question, lock, holds) : 0);
}
