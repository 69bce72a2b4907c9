#include "attach/reader/threads/waiting.h"

#include "attach/reader/requests/texts.h"
#include "attach/reader/threads/facts.h"
#include "attach/reader/threads/mount.h"

enum {
    TRIES = 3,
    MOST_STACK_BYTES = 1024 * 1024,
    /* Another thread may rename one that does not run. That is looked for once in so many samples.
     */
    SAMPLES_PER_NAME = 16,
};

typedef struct {
    uint64_t state;
    Registers frame;
} Anchor;

void waiting_begin(Vm *vm, const Thread *thread) {
    memory_begin(&vm->memory);
    memory_view(&vm->memory, thread->address, MIN(vm_size(vm, TYPE_THREAD), MEMORY_WINDOW_BYTES));
}

static Anchor read_anchor(Vm *vm, const Thread *thread) {
    Address anchor = vm_at(vm, THREAD_ANCHOR, thread->address);
    return (Anchor){vm_get(vm, THREAD_STATE, thread->address),
                    {.pc = vm_get(vm, ANCHOR_PC, anchor),
                     .sp = vm_get(vm, ANCHOR_SP, anchor),
                     .fp = vm_get(vm, ANCHOR_FP, anchor)}};
}

static Anchor read_anchor_again(Vm *vm, const Thread *thread) {
    memory_refresh(&vm->memory);
    return read_anchor(vm, thread);
}

static bool has_anchor(Vm *vm, const Thread *thread, Anchor anchor) {
    Anchor now = read_anchor_again(vm, thread);
    return vm_is_ok(vm) && memcmp(&anchor, &now, sizeof now) == 0;
}

/* A pool's threads mostly come back to where they waited before. A torn copy would not give that
 * very stack, so this needs no second one. */
static bool walks_as_before(Sample *sample, const Thread *thread, Anchor anchor, StackCopy *copy) {
    Walk *walk = sample->walk;
    walk->stack_chunk = 0;
    sample->end.walked++;
    return walk_anchored(sample->vm, copy, anchor.frame, walk) && !walk->monitor_count &&
           !walk->argument_count && !walk->is_carrier && walk->depth == thread->stack->depth &&
           memcmp(walk->frames, thread->stack->frames, walk->depth * sizeof *walk->frames) == 0;
}

/* `copy` and `again` are of the same stack, and `anchor` is from before both. An equal anchor
 * proves little, as the thread may have left and come back to the same depth, in the middle of a
 * copy. Nor do equal copies: it may have lost its CPU while it was away, with the frames of its
 * wait left over below new ones. So the anchor is read between the copies too. */
static bool walk_if_steady(Sample *sample, Thread *thread, Anchor anchor, StackCopy *copy,
                           uint8_t *again) {
    Vm *vm = sample->vm;
    g_auto(Mount) mount = thread->carried_id ? mount_read(sample, thread) : (Mount){0};
    sample->walk->stack_chunk = mount.chunk;
    if (!has_anchor(vm, thread, anchor) ||
        !memory_copy(&vm->memory, copy->start, again, copy->size) ||
        !has_anchor(vm, thread, anchor) || !walk_anchored(vm, copy, anchor.frame, sample->walk))
        return false;
    sample->end.walked++;
    /* What lies beyond the oldest frame is the thread's own data, which the kernel changes. */
    if (memcmp(copy->bytes, again, MIN(copy->reached - copy->start, copy->size)) != 0)
        return false;
    return !sample->walk->has_read_heap ||
           mount_is_unchanged(sample, thread, &mount, copy->reached);
}

static bool read_with_frames(Sample *sample, Thread *thread, Anchor anchor) {
    if (!range_has(thread->stack_range, anchor.frame.sp))
        return false;
    StackCopy copy = {.start = anchor.frame.sp - ARCH_LINK_BYTES};
    /* If its frames have grown beyond their known end, this try fails and the next takes all. */
    Address end = thread->frames_end > copy.start ? thread->frames_end : thread->stack_range.end;
    thread->frames_end = 0;
    copy.is_cut = end - copy.start > MOST_STACK_BYTES;
    copy.size = MIN(end - copy.start, MOST_STACK_BYTES);
    g_autofree uint8_t *bytes = g_malloc(2 * copy.size);
    copy.bytes = bytes;
    memory_copy(&sample->vm->memory, copy.start, bytes, copy.size);
    /* Between the copies, so that the state belongs to the stack. */
    JavaState before = thread->state;
    facts_read_state(sample, thread);
    bool is_familiar = anchor.frame.sp == thread->waited_at && thread->state == before &&
                       !thread->carried_id && vm_is_ok(sample->vm);
    thread->waited_at = 0;
    if (!(is_familiar && walks_as_before(sample, thread, anchor, &copy)) &&
        !walk_if_steady(sample, thread, anchor, &copy, bytes + copy.size))
        return false;
    thread->frames_end = sample->walk->is_truncated ? 0 : copy.reached;
    return true;
}

static bool read_without_frames(Sample *sample, Thread *thread) {
    facts_read_state(sample, thread);
    sample->walk->depth = sample->walk->monitor_count = 0;
    sample->walk->is_carrier = false;
    Anchor after = read_anchor_again(sample->vm, thread);
    return !after.frame.sp && after.state != vm_constant(sample->vm, THREAD_IN_JAVA);
}

static Outcome try_to_read(Sample *sample, Thread *thread) {
    Vm *vm = sample->vm;
    Moment before = moment_now();
    Anchor anchor = read_anchor(vm, thread);
    if (anchor.state == vm_constant(vm, THREAD_IN_JAVA))
        return OUTCOME_RUNNING;
    if (anchor.state <= vm_constant(vm, THREAD_IS_NEW) || !facts_find_object(sample, thread))
        return vm_is_ok(vm) ? OUTCOME_ABSENT : OUTCOME_UNREAD;
    thread->is_blocked_in_vm = anchor.state == vm_constant(vm, THREAD_IS_BLOCKED);
    facts_read_identity(sample, thread);
    if (!(anchor.frame.sp ? read_with_frames(sample, thread, anchor)
                          : read_without_frames(sample, thread)))
        return OUTCOME_UNREAD;
    if (!sample->walk->is_carrier && !sample->walk->is_truncated)
        thread->carried_id = 0;
    thread_keep_walk(thread, sample->reply, sample->walk);
    facts_read_held_locks(sample, thread);
    if (!vm_is_ok(vm))
        return OUTCOME_UNREAD;
    texts_read(sample, thread, before, sample->stamp);
    /* A virtual thread's monitors may lie in the heap, which moves. */
    thread->is_stack_kept = !sample->walk->is_carrier && !(thread->lacks & 1U << LACK_CHANGED);
    thread->waited_at = thread->stack ? anchor.frame.sp : 0;
    thread->native_top = anchor.state == vm_constant(vm, THREAD_IN_NATIVE) ? anchor.frame.sp : 0;
    return vm_is_ok(vm) ? OUTCOME_READ : OUTCOME_UNREAD;
}

void waiting_read(Sample *sample, Thread *thread) {
    thread->is_running = false;
    thread->walked_in = sample->number;
    thread->native_top = 0;
    thread->native_stack = NULL;
    thread->outcome = OUTCOME_UNREAD;
    for (int i = 0; i < TRIES && thread->outcome == OUTCOME_UNREAD; i++) {
        if (i)
            waiting_begin(sample->vm, thread);
        thread->outcome = try_to_read(sample, thread);
        thread->stamp = sample->stamp;
        if (thread->outcome == OUTCOME_RUNNING)
            break;
        if (!sample_heap_held_still(sample)) {
            thread->outcome = OUTCOME_UNREAD;
            g_clear_pointer(&thread->name, g_free);
        }
    }
    thread->is_stack_kept &= thread->outcome == OUTCOME_READ;
}

static bool needs_refresh(const Sample *sample, const Thread *thread) {
    const Wait *wait = &thread->wait;
    /* notify() changes a state, and an owner changes, without the thread. */
    if (wait->lock.use == USE_WAITS_ON || wait->can_be_owned || thread->state == JAVA_CLASS_INIT)
        return true;
    if (thread->stamp == HEAP_IS_MOVING || (thread->id + sample->number) % SAMPLES_PER_NAME == 0)
        return true;
    return (wait->lock.object || thread->monitor_count) &&
           (thread->stamp != sample->stamp || heap_moves_concurrently(sample->vm));
}

bool waiting_refresh(Sample *sample, Thread *thread) {
    Vm *vm = sample->vm;
    if (!needs_refresh(sample, thread))
        return true;
    waiting_begin(vm, thread);
    if (read_anchor(vm, thread).state == vm_constant(vm, THREAD_IN_JAVA) ||
        !facts_find_object(sample, thread))
        return false;
    facts_read_identity(sample, thread);
    facts_read_state(sample, thread);
    for (unsigned i = 0; i < thread->monitor_count; i++)
        thread->monitors[i].bits = memory_word(&vm->memory, thread->monitors[i].slot);
    facts_read_held_locks(sample, thread);
    thread->stamp = sample->stamp;
    return vm_is_ok(vm) && sample_heap_held_still(sample) &&
           task_stood_still(thread->progress, task_progress(&thread->task));
}

bool waiting_is_unchanged(Sample *sample, const Thread *thread) {
    Thread now = {.address = thread->address};
    memory_begin(&sample->vm->memory);
    if (facts_find_object(sample, &now))
        facts_read_state(sample, &now);
    bool is_same_lock = thread->wait.monitor ? now.wait.monitor == thread->wait.monitor
                                             : now.wait.lock.object == thread->wait.lock.object;
    return vm_is_ok(sample->vm) && is_same_lock && now.wait.owner_seen == thread->wait.owner_seen;
}
