#include "attach/reader/waits/directory.h"

#include "attach/reader/threads/facts.h"
#include "attach/reader/threads/thread_list.h"

struct Directory {
    Vm *vm;
    GHashTable *addresses; /* by id */
    GArray *ids;
    uint64_t updated_in; /* the number of a sample */
};

Directory *directory_new(Vm *vm) {
    Directory directory = {vm, g_hash_table_new(NULL, NULL),
                           g_array_new(FALSE, FALSE, sizeof(int64_t)), 0};
    return g_memdup2(&directory, sizeof directory);
}

void directory_free(Directory *directory) {
    g_hash_table_unref(directory->addresses);
    g_array_unref(directory->ids);
    g_free(directory);
}

/* A Thread and its JavaThread point to each other for as long as the thread lives. */
static Address object_at(Vm *vm, Address address) {
    Address object = address ? object_in_vm(vm, THREAD_OBJECT, address) : 0;
    return facts_thread_field(vm, object, "eetop") == address ? object : 0;
}

void directory_update(Directory *directory, uint64_t sample) {
    if (directory->updated_in == sample)
        return;
    directory->updated_in = sample;
    Vm *vm = directory->vm;
    g_autoptr(GArray) threads = thread_list_read(vm);
    g_hash_table_remove_all(directory->addresses);
    g_array_set_size(directory->ids, 0);
    for (guint i = 0; threads && i < threads->len; i++) {
        Address address = g_array_index(threads, Address, i);
        memory_begin(&vm->memory);
        int64_t id = (int64_t)facts_thread_field(vm, object_at(vm, address), "tid");
        if (id > 0 && g_hash_table_insert(directory->addresses, GSIZE_TO_POINTER(id),
                                          GSIZE_TO_POINTER(address)))
            g_array_append_val(directory->ids, id);
    }
}

Address directory_address(const Directory *directory, int64_t id) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(directory->addresses, GSIZE_TO_POINTER(id)));
}

/* The memory of a thread that has ended may hold anything, and that is no failure. */
Address directory_object(Directory *directory, int64_t id) {
    Vm *vm = directory->vm;
    if (!vm_is_ok(vm))
        return 0;
    Address object = object_at(vm, directory_address(directory, id));
    bool is_same = (int64_t)facts_thread_field(vm, object, "tid") == id;
    if (!vm_is_ok(vm))
        memory_begin(&vm->memory);
    return is_same ? object : 0;
}

const GArray *directory_ids(const Directory *directory) {
    return directory->ids;
}
