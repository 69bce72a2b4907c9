#include "heap/objects.h"

#include "heap/references.h"
#include "heap/report/waste.h"
#include "util/error.h"

enum { OBJECTS_PER_PROGRESS = 1 << 16 };

typedef struct {
    Heap *heap;
    Graph *graph;
    HprofCursor cursor;
    const char *stage;
    guint64 ordinal;
    Paged *is_seen;
    HprofRecord record;
    guint32 rank, class;
    guint32 chunk_class;
    HprofSlot chunk_words;
} Scan;

static Scan scan_new(Heap *heap, Graph *graph, const char *stage) {
    guint32 chunk_class = hprof_find_class(&heap->dump, "jdk.internal.vm.StackChunk");
    return (Scan){.heap = heap,
                  .chunk_class = chunk_class,
                  .chunk_words = hprof_find_slot(&heap->dump, chunk_class, "size"),
                  .graph = graph,
                  .cursor = hprof_cursor(&heap->dump.file, HPROF_READ_ALL),
                  .stage = stage,
                  .is_seen = paged_bits_new(heap->pager, heap->addresses.count + 1)};
}

static void scan_clear(Scan *scan) {
    hprof_cursor_clear(&scan->cursor);
    paged_free(scan->is_seen);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

/* Moves to the next object. Its rank is 0 if it has been seen before. */
static inline gboolean scan_next(Scan *scan) {
    Heap *heap = scan->heap;
    do {
        if (!hprof_next(&scan->cursor, &scan->record))
            return FALSE;
    } while (!hprof_is_object(&scan->record));
    if (scan->ordinal++ % OBJECTS_PER_PROGRESS == 0)
        heap->options.on_progress(heap->options.data, scan->stage,
                                  (double)scan->record.body / heap->dump.file.size);
    scan->class = hprof_class_of(&heap->dump, &scan->record);
    scan->rank = addresses_rank(&heap->addresses, scan->record.id);
    if (paged_bit(scan->is_seen, scan->rank))
        scan->rank = 0;
    paged_set_bit(scan->is_seen, scan->rank);
    return TRUE;
}

/* A virtual thread's frames follow the fields of a StackChunk, and then a bit for each place where
 * they could have a reference. */
static guint64 stack_size(Scan *scan) {
    Heap *heap = scan->heap;
    if (G_LIKELY(scan->class != scan->chunk_class))
        return 0;
    guint32 words = hprof_slot_value(&heap->dump, &scan->cursor, &scan->record, scan->chunk_words);
    guint64 stack = (guint64)MIN(words, G_MAXINT32 / 8) * 8;
    return stack + hprof_align(stack / heap->layout.reference, 64) / 8;
}

/* An id is an address, so the next object shows what the JVM has added to this one. */
static void measure_hidden_fields(Scan *scan) {
    Heap *heap = scan->heap;
    const HprofClass *class = hprof_class(&heap->dump, scan->class);
    gboolean is_class = scan->record.tag == TAG_CLASS;
    ClassFacts *facts = &heap->facts[is_class ? heap->class_class : scan->class];
    if (is_class && class->static_count)
        return;
    guint most =
        facts->measured_size ?: MIN(facts->instance_size + facts->hidden_size, G_MAXUINT16);
    guint gap = addresses_gap(&heap->addresses, scan->record.id + stack_size(scan), most);
    if (gap >= facts->instance_size)
        facts->measured_size = gap;
}

/* A class with few instances may have none with a live neighbour. Its superclass then knows better,
 * unless that has padding, which some JVMs repeat for a subclass. */
static void inherit_hidden_fields(Heap *heap, guint32 class) {
    enum { PADDING = 128 };
    ClassFacts *facts = &heap->facts[class];
    while (facts->measured_size && (class = hprof_class(&heap->dump, class)->super)) {
        const ClassFacts *above = &heap->facts[class];
        guint hidden = above->measured_size - above->instance_size;
        if (above->measured_size && above->hidden_size == facts->hidden_size && hidden < PADDING &&
            facts->measured_size > facts->instance_size + hidden + heap->layout.alignment)
            facts->measured_size = facts->instance_size + hidden;
    }
}

static inline void add_edge(gpointer data, guint64 id, G_GNUC_UNUSED guint32 label,
                            gboolean is_weak) {
    Scan *scan = data;
    guint32 target = addresses_rank(&scan->heap->addresses, id);
    if (target && target != scan->rank)
        graph_add_edge(scan->graph, target, is_weak);
}

gboolean objects_link(Heap *heap, Graph *graph, GError **error) {
    g_auto(Scan) scan = scan_new(heap, graph, "reading references");
    while (scan_next(&scan) && graph->edges->length < GRAPH_MOST_EDGES) {
        if (!scan.rank || scan.record.tag == TAG_PRIMITIVE_ARRAY)
            continue;
        references_visit(heap, &scan.cursor, &scan.record, scan.class, add_edge, &scan);
        graph_end_edges(graph, scan.rank);
        if (heap->facts[scan.class].is_soft_reference)
            paged_set_bit(graph->is_soft, scan.rank);
        waste_note_string(heap, &scan.cursor, &scan.record, scan.class);
        if (!heap->layout.is_assumed &&
            (scan.record.tag == TAG_CLASS || heap->facts[scan.class].hidden_size))
            measure_hidden_fields(&scan);
    }
    for (guint32 class = 1; class < heap->dump.classes->len; class ++)
        inherit_hidden_fields(heap, class);
    if (graph->edges->length >= GRAPH_MOST_EDGES)
        return fail(error, ERROR_REFUSED, "it has more than 4 billion references, the limit");
    return hprof_cursor_ok(&scan.cursor, error);
}

static guint32 instance_size(const Heap *heap, guint32 class) {
    return heap->facts[class].measured_size ?: heap->facts[class].instance_size;
}

/* The JVM's rules for the gaps between statics are many, so the next object has the last word. */
static guint64 class_size(const Scan *scan) {
    const Heap *heap = scan->heap;
    guint size = hprof_align(instance_size(heap, heap->class_class) +
                                 hprof_statics_size(&heap->layout, &heap->dump, scan->class),
                             heap->layout.alignment);
    return heap->layout.is_assumed ? size
                                   : addresses_gap(&heap->addresses, scan->record.id, size + 8) ?: size;
}

static inline guint64 size_of(Scan *scan) {
    const Heap *heap = scan->heap;
    if (scan->record.tag == TAG_INSTANCE)
        return hprof_align(instance_size(heap, scan->class) + stack_size(scan),
                           heap->layout.alignment);
    if (scan->record.tag == TAG_CLASS)
        return class_size(scan);
    return hprof_array_size(&heap->layout, scan->record.type, scan->record.length);
}

static inline void label_edge(gpointer data, guint64 id, guint32 label, gboolean is_weak) {
    Scan *scan = data;
    Heap *heap = scan->heap;
    guint32 target = addresses_rank(&heap->addresses, id);
    if (!is_weak && paged_get(heap->via, target) == scan->rank)
        paged_set(heap->labels, paged_get(heap->tree.node_of_rank, target), label);
}

static void amount_add(Amount *amount, guint64 bytes) {
    amount->objects++;
    amount->bytes += bytes;
}

static void count_unreachable(const Scan *scan, guint64 size) {
    Heap *heap = scan->heap;
    guint32 class = scan->record.tag == TAG_CLASS ? heap->class_class : scan->class;
    amount_add(&heap->facts[class].unreachable, size);
    amount_add(&heap->unreachable, size);
    guint32 via = paged_get(heap->via, scan->rank), reference = via_soft_reference(via);
    if (via_is_weak(via))
        amount_add(&heap->weakly_reachable, size);
    if (reference) {
        guint64 words = paged_get(heap->soft_words, reference) + size / 8;
        paged_set(heap->soft_words, reference, MIN(words, G_MAXUINT32));
    }
}

static void note_place(Heap *heap, HprofPlace place) {
    const guint64 numbers[] = {place.offset, place.segment_end};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        paged_push(heap->places, numbers[i] >> 32);
        paged_push(heap->places, numbers[i]);
    }
}

static guint64 read_pair(Paged *array, guint64 at) {
    return (guint64)paged_get(array, at) << 32 | paged_get(array, at + 1);
}

HprofRecord heap_record(Heap *heap, Node node) {
    guint32 ordinal = paged_get(heap->ordinals, node);
    guint64 at = (guint64)ordinal / ORDINALS_PER_PLACE * 4;
    heap->cursor.place = (HprofPlace){read_pair(heap->places, at), read_pair(heap->places, at + 2)};
    HprofRecord record;
    for (guint left = ordinal % ORDINALS_PER_PLACE + 1; left > 0;
         left -= hprof_is_object(&record)) {
        if (!hprof_next(&heap->cursor, &record))
            return (HprofRecord){0};
    }
    return record;
}

guint64 heap_field(Heap *heap, Node node, const char *name) {
    HprofRecord record = heap_record(heap, node);
    return hprof_slot_value(&heap->dump, &heap->cursor, &record,
                            hprof_find_slot(&heap->dump, heap_class(heap, node), name));
}

/* Turns each node's size into the sum of those before it. */
static void sum_sizes(Heap *heap) {
    guint32 sum = 0;
    for (Node node = 0; node <= heap->tree.count; node++) {
        guint32 size = paged_get(heap->words, node);
        paged_set(heap->words, node, sum);
        if (__builtin_add_overflow(sum, size, &sum))
            g_array_append_vals(heap->carries, &(Node){node + 1}, 1);
    }
}

gboolean objects_measure(Heap *heap, GError **error) {
    g_auto(Scan) scan = scan_new(heap, NULL, "measuring objects");
    note_place(heap, scan.cursor.place);
    while (scan_next(&scan)) {
        if (scan.ordinal % ORDINALS_PER_PLACE == 0)
            note_place(heap, scan.cursor.place);
        if (!scan.rank)
            continue;
        guint64 size = size_of(&scan);
        Node node = paged_get(heap->tree.node_of_rank, scan.rank);
        if (!node) {
            count_unreachable(&scan, size);
            continue;
        }
        paged_set(heap->types, node, scan.class | (scan.record.tag == TAG_CLASS ? TYPE_MIRROR : 0));
        paged_set(heap->words, node, size / 8);
        paged_set(heap->ordinals, node, scan.ordinal - 1);
        references_visit(heap, &scan.cursor, &scan.record, scan.class, label_edge, &scan);
        waste_note_object(heap, &scan.cursor, &scan.record, scan.rank, node);
    }
    sum_sizes(heap);
    return hprof_cursor_ok(&scan.cursor, error);
}
