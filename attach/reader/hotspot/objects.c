#include "attach/reader/hotspot/objects.h"

#include <string.h>

#include "attach/reader/hotspot/zgc.h"

enum { MARK_BYTES = 8, MARK_FORWARDED = 3, FIELD_NAME_BYTES = 64 };

HeapStamp heap_stamp(Vm *vm) {
    memory_refresh(&vm->memory);
    /* The pauses of concurrent collectors move nothing that their barriers do not find. */
    if (vm_get(vm, HEAP_IS_COLLECTING, vm->heap) && !heap_moves_concurrently(vm))
        return HEAP_IS_MOVING;
    return (uint32_t)vm_get(vm, HEAP_COLLECTIONS, vm->heap) + (HeapStamp)1;
}

static Address widen(Compression compression, uint64_t narrow) {
    return narrow ? compression.base + (narrow << compression.shift) : 0;
}

static bool is_narrow(const Vm *vm, ReferenceForm form) {
    return form == REFERENCE_ON_STACK_NARROW ||
           (form == REFERENCE_IN_HEAP && vm->flags.compressed_oops);
}

Address object_decode(Vm *vm, uint64_t bits, ReferenceForm form) {
    Address object = is_narrow(vm, form) ? widen(vm->oops, (uint32_t)bits) : bits;
    if (object && vm->zgc)
        return form == REFERENCE_ON_STACK ? zgc_resolve_on_stack(vm, bits) : zgc_resolve(vm, bits);
    if (object && vm->flags.shenandoah) {
        uint64_t mark = memory_word(&vm->memory, object);
        if ((mark & MARK_FORWARDED) == MARK_FORWARDED && mark != MARK_FORWARDED)
            return mark - MARK_FORWARDED;
    }
    return object;
}

Address object_load(Vm *vm, Address slot, ReferenceForm form) {
    return object_decode(vm, memory_number(&vm->memory, slot, is_narrow(vm, form) ? 4 : 8), form);
}

Address object_in_vm(Vm *vm, VmFieldId field, Address base) {
    Address slot = vm_at(vm, field, base);
    if (vm->layout.fields[field].is_handle)
        slot = memory_word(&vm->memory, slot);
    return slot ? object_load(vm, slot, REFERENCE_IN_VM) : 0;
}

Class *object_class(Vm *vm, Address object) {
    Memory *memory = &vm->memory;
    if (!object)
        return NULL;
    if (!vm->flags.compressed_classes)
        return class_at(vm, memory_word(memory, object + MARK_BYTES));
    uint64_t narrow = vm->flags.compact_headers
                          ? memory_word(memory, object) >> vm_constant(vm, MARK_CLASS_SHIFT)
                          : memory_number(memory, object + MARK_BYTES, 4);
    return class_at(vm, widen(vm->class_pointers, narrow));
}

Class *object_mirrored_class(Vm *vm, Address mirror) {
    Address address = memory_word(&vm->memory, mirror + vm_get(vm, MIRROR_CLASS_OFFSET, 0));
    return address ? class_at(vm, address) : NULL;
}

uint64_t object_read(Vm *vm, Address object, JavaField field) {
    if (!object || !field.offset)
        return 0;
    if (field.type == 'L' || field.type == '[')
        return object_load(vm, object + field.offset, REFERENCE_IN_HEAP);
    size_t size = strchr("JD", field.type)   ? 8
                  : strchr("IF", field.type) ? 4
                  : strchr("SC", field.type) ? 2
                                             : 1;
    uint64_t value = memory_number(&vm->memory, object + field.offset, size);
    return field.type == 'C' ? value : (uint64_t)sign_extend(value, size);
}

uint64_t object_get(Vm *vm, Address object, const char *path) {
    for (char name[FIELD_NAME_BYTES]; object && *path; path += *path == '.') {
        size_t length = strcspn(path, ".");
        g_strlcpy(name, path, MIN(length + 1, sizeof name));
        path += length;
        JavaField field = class_field(vm, object_class(vm, object), name);
        object = field.is_static ? 0 : object_read(vm, object, field);
    }
    return object;
}

uint64_t object_get_static(Vm *vm, Class *class, const char *name) {
    JavaField field = class_field(vm, class, name);
    return field.is_static ? object_read(vm, object_in_vm(vm, CLASS_MIRROR, class->address), field)
                           : 0;
}

JavaArray object_array(Vm *vm, Address object) {
    const Class *class = object_class(vm, object);
    if (!class)
        return (JavaArray){0};
    /* An array's shape has the size of its header in one byte, and log2 of an element's in one. */
    uint32_t header_bytes = (uint32_t) class->shape >> 16 & 0xff, log2 = class->shape & 0xff;
    size_t length_at = MARK_BYTES + (vm->flags.compact_headers      ? 0
                                     : vm->flags.compressed_classes ? 4
                                                                    : 8);
    uint32_t length = memory_number(&vm->memory, object + length_at, 4);
    if (class->shape < 0 && log2 <= 3 && length <= INT32_MAX)
        return (JavaArray){object + header_bytes, length, 1U << log2};
    vm_fail(vm);
    return (JavaArray){0};
}

static void append_character(GString *text, unsigned unit) {
    if (unit)
        g_string_append_unichar(text, unit); /* it writes a surrogate as modified UTF-8 does */
    else
        g_string_append(text, "\xc0\x80");
}

char *object_string(Vm *vm, Address object, size_t most_characters) {
    Class *class = object_class(vm, object);
    if (!class || !g_str_equal(class->name, "java.lang.String"))
        return NULL;
    bool is_wide = object_read(vm, object, class_field(vm, class, "coder"));
    JavaArray value = object_array(vm, object_read(vm, object, class_field(vm, class, "value")));
    size_t unit_bytes = is_wide || value.element_bytes == 2 ? 2 : 1;
    size_t count = MIN((size_t)value.length * value.element_bytes / unit_bytes, most_characters);
    GString *text = g_string_sized_new(count);
    for (size_t i = 0; i < count; i++)
        append_character(text,
                         memory_number(&vm->memory, value.start + i * unit_bytes, unit_bytes));
    return g_string_free(text, !value.start || !vm_is_ok(vm));
}
