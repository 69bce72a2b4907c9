#include "heap/report/paths.h"

#include "heap/roots.h"

enum { STEPS_AT_EACH_END = 24 };

static gboolean is_alike(const Heap *heap, Node a, Node b) {
    return paged_get(heap->types, a) == paged_get(heap->types, b) &&
           paged_get(heap->labels, a) == paged_get(heap->labels, b);
}

GArray *path_find(Heap *heap, Node node) {
    g_autoptr(GArray) upward = g_array_new(FALSE, FALSE, sizeof(Step));
    guint32 rank = addresses_rank(&heap->addresses, heap_record(heap, node).id);
    g_array_append_vals(upward, &(Step){node, 0}, 1);
    while (rank && (rank = paged_get(heap->via, rank)) && rank <= heap->addresses.count) {
        Step step = {paged_get(heap->tree.node_of_rank, rank), 0};
        Step *last = &g_array_index(upward, Step, upward->len - 1);
        if (is_alike(heap, step.node, last->node)) {
            last->skipped++;
            continue;
        }
        g_array_append_val(upward, step);
        if (upward->len > 2 * STEPS_AT_EACH_END) {
            Step *middle = &g_array_index(upward, Step, STEPS_AT_EACH_END);
            middle[-1].skipped += middle->skipped + 1;
            g_array_remove_index(upward, STEPS_AT_EACH_END);
        }
    }
    GArray *path = g_array_new(FALSE, FALSE, sizeof(Step));
    for (guint i = upward->len; i-- > 0;)
        g_array_append_val(path, g_array_index(upward, Step, i));
    return path;
}

json_t *path_to_json(Heap *heap, const GArray *path) {
    json_t *steps = json_array();
    for (guint i = 0; i < path->len; i++) {
        const Step *step = &g_array_index(path, Step, i);
        json_t *object = describe_object(heap, step->node);
        if (i == 0)
            json_object_set_new(object, "root", json_string(roots_kind(heap, step->node)));
        if (step->skipped)
            json_object_set_new(object, "skipped", json_integer(step->skipped));
        json_array_append_new(steps, object);
    }
    return steps;
}

gboolean path_is_thread_local(const Heap *heap, guint32 label) {
    const HprofField *field = heap_label_field(heap, label);
    return field && g_str_equal(hprof_class(&heap->dump, field->owner)->name,
                                "java.lang.ThreadLocal$ThreadLocalMap$Entry");
}

gboolean path_is_holder(const Heap *heap, guint32 label) {
    const HprofField *field = heap_label_field(heap, label);
    return label == LABEL_LOCAL || path_is_thread_local(heap, label) ||
           (field &&
            (field->is_static || !describe_is_jdk(hprof_class(&heap->dump, field->owner)->name)));
}

guint path_holder(const Heap *heap, const GArray *path) {
    guint index = path->len - 1;
    while (index > 0 && !path_is_holder(heap, paged_get(heap->labels, path_node(path, index))))
        index--;
    return index;
}

char *path_holder_name(Heap *heap, Node node) {
    g_autoptr(GArray) path = path_find(heap, node);
    return describe_label(heap, paged_get(heap->labels, path_node(path, path_holder(heap, path))));
}
