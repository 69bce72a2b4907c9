#include "heap/report/groups.h"

static void group_free(gpointer data) {
    Group *group = data;
    g_clear_pointer(&group->members, paged_free);
    g_free(group);
}

Groups groups_new(const Heap *heap) {
    return (Groups){.heap = heap, .all = g_ptr_array_new_with_free_func(group_free)};
}

void groups_clear(Groups *groups) {
    g_ptr_array_unref(groups->all);
    id_index_clear(&groups->by_key);
    id_index_clear(&groups->by_exact_key);
}

/* A node of a linked structure is the same to us whether `next` or `previous` leads to it, and a
 * field is the same in every copy of its class. */
static guint32 plain_label(const Heap *heap, guint32 class, guint32 label) {
    const HprofField *field = heap_label_field(heap, label);
    if (!field)
        return label == LABEL_LOCAL ? label : LABEL_NONE;
    for (; class && !field->is_static; class = hprof_class(&heap->dump, class)->super) {
        if (class == field->owner)
            return LABEL_NONE;
    }
    const HprofClass *first = hprof_class(&heap->dump, heap->facts[field->owner].namesake);
    for (guint32 i = 0; i < first->static_count + first->field_count; i++) {
        if (g_str_equal(hprof_field(&heap->dump, first->first_field + i)->name, field->name))
            return LABEL_FIELD + first->first_field + i;
    }
    return label;
}

Group *groups_find(Groups *groups, Node node) {
    const Heap *heap = groups->heap;
    guint32 label = paged_get(heap->labels, node);
    guint64 exact_key = (guint64)paged_get(heap->types, node) << 32 | label;
    guint32 number = id_index_get(&groups->by_exact_key, exact_key);
    if (G_UNLIKELY(!number)) {
        Group group = {.kind = heap_kind(heap, node),
                       .label = plain_label(heap, heap_class(heap, node), label)};
        guint64 key = (guint64)group.kind << 32 | group.label;
        if (!(number = id_index_get(&groups->by_key, key))) {
            g_ptr_array_add(groups->all, g_memdup2(&group, sizeof group));
            id_index_put(&groups->by_key, key, number = groups->all->len);
        }
        id_index_put(&groups->by_exact_key, exact_key, number);
    }
    return groups->all->pdata[number - 1];
}

void groups_add(Groups *groups, Node node, guint64 bytes) {
    Group *group = groups_find(groups, node);
    group->count++;
    group->bytes += bytes;
    if (bytes >= group->largest_bytes) {
        group->largest = node;
        group->largest_bytes = bytes;
    }
}

void groups_add_children(Groups *groups, Node parent) {
    const Heap *heap = groups->heap;
    for (Node child = parent + 1, end = heap_end(heap, parent); child < end;
         child = heap_end(heap, child))
        groups_add(groups, child, heap_retained(heap, child));
}

static int compare_bytes(gconstpointer a, gconstpointer b) {
    guint64 left = (*(Group *const *)a)->bytes, right = (*(Group *const *)b)->bytes;
    return (left < right) - (left > right);
}

GPtrArray *groups_sorted(const Groups *groups) {
    GPtrArray *sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, groups->all, NULL, NULL);
    g_ptr_array_sort(sorted, compare_bytes);
    return sorted;
}
