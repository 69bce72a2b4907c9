#include "attach/reader/threads/virtual.h"

#include "attach/reader/requests/texts.h"
#include "attach/reader/threads/containers.h"
#include "attach/reader/threads/facts.h"
#include "attach/reader/threads/locked.h"
#include "attach/reader/threads/owners.h"

#define VIRTUAL_THREAD "java.lang.VirtualThread"

enum { TRIES = 3, STATE_MASK = 0xff, MARK_MONITOR = 2 };

/* VirtualThread's constants, which are numbered anew in each version. Any other is runnable. */
static const struct {
    const char *name;
    JavaState state;
    LockUse use;
} STATES[] = {
    {"PARKING", JAVA_WAITING, USE_PARKS_ON},
    {"PARKED", JAVA_WAITING, USE_PARKS_ON},
    {"TIMED_PARKING", JAVA_TIMED_WAITING, USE_PARKS_ON},
    {"TIMED_PARKED", JAVA_TIMED_WAITING, USE_PARKS_ON},
    {"BLOCKING", JAVA_BLOCKED, USE_ENTERS},
    {"BLOCKED", JAVA_BLOCKED, USE_ENTERS},
    {"WAITING", JAVA_WAITING, USE_WAITS_ON},
    {"WAIT", JAVA_WAITING, USE_WAITS_ON},
    {"TIMED_WAITING", JAVA_TIMED_WAITING, USE_WAITS_ON},
    {"TIMED_WAIT", JAVA_TIMED_WAITING, USE_WAITS_ON},
    {"TERMINATED", JAVA_TERMINATED, USE_HOLDS},
};

typedef struct {
    JavaState state;
    LockUse use; /* USE_HOLDS if it waits for nothing */
} Meaning;

static void read_meanings(Vm *vm, Meaning meanings[STATE_MASK + 1]) {
    Class *class = class_named(vm, VIRTUAL_THREAD);
    for (int i = 0; i <= STATE_MASK; i++)
        meanings[i] = (Meaning){JAVA_RUNNABLE, USE_HOLDS};
    for (size_t i = 0; i < G_N_ELEMENTS(STATES); i++)
        meanings[object_get_static(vm, class, STATES[i].name) & STATE_MASK] =
            (Meaning){STATES[i].state, STATES[i].use};
    meanings[0] = (Meaning){JAVA_NEW, USE_HOLDS};
}

/* It is the same for as long as the thread stays unmounted, in one wait. */
typedef struct {
    uint64_t state;
    Address carrier, chunk, blocker;
    uint64_t sp;
} Position;

static Position read_position(Vm *vm, Address object) {
    memory_refresh(&vm->memory);
    Position position = {.state = object_get(vm, object, "state") & STATE_MASK,
                         .carrier = object_get(vm, object, "carrierThread"),
                         .blocker = facts_thread_field(vm, object, "parkBlocker"),
                         .chunk = object_get(vm, object, "cont.tail")};
    position.sp = object_get(vm, position.chunk, "sp");
    return position;
}

static bool is_hidden(const Frame *frame) {
    return g_str_has_prefix(frame->method, "jdk.internal.vm.Continuation.") ||
           g_str_has_prefix(frame->method, VIRTUAL_THREAD "$VThreadContinuation") ||
           g_str_equal(frame->method, VIRTUAL_THREAD ".yieldContinuation");
}

/* As in the JDK's own stack traces, the frames that mount and unmount it are left out. */
static void trim(Walk *walk) {
    unsigned first = 0;
    while (first < walk->depth && is_hidden(walk->frames[first]))
        first++;
    while (first < walk->depth && is_hidden(walk->frames[walk->depth - 1]))
        walk->depth--;
    walk->depth -= first;
    memmove(walk->frames, walk->frames + first, walk->depth * sizeof *walk->frames);
    for (unsigned i = 0; i < walk->monitor_count; i++)
        walk->monitors[i].depth -= MIN(first, walk->monitors[i].depth);
    walk->monitor_count = walk->depth ? walk->monitor_count : 0;
}

/* With compact headers the mark has no room for it. */
static Address monitor_of(Vm *vm, Address object) {
    uint64_t mark = object && !vm->flags.monitor_table ? memory_word(&vm->memory, object) : 0;
    return mark % 4 == MARK_MONITOR ? mark - MARK_MONITOR : 0;
}

/* The monitor that it enters is the newest in its frames, and as a rule so is that of wait(). */
static void read_wait(Sample *sample, Thread *thread, LockUse use, Address blocker) {
    Vm *vm = sample->vm;
    thread->wait = (Wait){0};
    if (use == USE_PARKS_ON) {
        facts_set_wait(sample, thread, use, blocker, 0);
    } else if (use != USE_HOLDS && thread->monitor_count) {
        Address object = locked_in_frame(vm, thread, &thread->monitors[0]);
        facts_set_wait(sample, thread, use, object, monitor_of(vm, object));
    }
}

static Outcome try_to_read(Sample *sample, Thread *thread, const Meaning *meanings) {
    Vm *vm = sample->vm;
    Moment before = moment_now();
    memory_begin(&vm->memory);
    const Class *class = object_class(vm, thread->object);
    if (!class || !g_str_equal(class->name, VIRTUAL_THREAD))
        return class ? OUTCOME_ABSENT : OUTCOME_UNREAD;
    Position position = read_position(vm, thread->object);
    Meaning meaning = meanings[position.state];
    if (position.carrier || meaning.state == JAVA_NEW || meaning.state == JAVA_TERMINATED)
        return vm_is_ok(vm) ? OUTCOME_ABSENT : OUTCOME_UNREAD;
    thread->state = meaning.state;
    facts_read_identity(sample, thread);
    /* One that waits for its first turn has no frames. */
    sample->walk->stack_chunk = position.chunk;
    if (!walk_frozen(vm, sample->walk) && position.chunk)
        return OUTCOME_UNREAD;
    sample->end.walked++;
    Position after = read_position(vm, thread->object);
    if (!vm_is_ok(vm) || memcmp(&position, &after, sizeof after) != 0)
        return OUTCOME_UNREAD;
    trim(sample->walk);
    thread_keep_walk(thread, sample->reply, sample->walk);
    read_wait(sample, thread, meaning.use, position.blocker);
    facts_read_held_locks(sample, thread);
    if (!vm_is_ok(vm))
        return OUTCOME_UNREAD;
    texts_read(sample, thread, before, sample->stamp);
    return OUTCOME_READ;
}

static bool still_waits(Sample *sample, const Thread *thread) {
    Vm *vm = sample->vm;
    memory_begin(&vm->memory);
    Position position = read_position(vm, thread->object);
    Address blocker = thread->wait.lock.use == USE_PARKS_ON ? thread->wait.lock.object : 0;
    return thread->stamp == sample->stamp && !position.carrier && position.blocker == blocker &&
           lock_owner(vm, &thread->wait) == thread->wait.owner_seen && vm_is_ok(vm);
}

/* False if a collection has come between. */
static bool read_chosen(Sample *sample, const GArray *objects, const Meaning *meanings) {
    for (guint i = 0; i < objects->len; i++) {
        Thread *thread = thread_new(0);
        g_ptr_array_add(sample->threads, thread);
        thread->object = g_array_index(objects, Address, i);
        thread->stamp = sample->stamp;
        for (int tries = 0; tries < TRIES && thread->outcome == OUTCOME_UNREAD; tries++)
            thread->outcome = try_to_read(sample, thread, meanings);
    }
    return sample_heap_held_still(sample);
}

/* A collection moves the threads that were chosen, so it all begins again, with fewer. */
void virtual_read(Sample *sample) {
    Vm *vm = sample->vm;
    uint32_t most = CLAMP(sample->request.most_virtual, 1, READER_THREADS);
    for (int i = 0; i < TRIES && sample->stamp != HEAP_IS_MOVING; i++, most = most / 2 + 1) {
        memory_begin(&vm->memory);
        g_autoptr(GArray) objects =
            containers_choose_threads(vm, most, sample->request.choice, &sample->end.one_in);
        Meaning meanings[STATE_MASK + 1];
        read_meanings(vm, meanings);
        bool is_chosen = vm_is_ok(vm) && objects->len <= READER_THREADS;
        if (sample_heap_held_still(sample) && is_chosen && read_chosen(sample, objects, meanings)) {
            owners_find(sample, still_waits);
            return;
        }
        g_ptr_array_set_size(sample->threads, 0);
    }
    sample->end.problem = READER_HEAP_MOVES;
}
