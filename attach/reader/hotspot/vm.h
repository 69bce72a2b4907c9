/* One HotSpot JVM: what is fixed for its life, and the parts of the reader that remember the rest.
 */
#pragma once

#include "attach/reader/hotspot/layout.h"
#include "attach/reader/protocol.h"

enum { MOST_CODE_HEAPS = 4 };

typedef struct {
    Address start, end;
} Range;

static inline bool range_has(Range range, Address address) {
    return range.start <= address && address < range.end;
}

typedef struct {
    Range code;
    Address segments; /* a byte for each: how many to go back, towards the start of its block */
    unsigned shift;
} CodeHeap;

/* Of -XX flags. One that this JVM lacks is 0. */
typedef struct {
    uint32_t compressed_oops, compressed_classes, compact_headers, monitor_table;
    uint32_t zgc, generational_zgc, shenandoah;
    uint32_t attach_is_disabled, counted_loop_safepoints, debug_non_safepoints;
    uint32_t depth_limit;
} VmFlags;

typedef struct {
    Address base;
    unsigned shift;
} Compression;

typedef struct Vm {
    Memory memory;
    Layout layout;
    VmFlags flags;
    Address heap, thread_class, call_stub_return;
    Compression oops, class_pointers;
    Range interpreter;
    CodeHeap code_heaps[MOST_CODE_HEAPS];

    struct Zgc *zgc; /* NULL under another collector */
    struct Classes *classes;
    struct Methods *methods;
    struct CodeCache *code;
} Vm;

/* `fd` is /proc/PID/mem. Fills in the greeting, and gives NULL if that names a problem. */
Vm *vm_open(int fd, Address libjvm, ReaderGreeting *greeting);
void vm_free(Vm *vm);

/* Before each sample. Classes and code may have gone since the last one. */
void vm_begin_sample(Vm *vm);

static inline bool vm_has(const Vm *vm, VmFieldId field) {
    return vm->layout.fields[field].size;
}

/* The address of a field. A static one has the base 0. */
static inline Address vm_at(const Vm *vm, VmFieldId field, Address base) {
    return base + vm->layout.fields[field].place;
}

static inline uint64_t vm_get(Vm *vm, VmFieldId field, Address base) {
    return vm_field_read(&vm->memory, vm->layout.fields[field], base);
}

static inline uint64_t vm_size(const Vm *vm, VmTypeId type) {
    return vm->layout.sizes[type];
}

static inline uint64_t vm_constant(const Vm *vm, VmConstantId constant) {
    return vm->layout.constants[constant];
}

static inline bool vm_is_ok(const Vm *vm) {
    return !vm->memory.has_failed;
}

static inline bool vm_fail(Vm *vm) {
    return memory_fail(&vm->memory);
}

/* The text of a Symbol, or of the one in a constant pool; empty on failure. The caller frees it. */
char *vm_symbol(Vm *vm, Address symbol);
char *vm_pool_symbol(Vm *vm, Address pool, uint64_t index);

/* The next number of a stream in UNSIGNED5, the form of scopes, line tables and lists of fields. */
uint32_t vm_stream_number(Vm *vm, Address *position);

static inline uint8_t vm_stream_byte(Vm *vm, Address *position) {
    return memory_number(&vm->memory, (*position)++, 1);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vm, vm_free)
