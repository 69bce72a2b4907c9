#include "attach/reader/threads/running.h"

#include <errno.h>

#include "attach/reader/kernel/perf.h"
#include "attach/reader/requests/texts.h"
#include "attach/reader/threads/facts.h"
#include "attach/reader/threads/mount.h"
#include "attach/reader/threads/waiting.h"

enum {
    /* Each has a ring of locked memory. It stays open, as the same threads tend to run again. */
    SLOTS = 32,
    IDLE_SAMPLES = 100,
    TRIES = 8,
    /* Sleeps double, as to wake for each sample would cost more than to walk it. */
    FIRST_SLEEP_US = 200,
    LONGEST_SLEEP_US = 12800,
    /* From then on, a thread that gives no sample is looked at: it may have begun to wait. */
    LOOKING_SLEEP_US = 3200,
};

typedef struct {
    Thread *thread;
    PerfEvent *event;
    bool is_armed;
    unsigned tries;
    uint64_t used_in; /* the sample */
    Mount mount;      /* when it was armed */
    HeapStamp stamp;
    Moment armed_at;
} Slot;

struct Running {
    Slot slots[SLOTS];
    GQueue queue; /* of threads that have no slot yet */
    uint8_t stack[PERF_RING_BYTES];
};

Running *running_new(void) {
    return g_new0(Running, 1);
}

static void clear_slot(Slot *slot) {
    g_clear_pointer(&slot->event, perf_close);
    mount_clear(&slot->mount);
    *slot = (Slot){0};
}

void running_free(Running *running) {
    for (int i = 0; i < SLOTS; i++)
        clear_slot(&running->slots[i]);
    g_free(running);
}

void running_forget(Running *running, const Thread *thread) {
    for (int i = 0; i < SLOTS; i++) {
        if (running->slots[i].thread == thread)
            clear_slot(&running->slots[i]);
    }
}

static void arm(Sample *sample, Slot *slot) {
    mount_clear(&slot->mount);
    memory_begin(&sample->vm->memory);
    if (vm_has(sample->vm, THREAD_MOUNTED) && facts_find_object(sample, slot->thread))
        slot->mount = mount_read(sample, slot->thread);
    slot->stamp = sample->stamp;
    slot->armed_at = moment_now();
    slot->is_armed = slot->tries++ < TRIES && perf_arm(slot->event);
}

/* The thread's own, or else the one that has been idle longest. */
static Slot *choose_slot(Running *running, const Thread *thread, bool must_be_open) {
    Slot *best = NULL;
    for (Slot *slot = running->slots; slot < running->slots + SLOTS; slot++) {
        if (slot->thread == thread)
            return slot;
        if (!slot->is_armed && (slot->event || !must_be_open) &&
            (!best || slot->used_in < best->used_in))
            best = slot;
    }
    return best;
}

static int count_armed(const Running *running) {
    int count = 0;
    for (int i = 0; i < SLOTS; i++)
        count += running->slots[i].is_armed;
    return count;
}

static Slot *open_slot(Slot *slot, Thread *thread) {
    if (!slot || slot->thread == thread)
        return slot;
    clear_slot(slot);
    slot->event = perf_open(thread->task.tid);
    slot->thread = slot->event ? thread : NULL;
    return slot->event ? slot : NULL;
}

/* False if it must wait for a slot. */
static bool start(Running *running, Sample *sample, Thread *thread) {
    if (!thread->task.tid || sample->end.sampling_error)
        return true;
    errno = ENOMEM;
    Slot *slot = open_slot(choose_slot(running, thread, false), thread);
    if (!slot && errno == ENOMEM) /* the limit of locked memory may allow fewer rings */
        slot = open_slot(choose_slot(running, thread, true), thread);
    if (!slot && errno == ENOMEM && count_armed(running))
        return false;
    if (!slot) {
        sample->end.sampling_error = errno == ESRCH ? 0 : errno;
        return true;
    }
    slot->tries = 0;
    slot->used_in = sample->number;
    arm(sample, slot);
    return true;
}

void running_add(Running *running, Sample *sample, Thread *thread) {
    if (!start(running, sample, thread))
        g_queue_push_tail(&running->queue, thread);
}

/* A virtual thread may have gone on since the sample. Its older frames are then left out. */
static bool walk_sample(Sample *sample, const Slot *slot, SampledRegisters registers,
                        StackCopy *stack, bool *is_mounted) {
    Walk *walk = sample->walk;
    walk->stack_chunk = slot->mount.chunk;
    bool is_walked = walk_interrupted(sample->vm, stack, registers, walk);
    *is_mounted = mount_is_unchanged(sample, slot->thread, &slot->mount, stack->reached);
    if (!walk->has_read_heap || (is_walked && *is_mounted))
        return is_walked;
    walk->stack_chunk = 0;
    return walk_interrupted(sample->vm, stack, registers, walk);
}

/* Old frames, left over among a C function's locals, can look like a whole stack. But that begins
 * at another place than the thread's. So a new place counts only when a second sample agrees. */
static bool begins_as_before(Thread *thread, const Walk *walk) {
    if (walk->is_truncated || walk->first_call == thread->first_call)
        return true;
    thread->first_call = walk->first_call;
    return false;
}

static bool use_sample(Sample *sample, const Slot *slot, SampledRegisters registers,
                       StackCopy *stack) {
    Vm *vm = sample->vm;
    Thread *thread = slot->thread;
    bool is_mounted;
    sample_heap_held_still(sample);
    if (!range_has(thread->stack_range, registers.sp) ||
        !walk_sample(sample, slot, registers, stack, &is_mounted) ||
        !begins_as_before(thread, sample->walk))
        return false;
    sample->end.walked++;
    memory_begin(&vm->memory);
    if (!facts_find_object(sample, thread))
        return false;
    facts_read_identity(sample, thread);
    bool is_carrier = sample->walk->is_carrier && is_mounted;
    thread->carried_id =
        is_carrier ? (int64_t)facts_thread_field(vm, slot->mount.thread, "tid") : 0;
    if (!vm_is_ok(vm))
        return false;
    thread->is_running = true;
    thread->is_blocked_in_vm = false;
    thread->native_top = 0;
    thread->state = JAVA_RUNNABLE;
    thread->wait = (Wait){0};
    thread_keep_walk(thread, sample->reply, sample->walk);
    facts_read_held_locks(sample, thread);
    /* The copy has the addresses that objects had then. */
    if (!vm_is_ok(vm) || slot->stamp != sample->stamp)
        thread->held_count = 0;
    texts_read(sample, thread, slot->armed_at, slot->stamp);
    thread->stamp = sample->stamp;
    if (sample_heap_held_still(sample))
        return true;
    g_clear_pointer(&thread->name, g_free);
    return false;
}

/* True if it has left Java code, and has been read there. */
static bool has_stopped(Sample *sample, Thread *thread) {
    waiting_begin(sample->vm, thread);
    waiting_read(sample, thread);
    if (thread->outcome == OUTCOME_UNREAD)
        thread->outcome = OUTCOME_RUNNING;
    return thread->outcome != OUTCOME_RUNNING;
}

static void serve_slot(Running *running, Sample *sample, Slot *slot, bool is_time_to_look) {
    SampledRegisters registers;
    StackCopy stack;
    if (perf_take(slot->event, running->stack, &registers, &stack)) {
        slot->is_armed = false;
        if (use_sample(sample, slot, registers, &stack))
            slot->thread->outcome = OUTCOME_READ;
        else if (!has_stopped(sample, slot->thread))
            arm(sample, slot);
    } else if (is_time_to_look && has_stopped(sample, slot->thread)) {
        perf_disarm(slot->event);
        slot->is_armed = false;
    }
}

static void end_sample(Running *running, Sample *sample) {
    g_queue_clear(&running->queue);
    for (Slot *slot = running->slots; slot < running->slots + SLOTS; slot++) {
        if (slot->is_armed)
            perf_disarm(slot->event);
        slot->is_armed = false;
        if (slot->event && sample->number - slot->used_in > IDLE_SAMPLES)
            clear_slot(slot);
    }
}

static void start_queued(Running *running, Sample *sample) {
    for (Thread *next; (next = g_queue_peek_head(&running->queue)) &&
                       count_armed(running) < SLOTS &&
                       (has_stopped(sample, next) || start(running, sample, next));)
        g_queue_pop_head(&running->queue);
}

void running_collect(Running *running, Sample *sample) {
    int64_t deadline_us = g_get_monotonic_time() + sample->request.patience_ms * INT64_C(1000);
    for (int64_t sleep_us = FIRST_SLEEP_US; count_armed(running);
         sleep_us = MIN(2 * sleep_us, LONGEST_SLEEP_US)) {
        g_usleep(sleep_us);
        bool is_last = g_get_monotonic_time() >= deadline_us;
        for (Slot *slot = running->slots; slot < running->slots + SLOTS; slot++) {
            if (slot->is_armed)
                serve_slot(running, sample, slot, is_last || sleep_us >= LOOKING_SLEEP_US);
        }
        if (is_last)
            break;
        start_queued(running, sample);
    }
    end_sample(running, sample);
}
