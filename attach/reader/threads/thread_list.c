#include "attach/reader/threads/thread_list.h"

enum { TRIES = 4 };

/* A list is never changed, but replaced and then freed. */
static bool read_array(Vm *vm, GArray *threads) {
    Address list = vm_get(vm, THREAD_LIST, 0);
    uint64_t length = vm_get(vm, THREAD_LIST_LENGTH, list);
    g_array_set_size(threads, MIN(length, READER_THREADS));
    memory_copy(&vm->memory, vm_get(vm, THREAD_LIST_THREADS, list), threads->data,
                threads->len * sizeof(Address));
    memory_refresh(&vm->memory);
    return vm_get(vm, THREAD_LIST, 0) == list;
}

/* A thread that ends meanwhile can lead astray, or to an early end. The oldest thread is last. */
static bool read_chain(Vm *vm, GArray *threads) {
    uint64_t before = vm_get(vm, THREAD_COUNT, 0);
    g_array_set_size(threads, 0);
    for (Address thread = vm_get(vm, FIRST_THREAD, 0); thread && threads->len < READER_THREADS;
         thread = vm_get(vm, THREAD_NEXT, thread))
        g_array_append_val(threads, thread);
    memory_refresh(&vm->memory);
    uint64_t after = vm_get(vm, THREAD_COUNT, 0);
    return threads->len >= MIN(MIN(before, after), READER_THREADS);
}

GArray *thread_list_read(Vm *vm) {
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(Address));
    for (int tries = 1; tries <= TRIES; tries++) {
        memory_begin(&vm->memory);
        bool is_steady =
            vm_has(vm, THREAD_LIST) ? read_array(vm, threads) : read_chain(vm, threads);
        if (is_steady && vm_is_ok(vm) && threads->len)
            return g_steal_pointer(&threads);
    }
    return NULL;
}
