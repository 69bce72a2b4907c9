#include "attach/reader/threads/locked.h"

#include "attach/reader/hotspot/zgc.h"

enum { MARK_UNLOCKED = 1, LOCK_STACK_SLOTS = 8 };

typedef struct {
    uint64_t mark;
    const Class *class; /* NULL unless a locked object is there */
} Header;

/* A place that an object has left may hold anything. */
static Header read_header(Vm *vm, Address object) {
    Header header = {.mark = memory_word(&vm->memory, object)};
    header.class = header.mark % 4 == MARK_UNLOCKED ? NULL : object_class(vm, object);
    bool is_sound = vm_is_ok(vm);
    memory_begin(&vm->memory);
    return is_sound ? header : (Header){0};
}

/* A page that was emptied keeps its bytes until it is used again, so equal headers are taken for
 * one object. With lightweight locking they can also be two, of one class. */
static Address choose_locked(Vm *vm, Address stayed, Address moved) {
    Header here = read_header(vm, stayed), there = read_header(vm, moved);
    if (here.class && there.class)
        return here.class == there.class && here.mark == there.mark ? moved : 0;
    return there.class ? moved : here.class ? stayed : 0;
}

/* A running thread's frames are a copy from earlier, and a virtual thread's may be in the heap. */
static bool is_on_live_stack(const Thread *thread, const FrameMonitor *monitor) {
    return !thread->is_running && range_has(thread->stack_range, monitor->slot);
}

/* Under generational ZGC, the same bits may mean an object that has moved away, or one that has
 * come to that place. The stack's colour says which. Without it, the locked one is meant. */
Address locked_in_frame(Vm *vm, const Thread *thread, const FrameMonitor *monitor) {
    Address moved = object_decode(vm, monitor->bits, monitor->form);
    if (!vm->zgc || !vm->flags.generational_zgc || monitor->form != REFERENCE_ON_STACK ||
        moved == monitor->bits || !vm_is_ok(vm))
        return moved;
    if (is_on_live_stack(thread, monitor)) {
        StackColour stack = zgc_stack_colour(vm, thread->address);
        if (monitor->slot < stack.end)
            return zgc_resolve(vm, arch_colour(monitor->bits, stack.colour));
    }
    return choose_locked(vm, monitor->bits, moved);
}

bool locked_has_stayed(Vm *vm, const Thread *thread, const FrameMonitor *monitor, Address object) {
    if (!vm->zgc)
        return true;
    memory_refresh(&vm->memory);
    return locked_in_frame(vm, thread, monitor) == object &&
           (!is_on_live_stack(thread, monitor) ||
            memory_word(&vm->memory, monitor->slot) == monitor->bits);
}

bool locked_on_lock_stack(Vm *vm, const Thread *thread, Address object) {
    uint64_t colour = zgc_stack_colour(vm, thread->address).colour;
    Address stack = vm_at(vm, THREAD_LOCK_STACK, thread->address);
    Address top = thread->address + vm_get(vm, LOCK_STACK_TOP, stack);
    Address slot = vm_at(vm, LOCK_STACK_BASE, stack);
    for (int i = 0; i < LOCK_STACK_SLOTS && slot < top; i++, slot += sizeof slot) {
        uint64_t bits = memory_word(&vm->memory, slot);
        if (object == (colour ? zgc_resolve(vm, arch_colour(bits, colour))
                              : object_decode(vm, bits, REFERENCE_ON_STACK)))
            return true;
    }
    return false;
}
