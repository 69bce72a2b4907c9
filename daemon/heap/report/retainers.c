#include "heap/report/retainers.h"

#include "heap/report/describe.h"
#include "heap/report/groups.h"
#include "heap/report/paths.h"

/* A branch is kept if it has one part in PARTS of the heap; deep ones need more. */
enum { PARTS = 2000, DEEPEST = 40, LEVELS_PER_STEP = 4, HOLDER_PARTS = 200 };

/* A child of the members' own kind joins them, so that a linked list is one branch. */
static void gather_children(const Heap *heap, Group *parent, Groups *children) {
    for (guint64 i = 0; i < parent->members->length; i++) {
        Node member = paged_get(parent->members, i), end = heap_end(heap, member);
        for (Node child = member + 1; child < end; child = heap_end(heap, child)) {
            if (heap_kind(heap, child) != parent->kind) {
                groups_add(children, child, heap_retained(heap, child));
                continue;
            }
            parent->count++;
            paged_push(parent->members, child);
        }
    }
}

static void list_members(const Heap *heap, Group *parent, Groups *children) {
    for (guint64 i = 0; i < parent->members->length;) {
        Node member = paged_consume(parent->members, &i), end = heap_end(heap, member);
        for (Node child = member + 1, next; child < end; child = next) {
            next = heap_end(heap, child);
            Paged *members = next > child + 1 && heap_kind(heap, child) != parent->kind
                                 ? groups_find(children, child)->members
                                 : NULL;
            if (members)
                paged_push(members, child);
        }
    }
    g_clear_pointer(&parent->members, paged_free);
}

/* What has several holders is dominated only by the top, a class or a loader, so the tree does not
 * say where it is. The path to one of them does. */
static char *holder_of(Heap *heap, const Group *parent, const Group *group) {
    gboolean is_shared = !parent->largest || parent->kind & TYPE_MIRROR ||
                         heap->facts[heap_class(heap, parent->largest)].is_loader;
    return is_shared && !(group->kind & TYPE_MIRROR) &&
                   group->bytes >= heap_retained(heap, 0) / HOLDER_PARTS
               ? path_holder_name(heap, group->largest)
               : NULL;
}

static json_t *branches_below(Heap *heap, Group *parent, guint depth) {
    g_auto(Groups) children = groups_new(heap);
    gather_children(heap, parent, &children);
    g_autoptr(GPtrArray) sorted = groups_sorted(&children);
    guint64 least = heap_retained(heap, 0) / PARTS * (1 + depth / LEVELS_PER_STEP);
    guint kept = 0;
    for (; depth < DEEPEST && kept < sorted->len; kept++) {
        Group *group = sorted->pdata[kept];
        if (group->bytes < least || kept == PARTS)
            break;
        group->members = paged_new(heap->pager, 0);
    }
    if (kept)
        list_members(heap, parent, &children);
    json_t *branches = json_array();
    for (guint i = 0; i < kept; i++) {
        Group *group = sorted->pdata[i];
        json_t *below = branches_below(heap, group, depth + 1);
        g_autofree char *field = describe_label(heap, group->label);
        g_autofree char *class = describe_kind(heap, group->kind);
        g_autofree char *holder = holder_of(heap, parent, group);
        json_array_append_new(branches, json_pack("{ss? ss* ss sI sI so}", "field", field, "holder",
                                                  holder, "class", class, "count",
                                                  (json_int_t)group->count, "retained_bytes",
                                                  (json_int_t)group->bytes, "children", below));
    }
    return branches;
}

json_t *retainers_tree(Heap *heap) {
    Group top = {.members = paged_new(heap->pager, 1)};
    json_t *tree = branches_below(heap, &top, 0);
    g_clear_pointer(&top.members, paged_free);
    return tree;
}
