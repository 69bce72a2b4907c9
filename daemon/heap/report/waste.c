#include "heap/report/waste.h"

#include "heap/report/groups.h"
#include "heap/report/largest.h"
#include "heap/report/paths.h"
#include "util/hash.h"

enum {
    STRINGS_PER_BUCKET = 1 << 14,
    MOST_BUCKETS = 512,
    SPARSE_BELOW_ONE_IN = 4,
    ROW_PARTS = 1000
};

/* With `unsure` set, the size field is not the whole count. */
static const struct {
    const char *class, *size, *array, *unsure;
} COLLECTIONS[] = {
    {"java.util.ArrayList", "size", "elementData", ""},
    {"java.util.HashMap", "size", "table", ""},
    {"java.util.Hashtable", "count", "table", ""},
    {"java.util.IdentityHashMap", "size", "table", ""},
    {"java.util.LinkedList", "size", "", ""},
    {"java.util.PriorityQueue", "size", "queue", ""},
    {"java.util.TreeMap", "size", "", ""},
    {"java.util.Vector", "elementCount", "elementData", ""},
    {"java.util.WeakHashMap", "size", "table", ""},
    {"java.util.concurrent.ConcurrentHashMap", "baseCount", "table", "counterCells"},
};

typedef struct {
    HprofSlot size, array, unsure;
} CollectionSlots;

struct Waste {
    guint32 string_class;
    HprofSlot value, coder;
    guint64 string_count;
    Paged *is_text, *is_utf16; /* by the rank of a String's array */
    /* Triples of a hash's two halves and a node, in lists that each fit in a small table. */
    Paged *buckets[MOST_BUCKETS];

    guint8 *collection_of_class; /* an index in `slots`, from 1 */
    CollectionSlots slots[G_N_ELEMENTS(COLLECTIONS) + 1];
    Paged *collections; /* triples of a node, its array's node and its size */
};

Waste *waste_new(const Heap *heap) {
    const Hprof *dump = &heap->dump;
    Waste *waste = g_new0(Waste, 1);
    waste->string_class = hprof_find_class(dump, "java.lang.String");
    waste->value = hprof_find_slot(dump, waste->string_class, "value");
    waste->coder = hprof_find_slot(dump, waste->string_class, "coder");
    waste->is_text = paged_bits_new(heap->pager, heap->addresses.count + 1);
    waste->is_utf16 = paged_bits_new(heap->pager, heap->addresses.count + 1);
    for (int i = 0; i < MOST_BUCKETS; i++)
        waste->buckets[i] = paged_new(heap->pager, 0);
    waste->collections = paged_new(heap->pager, 0);

    guint8 *kinds = waste->collection_of_class = g_new0(guint8, dump->classes->len);
    for (size_t i = 0; i < G_N_ELEMENTS(COLLECTIONS); i++) {
        guint32 class = hprof_find_class(dump, COLLECTIONS[i].class);
        waste->slots[i + 1] =
            (CollectionSlots){hprof_find_slot(dump, class, COLLECTIONS[i].size),
                              hprof_find_slot(dump, class, COLLECTIONS[i].array),
                              hprof_find_slot(dump, class, COLLECTIONS[i].unsure)};
        if (waste->slots[i + 1].size.field)
            kinds[class] = i + 1;
    }
    return waste;
}

void waste_free(Waste *waste) {
    for (int i = 0; i < MOST_BUCKETS; i++)
        paged_free(waste->buckets[i]);
    paged_free(waste->is_text);
    paged_free(waste->is_utf16);
    paged_free(waste->collections);
    g_free(waste->collection_of_class);
    g_free(waste);
}

void waste_note_string(Heap *heap, HprofCursor *cursor, const HprofRecord *record, guint32 class) {
    Waste *waste = heap->waste;
    if (class != waste->string_class)
        return;
    guint32 array = addresses_rank(&heap->addresses,
                                   hprof_slot_value(&heap->dump, cursor, record, waste->value));
    paged_set_bit(waste->is_text, array);
    if (hprof_slot_value(&heap->dump, cursor, record, waste->coder))
        paged_set_bit(waste->is_utf16, array);
    waste->string_count++;
}

static void note_text(Waste *waste, HprofCursor *cursor, const HprofRecord *record, guint32 rank,
                      Node node) {
    guint64 hash = paged_bit(waste->is_utf16, rank);
    for (guint64 at = 0; at < record->body_size; at += HPROF_READ_ALL) {
        gsize length = MIN(record->body_size - at, HPROF_READ_ALL);
        hash = hash_bytes(hash, hprof_bytes(cursor, record->body + at, length), length);
    }
    guint32 bucket_count = MIN(waste->string_count / STRINGS_PER_BUCKET + 1, MOST_BUCKETS);
    Paged *bucket = waste->buckets[(guint32)hash % bucket_count];
    paged_push(bucket, hash >> 32);
    paged_push(bucket, hash);
    paged_push(bucket, node);
}

/* A record has a subclass's fields first. */
static guint64 read_inherited(Heap *heap, HprofCursor *cursor, const HprofRecord *record,
                              guint32 base, HprofSlot slot) {
    slot.offset += record->body_size - hprof_class(&heap->dump, base)->body_size;
    return hprof_slot_value(&heap->dump, cursor, record, slot);
}

static void note_collection(Heap *heap, HprofCursor *cursor, const HprofRecord *record, Node node) {
    Waste *waste = heap->waste;
    guint32 class = heap_class(heap, node), base = class;
    while (base && !waste->collection_of_class[base])
        base = hprof_class(&heap->dump, base)->super;
    /* Other subclasses may keep their contents elsewhere, as Properties does. */
    if (!base || (base != class &&
                  !g_str_equal(hprof_class(&heap->dump, class)->name, "java.util.LinkedHashMap")))
        return;
    const CollectionSlots *slots = &waste->slots[waste->collection_of_class[base]];
    if (record->body_size != hprof_class(&heap->dump, class)->body_size ||
        read_inherited(heap, cursor, record, base, slots->unsure))
        return;
    paged_push(waste->collections, node);
    paged_push(waste->collections,
               heap_node(heap, read_inherited(heap, cursor, record, base, slots->array)));
    paged_push(waste->collections, read_inherited(heap, cursor, record, base, slots->size));
}

void waste_note_object(Heap *heap, HprofCursor *cursor, const HprofRecord *record, guint32 rank,
                       Node node) {
    if (record->tag == TAG_INSTANCE)
        note_collection(heap, cursor, record, node);
    else if (record->tag == TAG_PRIMITIVE_ARRAY && paged_bit(heap->waste->is_text, rank))
        note_text(heap->waste, cursor, record, rank, node);
}

static gboolean is_worth_a_row(const Heap *heap, guint64 bytes) {
    return bytes >= heap_retained(heap, 0) / ROW_PARTS;
}

static json_t *section(Amount total, json_t *rows) {
    return json_pack("{sI sI so}", "wasted_bytes", (json_int_t)total.bytes, "count",
                     (json_int_t)total.objects, "rows", rows);
}

static void count_copies(const Heap *heap, Paged *bucket, GArray *largest, guint limit,
                         Amount *total) {
    g_auto(IdIndex) by_hash = {0};
    g_autoptr(GArray) texts = g_array_new(FALSE, FALSE, sizeof(Sized));
    for (guint64 at = 0; at < bucket->length; at += 3) {
        guint64 hash = (guint64)paged_get(bucket, at) << 32 | paged_get(bucket, at + 1);
        guint32 number = id_index_get(&by_hash, hash);
        if (!number)
            id_index_put(&by_hash, hash, number = g_array_append_vals(texts, &(Sized){0}, 1)->len);
        Sized *text = &g_array_index(texts, Sized, number - 1);
        text->item = paged_get(bucket, at + 2);
        text->count++;
    }
    guint32 string_size = heap->facts[heap->waste->string_class].instance_size;
    for (guint i = 0; i < texts->len; i++) {
        Sized text = g_array_index(texts, Sized, i);
        if (text.count == 1)
            continue;
        text.bytes = (text.count - 1) * (heap_shallow(heap, text.item) + string_size);
        total->objects += text.count - 1;
        total->bytes += text.bytes;
        if (is_worth_a_row(heap, text.bytes))
            largest_offer(largest, limit, text);
    }
}

static json_t *report_strings(Heap *heap, guint limit) {
    g_autoptr(GArray) largest = g_array_new(FALSE, FALSE, sizeof(Sized));
    Amount total = {0};
    for (int i = 0; i < MOST_BUCKETS; i++)
        count_copies(heap, heap->waste->buckets[i], largest, limit, &total);
    json_t *rows = json_array();
    for (guint i = 0; i < largest->len; i++) {
        const Sized *copies = &g_array_index(largest, Sized, i);
        HprofRecord array = heap_record(heap, copies->item);
        gboolean is_utf16 =
            paged_bit(heap->waste->is_utf16, addresses_rank(&heap->addresses, array.id));
        g_autofree char *field = path_holder_name(heap, copies->item);
        g_autofree char *text =
            heap->options.shows_contents ? describe_text(heap, copies->item, is_utf16) : NULL;
        json_array_append_new(
            rows, json_pack("{sI sI sI ss? ss*}", "wasted_bytes", (json_int_t)copies->bytes,
                            "count", (json_int_t)copies->count, "length",
                            (json_int_t)(array.length >> is_utf16), "field", field, "text", text));
    }
    return section(total, rows);
}

static json_t *report_groups(Heap *heap, const Groups *groups, guint limit) {
    g_autoptr(GPtrArray) sorted = groups_sorted(groups);
    json_t *rows = json_array();
    Amount total = {0};
    for (guint i = 0; i < sorted->len; i++) {
        const Group *group = sorted->pdata[i];
        total.objects += group->count;
        total.bytes += group->bytes;
        if (i >= limit || !is_worth_a_row(heap, group->bytes))
            continue;
        g_autofree char *field = path_holder_name(heap, group->largest);
        json_array_append_new(rows,
                              json_pack("{sI sI ss ss?}", "wasted_bytes", (json_int_t)group->bytes,
                                        "count", (json_int_t)group->count, "class",
                                        heap_class_name(heap, group->largest), "field", field));
    }
    return section(total, rows);
}

json_t *waste_report(Heap *heap, guint limit) {
    g_auto(Groups) empty = groups_new(heap);
    g_auto(Groups) sparse = groups_new(heap);
    Paged *collections = heap->waste->collections;
    for (guint64 at = 0; at < collections->length; at += 3) {
        Node node = paged_get(collections, at), array = paged_get(collections, at + 1);
        guint64 size = paged_get(collections, at + 2), reference = heap->layout.reference;
        guint64 bytes =
            array > node && array < heap_end(heap, node) ? heap_shallow(heap, array) : 0;
        guint64 room = (bytes - MIN(bytes, heap->layout.array_bases[HPROF_OBJECT])) / reference;
        if (!size)
            groups_add(&empty, node, heap_shallow(heap, node) + bytes);
        else if (size * SPARSE_BELOW_ONE_IN < room)
            groups_add(&sparse, node, (room - size) * reference);
    }
    return json_pack("{so so so}", "duplicate_strings", report_strings(heap, limit),
                     "empty_collections", report_groups(heap, &empty, limit), "sparse_collections",
                     report_groups(heap, &sparse, limit));
}
