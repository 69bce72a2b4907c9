/* ZGC mends a reference only when the application loads it, or the next cycle marks it. So what a
 * waiting thread refers to stays stale for long, and the reader does the load barrier's work. */
#pragma once

#include "attach/reader/hotspot/vm.h"

typedef struct Zgc Zgc;

/* NULL if its tables are not as expected. Free it with g_free(). */
Zgc *zgc_open(Vm *vm, const VmTables *tables);

Address zgc_resolve(Vm *vm, uint64_t pointer);

/* Generational ZGC does not colour what is on a stack. This takes such a reference to be stale if
 * an object has moved from there. But a newer one may have that place, so a caller checks. */
Address zgc_resolve_on_stack(Vm *vm, uint64_t pointer);

/* The colour that a thread's references would have. ZGC mends the newest frames first, so the
 * colour holds for the lock stack, and for the slots at addresses less than `end`. */
typedef struct {
    uint64_t colour;
    Address end;
} StackColour;

/* All 0 if it is not known, or under another collector. `thread` is a JavaThread. */
StackColour zgc_stack_colour(Vm *vm, Address thread);
