/* Java objects. A collector may move one at any time, so start from a root each time, keep no
 * address, and believe what was read only if heap_stamp() is still the same. Null is 0, and
 * whatever is asked of null gives 0 or NULL, with no failure. */
#pragma once

#include "attach/reader/hotspot/classes.h"

/* Changes when a collection stops the JVM to move objects. HEAP_IS_MOVING while it does. */
typedef uint64_t HeapStamp;
enum { HEAP_IS_MOVING = 0 };

HeapStamp heap_stamp(Vm *vm);

/* Whether objects also move while the JVM runs, which the stamp does not show. */
static inline bool heap_moves_concurrently(const Vm *vm) {
    return vm->flags.zgc || vm->flags.shenandoah;
}

/* How a reference is written. */
typedef enum {
    REFERENCE_IN_HEAP,
    REFERENCE_IN_VM,    /* in one of HotSpot's handles or structures */
    REFERENCE_ON_STACK, /* or in compiled code */
    REFERENCE_ON_STACK_NARROW,
} ReferenceForm;

/* The present address of the object that a reference with these bits means. */
Address object_decode(Vm *vm, uint64_t bits, ReferenceForm form);
Address object_load(Vm *vm, Address slot, ReferenceForm form);

/* The object in a field of one of HotSpot's structures. */
Address object_in_vm(Vm *vm, VmFieldId field, Address base);

Class *object_class(Vm *vm, Address object);

/* The class that a java.lang.Class stands for. NULL for a primitive type. */
Class *object_mirrored_class(Vm *vm, Address mirror);

/* A number, with its sign, or an object. */
uint64_t object_read(Vm *vm, Address object, JavaField field);

/* Follows fields, as in "cont.tail.sp". A field that the class lacks gives 0. */
uint64_t object_get(Vm *vm, Address object, const char *path);
uint64_t object_get_static(Vm *vm, Class *class, const char *name);

typedef struct {
    Address start;
    uint32_t length;
    unsigned element_bytes;
} JavaArray;

JavaArray object_array(Vm *vm, Address object);

/* The start of a String, in modified UTF-8. The caller frees it. */
char *object_string(Vm *vm, Address object, size_t most_characters);
