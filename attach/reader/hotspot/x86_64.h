/* All that the reader knows of the processor: how frames lie on the stack, and a few numbers.
 * On another processor the reader says so and ends, and jstrata uses dumps. */
#pragma once

#include "attach/reader/hotspot/code.h"
#include "attach/reader/hotspot/stack_copy.h"

#if defined(__x86_64__) && defined(__LP64__)
#define ARCH_IS_SUPPORTED true
#else
#define ARCH_IS_SUPPORTED false
#endif

#define ARCH_AUDIT_NUMBER 0xc000003eU /* AUDIT_ARCH_X86_64 */

enum {
    ARCH_FRAME_POINTER_REGISTER = 10, /* rbp, as HotSpot numbers it */
    ARCH_DWARF_FRAME_POINTER = 6,
    ARCH_DWARF_STACK_POINTER = 7,
    ARCH_DWARF_REGISTERS = 16,
    ARCH_PERF_REGISTERS = 1 << 6 | 1 << 7 | 1 << 8 | 1 << 21,
    ARCH_RETURN_BYTES = 8, /* a frame's return address lies below its sp */
    ARCH_LINK_BYTES = 16,  /* and its saved frame pointer below that */
};

/* What perf_event_open gives for ARCH_PERF_REGISTERS. */
typedef struct {
    Address fp, sp, pc, bcp;
} SampledRegisters;

/* Those of one frame. */
typedef struct {
    Address pc, sp, fp;
    Address fp_slot; /* where a callee has saved fp, or 0 */
} Registers;

typedef struct {
    Address method, bcp;
    Address locals; /* the first; the others lie below it */
    Range monitors; /* BasicObjectLocks, newest first */
} InterpretedFrame;

InterpretedFrame arch_interpreted_frame(const Vm *vm, StackCopy *stack, Address fp);

/* The frame that stands at `sp`, by the link below it. */
Registers arch_frame_at(StackCopy *stack, Address sp);

/* An anchor that has no pc yet stands for a frame that has just made a call. */
Registers arch_anchored_frame(StackCopy *stack, Registers anchor);

/* Each of these gives the caller. */
Registers arch_leave_interpreted(StackCopy *stack, Address fp);
Registers arch_leave_by_frame_pointer(StackCopy *stack, Address fp);

/* The JavaCallWrapper of the frame through which the JVM has called Java code. */
Address arch_call_wrapper(StackCopy *stack, Address fp);

/* In the heap, frames may move, so an interpreted frame's links count words from where they are. */
Address arch_frozen_frame_pointer(Registers frame);

/* For a thread that was interrupted in a compiled method: the caller, and whether the method's
 * frame is whole. Only a whole frame can be in inlined code. */
Registers arch_leave_interrupted(Vm *vm, StackCopy *stack, const Blob *blob, Registers frame,
                                 bool *is_whole);

/* For one that was interrupted in a stub or in C, whose frame pointer may not be set yet: the
 * caller, by the guess numbered `index`. It has no pc if the registers rule that guess out. */
enum { ARCH_GUESSES = 2 };
Registers arch_guess_caller(const Vm *vm, StackCopy *stack, Registers frame, int index);

/* What a C function's prologue subtracts from sp, after it has pushed registers. */
uint32_t arch_c_locals_bytes(Vm *vm, Address function);

/* What the instruction before `pc` calls: 0 if it is no call, or cannot be read, and
 * ARCH_INDIRECT_CALL if its target is not in it. */
enum { ARCH_INDIRECT_CALL = 1 };
Address arch_callee(Vm *vm, Address pc);

/* A reference of generational ZGC, and which collections have moved objects since it was good. */
typedef struct {
    Address address;
    bool missed_young, missed_old;
} ColouredPointer;

ColouredPointer arch_uncolour(uint64_t pointer, uint64_t good_mask);

/* The reverse. 0 if `colour` is not one. */
uint64_t arch_colour(Address address, uint64_t colour);
