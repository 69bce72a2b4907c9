#include "heap/report/explain.h"

#include "heap/report/groups.h"
#include "heap/report/loaders.h"
#include "heap/report/paths.h"
#include "heap/roots.h"

typedef struct {
    Heap *heap;
    const Suspect *suspect;
    const GArray *path;
    GString *text;
    json_t *row;
} Explanation;

static const char *short_class(const Heap *heap, Node node) {
    return describe_short_name(heap_class_name(heap, node));
}

static guint32 label_at(const Explanation *explanation, guint step) {
    return paged_get(explanation->heap->labels, path_node(explanation->path, step));
}

/* A set's map, or the list inside a synchronized one. */
static Node unwrap(const Heap *heap, Node node) {
    for (Node child = node + 1; child < heap_end(heap, node); child = heap_end(heap, child)) {
        if (describe_is_wrapped(heap, paged_get(heap->labels, child)))
            return child;
    }
    return node;
}

/* The objects that make up most of a collection, past its own arrays and entries. If `owner` starts
 * a linked structure, *links counts its links. */
static Group find_elements(const Heap *heap, Node owner, guint64 *links) {
    g_auto(Groups) groups = groups_new(heap);
    g_autofree gint8 *is_internal = g_new0(gint8, heap->dump.classes->len); /* 0 until known */
    *links = 1;
    for (Node node = unwrap(heap, owner), end = heap_end(heap, node++); node < end;) {
        guint32 class = heap_class(heap, node);
        if (!is_internal[class])
            is_internal[class] = describe_is_internal(heap_class_name(heap, node)) ? 1 : -1;
        const HprofField *field = heap_label_field(heap, paged_get(heap->labels, node));
        gboolean is_link = class == heap_class(heap, owner) && field &&
                           !describe_is_jdk(hprof_class(&heap->dump, field->owner)->name);
        *links += is_link;
        if (!is_link && is_internal[class] < 0)
            groups_add(&groups, node, heap_retained(heap, node));
        node = is_link || is_internal[class] > 0 ? node + 1 : heap_end(heap, node);
    }
    g_autoptr(GPtrArray) sorted = groups_sorted(&groups);
    if (!sorted->len)
        return (Group){0};
    Group elements = *(Group *)sorted->pdata[0];
    /* Some may have a shorter path that ends in another field. */
    for (guint i = 1; i < sorted->len; i++) {
        const Group *group = sorted->pdata[i];
        if (group->kind == elements.kind && group->count < elements.count / 2)
            elements.count += group->count;
    }
    return elements;
}

/* "a HashMap of 1.2 million Order" */
static void append_object(Explanation *explanation, Node node) {
    Heap *heap = explanation->heap;
    GString *text = explanation->text;
    guint32 type = paged_get(heap->types, node);
    const char *name = describe_short_name(hprof_class(&heap->dump, type & ~TYPE_MIRROR)->name);
    if (type & TYPE_MIRROR || heap->facts[type].is_loader) {
        g_string_append_printf(text, "the class %s%s", type & TYPE_MIRROR ? "" : "loader ", name);
        return;
    }
    guint64 links;
    Group elements = find_elements(heap, node, &links);
    if (links > 2)
        g_string_append_printf(text, "a chain of %s %s", describe_count(links).text, name);
    else
        g_string_append_printf(text, "%s %s", strchr("AEIOaeio", *name) ? "an" : "a", name);
    if (elements.count <= 2)
        return;
    g_string_append_printf(text, " %s %s %s", links > 2 ? "with" : "of",
                           describe_count(elements.count).text,
                           short_class(heap, elements.largest));
    json_object_update_new(explanation->row,
                           json_pack("{sI ss}", "elements", (json_int_t)elements.count,
                                     "element_class", heap_class_name(heap, elements.largest)));
}

/* The field that leads to a group's largest object, or to the first of its chain. NULL for classes,
 * loaders and threads, of which the field inside them says more. */
static char *holder_of_group(Heap *heap, Node largest) {
    if (suspects_is_hub(heap, largest))
        return NULL;
    g_autoptr(GArray) path = path_find(heap, largest);
    while (path->len > 1 &&
           heap_kind(heap, path_node(path, path->len - 2)) == heap_kind(heap, largest))
        g_array_set_size(path, path->len - 1);
    guint32 label = paged_get(heap->labels, path_node(path, path_holder(heap, path)));
    return heap_label_field(heap, label) && !path_is_thread_local(heap, label)
               ? describe_label(heap, label)
               : NULL;
}

static void append_group(Explanation *explanation, const char *size, const char *inner_holder) {
    Heap *heap = explanation->heap;
    const Suspect *suspect = explanation->suspect;
    GString *text = explanation->text;
    g_autofree char *holder = holder_of_group(heap, suspect->node);
    g_string_append_printf(text, "%s %s objects retain %s. The largest is ",
                           describe_count(suspect->count).text, short_class(heap, suspect->node),
                           size);
    if (holder) {
        g_string_append_printf(text, "reached through %s, and is ", holder);
        json_object_set_new(explanation->row, "field", json_string(holder));
    }
    g_string_append_printf(text, "%s",
                           format_size((gint64)heap_retained(heap, suspect->node)).text);
    if (suspect->inner != suspect->node) {
        g_string_append(text, ", mostly in ");
        append_object(explanation, suspect->inner);
    }
    if (!holder && inner_holder)
        g_string_append_printf(text, ", reached through %s", inner_holder);
    g_string_append_c(text, '.');
}

static void append_main_sentence(Explanation *explanation) {
    Heap *heap = explanation->heap;
    const Suspect *suspect = explanation->suspect;
    GString *text = explanation->text;
    guint step = path_holder(heap, explanation->path);
    guint32 label = label_at(explanation, step);
    gboolean has_name = heap_label_field(heap, label) && !path_is_thread_local(heap, label);
    gboolean is_direct = has_name && step == explanation->path->len - 1;
    g_autofree char *holder = has_name ? describe_label(heap, label) : NULL;
    g_autofree char *size =
        g_strdup_printf("%s (%.0f%%)", format_size((gint64)suspect->bytes).text,
                        100.0 * (double)suspect->bytes / (double)heap_retained(heap, 0));
    json_object_set_new(explanation->row, "field", json_pack("s?", holder));
    if (suspect->count > 1) {
        append_group(explanation, size, holder);
        return;
    }
    if (is_direct)
        g_string_append_printf(text, "%s, ", holder);
    append_object(explanation, suspect->node);
    if (!is_direct)
        *text->str = g_ascii_toupper(*text->str);
    if (holder && !is_direct)
        g_string_append_printf(text, ", reached through %s", holder);
    g_string_append_printf(text, "%s retains %s%s.", holder ? "," : "", size,
                           suspect->bytes < heap_retained(heap, suspect->node)
                               ? ", not counting the other suspects in it"
                               : "");
}

static json_t *stack_of(const Hprof *dump, const HprofThread *thread) {
    json_t *stack = json_array();
    for (guint32 i = 0; i < thread->depth; i++) {
        const HprofFrame *frame =
            &g_array_index(dump->frames, HprofFrame,
                           g_array_index(dump->stacks, guint32, thread->first_frame + i));
        const char *class = hprof_class(dump, frame->owner)->name;
        json_array_append_new(stack, frame->file && frame->line > 0
                                         ? json_sprintf("%s.%s(%s:%d)", class, frame->method,
                                                        frame->file, frame->line)
                                         : json_sprintf("%s.%s", class, frame->method));
    }
    return stack;
}

/* The step of the thread whose variable or thread local is at `step`, or else `step`. */
static guint thread_step(const Explanation *explanation, guint step) {
    Heap *heap = explanation->heap;
    for (guint i = step; i-- > 0;) {
        if (hprof_extends(&heap->dump, heap_class(heap, path_node(explanation->path, i)),
                          "java.lang.Thread"))
            return i;
    }
    return step;
}

static void append_thread_local(Explanation *explanation, Node entry) {
    Heap *heap = explanation->heap;
    Node key = heap_node(heap, heap_field(heap, entry, "referent"));
    g_autofree char *name = key ? path_holder_name(heap, key) : NULL;
    g_string_append(explanation->text, !key ? " in a thread local that is itself no longer in use"
                                       : name && *name != '<' ? " in the thread local "
                                                              : " in a thread local");
    if (name && *name != '<') {
        g_string_append(explanation->text, name);
        json_object_set_new(explanation->row, "thread_local", json_string(name));
    }
    json_object_set_new(explanation->row, "kind", json_string("thread_local"));
}

/* The last step that a thread holds by a variable or a thread local, or else the one after a thread
 * that retains the suspect. 0 if there is none. */
static guint held_step(const Explanation *explanation) {
    Heap *heap = explanation->heap;
    const GArray *path = explanation->path;
    for (guint step = path->len - 1; step > 0; step--) {
        guint32 label = label_at(explanation, step);
        const HprofField *field = heap_label_field(heap, label);
        if (label == LABEL_LOCAL || path_is_thread_local(heap, label))
            return step;
        /* A thread is only one of many ways to a class. */
        if (field && field->is_static)
            break;
    }
    Node root = path_node(path, 0), last = path_node(path, path->len - 1);
    return last > root && last < heap_end(heap, root) && roots_thread(heap, root);
}

static void append_thread(Explanation *explanation) {
    Heap *heap = explanation->heap;
    guint step = held_step(explanation), holder = thread_step(explanation, step);
    if (holder == step)
        return;
    Node node = path_node(explanation->path, holder);
    const HprofThread *thread = roots_thread(heap, node);
    g_autofree char *name =
        describe_text(heap, heap_node(heap, heap_field(heap, node, "name")), FALSE);
    json_t *stack = thread ? stack_of(&heap->dump, thread) : json_array();
    int frame = thread && label_at(explanation, step) == LABEL_LOCAL
                    ? roots_frame(heap, thread, path_node(explanation->path, step))
                    : -1;
    if (name && *name)
        g_string_append_printf(explanation->text, " Thread \"%s\" holds it", name);
    else
        g_string_append(explanation->text, " A thread without a name holds it");
    json_object_set_new(explanation->row, "kind", json_string("thread"));
    if (frame >= 0)
        g_string_append_printf(explanation->text, " in a variable of %s",
                               json_string_value(json_array_get(stack, frame)));
    if (path_is_thread_local(heap, label_at(explanation, step)))
        append_thread_local(explanation, path_node(explanation->path, step - 1));
    Node held = explanation->suspect->inner;
    gboolean is_retained = held > node && held < heap_end(heap, node);
    g_string_append(explanation->text, is_retained ? "." : ", but is not its only holder.");
    json_object_set_new(explanation->row, "thread",
                        json_pack("{ss? so so}", "name", name, "frame",
                                  frame >= 0 ? json_integer(frame) : json_null(), "stack", stack));
}

/* A leaked loader that the suspect keeps alive, or whose class leads to it. */
static Node find_leaked_loader(const Explanation *explanation, const GArray *leaked) {
    const Heap *heap = explanation->heap;
    Node node = explanation->suspect->node;
    for (guint i = 0; i < leaked->len; i++) {
        const LeakedLoader *loader = &g_array_index(leaked, LeakedLoader, i);
        if (loader->node >= node && loader->node < heap_end(heap, node))
            return loader->node;
        for (guint step = 0; step < explanation->path->len; step++) {
            guint32 type = paged_get(heap->types, path_node(explanation->path, step));
            if (type & TYPE_MIRROR &&
                hprof_class(&heap->dump, type & ~TYPE_MIRROR)->loader_id == loader->id)
                return loader->node;
        }
    }
    return 0;
}

json_t *explain_suspect(Heap *heap, const Suspect *suspect, const GArray *leaked) {
    g_autoptr(GArray) path = path_find(heap, suspect->inner);
    g_autoptr(GString) text = g_string_new(NULL);
    json_t *row = describe_object(heap, suspect->node);
    json_object_del(row, "bytes");
    json_object_update_new(row, json_pack("{sI sf sI ss sn}", "retained_bytes",
                                          (json_int_t)suspect->bytes, "share",
                                          (double)suspect->bytes / (double)heap_retained(heap, 0),
                                          "count", (json_int_t)suspect->count, "kind",
                                          suspect->count > 1 ? "group" : "object", "thread"));
    Explanation explanation = {heap, suspect, path, text, row};
    append_main_sentence(&explanation);
    append_thread(&explanation);
    Node loader = find_leaked_loader(&explanation, leaked);
    if (loader) {
        g_autofree char *sentence = loaders_explain(heap, leaked, loader);
        g_string_append_printf(text, " %s", sentence);
        json_object_set_new(row, "kind", json_string("class_loader"));
    }
    json_object_update_new(
        row, json_pack("{ss so}", "summary", text->str, "path", path_to_json(heap, path)));
    return row;
}
