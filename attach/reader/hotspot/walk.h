/* From a copy of a stack to its Java frames. A walk succeeds only if it comes to the thread's first
 * call, through call sites alone, or to the limit of depth. */
#pragma once

#include "attach/reader/hotspot/objects.h"
#include "attach/reader/hotspot/x86_64.h"

/* A frame's reference to an object that it has locked, or is about to. */
typedef struct {
    Address slot; /* where it is in the JVM */
    uint64_t bits;
    uint16_t form; /* a ReferenceForm */
    uint16_t depth;
} FrameMonitor;

typedef struct {
    const char *method;
    unsigned index;         /* 0 is `this` */
    FrameMonitor reference; /* its bits are 0 if the compiler has not kept it */
} FrameArgument;

enum { WALK_ARGUMENTS = 64 };

typedef struct {
    Frame *frames[READER_FRAMES]; /* innermost first */
    unsigned depth;
    bool is_truncated;
    Address
        first_call; /* unless truncated: the frame through which the JVM has called the oldest */
    FrameMonitor monitors[READER_LOCKS]; /* newest first */
    unsigned monitor_count;
    bool is_carrier;     /* a virtual thread's frames are on top */
    Address carrier_sp;  /* then where the carrier's own frames begin */
    bool has_read_heap;  /* some of those frames came from the heap */
    Address stack_chunk; /* set by the caller: the newest of the mounted virtual thread, or 0 */

    GHashTable *wanted; /* set by the caller: from a method to a bit for each argument; or NULL */
    FrameArgument arguments[WALK_ARGUMENTS]; /* those that are references, innermost first */
    unsigned argument_count;
} Walk;

/* Of a thread that has left Java code. `anchor` is its last Java frame. */
bool walk_anchored(Vm *vm, StackCopy *stack, Registers anchor, Walk *walk);

/* Of a thread that the kernel has interrupted, anywhere. Its innermost frame has no monitors. */
bool walk_interrupted(Vm *vm, StackCopy *stack, SampledRegisters registers, Walk *walk);

/* Of a virtual thread that is not mounted: the frames in walk->stack_chunk and its parents. */
bool walk_frozen(Vm *vm, Walk *walk);
