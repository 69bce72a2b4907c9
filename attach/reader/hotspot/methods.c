#include "attach/reader/hotspot/methods.h"

#include <string.h>

#include "attach/reader/hotspot/classes.h"

enum { HAS_LINE_TABLE = 1, MOST_LINES = 65536, OVERHEAD_BYTES = 48 };

typedef struct {
    Address code;
    uint32_t code_size;
    bool is_native, is_static, has_lines;
    Class *class;
    char *name;
    char *signature;    /* once it has been needed */
    GHashTable *frames; /* bci to Frame */
} Method;

struct Methods {
    GHashTable *methods; /* address to Method, for this sample */
    GHashTable *frames;
    size_t frame_bytes;
};

static void method_free(gpointer data) {
    Method *method = data;
    g_free(method->name);
    g_free(method->signature);
    g_hash_table_unref(method->frames);
    g_free(method);
}

static guint frame_hash(gconstpointer data) {
    const Frame *frame = data;
    return g_str_hash(frame->method) * 31 + (guint)frame->line;
}

static gboolean frames_are_equal(gconstpointer first, gconstpointer second) {
    const Frame *a = first, *b = second;
    return a->line == b->line && g_str_equal(a->method, b->method) && g_str_equal(a->file, b->file);
}

Methods *methods_new(void) {
    Methods *methods = g_new0(Methods, 1);
    methods->methods = g_hash_table_new_full(NULL, NULL, NULL, method_free);
    methods->frames = g_hash_table_new_full(frame_hash, frames_are_equal, g_free, NULL);
    return methods;
}

void methods_free(Methods *methods) {
    g_hash_table_unref(methods->methods);
    g_hash_table_unref(methods->frames);
    g_free(methods);
}

void methods_begin_sample(Methods *methods) {
    g_hash_table_remove_all(methods->methods);
}

size_t methods_frame_bytes(const Methods *methods) {
    return methods->frame_bytes;
}

void methods_forget_frames(Methods *methods) {
    g_hash_table_remove_all(methods->methods);
    g_hash_table_remove_all(methods->frames);
    methods->frame_bytes = 0;
}

static FrameRole role_of(const char *method) {
    if (g_str_has_suffix(method, ".<clinit>"))
        return ROLE_INITIALISER;
    if (g_str_equal(method, "jdk.internal.vm.Continuation.enterSpecial"))
        return ROLE_CONTINUATION_ENTRY;
    return g_str_equal(method, "jdk.internal.vm.Continuation.enter") ? ROLE_CONTINUATION_START
                                                                     : ROLE_NONE;
}

static Frame *intern_frame(Methods *methods, const char *method, const char *file, int32_t line) {
    Frame *frame = g_hash_table_lookup(methods->frames,
                                       &(Frame){.method = method, .file = file, .line = line});
    if (frame)
        return frame;
    size_t method_size = strlen(method) + 1, file_size = strlen(file) + 1;
    frame = g_malloc(sizeof *frame + method_size + file_size);
    char *text = (char *)(frame + 1);
    *frame = (Frame){.method = memcpy(text, method, method_size),
                     .file = memcpy(text + method_size, file, file_size),
                     .line = line,
                     .role = role_of(method)};
    g_hash_table_add(methods->frames, frame);
    methods->frame_bytes += sizeof *frame + method_size + file_size + OVERHEAD_BYTES;
    return frame;
}

static Method *read_method(Vm *vm, Address address) {
    memory_refresh(&vm->memory);
    Address body = vm_get(vm, METHOD_BODY, address), pool = vm_get(vm, BODY_POOL, body);
    Method method = {.is_native = vm_get(vm, METHOD_ACCESS, address) & ACCESS_NATIVE,
                     .is_static = vm_get(vm, METHOD_ACCESS, address) & ACCESS_STATIC,
                     .code = body + vm_size(vm, TYPE_BODY),
                     .code_size = vm_get(vm, BODY_CODE_SIZE, body),
                     .has_lines = vm_get(vm, BODY_FLAGS, body) & HAS_LINE_TABLE};
    g_autofree char *name = vm_pool_symbol(vm, pool, vm_get(vm, BODY_NAME, body));
    method.class = class_at(vm, vm_get(vm, POOL_HOLDER, pool));
    if (!vm_is_ok(vm))
        return NULL;
    method.name = g_strconcat(method.class->name, ".", name, NULL);
    method.frames = g_hash_table_new(NULL, NULL);
    Method *kept = g_memdup2(&method, sizeof method);
    g_hash_table_insert(vm->methods->methods, GSIZE_TO_POINTER(address), kept);
    return kept;
}

static Method *method_at(Vm *vm, Address address) {
    return g_hash_table_lookup(vm->methods->methods, GSIZE_TO_POINTER(address))
               ?: read_method(vm, address);
}

static uint32_t read_change(Vm *vm, Address *position) {
    uint32_t number = vm_stream_number(vm, position);
    return number >> 1 ^ -(number & 1);
}

/* The table follows the bytecodes. A byte holds a small change of both bci and line, and 0xff
 * announces two larger ones. It need not be sorted. */
static int32_t find_line(Vm *vm, const Method *method, uint32_t bci) {
    Address at = method->code + method->code_size;
    uint32_t start = 0, line = 0, best_start = 0, best_line = 0;
    for (uint32_t i = 0, byte; i < MOST_LINES && (byte = vm_stream_byte(vm, &at)); i++) {
        start += byte == 0xff ? read_change(vm, &at) : byte >> 3;
        line += byte == 0xff ? read_change(vm, &at) : byte & 7;
        if (start == bci)
            return (uint16_t)line;
        if (best_start <= start && start < bci) {
            best_start = start;
            best_line = line;
        }
    }
    return (uint16_t)best_line;
}

static Frame *frame_in(Vm *vm, Method *method, int64_t bci) {
    Frame *frame = g_hash_table_lookup(method->frames, GSIZE_TO_POINTER(bci));
    if (frame)
        return frame;
    const char *file = method->is_native ? NULL : class_source_file(vm, method->class);
    int32_t line = method->is_native ? READER_LINE_NATIVE_METHOD : 0;
    if (file && method->has_lines && bci != BCI_UNKNOWN)
        line = find_line(vm, method, bci);
    if (!method->is_native && bci >= method->code_size)
        vm_fail(vm);
    if (!vm_is_ok(vm))
        return NULL;
    frame = intern_frame(vm->methods, method->name, file ?: "", line);
    frame->class = method->class->address;
    g_hash_table_insert(method->frames, GSIZE_TO_POINTER(bci), frame);
    return frame;
}

Frame *method_frame(Vm *vm, Address address, int64_t bci) {
    Method *method = method_at(vm, address);
    return method ? frame_in(vm, method, bci) : NULL;
}

Frame *method_frame_at_bcp(Vm *vm, Address address, Address bcp) {
    Method *method = method_at(vm, address);
    if (!method || method->is_native)
        return method ? frame_in(vm, method, 0) : NULL;
    /* During a collection, JDK 8 puts the index where the pointer was. */
    uint64_t bci = vm->layout.jdk == 8 && bcp < method->code_size ? bcp : bcp - method->code;
    return frame_in(vm, method, (int64_t)MIN(bci, method->code_size));
}

static const char *signature_of(Vm *vm, Address address, Method *method) {
    if (!method->signature) {
        Address body = vm_get(vm, METHOD_BODY, address);
        g_autofree char *text =
            vm_pool_symbol(vm, vm_get(vm, BODY_POOL, body), vm_get(vm, BODY_SIGNATURE, body));
        method->signature = vm_is_ok(vm) ? g_steal_pointer(&text) : NULL;
    }
    return method->signature ?: "";
}

int method_argument_slot(Vm *vm, Address address, unsigned index) {
    Method *method = method_at(vm, address);
    if (!method || !index)
        return method && !method->is_static ? 0 : -1;
    const char *type = signature_of(vm, address, method);
    int slot = !method->is_static;
    for (type += *type == '('; --index && *type && *type != ')';) {
        slot += *type == 'J' || *type == 'D' ? 2 : 1;
        type += strspn(type, "[");
        type += *type == 'L' ? strcspn(type, ";") : 0;
        type += *type != '\0';
    }
    return *type == 'L' || *type == '[' ? slot : -1;
}

Frame *method_native_frame(Vm *vm, const char *function, const char *library) {
    return intern_frame(vm->methods, function, library, READER_LINE_NATIVE_CODE);
}
