#include "attach/reader/threads/containers.h"

#include "attach/reader/threads/facts.h"
#include "attach/reader/threads/thread_list.h"

#define CONTAINERS "jdk.internal.vm.ThreadContainers"

enum {
    MOST_IN_BIN = 1024,
    MOST_SCOPES = 64,
    MOST_CELLS = 1024,
    MOST_OBJECTS = 200 * 1000,
    MOST_STRIDE = 1 << 20,
};

/* Of every `stride` bins of the hash tables one is read, counting on from one table to the next. */
typedef struct {
    Vm *vm;
    uint64_t stride, bins_passed, random;
    GHashTable *seen;
} Search;

/* A thread's bin follows from its id, and programs start their kinds of thread in turn. So a fixed
 * step would take too many of one kind. This is the finalizer of SplitMix64. */
static uint64_t draw(const Search *search, uint64_t number) {
    uint64_t bits = number + search->random * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % search->stride;
}

static bool add_once(Search *search, GArray *list, Address object) {
    if (!object || list->len >= MOST_OBJECTS ||
        !g_hash_table_add(search->seen, GSIZE_TO_POINTER(object)))
        return false;
    g_array_append_val(list, object);
    return true;
}

static Address element(Vm *vm, JavaArray array, uint64_t index) {
    return object_load(vm, array.start + index * array.element_bytes, REFERENCE_IN_HEAP);
}

/* A bin that has become a tree keeps its list too. */
static void add_bin(Search *search, Address node, GArray *keys) {
    node = object_get(search->vm, node, "first") ?: node;
    for (int i = 0; node && i < MOST_IN_BIN; i++, node = object_get(search->vm, node, "next"))
        add_once(search, keys, object_get(search->vm, node, "key"));
}

/* Of a ConcurrentHashMap.newKeySet(). While it grows, a bin that has moved is in the next table. */
static void add_members(Search *search, Address set, GArray *keys) {
    Vm *vm = search->vm;
    JavaArray table = object_array(vm, object_get(vm, set, "map.table"));
    uint64_t first = search->bins_passed, end = search->bins_passed += table.length;
    for (uint64_t run = first - first % search->stride; run < end && vm_is_ok(vm);
         run += search->stride) {
        uint64_t bin = run + draw(search, run);
        if (bin < first || bin >= end)
            continue;
        Address node = element(vm, table, bin - first);
        JavaArray larger = object_array(vm, object_get(vm, node, "nextTable"));
        for (uint64_t i = bin - first; i < larger.length && vm_is_ok(vm); i += table.length)
            add_bin(search, element(vm, larger, i), keys);
        add_bin(search, node, keys);
    }
}

static uint64_t count_members(Vm *vm, Address set) {
    uint64_t count = object_get(vm, set, "map.baseCount");
    JavaArray cells = object_array(vm, object_get(vm, set, "map.counterCells"));
    for (uint64_t i = 0; i < MIN(cells.length, MOST_CELLS); i++)
        count += object_get(vm, element(vm, cells, i), "value");
    return count <= INT32_MAX ? count : 0;
}

/* A structured scope is in no registry. It hangs off the thread that has opened it. */
static void add_scopes(Search *search, Address thread, GArray *sets) {
    Address scope = facts_thread_field(search->vm, thread, "headStackableScopes");
    for (int i = 0; scope && i < MOST_SCOPES; i++) {
        add_once(search, sets, object_get(search->vm, scope, "flock.threads"));
        scope = object_get(search->vm, scope, "previous");
    }
}

static Address static_object(Vm *vm, const char *class, const char *name) {
    return object_get_static(vm, class_named(vm, class), name);
}

/* The root container has no threads that belong to an executor. */
static void find_sets(Search *search, GArray *sets) {
    static const char *const PATHS[] = {"referent.threads", "referent.virtualThreads",
                                        "referent.flock.threads"};
    Vm *vm = search->vm;
    add_once(search, sets,
             static_object(vm, CONTAINERS "$RootContainer$TrackingRootContainer", "VTHREADS"));
    g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(Address));
    add_members(search, static_object(vm, CONTAINERS, "CONTAINER_REGISTRY"), references);
    for (guint i = 0; i < references->len; i++) {
        for (size_t k = 0; k < G_N_ELEMENTS(PATHS); k++)
            add_once(search, sets, object_get(vm, g_array_index(references, Address, i), PATHS[k]));
    }
    g_autoptr(GArray) threads = vm_is_ok(vm) ? thread_list_read(vm) : NULL;
    for (guint i = 0; threads && i < threads->len; i++) {
        memory_begin(&vm->memory); /* a thread may have ended */
        add_scopes(search, object_in_vm(vm, THREAD_OBJECT, g_array_index(threads, Address, i)),
                   sets);
    }
    if (threads)
        memory_begin(&vm->memory);
}

/* A power of two, so that it seldom changes. */
static uint64_t choose_stride(Vm *vm, const GArray *sets, uint64_t total, uint32_t most) {
    for (guint i = 0; i < sets->len; i++)
        total += count_members(vm, g_array_index(sets, Address, i));
    uint64_t stride = 1;
    while (total > most * stride && stride < MOST_STRIDE)
        stride *= 2;
    return stride;
}

static void keep_one_in_stride(const Search *search, GArray *threads) {
    for (guint i = threads->len; search->stride > 1 && i-- > 0;) {
        Address thread = g_array_index(threads, Address, i);
        if (draw(search, facts_thread_field(search->vm, thread, "tid")))
            g_array_remove_index_fast(threads, i);
    }
}

/* A virtual thread's scopes are found only through it, so each round goes one level deeper. If a
 * level brings too many threads, those of the earlier levels are thinned out in the same ratio. */
GArray *containers_choose_threads(Vm *vm, uint32_t most, uint32_t random, uint32_t *one_in) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) sets = g_array_new(FALSE, FALSE, sizeof(Address));
    GArray *found = g_array_new(FALSE, FALSE, sizeof(Address));
    Search search = {.vm = vm, .stride = 1, .random = random, .seen = seen};
    if (class_named(vm, "java.lang.VirtualThread"))
        find_sets(&search, sets);
    for (*one_in = 1; sets->len && vm_is_ok(vm); search.random++) {
        search.stride = MIN(choose_stride(vm, sets, found->len, most), MOST_STRIDE / *one_in);
        search.bins_passed = 0;
        *one_in *= search.stride;
        keep_one_in_stride(&search, found);
        guint first_new = found->len;
        for (guint i = 0; i < sets->len; i++)
            add_members(&search, g_array_index(sets, Address, i), found);
        g_array_set_size(sets, 0);
        for (guint i = first_new; i < found->len && vm_is_ok(vm); i++)
            add_scopes(&search, g_array_index(found, Address, i), sets);
    }
    return found;
}
