#include "attach/reader/threads/owners.h"

#include "attach/reader/threads/facts.h"
#include "attach/reader/threads/locked.h"

enum {
    /* A waiter has inflated the lock, and its holder has not noticed yet. */
    OWNER_ANONYMOUS = 1,
    OWNER_DEFLATING = 2,
};

typedef struct {
    Sample *sample;
    GHashTable *by_id;   /* a carrier is there under its virtual thread's id too */
    GHashTable *holders; /* by the objects that their frames have locked */
    GHashTable *owners;  /* by object: the ids that have been looked up */
} Index;

uint64_t lock_owner(Vm *vm, const Wait *wait) {
    if (wait->lock.use == USE_PARKS_ON)
        return facts_thread_field(vm, object_get(vm, wait->lock.object, "exclusiveOwnerThread"),
                                  "tid");
    return wait->monitor ? vm_get(vm, MONITOR_OWNER, wait->monitor) : 0;
}

static Thread *find(GHashTable *table, uint64_t key) {
    return g_hash_table_lookup(table, GSIZE_TO_POINTER(key));
}

static void put(GHashTable *table, uint64_t key, Thread *thread) {
    g_hash_table_insert(table, GSIZE_TO_POINTER(key), thread);
}

/* Of two threads that seem to hold a monitor, one had it earlier. Then neither is named here. */
static void index_thread(Index *index, Thread *thread) {
    put(index->by_id, thread->id, thread);
    if (thread->carried_id)
        put(index->by_id, thread->carried_id, thread);
    for (unsigned i = 0; i < thread->held_count; i++) {
        Address object = thread->held[i].object;
        bool is_shared = g_hash_table_contains(index->holders, GSIZE_TO_POINTER(object)) &&
                         find(index->holders, object) != thread;
        put(index->holders, object, is_shared ? NULL : thread);
    }
}

/* Until JDK 23 a monitor's owner is a JavaThread or a place on its stack, and then an id. */
static int64_t monitor_owner_id(Sample *sample, const Wait *wait) {
    Vm *vm = sample->vm;
    uint64_t owner = wait->owner_seen;
    if (vm_has(vm, THREAD_OWNER_ID) && owner != OWNER_ANONYMOUS)
        return owner == OWNER_DEFLATING ? 0 : (int64_t)owner;
    if (owner == OWNER_ANONYMOUS && vm_has(vm, MONITOR_STACK_LOCKER))
        owner = vm_get(vm, MONITOR_STACK_LOCKER, wait->monitor) ?: OWNER_ANONYMOUS;
    for (guint i = 0; i < sample->threads->len && vm_is_ok(vm); i++) {
        const Thread *thread = sample_thread(sample, i);
        vm->memory.work_left--;
        /* A thread that is not running shows in its frames what it has on its lock stack. */
        if (owner == OWNER_ANONYMOUS
                ? thread->is_running && locked_on_lock_stack(vm, thread, wait->lock.object)
                : owner == thread->address || range_has(thread->stack_range, owner))
            return thread->id;
    }
    return 0;
}

/* An owner that has changed since the waiter was read may have a stack from before or after. */
static int64_t steady_owner_id(Index *index, const Thread *waiter) {
    Sample *sample = index->sample;
    const Wait *wait = &waiter->wait;
    gpointer key = GSIZE_TO_POINTER(wait->lock.object), known;
    if (g_hash_table_lookup_extended(index->owners, key, NULL, &known))
        return (int64_t)GPOINTER_TO_SIZE(known);
    memory_begin(&sample->vm->memory);
    int64_t id = 0;
    bool has_moved = wait->lock.use == USE_PARKS_ON && waiter->stamp != sample->stamp;
    if (wait->owner_seen && !has_moved && lock_owner(sample->vm, wait) == wait->owner_seen)
        id = wait->lock.use == USE_PARKS_ON ? (int64_t)wait->owner_seen
                                            : monitor_owner_id(sample, wait);
    const Thread *owner = find(index->by_id, id);
    id = !vm_is_ok(sample->vm) || id < 0 ? 0 : owner ? owner->id : id;
    g_hash_table_insert(index->owners, key, GSIZE_TO_POINTER(id));
    return id;
}

static void find_owner(Index *index, Thread *thread) {
    Wait *wait = &thread->wait;
    const Thread *holder =
        wait->lock.use == USE_ENTERS ? find(index->holders, wait->lock.object) : NULL;
    wait->owner_id = holder ? holder->id : steady_owner_id(index, thread);
    /* One that waits for a monitor under its own name has got it meanwhile. */
    if (wait->lock.use == USE_ENTERS && wait->owner_id == thread->id)
        wait->owner_id = 0;
}

static Thread *awaited_thread(const Index *index, const Thread *thread) {
    return thread->wait.can_be_owned ? find(index->by_id, thread->wait.owner_id) : NULL;
}

static void judge_cycle(const Index *index, Thread *first, StillWaits still_waits) {
    bool is_real = true;
    Thread *thread = first;
    do
        is_real = is_real && still_waits(index->sample, thread);
    while ((thread = awaited_thread(index, thread)) != first);
    do {
        Thread *next = awaited_thread(index, thread);
        thread->is_deadlocked = is_real;
        thread->wait.owner_id = is_real ? thread->wait.owner_id : 0;
        thread = next;
    } while (thread != first);
}

static void find_deadlocks(const Index *index, StillWaits still_waits) {
    g_autoptr(GHashTable) reached_from = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < index->sample->threads->len; i++) {
        Thread *start = sample_thread(index->sample, i), *thread = start;
        if (start->outcome != OUTCOME_READ || !start->wait.owner_id)
            continue;
        for (; thread && !g_hash_table_contains(reached_from, thread);
             thread = awaited_thread(index, thread))
            g_hash_table_insert(reached_from, thread, start);
        if (thread && g_hash_table_lookup(reached_from, thread) == start)
            judge_cycle(index, thread, still_waits);
    }
}

void owners_find(Sample *sample, StillWaits still_waits) {
    bool is_contended = false;
    for (guint i = 0; i < sample->threads->len; i++) {
        Thread *thread = sample_thread(sample, i);
        thread->is_deadlocked = false;
        is_contended |= thread->outcome == OUTCOME_READ && thread->wait.can_be_owned;
    }
    if (!is_contended)
        return;
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    Index index = {sample, by_id, holders, owners};
    sample_heap_held_still(sample);
    for (guint i = 0; i < sample->threads->len; i++) {
        if (sample_thread(sample, i)->outcome == OUTCOME_READ)
            index_thread(&index, sample_thread(sample, i));
    }
    for (guint i = 0; i < sample->threads->len; i++) {
        Thread *thread = sample_thread(sample, i);
        if (thread->outcome == OUTCOME_READ && thread->wait.can_be_owned)
            find_owner(&index, thread);
    }
    find_deadlocks(&index, still_waits);
}
