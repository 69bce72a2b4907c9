#include "attach/reader/hotspot/vm.h"

#include <string.h>

#include "attach/reader/hotspot/classes.h"
#include "attach/reader/hotspot/code.h"
#include "attach/reader/hotspot/methods.h"
#include "attach/reader/hotspot/zgc.h"

enum { MOST_FLAGS = 5000, SYMBOL_BYTES = 1024, MOST_SHIFT = 20 };

char *vm_symbol(Vm *vm, Address symbol) {
    uint64_t length = vm_get(vm, SYMBOL_LENGTH, symbol);
    length = MIN(length, SYMBOL_BYTES);
    const uint8_t *text = memory_view(&vm->memory, vm_at(vm, SYMBOL_BODY, symbol), length);
    if (text && length && !memchr(text, 0, length))
        return g_strndup((const char *)text, length);
    vm_fail(vm);
    return g_strdup("");
}

char *vm_pool_symbol(Vm *vm, Address pool, uint64_t index) {
    Address slot = pool + vm_size(vm, TYPE_POOL) + index * sizeof(Address);
    return vm_symbol(vm, memory_word(&vm->memory, slot));
}

uint32_t vm_stream_number(Vm *vm, Address *position) {
    enum { MOST_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS = 6 };
    uint32_t bias = vm->layout.jdk >= 20; /* since then no byte is 0 */
    uint32_t number = 0;
    for (int i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = vm_stream_byte(vm, position);
        number += (byte - bias) << BITS * i;
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return vm_is_ok(vm) ? number : 0;
}

static void read_flags(Vm *vm) {
    VmFlags *flags = &vm->flags;
    const struct {
        const char *name;
        uint32_t *value;
        size_t size;
    } wanted[] = {
        {"UseCompressedOops", &flags->compressed_oops, 1},
        {"UseCompressedClassPointers", &flags->compressed_classes, 1},
        {"UseCompactObjectHeaders", &flags->compact_headers, 1},
        {"UseObjectMonitorTable", &flags->monitor_table, 1},
        {"UseZGC", &flags->zgc, 1},
        {"ZGenerational", &flags->generational_zgc, 1},
        {"UseShenandoahGC", &flags->shenandoah, 1},
        {"DisableAttachMechanism", &flags->attach_is_disabled, 1},
        {"UseCountedLoopSafepoints", &flags->counted_loop_safepoints, 1},
        {"DebugNonSafepoints", &flags->debug_non_safepoints, 1},
        {"MaxJavaStackTraceDepth", &flags->depth_limit, 4},
    };
    Address row = vm_get(vm, FLAG_TABLE, 0);
    uint64_t count = vm_get(vm, FLAG_COUNT, 0);
    /* The last row is empty. */
    for (uint64_t i = 1; i < MIN(count, MOST_FLAGS); i++, row += vm_size(vm, TYPE_FLAG)) {
        char name[64];
        memory_text(&vm->memory, vm_get(vm, FLAG_NAME, row), name, sizeof name);
        for (size_t k = 0; k < G_N_ELEMENTS(wanted); k++) {
            if (g_str_equal(name, wanted[k].name))
                *wanted[k].value =
                    memory_number(&vm->memory, vm_get(vm, FLAG_VALUE, row), wanted[k].size);
        }
    }
    flags->generational_zgc |= vm->layout.jdk >= 24;
    if (!flags->depth_limit || flags->depth_limit > READER_FRAMES)
        flags->depth_limit = READER_FRAMES;
}

static unsigned read_shift(Vm *vm, VmFieldId field, Address base) {
    uint64_t shift = vm_get(vm, field, base);
    return shift <= MOST_SHIFT ? shift : vm_fail(vm);
}

static CodeHeap read_code_heap(Vm *vm, Address heap) {
    Address space = vm_at(vm, CODE_HEAP_MEMORY, heap);
    return (CodeHeap){.code = {vm_get(vm, SPACE_START, space), vm_get(vm, SPACE_END, space)},
                      .segments = vm_get(vm, SPACE_START, vm_at(vm, CODE_HEAP_SEGMENTS, heap)),
                      .shift = read_shift(vm, CODE_HEAP_SHIFT, heap)};
}

static void find_code(Vm *vm) {
    Address queue = vm_get(vm, INTERPRETER_CODE, 0);
    vm->interpreter.start = vm_get(vm, STUB_QUEUE_START, queue);
    vm->interpreter.end = vm->interpreter.start + vm_get(vm, STUB_QUEUE_SIZE, queue);
    vm->call_stub_return = vm_get(vm, CALL_STUB_RETURN, 0);
    if (vm_has(vm, ONLY_CODE_HEAP)) {
        vm->code_heaps[0] = read_code_heap(vm, vm_get(vm, ONLY_CODE_HEAP, 0));
        return;
    }
    Address list = vm_get(vm, CODE_HEAPS, 0), heaps = vm_get(vm, LIST_DATA, list);
    uint64_t count = vm_get(vm, LIST_LENGTH, list);
    for (uint64_t i = 0; i < MIN(count, MOST_CODE_HEAPS); i++)
        vm->code_heaps[i] = read_code_heap(vm, memory_word(&vm->memory, heaps + i * sizeof heaps));
}

/* Gives NULL, or what is not as expected. */
static const char *read_settings(Vm *vm, const VmTables *tables) {
    read_flags(vm);
    find_code(vm);
    vm->heap = vm_get(vm, HEAP, 0);
    vm->thread_class = vm_get(vm, THREAD_CLASS, 0);
    vm->oops = (Compression){vm_get(vm, OOP_BASE, 0), read_shift(vm, OOP_SHIFT, 0)};
    if (vm->flags.compressed_classes) /* otherwise JDK 25 leaves -1 there */
        vm->class_pointers =
            (Compression){vm_get(vm, CLASS_BASE, 0), read_shift(vm, CLASS_SHIFT, 0)};
    if (!vm_is_ok(vm))
        return "its flags and code cache";
    if (vm->flags.zgc && !(vm->zgc = zgc_open(vm, tables)))
        return "ZGC's forwarding tables";
    vm->classes = classes_new(vm);
    vm->methods = methods_new();
    vm->code = code_cache_new();
    return NULL;
}

/* java.lang.Thread is loaded after the heap, the interpreter and the code cache have been made. */
static ReaderProblem set_up(Vm *vm, Address libjvm, const char **missing) {
    g_autoptr(VmTables) tables = vm_tables_read(&vm->memory, libjvm);
    if (!vm_is_ok(vm))
        *missing = "the tables of its types";
    else if (!(*missing = layout_resolve(&vm->layout, tables, &vm->memory)) &&
             !vm_get(vm, THREAD_CLASS, 0))
        return READER_STARTING;
    *missing = *missing ?: read_settings(vm, tables);
    return *missing ? READER_UNKNOWN_LAYOUT : READER_OK;
}

Vm *vm_open(int fd, Address libjvm, ReaderGreeting *greeting) {
    g_autoptr(Vm) vm = g_new0(Vm, 1);
    vm->memory.fd = fd;
    memory_allow_work(&vm->memory);
    const char *missing = NULL;
    greeting->problem = set_up(vm, libjvm, &missing);
    g_strlcpy(greeting->detail, missing ?: "", sizeof greeting->detail);
    greeting->jdk = vm->layout.jdk;
    greeting->attach_is_disabled = vm->flags.attach_is_disabled != 0;
    greeting->loops_lack_safepoints = !vm->flags.counted_loop_safepoints;
    greeting->knows_inlined_loops = vm->flags.debug_non_safepoints != 0;
    return greeting->problem ? NULL : g_steal_pointer(&vm);
}

void vm_free(Vm *vm) {
    g_clear_pointer(&vm->code, code_cache_free);
    g_clear_pointer(&vm->methods, methods_free);
    g_clear_pointer(&vm->classes, classes_free);
    g_free(vm->zgc);
    g_free(vm);
}

void vm_begin_sample(Vm *vm) {
    memory_allow_work(&vm->memory);
    code_cache_begin_sample(vm->code);
    methods_begin_sample(vm->methods);
    classes_begin_sample(vm->classes);
}
