/* ZGC mends a reference only when the application loads it, or the next cycle marks it. So what a
 * waiting thread refers to stays stale for long, and the reader does the load barrier's work. */
#pragma once

#include "attach/reader/hotspot/vm.h"

typedef struct Zgc Zgc;

/* NULL if its tables are not as expected. Free it with g_free(). */
Zgc *zgc_open(Vm *vm, const VmTables *tables);

Address zgc_resolve(Vm *vm, uint64_t pointer);

/* Generational ZGC does not colour what is on a stack, so whether that is stale cannot be seen. It
 * is taken to be stale if an object has moved from there; a caller checks what it finds. */
Address zgc_resolve_on_stack(Vm *vm, uint64_t pointer);
