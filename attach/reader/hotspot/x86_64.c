#include "attach/reader/hotspot/x86_64.h"

enum {
    WORD = 8,
    STACK_ALIGNMENT = 16,
    /* Below the frame pointer of an interpreted frame. From JDK 9 the last three lie a word lower,
     * after the class. */
    CALLER_SP = 1 * WORD,
    METHOD = 3 * WORD,
    LOCALS = 6 * WORD,
    BCP = 7 * WORD,
    MONITORS = 8 * WORD,
    CALL_WRAPPER = 6 * WORD,
    MOST_RELATIVE_WORDS = 1 << 20,
    PUSH_RBP = 0x55,
    POP_RBP = 0x5d,
};

/* More and more of a frame's pointers to itself have become counts of words from its fp. */
static Address pointer_in_frame(StackCopy *stack, Address fp, unsigned below) {
    uint64_t value = stack_word(stack, fp - below);
    return value + MOST_RELATIVE_WORDS < 2 * MOST_RELATIVE_WORDS ? fp + value * WORD : value;
}

InterpretedFrame arch_interpreted_frame(const Vm *vm, StackCopy *stack, Address fp) {
    unsigned shift = vm->layout.jdk > 8 ? WORD : 0;
    return (InterpretedFrame){
        .method = stack_word(stack, fp - METHOD),
        .bcp = stack_word(stack, fp - BCP - shift),
        .locals = pointer_in_frame(stack, fp, LOCALS + shift),
        .monitors = {pointer_in_frame(stack, fp, MONITORS + shift), fp - MONITORS - shift}};
}

Registers arch_frame_at(StackCopy *stack, Address sp) {
    return (Registers){.pc = stack_word(stack, sp - ARCH_RETURN_BYTES),
                       .sp = sp,
                       .fp = stack_word(stack, sp - ARCH_LINK_BYTES),
                       .fp_slot = sp - ARCH_LINK_BYTES};
}

Registers arch_anchored_frame(StackCopy *stack, Registers anchor) {
    anchor.pc = anchor.pc ?: stack_word(stack, anchor.sp - ARCH_RETURN_BYTES);
    return anchor;
}

Registers arch_leave_by_frame_pointer(StackCopy *stack, Address fp) {
    return arch_frame_at(stack, fp + ARCH_LINK_BYTES);
}

/* An adapter may have made the caller's frame larger. Its sp from before that is kept. */
Registers arch_leave_interpreted(StackCopy *stack, Address fp) {
    Registers caller = arch_leave_by_frame_pointer(stack, fp);
    caller.sp = pointer_in_frame(stack, fp, CALLER_SP);
    return caller;
}

Address arch_call_wrapper(StackCopy *stack, Address fp) {
    return stack_word(stack, fp - CALL_WRAPPER);
}

Address arch_frozen_frame_pointer(Registers frame) {
    return frame.fp_slot + frame.fp * WORD;
}

static Registers leave_without_frame(StackCopy *stack, Registers frame) {
    return (Registers){.pc = stack_word(stack, frame.sp), .sp = frame.sp + WORD, .fp = frame.fp};
}

/* A compiled method pushes rbp and subtracts from rsp, and in the end undoes both. A caller's sp is
 * aligned, so an sp that is not has the return address on top. */
Registers arch_leave_interrupted(Vm *vm, StackCopy *stack, const Blob *blob, Registers frame,
                                 bool *is_whole) {
    *is_whole = false;
    if (frame.sp % STACK_ALIGNMENT)
        return leave_without_frame(stack, frame);
    bool is_entering = frame.pc < blob->frame_complete;
    uint64_t previous = memory_number(&vm->memory, frame.pc - 1, 1);
    if (memory_number(&vm->memory, frame.pc, 1) == POP_RBP ||
        (is_entering && (previous == PUSH_RBP || frame.fp == frame.sp)))
        return arch_frame_at(stack, frame.sp + ARCH_LINK_BYTES);
    Registers caller = arch_frame_at(stack, frame.sp + blob->frame_bytes);
    /* A small frame is made first, and rbp saved in it afterwards. */
    if (is_entering && frame.fp != caller.fp_slot)
        caller = (Registers){.pc = caller.pc, .sp = caller.sp, .fp = frame.fp};
    *is_whole = !is_entering;
    return caller;
}

/* Once a function has made room for its locals, the words on top are left over from older calls. */
Registers arch_guess_caller(const Vm *vm, StackCopy *stack, Registers frame, int index) {
    bool has_no_frame = frame.sp % STACK_ALIGNMENT || code_contains(vm, frame.pc);
    if (index == 0)
        return has_no_frame ? leave_without_frame(stack, frame) : (Registers){0};
    bool has_just_pushed_fp = stack_word(stack, frame.sp) == frame.fp;
    return has_just_pushed_fp ? arch_frame_at(stack, frame.sp + ARCH_LINK_BYTES) : (Registers){0};
}

uint32_t arch_c_locals_bytes(Vm *vm, Address function) {
    enum { PROLOGUE_BYTES = 48, SUB_RSP_BYTE = 0xec8348, SUB_RSP_LONG = 0xec8148 };
    for (Address at = function; at < function + PROLOGUE_BYTES; at++) {
        uint64_t code = memory_word(&vm->memory, at);
        if ((code & 0xffffff) == SUB_RSP_BYTE || (code & 0xffffff) == SUB_RSP_LONG)
            return code >> 24 & ((code & 0xffffff) == SUB_RSP_BYTE ? 0x7f : 0x7fffffff);
    }
    return 0;
}

Address arch_callee(Vm *vm, Address pc) {
    enum { CALL = 0xe8, INDIRECT = 0xff, OPERATION_BITS = 0x38, OPERATION_CALL = 0x10 };
    uint8_t code[WORD];
    if (!vm_is_ok(vm) || !memory_copy(&vm->memory, pc - WORD, code, WORD)) {
        memory_begin(&vm->memory);
        return 0;
    }
    if (code[3] == CALL) {
        int32_t distance;
        memcpy(&distance, code + 4, sizeof distance);
        return pc + distance;
    }
    static const int LENGTHS[] = {2, 3, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(LENGTHS); i++) {
        const uint8_t *call = code + WORD - LENGTHS[i];
        if (call[0] == INDIRECT && (call[1] & OPERATION_BITS) == OPERATION_CALL)
            return ARCH_INDIRECT_CALL;
    }
    return 0;
}

enum { FIRST_COLOUR = 12, COLOURS = 0xf, METADATA_BITS = 16, OLD_TO_OLD = 0x30 };

/* One of bits 12 to 15 is set, and the address begins just above it. Which one it is has a bit for
 * each generation, which flips when that generation begins to move objects. */
ColouredPointer arch_uncolour(uint64_t pointer, uint64_t good_mask) {
    int colour = g_bit_nth_lsf(pointer >> FIRST_COLOUR & COLOURS, -1);
    int good = g_bit_nth_lsf(good_mask >> FIRST_COLOUR & COLOURS, -1);
    if (colour < 0 || !(pointer >> METADATA_BITS))
        return (ColouredPointer){0};
    bool missed_young = (colour ^ good) & 1, missed_old = (colour ^ good) & 2;
    /* The place that an old object has left may since have had young ones, which have moved too. */
    if (missed_old && (pointer & OLD_TO_OLD) == OLD_TO_OLD)
        missed_young = false;
    return (ColouredPointer){pointer >> (FIRST_COLOUR + 1 + colour), missed_young, missed_old};
}

uint64_t arch_colour(Address address, uint64_t colour) {
    if (colour >> METADATA_BITS || __builtin_popcountll(colour >> FIRST_COLOUR) != 1)
        return 0;
    return address << (__builtin_ctzll(colour >> FIRST_COLOUR) + FIRST_COLOUR + 1) | colour;
}
