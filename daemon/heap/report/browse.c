#include "heap/report/browse.h"

#include "heap/report/groups.h"
#include "heap/report/largest.h"
#include "heap/report/paths.h"
#include "util/error.h"
#include "util/span.h"

void browse_add_children(Heap *heap, Node node, json_t *object, guint limit, guint depth,
                         guint64 least_bytes) {
    g_autoptr(GArray) largest = g_array_new(FALSE, FALSE, sizeof(Sized));
    Amount others = {0, heap_retained(heap, node) - heap_shallow(heap, node)};
    for (Node child = node + 1, end = heap_end(heap, node); child < end;
         child = heap_end(heap, child)) {
        guint64 bytes = heap_retained(heap, child);
        others.objects++;
        if (depth && bytes >= least_bytes)
            largest_offer(largest, limit, (Sized){bytes, 1, child});
    }
    json_t *children = json_array();
    for (guint i = 0; i < largest->len; i++) {
        const Sized *child = &g_array_index(largest, Sized, i);
        json_t *row = describe_object(heap, child->item);
        /* Of objects that are alike, one is enough to look into. */
        guint32 kind = heap_kind(heap, child->item);
        gboolean is_new =
            kind != heap_kind(heap, node) && (i == 0 || kind != heap_kind(heap, child[-1].item) ||
                                              child->bytes * 2 < child[-1].bytes);
        browse_add_children(heap, child->item, row, limit, is_new ? depth - 1 : 0, least_bytes);
        json_array_append_new(children, row);
        others.objects--;
        others.bytes -= child->bytes;
    }
    json_object_update_new(object, json_pack("{so sI sI}", "children", children, "other_children",
                                             (json_int_t)others.objects, "other_bytes",
                                             (json_int_t)others.bytes));
}

json_t *browse_object(Heap *heap, const char *id, guint limit, GError **error) {
    Span digits = span_of(id);
    guint64 address = span_take_hex(&digits);
    if (digits.length || !*id)
        return fail_null(error, ERROR_USAGE, "\"%s\" is not an object's id, such as 0x7f00c8", id);
    Node node = heap_node(heap, address);
    guint32 rank = addresses_rank(&heap->addresses, address);
    if (!node)
        return fail_null(error, ERROR_NOT_FOUND,
                         !rank ? "the dump has no object %s"
                         : via_is_weak(paged_get(heap->via, rank))
                             ? "only weak, soft or phantom references lead to %s"
                             : "nothing leads to %s; it is garbage",
                         id);
    g_autoptr(GArray) path = path_find(heap, node);
    json_t *object = describe_object(heap, node);
    json_object_set_new(object, "path", path_to_json(heap, path));
    browse_add_children(heap, node, object, limit, 1, 0);
    return object;
}

json_t *browse_top(Heap *heap, guint limit) {
    json_t *top = json_object();
    browse_add_children(heap, 0, top, limit, 1, 0);
    return top;
}

/* The whole name, or its end after a package or an outer class. */
static gboolean is_named(const char *class, const char *name) {
    if (!g_str_has_suffix(class, name))
        return FALSE;
    gsize before = strlen(class) - strlen(name);
    return !before || class[before - 1] == '$' || class + before == describe_short_name(class);
}

static void add_class_objects(const Heap *heap, const gboolean *matches, Groups *groups) {
    for (guint32 i = 1; i < heap->dump.classes->len; i++) {
        Node node = matches[i] ? heap_node(heap, hprof_class(&heap->dump, i)->id) : 0;
        if (node)
            groups_add(groups, node, heap_retained(heap, node));
    }
}

json_t *browse_class(Heap *heap, const char *name, guint limit, GError **error) {
    g_autofree gboolean *matches = g_new0(gboolean, heap->dump.classes->len);
    guint64 unreachable = 0;
    for (guint32 i = 1; i < heap->dump.classes->len; i++) {
        matches[i] = is_named(hprof_class(&heap->dump, i)->name, name);
        unreachable += matches[i] ? heap->facts[i].unreachable.objects : 0;
    }
    g_auto(Groups) groups = groups_new(heap);
    for (Node node = 1, covered = 0; node < heap->tree.count; node++) {
        if (!matches[heap_class(heap, node)])
            continue;
        groups_add(&groups, node, node >= covered ? heap_retained(heap, node) : 0);
        covered = MAX(covered, heap_end(heap, node));
    }
    if (!groups.all->len && unreachable)
        return fail_null(
            error, ERROR_NOT_FOUND,
            "no reachable object is of the class %s; the unreachable ones (%s) are garbage, "
            "or only weak, soft or phantom references lead to them",
            name, describe_count(unreachable).text);
    if (!groups.all->len)
        add_class_objects(heap, matches, &groups);
    g_autoptr(GPtrArray) sorted = groups_sorted(&groups);
    if (!sorted->len)
        return fail_null(error, ERROR_NOT_FOUND, "no reachable object is of the class %s", name);
    json_t *rows = json_array();
    for (guint i = 0; i < MIN(sorted->len, limit); i++) {
        const Group *group = sorted->pdata[i];
        g_autoptr(GArray) path = path_find(heap, group->largest);
        json_array_append_new(
            rows, json_pack("{ss sI sI so}", "class", heap_class_name(heap, group->largest),
                            "count", (json_int_t)group->count, "retained_bytes",
                            (json_int_t)group->bytes, "path", path_to_json(heap, path)));
    }
    return rows;
}
