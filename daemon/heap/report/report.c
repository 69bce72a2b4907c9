#include "heap/report/report.h"

#include "heap/report/browse.h"
#include "heap/report/explain.h"
#include "heap/report/loaders.h"
#include "heap/report/retainers.h"
#include "heap/report/soft_references.h"
#include "heap/report/waste.h"

enum { TREE_DEPTH = 6, TREE_PARTS = 100, MOST_WASTE_ROWS = 20, SUMMARY_ROWS = 100 };

typedef struct {
    const char *name;
    Amount reachable, unreachable;
    guint64 retained;
    Node counted_until; /* what is retained by two instances counts once */
} ClassTotal;

static int compare_retained(gconstpointer a, gconstpointer b) {
    const ClassTotal *left = a, *right = b;
    return (left->retained < right->retained) - (left->retained > right->retained);
}

static int compare_shallow(gconstpointer a, gconstpointer b) {
    const ClassTotal *left = a, *right = b;
    return (left->reachable.bytes < right->reachable.bytes) -
           (left->reachable.bytes > right->reachable.bytes);
}

static GArray *total_classes(const Heap *heap) {
    GArray *totals =
        g_array_set_size(g_array_new(FALSE, TRUE, sizeof(ClassTotal)), heap->dump.classes->len);
    for (Node node = 1; node < heap->tree.count; node++) {
        ClassTotal *total =
            &g_array_index(totals, ClassTotal, heap->facts[heap_class(heap, node)].namesake);
        total->reachable.objects++;
        total->reachable.bytes += heap_shallow(heap, node);
        if (node >= total->counted_until) {
            total->retained += heap_retained(heap, node);
            total->counted_until = heap_end(heap, node);
        }
    }
    for (guint32 i = 1; i < totals->len; i++) {
        ClassTotal *total = &g_array_index(totals, ClassTotal, heap->facts[i].namesake);
        total->name = hprof_class(&heap->dump, i)->name;
        total->unreachable.objects += heap->facts[i].unreachable.objects;
        total->unreachable.bytes += heap->facts[i].unreachable.bytes;
    }
    return totals;
}

/* The largest by retained size, and then those others that are among the largest by their own. */
static json_t *report_classes(const Heap *heap, guint limit) {
    g_autoptr(GArray) totals = total_classes(heap);
    g_array_sort(totals, compare_shallow);
    guint64 least_shallow =
        g_array_index(totals, ClassTotal, MIN(limit, totals->len) - 1).reachable.bytes;
    g_array_sort(totals, compare_retained);
    json_t *rows = json_array();
    for (guint i = 0; i < totals->len; i++) {
        const ClassTotal *total = &g_array_index(totals, ClassTotal, i);
        if ((!total->reachable.objects && !total->unreachable.objects) ||
            (json_array_size(rows) >= limit && total->reachable.bytes <= least_shallow))
            continue;
        json_array_append_new(rows,
                              json_pack("{ss sI sI sI sI sI}", "class", total->name, "instances",
                                        (json_int_t)total->reachable.objects, "bytes",
                                        (json_int_t)total->reachable.bytes, "retained_bytes",
                                        (json_int_t)total->retained, "unreachable_instances",
                                        (json_int_t)total->unreachable.objects, "unreachable_bytes",
                                        (json_int_t)total->unreachable.bytes));
    }
    return rows;
}

static json_t *report_totals(const Heap *heap) {
    const HprofLayout *layout = &heap->layout;
    return json_pack("{sI sI sb s{si si si sb} sI sI sI sI sI}", "time_ms",
                     (json_int_t)heap->dump.file.time_ms, "file_bytes",
                     (json_int_t)heap->dump.file.size, "truncated", heap->dump.is_truncated,
                     "layout", "header_bytes", layout->header, "reference_bytes", layout->reference,
                     "alignment_bytes", layout->alignment, "assumed", layout->is_assumed, "objects",
                     (json_int_t)heap->tree.count - 1, "bytes", (json_int_t)heap_retained(heap, 0),
                     "unreachable_objects", (json_int_t)heap->unreachable.objects,
                     "unreachable_bytes", (json_int_t)heap->unreachable.bytes,
                     "weakly_reachable_bytes", (json_int_t)heap->weakly_reachable.bytes);
}

json_t *heap_report(Heap *heap, guint limit) {
    g_autoptr(GArray) leaked = loaders_find(heap);
    g_autoptr(GArray) suspects = suspects_find(heap);
    json_t *explained = json_array(), *dominators = json_object(), *report = report_totals(heap);
    for (guint i = 0; i < suspects->len; i++)
        json_array_append_new(explained,
                              explain_suspect(heap, &g_array_index(suspects, Suspect, i), leaked));
    browse_add_children(heap, 0, dominators, limit, TREE_DEPTH,
                        heap_retained(heap, 0) / TREE_PARTS);
    json_object_set_new(report, "suspects", explained);
    json_object_set_new(report, "soft_references", soft_references_report(heap));
    json_object_set_new(report, "class_loaders", loaders_report(heap, leaked));
    json_object_set_new(report, "classes", report_classes(heap, limit));
    json_object_set_new(report, "dominators", dominators);
    json_object_set_new(report, "waste", waste_report(heap, MIN(limit, MOST_WASTE_ROWS)));
    json_object_set_new(report, "retainers", retainers_tree(heap));
    return report;
}

json_t *heap_summary(Heap *heap) {
    g_assert(!heap->options.shows_contents);
    return heap_report(heap, SUMMARY_ROWS);
}
