#include "attach/reader/threads/locked.h"

#include "attach/reader/hotspot/zgc.h"

enum { MARK_UNLOCKED = 1, LOCK_STACK_SLOTS = 8 };

/* NULL unless a locked object is there. A place that an object has left may hold anything. */
static const Class *class_if_locked(Vm *vm, Address object) {
    const Class *class =
        memory_word(&vm->memory, object) % 4 == MARK_UNLOCKED ? NULL : object_class(vm, object);
    class = vm_is_ok(vm) ? class : NULL;
    memory_begin(&vm->memory);
    return class;
}

/* A page that was emptied keeps its bytes until it is used again, so both may be one object. */
static Address choose_locked(Vm *vm, Address stayed, Address moved) {
    const Class *if_stayed = class_if_locked(vm, stayed), *if_moved = class_if_locked(vm, moved);
    if (if_stayed && if_moved)
        return if_stayed == if_moved ? moved : 0;
    return if_moved ? moved : if_stayed ? stayed : 0;
}

/* Under generational ZGC, the same bits may mean an object that has moved away, or one that has
 * come to that place. The stack's colour says which. Without it, the locked one is meant. */
Address locked_in_frame(Vm *vm, const Thread *thread, const FrameMonitor *monitor) {
    Address moved = object_decode(vm, monitor->bits, monitor->form);
    if (!vm->zgc || !vm->flags.generational_zgc || monitor->form != REFERENCE_ON_STACK ||
        moved == monitor->bits || !vm_is_ok(vm))
        return moved;
    if (!thread->is_running && range_has(thread->stack_range, monitor->slot)) {
        StackColour stack = zgc_stack_colour(vm, thread->address);
        if (monitor->slot < stack.end && memory_word(&vm->memory, monitor->slot) == monitor->bits)
            return zgc_resolve(vm, arch_colour(monitor->bits, stack.colour));
    }
    return vm_is_ok(vm) ? choose_locked(vm, monitor->bits, moved) : 0;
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
