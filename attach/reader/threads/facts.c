#include "attach/reader/threads/facts.h"

#include "attach/reader/threads/locked.h"
#include "attach/reader/threads/owners.h"

/* Bits of Thread.threadStatus, as JVM TI defines them. */
enum {
    STATUS_TERMINATED = 0x2,
    STATUS_RUNNABLE = 0x4,
    STATUS_WAITING = 0x10,
    STATUS_TIMED_WAITING = 0x20,
    STATUS_IN_OBJECT_WAIT = 0x100,
    STATUS_PARKED = 0x200,
    STATUS_BLOCKED = 0x400,
    STATUS_ALL = 0x7f7,
};

enum { NAME_CHARACTERS = READER_TEXT_BYTES, FIRST_JDK_WITH_MONITOR_HANDLES = 16 };

static JavaField thread_field(Vm *vm, const char *name) {
    return class_field(vm, class_at(vm, vm->thread_class), name);
}

uint64_t facts_thread_field(Vm *vm, Address object, const char *name) {
    return object_read(vm, object, thread_field(vm, name));
}

/* From JDK 19 a platform thread has some of its fields in another object. */
static uint64_t platform_field(Vm *vm, Address object, const char *name) {
    JavaField holder = thread_field(vm, "holder");
    return holder.offset ? object_get(vm, object_read(vm, object, holder), name)
                         : facts_thread_field(vm, object, name);
}

bool facts_find_object(Sample *sample, Thread *thread) {
    Vm *vm = sample->vm;
    bool has_stayed = thread->object && thread->found_in == sample->stamp &&
                      sample->stamp != HEAP_IS_MOVING && !heap_moves_concurrently(vm);
    if (has_stayed && facts_thread_field(vm, thread->object, "eetop") == thread->address)
        return true;
    thread->object = object_in_vm(vm, THREAD_OBJECT, thread->address);
    thread->found_in = vm_is_ok(vm) ? sample->stamp : HEAP_IS_MOVING;
    Address owner = facts_thread_field(vm, thread->object, "eetop");
    if (owner && owner != thread->address)
        vm_fail(vm);
    return owner;
}

Address facts_mounted_object(Sample *sample, const Thread *thread) {
    Vm *vm = sample->vm;
    if (!vm_has(vm, THREAD_MOUNTED) || sample->stamp == HEAP_IS_MOVING)
        return 0;
    Address mounted = object_in_vm(vm, THREAD_MOUNTED, thread->address);
    return mounted == thread->object ? 0 : mounted;
}

/* If the Thread has moved, another object may have its place, and any string at all for a name. */
static bool is_still_there(Vm *vm, const Thread *thread, int64_t id) {
    memory_refresh(&vm->memory);
    if (thread->address && object_in_vm(vm, THREAD_OBJECT, thread->address) != thread->object)
        return false;
    return class_is_a(vm, object_class(vm, thread->object), "java.lang.Thread") &&
           (int64_t)facts_thread_field(vm, thread->object, "tid") == id;
}

/* A concurrent collector may take the string away during one read, but not alike during two. */
static char *read_name(Vm *vm, const Thread *thread, int64_t id) {
    g_autofree char *name =
        object_string(vm, facts_thread_field(vm, thread->object, "name"), NAME_CHARACTERS);
    if (!heap_moves_concurrently(vm) || !g_strcmp0(name, thread->name))
        return g_steal_pointer(&name);
    memory_refresh(&vm->memory);
    g_autofree char *again =
        object_string(vm, facts_thread_field(vm, thread->object, "name"), NAME_CHARACTERS);
    return g_strcmp0(name, again) == 0 && is_still_there(vm, thread, id) ? g_steal_pointer(&name)
                                                                         : NULL;
}

void facts_read_identity(Sample *sample, Thread *thread) {
    Vm *vm = sample->vm;
    int64_t id = (int64_t)facts_thread_field(vm, thread->object, "tid");
    Address name_object = facts_thread_field(vm, thread->object, "name");
    bool is_known = thread->name && id == thread->id;
    if (is_known && (sample->stamp == HEAP_IS_MOVING ||
                     (name_object == thread->name_object && thread->stamp == sample->stamp)))
        return;
    g_autofree char *name = read_name(vm, thread, id);
    bool is_daemon = is_known          ? thread->is_daemon
                     : thread->address ? platform_field(vm, thread->object, "daemon")
                                       : true;
    if (id <= 0 || (name_object && !name) || !vm_is_ok(vm)) {
        vm_fail(vm);
        return;
    }
    g_free(thread->name);
    thread->name = g_steal_pointer(&name);
    thread->name_object = name_object;
    thread->id = id;
    thread->is_daemon = is_daemon;
}

static Lock describe_lock(Sample *sample, LockUse use, Address object, unsigned depth) {
    const Class *class = object_class(sample->vm, object);
    if (!class)
        return (Lock){0};
    const Class *mirrored = g_str_equal(class->name, "java.lang.Class")
                                ? object_mirrored_class(sample->vm, object)
                                : NULL;
    g_autofree char *long_name =
        mirrored ? g_strconcat(class->name, " for ", mirrored->name, NULL) : NULL;
    return (Lock){use, depth, object, reply_class_name(sample->reply, long_name ?: class->name)};
}

void facts_set_wait(Sample *sample, Thread *thread, LockUse use, Address object, Address monitor) {
    Vm *vm = sample->vm;
    Wait *wait = &thread->wait;
    *wait = (Wait){.lock = describe_lock(sample, use, object, 0), .monitor = monitor};
    wait->can_be_owned = use == USE_PARKS_ON
                             ? class_is_a(vm, object_class(vm, object),
                                          "java.util.concurrent.locks.AbstractOwnableSynchronizer")
                             : use == USE_ENTERS && object;
    wait->owner_seen = wait->can_be_owned ? lock_owner(vm, wait) : 0;
}

static void wait_for_monitor(Sample *sample, Thread *thread, LockUse use, Address monitor) {
    Vm *vm = sample->vm;
    Address slot = vm_at(vm, MONITOR_OBJECT, monitor);
    if (vm->layout.jdk >= FIRST_JDK_WITH_MONITOR_HANDLES)
        slot = memory_word(&vm->memory, slot);
    facts_set_wait(sample, thread, use, object_load(vm, slot, REFERENCE_IN_VM), monitor);
}

static JavaState state_of(uint64_t status) {
    return status & STATUS_BLOCKED         ? JAVA_BLOCKED
           : status & STATUS_TIMED_WAITING ? JAVA_TIMED_WAITING
           : status & STATUS_WAITING       ? JAVA_WAITING
           : status & STATUS_RUNNABLE      ? JAVA_RUNNABLE
           : status & STATUS_TERMINATED    ? JAVA_TERMINATED
                                           : JAVA_NEW;
}

void facts_read_state(Sample *sample, Thread *thread) {
    Vm *vm = sample->vm;
    Address pending = vm_get(vm, THREAD_PENDING_MONITOR, thread->address);
    Address waiting = vm_get(vm, THREAD_WAITING_MONITOR, thread->address);
    uint64_t status = platform_field(vm, thread->object, "threadStatus");
    if (status & ~STATUS_ALL)
        vm_fail(vm);
    thread->state = state_of(status);
    /* The JVM's own wait for a class leaves the status as it was. */
    if (thread->state == JAVA_RUNNABLE && waiting && thread->is_blocked_in_vm)
        thread->state = JAVA_CLASS_INIT;

    Address mounted = facts_mounted_object(sample, thread);
    thread->carried_id = (int64_t)facts_thread_field(vm, mounted, "tid");
    thread->wait = (Wait){0};
    if (sample->stamp == HEAP_IS_MOVING)
        return;
    if (status & STATUS_BLOCKED && (pending || waiting))
        wait_for_monitor(sample, thread, USE_ENTERS, pending ?: waiting);
    else if (status & STATUS_IN_OBJECT_WAIT && waiting)
        wait_for_monitor(sample, thread, USE_WAITS_ON, waiting);
    else if (status & STATUS_PARKED)
        facts_set_wait(sample, thread, USE_PARKS_ON,
                       facts_thread_field(vm, mounted ?: thread->object, "parkBlocker"), 0);
}

/* A frame has the monitor from when it begins to enter it. */
static bool may_be_entering(const Thread *thread) {
    bool is_in_java_method = thread->stack->frames[0]->line != READER_LINE_NATIVE_METHOD;
    return is_in_java_method && !thread->is_running && thread->state != JAVA_CLASS_INIT &&
           thread->monitors[0].depth == 0;
}

void facts_read_held_locks(Sample *sample, Thread *thread) {
    thread->held_count = 0;
    if (!thread->monitor_count || sample->stamp == HEAP_IS_MOVING)
        return;
    const Lock *wanted = &thread->wait.lock;
    bool is_released = wanted->use == USE_ENTERS || wanted->use == USE_WAITS_ON;
    thread->held = g_renew(Lock, thread->held, thread->monitor_count);
    for (unsigned i = may_be_entering(thread); i < thread->monitor_count; i++) {
        const FrameMonitor *monitor = &thread->monitors[i];
        Address object = locked_in_frame(sample->vm, thread, monitor);
        Lock lock = describe_lock(sample, USE_HOLDS, object, monitor->depth);
        if (!locked_has_stayed(sample->vm, thread, monitor, object))
            vm_fail(sample->vm);
        if (lock.object && !(is_released && object == wanted->object))
            thread->held[thread->held_count++] = lock;
    }
}
