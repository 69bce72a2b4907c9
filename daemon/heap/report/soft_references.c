#include "heap/report/soft_references.h"

#include "heap/report/groups.h"
#include "heap/report/paths.h"

enum { LEAST_PERCENT = 5, FARTHEST_HOLDER = 16 };

/* The label of the nearest holder on the object's path. A long list must not be walked for each of
 * its items, so it may be LABEL_NONE. */
static guint32 holder_label(const Heap *heap, guint32 rank) {
    for (int step = 0; step < FARTHEST_HOLDER && rank <= heap->addresses.count; step++) {
        guint32 label = paged_get(heap->labels, paged_get(heap->tree.node_of_rank, rank));
        if (path_is_holder(heap, label))
            return label;
        rank = paged_get(heap->via, rank);
    }
    return LABEL_NONE;
}

static int compare_bytes(gconstpointer a, gconstpointer b) {
    guint64 left = ((const Group *)a)->bytes, right = ((const Group *)b)->bytes;
    return (left < right) - (left > right);
}

static GArray *group_by_holder(const Heap *heap) {
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));
    g_auto(IdIndex) numbers = {0};
    for (guint32 rank = 1; rank <= heap->addresses.count; rank++) {
        guint64 bytes = (guint64)paged_get(heap->soft_words, rank) * 8;
        if (!bytes)
            continue;
        Group first = {.label = holder_label(heap, rank)};
        if (!id_index_get(&numbers, first.label))
            id_index_put(&numbers, first.label, g_array_append_val(groups, first)->len);
        Group *group = &g_array_index(groups, Group, id_index_get(&numbers, first.label) - 1);
        group->count++;
        group->bytes += bytes;
        if (bytes > group->largest_bytes) {
            group->largest = paged_get(heap->tree.node_of_rank, rank);
            group->largest_bytes = bytes;
        }
    }
    g_array_sort(groups, compare_bytes);
    return groups;
}

static json_t *explain(Heap *heap, const Group *group, double share) {
    g_autoptr(GArray) path = path_find(heap, group->largest);
    g_autofree char *field =
        heap_label_field(heap, group->label) ? describe_label(heap, group->label) : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (group->count == 1)
        g_string_append(text, "A soft reference");
    else
        g_string_append_printf(text, "%s soft references", describe_count(group->count).text);
    if (field)
        g_string_append_printf(text, ", reached through %s,", field);
    g_string_append_printf(text,
                           " %s to %s (%.0f%% of the whole dump). The JVM frees that before it "
                           "runs out of memory, but until then it makes the heap look full.",
                           group->count == 1 ? "leads" : "lead",
                           format_size((gint64)group->bytes).text, 100 * share);
    return json_pack("{ss ss? sI sI sf so}", "summary", text->str, "field", field, "count",
                     (json_int_t)group->count, "bytes", (json_int_t)group->bytes, "share", share,
                     "path", path_to_json(heap, path));
}

json_t *soft_references_report(Heap *heap) {
    json_t *rows = json_array();
    guint64 whole = heap_retained(heap, 0) + heap->unreachable.bytes;
    guint64 least = (heap_retained(heap, 0) + heap->weakly_reachable.bytes) * LEAST_PERCENT / 100;
    if (heap->weakly_reachable.bytes < least)
        return rows;
    g_autoptr(GArray) groups = group_by_holder(heap);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = &g_array_index(groups, Group, i);
        if (group->bytes >= least)
            json_array_append_new(rows, explain(heap, group, (double)group->bytes / (double)whole));
    }
    return rows;
}
