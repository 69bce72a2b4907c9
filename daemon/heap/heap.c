#include "heap/heap.h"

#include "heap/memory_limit.h"
#include "heap/objects.h"
#include "heap/report/waste.h"
#include "heap/roots.h"
#include "util/error.h"
#include "util/units.h"

#define MIB ((guint64)1 << 20)

/* With less than the second, an analysis would do little but move pages. */
#define REPORT_BYTES (5 * MIB)
#define FEWEST_PAGED_BYTES (4 * MIB)

/* A small dump needs more than its share, as the program itself takes some. */
#define SMALL_DUMP_PAGED_BYTES (16 * MIB)

enum { OBJECTS_PER_CHECK = 1 << 12, PAGED_BYTES_PER_OBJECT = 28 };

typedef struct {
    Heap *heap;
    guint64 most_bytes;
    guint64 records;
} FirstReading;

static gboolean refuse_memory(const Heap *heap, guint64 needed, GError **error) {
    if (heap->options.max_memory)
        return fail(error, ERROR_REFUSED, "it needs at least %s of memory; raise --max-memory",
                    format_size((gint64)needed).text);
    return fail(error, ERROR_REFUSED,
                "it needs at least %s of memory, which is more than half of what is free here; "
                "analyse it on another host",
                format_size((gint64)needed).text);
}

static gboolean add_address(gpointer data, guint64 id, guint64 offset, GError **error) {
    FirstReading *reading = data;
    Heap *heap = reading->heap;
    addresses_add(&heap->addresses, id);
    if (G_LIKELY(reading->records++ % OBJECTS_PER_CHECK))
        return TRUE;
    double share = (double)offset / heap->dump.file.size;
    heap->options.on_progress(heap->options.data, "reading objects", share);
    if (reading->records > GRAPH_MOST_OBJECTS)
        return fail(error, ERROR_REFUSED, "it has more than 2 billion objects, the limit");
    guint64 bytes = addresses_bytes(&heap->addresses);
    return bytes <= reading->most_bytes || refuse_memory(heap, (guint64)(bytes / share), error);
}

static void learn_classes(Heap *heap) {
    const Hprof *dump = &heap->dump;
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    heap->layout = hprof_layout(dump, heap->addresses.bits);
    heap->class_class = hprof_find_class(dump, "java.lang.Class") ?: dump->unknown_class;
    heap->facts = g_new0(ClassFacts, dump->classes->len);
    for (guint32 i = 1; i < dump->classes->len; i++) {
        gpointer name = (gpointer)hprof_class(dump, i)->name;
        if (!g_hash_table_contains(by_name, name))
            g_hash_table_insert(by_name, name, GUINT_TO_POINTER(i));
        heap->facts[i] = (ClassFacts){
            .instance_size = hprof_instance_size(&heap->layout, dump, i),
            .hidden_size = hprof_hidden_size(dump, i),
            .namesake = GPOINTER_TO_UINT(g_hash_table_lookup(by_name, name)),
            .is_loader = hprof_extends(dump, i, "java.lang.ClassLoader"),
            .is_soft_reference = hprof_extends(dump, i, "java.lang.ref.SoftReference")};
    }
}

static gboolean start_pager(Heap *heap, guint64 most_bytes, GError **error) {
    /* The arrays' page tables, the search for duplicate strings, and each class's figures. */
    guint64 others = memory_resident() + REPORT_BYTES + heap->addresses.count / 6 +
                     (guint64)heap->dump.classes->len * 128;
    if (others + FEWEST_PAGED_BYTES > most_bytes)
        return refuse_memory(heap, others + FEWEST_PAGED_BYTES + MIB, error);
    guint64 limit = heap->options.max_memory
                        ?: MAX(memory_default_limit(heap->dump.file.size),
                               MIN(others + SMALL_DUMP_PAGED_BYTES, most_bytes));
    guint64 all_paged = heap->addresses.count * PAGED_BYTES_PER_OBJECT;
    if (others + all_paged > limit &&
        !temporary_file_check_room(heap->options.for_paging, others + all_paged - limit, error))
        return FALSE;
    heap->pager = pager_new(limit - others, heap->options.for_paging, heap->options.on_failure,
                            heap->options.data);
    return TRUE;
}

static gboolean read_addresses(Heap *heap, GError **error) {
    FirstReading reading = {heap, heap->options.max_memory ?: memory_available() / 2, 0};
    if (!hprof_read(&heap->dump, add_address, &reading, error))
        return FALSE;
    addresses_number(&heap->addresses);
    learn_classes(heap);
    return start_pager(heap, reading.most_bytes, error);
}

static gboolean find_tree(Heap *heap, GError **error) {
    g_auto(Graph) graph = graph_new(heap->pager, heap->addresses.count);
    heap->waste = waste_new(heap);
    if (!objects_link(heap, &graph, error))
        return FALSE;
    heap->options.on_progress(heap->options.data, "finding paths", 0);
    roots_search(heap, &graph);
    heap->options.on_progress(heap->options.data, "finding dominators", 0);
    heap->tree = dominators_find(&graph);
    heap->via = g_steal_pointer(&graph.via);
    return TRUE;
}

static gboolean measure(Heap *heap, GError **error) {
    Paged **by_node[] = {&heap->types, &heap->labels, &heap->ordinals, &heap->words};
    for (size_t i = 0; i < G_N_ELEMENTS(by_node); i++)
        *by_node[i] = paged_new(heap->pager, heap->tree.count + 1);
    heap->soft_words = paged_new(heap->pager, heap->addresses.count + 1);
    heap->places = paged_new(heap->pager, 0);
    if (!objects_measure(heap, error))
        return FALSE;
    roots_label(heap);
    heap->options.on_progress(heap->options.data, "summing up", 0);
    return TRUE;
}

Heap *heap_analyze(int fd, const HeapOptions *options, GError **error) {
    g_autoptr(Heap) heap = g_new0(Heap, 1);
    heap->options = *options;
    heap->carries = g_array_new(FALSE, FALSE, sizeof(Node));
    heap->cursor = hprof_cursor(&heap->dump.file, HPROF_READ_FEW);
    gboolean is_done = hprof_file_open(&heap->dump.file, fd, options->for_unpacking,
                                       options->on_progress, options->data, error) &&
                       read_addresses(heap, error) && find_tree(heap, error) &&
                       measure(heap, error);
    return is_done ? g_steal_pointer(&heap) : NULL;
}

void heap_free(Heap *heap) {
    g_clear_pointer(&heap->waste, waste_free);
    Paged **arrays[] = {&heap->via,   &heap->types,  &heap->labels,    &heap->ordinals,
                        &heap->words, &heap->places, &heap->soft_words};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(arrays[i], paged_free);
    dominator_tree_clear(&heap->tree);
    g_clear_pointer(&heap->pager, pager_free);
    for (guint32 i = 0; heap->facts && i < heap->dump.classes->len; i++)
        g_clear_pointer(&heap->facts[i].references, g_array_unref);
    g_free(heap->facts);
    g_array_unref(heap->carries);
    hprof_cursor_clear(&heap->cursor);
    addresses_clear(&heap->addresses);
    hprof_clear(&heap->dump);
    g_free(heap);
}
