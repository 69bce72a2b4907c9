#include "heap/report/suspects.h"

#include "heap/report/describe.h"
#include "heap/report/groups.h"

enum {
    LEAST_PERCENT = 5, /* of the reachable heap */
    MOST_SUSPECTS = 10,
    DEEPEST = 64,
    LINKS_IN_A_CHAIN = 4,
};

typedef struct {
    const Heap *heap;
    guint64 least_bytes;
    GArray *suspects;
    Node trail[DEEPEST + 1]; /* the dominators of the node being looked at, from the top */
} Descent;

gboolean suspects_is_hub(const Heap *heap, Node node) {
    guint32 class = heap_class(heap, node);
    return !node || class == heap->class_class || heap->facts[class].is_loader ||
           hprof_extends(&heap->dump, class, "java.lang.Thread");
}

/* Whether `node` is how `owner` is built, rather than something that it holds. */
static gboolean is_part_of(const Heap *heap, Node node, Node owner) {
    static const char *const CONTENTS[] = {"key", "value", "val", "item", NULL};
    if (suspects_is_hub(heap, owner))
        return FALSE;
    const char *name = heap_class_name(heap, node), *owner_name = heap_class_name(heap, owner);
    const HprofField *field = heap_label_field(heap, paged_get(heap->labels, node));
    gboolean is_array = g_str_has_suffix(name, "[]");
    if (describe_is_internal(owner_name))
        return describe_is_internal(name) && !(field && g_strv_contains(CONTENTS, field->name));
    if (describe_is_jdk(owner_name))
        return is_array || describe_is_internal(name) ||
               describe_is_wrapped(heap, paged_get(heap->labels, node));
    /* A library's collection. */
    return is_array && describe_is_internal(name) &&
           heap_retained(heap, node) >= heap_retained(heap, owner) / 10 * 9;
}

static Node owner_at(const Descent *descent, guint depth) {
    while (is_part_of(descent->heap, descent->trail[depth], descent->trail[depth - 1]))
        depth--;
    return descent->trail[depth];
}

/* If the trail has run into a linked structure, the depth at which that starts. Otherwise 0. */
static guint chain_start(const Descent *descent, guint depth) {
    const Heap *heap = descent->heap;
    Node node = descent->trail[depth];
    guint links = 0, start = depth;
    for (guint i = depth; i > 0; i--) {
        if (heap_kind(heap, descent->trail[i]) != heap_kind(heap, node))
            continue;
        if (paged_get(heap->labels, descent->trail[i]) == paged_get(heap->labels, node))
            links++;
        else if (i + 1 != start)
            continue;
        start = i;
    }
    return links >= LINKS_IN_A_CHAIN || depth == DEEPEST ? start : 0;
}

/* Follows the child that has most of the memory, for as long as there is one. */
static Node follow_largest(Descent *descent, guint depth, Node node) {
    const Heap *heap = descent->heap;
    guint top = depth;
    for (;; depth++) {
        descent->trail[depth] = node;
        guint start = chain_start(descent, depth);
        Node end = heap_end(heap, node), child = node + 1;
        while (child < end && heap_retained(heap, child) * 10 < heap_retained(heap, node) * 6)
            child = heap_end(heap, child);
        if (start || child == end)
            return MAX(owner_at(descent, start ?: depth), descent->trail[top]);
        node = child;
    }
}

/* It takes the place of the suspects that it contains, if they are the links of a chain. */
static void add_object(Descent *descent, Node node, gboolean replaces) {
    for (guint i = descent->suspects->len; i-- > 0;) {
        Node other = g_array_index(descent->suspects, Suspect, i).node;
        if (other == node || (replaces && other > node && other < heap_end(descent->heap, node)))
            g_array_remove_index(descent->suspects, i);
    }
    Suspect suspect = {node, 1, heap_retained(descent->heap, node), node};
    g_array_append_val(descent->suspects, suspect);
}

/* Looks for suspects in trail[depth]. Gives the depth of a chain that it has run into, or 0. */
static guint descend(Descent *descent, guint depth) {
    const Heap *heap = descent->heap;
    Node node = descent->trail[depth], end = heap_end(heap, node);
    guint chain = depth ? chain_start(descent, depth) : 0;
    g_auto(Groups) groups = groups_new(heap);
    g_auto(Groups) others = groups_new(heap);
    guint64 rest = heap_retained(heap, node);
    if (!chain)
        groups_add_children(&groups, node);
    for (Node child = node + 1; child < end && !chain; child = heap_end(heap, child)) {
        guint64 bytes = heap_retained(heap, child);
        /* One of many alike is no suspect by itself, however large. */
        if (bytes >= descent->least_bytes && bytes * 5 >= groups_find(&groups, child)->bytes * 2) {
            descent->trail[depth + 1] = child;
            chain = descend(descent, depth + 1);
            rest -= bytes;
        } else if (suspects_is_hub(heap, node)) {
            groups_add(&others, child, bytes);
        }
    }
    if (chain && chain == depth)
        add_object(descent, owner_at(descent, depth), TRUE);
    if (chain)
        return chain < depth ? chain : 0;
    for (guint i = 0; i < others.all->len; i++) {
        const Group *group = others.all->pdata[i];
        if (group->bytes < descent->least_bytes)
            continue;
        Suspect suspect = {group->largest, group->count, group->bytes,
                           follow_largest(descent, depth + 1, group->largest)};
        g_array_append_val(descent->suspects, suspect);
        rest -= group->bytes;
    }
    if (depth && rest >= descent->least_bytes)
        add_object(descent, owner_at(descent, depth), FALSE);
    return 0;
}

static int compare_bytes(gconstpointer a, gconstpointer b) {
    guint64 left = ((const Suspect *)a)->bytes, right = ((const Suspect *)b)->bytes;
    return (left < right) - (left > right);
}

static int compare_innermost_first(gconstpointer a, gconstpointer b) {
    Node left = ((const Suspect *)a)->node, right = ((const Suspect *)b)->node;
    return (left < right) - (left > right);
}

/* Otherwise the class loader would come before the leak that it holds. */
static void count_bytes_once(const Descent *descent) {
    GArray *suspects = descent->suspects;
    g_array_sort(suspects, compare_innermost_first);
    for (guint i = 0; i < suspects->len; i++) {
        Suspect *outer = &g_array_index(suspects, Suspect, i);
        for (const Suspect *inner = (Suspect *)suspects->data; inner < outer; inner++) {
            if (inner->node < heap_end(descent->heap, outer->node))
                outer->bytes -= inner->bytes;
        }
        if (outer->bytes < descent->least_bytes)
            g_array_remove_index(suspects, i--);
    }
}

GArray *suspects_find(const Heap *heap) {
    Descent descent = {.heap = heap,
                       .least_bytes = MAX(heap_retained(heap, 0) * LEAST_PERCENT / 100, 1),
                       .suspects = g_array_new(FALSE, FALSE, sizeof(Suspect))};
    descend(&descent, 0);
    count_bytes_once(&descent);
    g_array_sort(descent.suspects, compare_bytes);
    return g_array_set_size(descent.suspects, MIN(descent.suspects->len, MOST_SUSPECTS));
}
