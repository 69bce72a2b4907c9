/* Java classes and their fields. A class can be unloaded, and its address used again. So a Class
 * lasts for one sample, unless it is one of the boot loader's, which stay. */
#pragma once

#include "attach/reader/hotspot/vm.h"

typedef struct {
    Address address, super;
    Address pool;  /* 0 for an array */
    int32_t shape; /* HotSpot's layout helper: an instance's size, or an array's form */
    char *name;    /* java.lang.Thread$State */
    char *source_file;
    GHashTable *fields;   /* name to JavaField, once one has been asked for */
    uint64_t fingerprint; /* of the class that those were read from */
} Class;

enum { ACCESS_STATIC = 0x8, ACCESS_FINAL = 0x10, ACCESS_NATIVE = 0x100 };

typedef struct {
    uint32_t offset; /* 0 if there is no such field */
    char type;       /* the first letter of its descriptor */
    bool is_static, is_final;
} JavaField;

typedef struct Classes Classes;

Classes *classes_new(Vm *vm);
void classes_free(Classes *classes);
void classes_begin_sample(Classes *classes);

/* NULL, and a failure, if no class is there. */
Class *class_at(Vm *vm, Address address);

/* One of the boot loader's, on JDK 11 and later. NULL, but no failure, if it is not loaded. */
Class *class_named(Vm *vm, const char *name);

/* These two look in the superclasses too. `class` may be NULL. */
JavaField class_field(Vm *vm, Class *class, const char *name);
bool class_is_a(Vm *vm, const Class *class, const char *name);

/* NULL if the class names none. */
const char *class_source_file(Vm *vm, Class *class);
