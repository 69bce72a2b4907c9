#include "attach/reader/native/unwind.h"

enum { MOST_SEARCHED_BYTES = 128 * 1024, MOST_ARGUMENT_BYTES = 64 };

/* For a function that needs its fp, when no callee has saved that. Its prologue gives the size of
 * its frame, unless it has since pushed arguments or called alloca(). Further up, the locals can
 * hold old return addresses, so only a call of this very function counts. */
static Address find_frame_pointer(Vm *vm, Registers frame, UnwindRule rule, Address top) {
    if (!rule.into_function)
        return 0;
    Address function = frame.pc - 1 - rule.into_function;
    Address lowest = frame.sp + arch_c_locals_bytes(vm, function) - rule.lowest_saved;
    lowest -= ARCH_LINK_BYTES;
    for (Address fp = lowest; fp < top && fp - lowest < MOST_SEARCHED_BYTES && vm_is_ok(vm);
         fp += sizeof fp) {
        Address pc = memory_word(&vm->memory, fp + ARCH_LINK_BYTES - ARCH_RETURN_BYTES);
        bool is_near = fp - lowest <= MOST_ARGUMENT_BYTES;
        if (fp + ARCH_LINK_BYTES == top)
            return is_near ? fp : 0;
        Address callee = arch_callee(vm, pc);
        if (callee == function || (callee && is_near))
            return fp;
    }
    return 0;
}

/* The caller, or a frame without a pc. */
static Registers leave(Vm *vm, Registers frame, UnwindRule rule, Address top) {
    if (rule.is_from_fp && !frame.fp)
        frame.fp = find_frame_pointer(vm, frame, rule, top);
    Address sp = (rule.is_from_fp ? frame.fp : frame.sp) + rule.caller_sp;
    if (!rule.is_known || sp <= frame.sp || sp > top)
        return (Registers){0};
    return (Registers){.pc = memory_word(&vm->memory, sp - ARCH_RETURN_BYTES),
                       .sp = sp,
                       .fp =
                           rule.saved_fp ? memory_word(&vm->memory, sp + rule.saved_fp) : frame.fp};
}

unsigned unwind(Vm *vm, Libraries *libraries, Registers frame, Address top,
                Frame *frames[MOST_C_FRAMES]) {
    unsigned depth = 0;
    while (frame.pc && !code_contains(vm, frame.pc) && depth < MOST_C_FRAMES - 1) {
        const NativeSite *site = libraries_site(libraries, frame.pc);
        if (!site)
            break;
        frames[depth++] = site->frame;
        frame = leave(vm, frame, site->rule, top);
    }
    if (!code_contains(vm, frame.pc))
        frames[depth++] = method_native_frame(vm, "...", "");
    return depth;
}
