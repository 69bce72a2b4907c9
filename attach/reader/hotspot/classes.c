#include "attach/reader/hotspot/classes.h"

#include <string.h>

enum { MOST_SUPERS = 64, MOST_FIELDS = 4096, MOST_BOOT_CLASSES = 50000 };
enum { SAMPLES_TO_KEEP_FIELDS = 256 };

struct Classes {
    GHashTable *permanent, *passing; /* address to Class */
    GHashTable *earlier;             /* passing ones of other samples, to be checked before use */
    uint64_t sample;
    GHashTable *by_name; /* to Search */
    Address boot_loader;
};

static void class_free(gpointer data) {
    Class *class = data;
    g_free(class->name);
    g_free(class->source_file);
    g_clear_pointer(&class->fields, g_hash_table_unref);
    g_free(class);
}

Classes *classes_new(Vm *vm) {
    Classes *classes = g_new0(Classes, 1);
    classes->permanent = g_hash_table_new_full(NULL, NULL, NULL, class_free);
    classes->passing = g_hash_table_new_full(NULL, NULL, NULL, class_free);
    classes->earlier = g_hash_table_new_full(NULL, NULL, NULL, class_free);
    classes->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    classes->boot_loader = vm_get(vm, CLASS_LOADER_DATA, vm->thread_class);
    return classes;
}

void classes_free(Classes *classes) {
    g_hash_table_unref(classes->permanent);
    g_hash_table_unref(classes->passing);
    g_hash_table_unref(classes->earlier);
    g_hash_table_unref(classes->by_name);
    g_free(classes);
}

/* A list of fields takes hundreds of reads, so it is worth keeping for a while. */
static gboolean keep_if_has_fields(gpointer address, gpointer class, gpointer earlier) {
    if (((Class *)class)->fields)
        g_hash_table_insert(earlier, address, class);
    return ((Class *)class)->fields != NULL;
}

void classes_begin_sample(Classes *classes) {
    g_hash_table_foreach_steal(classes->passing, keep_if_has_fields, classes->earlier);
    g_hash_table_remove_all(classes->passing);
    if (++classes->sample % SAMPLES_TO_KEEP_FIELDS == 0)
        g_hash_table_remove_all(classes->earlier);
}

/* A class that has taken the place of an unloaded one differs in some of these. */
static uint64_t fingerprint(Vm *vm, Address address) {
    const VmFieldId parts[] = {
        CLASS_NAME,  CLASS_SUPER,
        CLASS_SHAPE, CLASS_LOADER_DATA,
        CLASS_POOL,  vm_has(vm, CLASS_FIELD_STREAM) ? CLASS_FIELD_STREAM : CLASS_FIELD_ROWS};
    uint64_t print = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        print = (print ^ vm_get(vm, parts[i], address)) * UINT64_C(0x100000001b3);
    return print;
}

static Class *recall_class(Vm *vm, Address address) {
    Class *class;
    gpointer key = GSIZE_TO_POINTER(address);
    if (!g_hash_table_steal_extended(vm->classes->earlier, key, NULL, (gpointer *)&class))
        return NULL;
    memory_view(&vm->memory, address, vm_at(vm, CLASS_POOL, 0) + sizeof(Address));
    if (fingerprint(vm, address) != class->fingerprint || !vm_is_ok(vm)) {
        class_free(class);
        return NULL;
    }
    g_hash_table_insert(vm->classes->passing, key, class);
    return class;
}

/* A class and its constant pool point to each other, which other bytes hardly do. */
static Class *read_class(Vm *vm, Address address) {
    memory_view(&vm->memory, address, vm_at(vm, CLASS_POOL, 0) + sizeof(Address));
    Class class = {.address = address,
                   .super = vm_get(vm, CLASS_SUPER, address),
                   .shape = (int32_t)vm_get(vm, CLASS_SHAPE, address)};
    if (class.shape >= 0)
        class.pool = vm_get(vm, CLASS_POOL, address);
    bool is_permanent =
        class.pool && vm_get(vm, CLASS_LOADER_DATA, address) == vm->classes->boot_loader;
    class.name = g_strdelimit(vm_symbol(vm, vm_get(vm, CLASS_NAME, address)), "/", '.');
    bool is_sound =
        class.shape >= 0 ? vm_get(vm, POOL_HOLDER, class.pool) == address : *class.name == '[';
    if (!is_sound || !vm_is_ok(vm)) {
        g_free(class.name);
        vm_fail(vm);
        return NULL;
    }
    Class *kept = g_memdup2(&class, sizeof class);
    g_hash_table_insert(is_permanent ? vm->classes->permanent : vm->classes->passing,
                        GSIZE_TO_POINTER(address), kept);
    return kept;
}

Class *class_at(Vm *vm, Address address) {
    return g_hash_table_lookup(vm->classes->permanent, GSIZE_TO_POINTER(address))
               ?: g_hash_table_lookup(vm->classes->passing, GSIZE_TO_POINTER(address))
               ?: recall_class(vm, address) ?: read_class(vm, address);
}

typedef struct {
    Address found;
    Address newest_searched;
} Search;

/* New classes are put first, so a search need not pass the start of the previous one. */
Class *class_named(Vm *vm, const char *name) {
    Search *search = g_hash_table_lookup(vm->classes->by_name, name);
    if (!search)
        g_hash_table_insert(vm->classes->by_name, g_strdup(name), search = g_new0(Search, 1));
    if (search->found)
        return class_at(vm, search->found);
    Address newest = vm_get(vm, LOADER_CLASSES, vm->classes->boot_loader), address = newest;
    for (int i = 0; address && address != search->newest_searched && i < MOST_BOOT_CLASSES; i++) {
        g_autofree char *other = vm_symbol(vm, vm_get(vm, CLASS_NAME, address));
        if (g_str_equal(g_strdelimit(other, "/", '.'), name))
            return class_at(vm, search->found = address);
        address = vm_get(vm, CLASS_NEXT, address);
    }
    if (vm_is_ok(vm))
        search->newest_searched = newest;
    return NULL;
}

/* Takes both texts. */
static void add_field(GHashTable *fields, char *name, char *type, uint32_t offset,
                      uint32_t access) {
    JavaField field = {offset, *type, access & ACCESS_STATIC, access & ACCESS_FINAL};
    g_hash_table_replace(fields, name, g_memdup2(&field, sizeof field));
    g_free(type);
}

/* Until JDK 20 a field is six numbers of 16 bits: access, name, type, initial value, and two for
 * the offset. */
static void read_field_rows(Vm *vm, Address class, Address pool, GHashTable *fields) {
    Memory *memory = &vm->memory;
    Address row = vm_at(vm, ARRAY_DATA, vm_get(vm, CLASS_FIELD_ROWS, class));
    uint64_t count = vm_get(vm, CLASS_FIELD_COUNT, class);
    for (uint64_t i = 0; i < MIN(count, MOST_FIELDS) && vm_is_ok(vm); i++, row += 12) {
        uint32_t access = memory_number(memory, row, 2), name = memory_number(memory, row + 2, 2);
        uint32_t type = memory_number(memory, row + 4, 2);
        uint32_t offset = memory_number(memory, row + 8, 4) >> vm_constant(vm, FIELD_TAG_BITS);
        add_field(fields, vm_pool_symbol(vm, pool, name), vm_pool_symbol(vm, pool, type), offset,
                  access);
    }
}

static bool has_flag(const Vm *vm, uint64_t flags, VmConstantId bit) {
    return flags >> vm_constant(vm, bit) & 1;
}

/* The fields that the JVM adds to a class have their names in a table of its own. */
static char *field_symbol(Vm *vm, Address pool, uint64_t index, bool is_injected) {
    if (!is_injected)
        return vm_pool_symbol(vm, pool, index);
    return vm_symbol(vm, memory_word(&vm->memory, vm_at(vm, VM_SYMBOLS, index * sizeof(Address))));
}

static void read_field_stream(Vm *vm, Address class, Address pool, GHashTable *fields) {
    static const VmConstantId OPTIONAL[] = {FIELD_IS_INITIALISED, FIELD_IS_GENERIC,
                                            FIELD_IS_CONTENDED};
    Address at = vm_at(vm, ARRAY_DATA, vm_get(vm, CLASS_FIELD_STREAM, class));
    uint64_t count = vm_stream_number(vm, &at);
    count += vm_stream_number(vm, &at);
    for (uint64_t i = 0; i < MIN(count, MOST_FIELDS) && vm_is_ok(vm); i++) {
        uint32_t name = vm_stream_number(vm, &at), type = vm_stream_number(vm, &at);
        uint32_t offset = vm_stream_number(vm, &at), access = vm_stream_number(vm, &at);
        uint32_t flags = vm_stream_number(vm, &at);
        for (size_t k = 0; k < G_N_ELEMENTS(OPTIONAL); k++) {
            if (has_flag(vm, flags, OPTIONAL[k]))
                vm_stream_number(vm, &at);
        }
        bool is_injected = has_flag(vm, flags, FIELD_IS_INJECTED);
        add_field(fields, field_symbol(vm, pool, name, is_injected),
                  field_symbol(vm, pool, type, is_injected), offset, access);
    }
}

/* An agent that redefines a class gives it a new pool, so that is read again. */
static GHashTable *declared_fields(Vm *vm, Class *class) {
    if (class->fields || !class->pool)
        return class->fields;
    g_autoptr(GHashTable) fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Address pool = vm_get(vm, CLASS_POOL, class->address);
    class->fingerprint = fingerprint(vm, class->address);
    if (vm_has(vm, CLASS_FIELD_STREAM))
        read_field_stream(vm, class->address, pool, fields);
    else
        read_field_rows(vm, class->address, pool, fields);
    return vm_is_ok(vm) ? class->fields = g_steal_pointer(&fields) : NULL;
}

static Class *super_of(Vm *vm, const Class *class) {
    return class->super ? class_at(vm, class->super) : NULL;
}

JavaField class_field(Vm *vm, Class *class, const char *name) {
    for (int i = 0; class && i < MOST_SUPERS; i++, class = super_of(vm, class)) {
        GHashTable *fields = declared_fields(vm, class);
        const JavaField *field = fields ? g_hash_table_lookup(fields, name) : NULL;
        if (field)
            return *field;
    }
    return (JavaField){0};
}

bool class_is_a(Vm *vm, const Class *class, const char *name) {
    for (int i = 0; class && i < MOST_SUPERS; i++, class = super_of(vm, class)) {
        if (g_str_equal(class->name, name))
            return true;
    }
    return false;
}

const char *class_source_file(Vm *vm, Class *class) {
    if (!class->source_file) {
        Address pool = vm_get(vm, CLASS_POOL, class->address);
        uint64_t index = vm_has(vm, POOL_SOURCE_FILE)
                             ? vm_get(vm, POOL_SOURCE_FILE, pool)
                             : vm_get(vm, CLASS_SOURCE_FILE, class->address);
        g_autofree char *file = index ? vm_pool_symbol(vm, pool, index) : g_strdup("");
        if (!vm_is_ok(vm))
            return NULL;
        class->source_file = g_steal_pointer(&file);
    }
    return *class->source_file ? class->source_file : NULL;
}
