/* An analysed heap dump. The file is read three times: for its addresses and classes, for its
 * references, and, once the dominators are known, for each object's class and size. */
#pragma once

#include "heap/addresses.h"
#include "heap/dominators.h"
#include "parse/hprof/layout.h"

/* A reachable object's number in the dominator tree. 0 is the top, above the roots. */
typedef guint32 Node;

/* How one object refers to another: one of these, or LABEL_FIELD plus a field's index. */
typedef enum {
    LABEL_NONE,
    LABEL_ELEMENT,
    LABEL_LOCAL,
    LABEL_CLASS,
    LABEL_SUPER,
    LABEL_LOADER,
    LABEL_SIGNERS,
    LABEL_DOMAIN,
    LABEL_DEFINES,
    LABEL_FIELD,
} Label;

/* In `types`, a mark on the class's own Class object. */
#define TYPE_MIRROR 0x80000000U

typedef struct {
    guint64 objects, bytes;
} Amount;

/* What the analysis knows of a class. */
typedef struct {
    guint32 instance_size;
    guint16 hidden_size;   /* see hprof_hidden_size() */
    guint16 measured_size; /* the least distance from an instance to the next object */
    guint32 namesake;      /* the first class of that name */
    GArray *references;    /* of HprofSlot; made for its first instance */
    HprofSlot referent;    /* of a Reference */
    HprofSlot pending;     /* of a FinalReference */
    Amount unreachable;
    gboolean is_loader, is_soft_reference;
} ClassFacts;

typedef struct {
    guint64 max_memory; /* of the whole process; 0 goes by the dump's size and the free memory */
    const TemporaryFile *for_unpacking, *for_paging;
    gboolean shows_contents; /* of strings and arrays, which may be secrets */
    HprofProgress on_progress;
    PagerFailure on_failure;
    gpointer data;
} HeapOptions;

typedef struct Waste Waste;

typedef struct {
    HeapOptions options;
    Hprof dump;
    HprofLayout layout;
    ClassFacts *facts;
    guint32 class_class; /* java.lang.Class */
    Addresses addresses;
    Pager *pager;
    HprofCursor cursor; /* for single objects */

    DominatorTree tree;
    Paged *via;        /* as in graph.h */
    Paged *soft_words; /* by the rank of a soft reference: what it leads to, in units of 8 bytes */

    /* By node */
    Paged *types;    /* its class */
    Paged *labels;   /* the last step of its shortest path */
    Paged *ordinals; /* how many objects come before it in the file */
    Paged *words;    /* the size of all nodes before it, in units of 8 bytes, modulo 2^32 */
    GArray *carries; /* the nodes at which `words` starts again from 0 */

    Paged *places;                        /* an HprofPlace for every ORDINALS_PER_PLACE objects */
    Amount unreachable, weakly_reachable; /* the first includes the second */
    Waste *waste;
} Heap;

enum { ORDINALS_PER_PLACE = 64 };

/* Takes over `fd`. */
Heap *heap_analyze(int fd, const HeapOptions *options, GError **error);
void heap_free(Heap *heap);

/* The first node after all that `node` dominates. Its children are node + 1, the end of that, and
 * so on. */
static inline Node heap_end(const Heap *heap, Node node) {
    return node + paged_get(heap->tree.extent, node);
}

static inline guint64 heap_bytes_before(const Heap *heap, Node node) {
    guint64 carries = 0;
    /* A damaged dump can claim petabytes, so the search is binary. */
    for (guint64 end = heap->carries->len; carries < end;) {
        guint64 middle = (carries + end) / 2;
        if (g_array_index(heap->carries, Node, middle) <= node)
            carries = middle + 1;
        else
            end = middle;
    }
    return (carries << 32 | paged_get(heap->words, node)) * 8;
}

static inline guint64 heap_retained(const Heap *heap, Node node) {
    return heap_bytes_before(heap, heap_end(heap, node)) - heap_bytes_before(heap, node);
}

static inline guint64 heap_shallow(const Heap *heap, Node node) {
    return heap_bytes_before(heap, node + 1) - heap_bytes_before(heap, node);
}

static inline guint32 heap_class(const Heap *heap, Node node) {
    guint32 type = paged_get(heap->types, node);
    return type & TYPE_MIRROR ? heap->class_class : type;
}

/* A type, with the classes of one name counted as one. */
static inline guint32 heap_kind(const Heap *heap, Node node) {
    guint32 type = paged_get(heap->types, node);
    return heap->facts[type & ~TYPE_MIRROR].namesake | (type & TYPE_MIRROR);
}

static inline const char *heap_class_name(const Heap *heap, Node node) {
    return hprof_class(&heap->dump, heap_class(heap, node))->name;
}

/* NULL unless the label is a field. */
static inline const HprofField *heap_label_field(const Heap *heap, guint32 label) {
    return label > LABEL_FIELD ? hprof_field(&heap->dump, label - LABEL_FIELD) : NULL;
}

/* 0 if no reachable object has that id. */
static inline Node heap_node(const Heap *heap, guint64 id) {
    return id ? paged_get(heap->tree.node_of_rank, addresses_rank(&heap->addresses, id)) : 0;
}

/* Reads a node's record from the file. */
HprofRecord heap_record(Heap *heap, Node node);

/* The value of an instance's field, or 0 if it has none of that name. */
guint64 heap_field(Heap *heap, Node node, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Heap, heap_free)
