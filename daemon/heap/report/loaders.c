#include "heap/report/loaders.h"

#include "heap/report/paths.h"

#define TOMCAT_LOADER "org.apache.catalina.loader.WebappClassLoaderBase"
#define SEVERAL G_MAXUINT32

enum { MOST_ROWS = 10 };

typedef struct {
    Node node;
    guint64 id, bytes;
    guint32 classes, copied_classes;
} Loader;

/* 0 for the classes that say nothing: the JDK makes a loader for each reflective method. */
static Node loader_of(const Heap *heap, guint32 class) {
    const HprofClass *defined = hprof_class(&heap->dump, class);
    return describe_is_jdk(defined->name) ? 0 : heap_node(heap, defined->loader_id);
}

static guint64 definition_key(const Heap *heap, guint32 class, Node loader) {
    return (guint64)heap->facts[class].namesake << 32 | heap_kind(heap, loader);
}

static GArray *count_classes(const Heap *heap) {
    g_auto(IdIndex) definers = {0};
    for (guint32 class = 1; class < heap->dump.classes->len; class ++) {
        Node loader = loader_of(heap, class);
        guint64 key = definition_key(heap, class, loader);
        Node known = id_index_get(&definers, key);
        if (loader)
            id_index_put(&definers, key, known && known != loader ? SEVERAL : loader);
    }
    g_auto(IdIndex) numbers = {0};
    GArray *loaders = g_array_new(FALSE, FALSE, sizeof(Loader));
    for (guint32 class = 1; class < heap->dump.classes->len; class ++) {
        Node node = loader_of(heap, class);
        if (!node)
            continue;
        const HprofClass *defined = hprof_class(&heap->dump, class);
        Loader first = {node, defined->loader_id, heap_retained(heap, node), 0, 0};
        if (!id_index_get(&numbers, node))
            id_index_put(&numbers, node, g_array_append_vals(loaders, &first, 1)->len);
        Loader *loader = &g_array_index(loaders, Loader, id_index_get(&numbers, node) - 1);
        Node mirror = heap_node(heap, defined->id);
        if (mirror)
            loader->bytes = MAX(loader->bytes, heap_retained(heap, mirror));
        loader->classes++;
        loader->copied_classes +=
            id_index_get(&definers, definition_key(heap, class, node)) == SEVERAL;
    }
    return loaders;
}

static gboolean is_closed(Heap *heap, Node loader) {
    Node class_path = heap_node(heap, heap_field(heap, loader, "ucp"));
    return class_path && heap_field(heap, class_path, "closed");
}

GArray *loaders_find(Heap *heap) {
    g_autoptr(GArray) loaders = count_classes(heap);
    GArray *leaked = g_array_new(FALSE, FALSE, sizeof(LeakedLoader));
    for (guint i = 0; i < loaders->len; i++) {
        const Loader *loader = &g_array_index(loaders, Loader, i);
        /* Two applications in one Tomcat often have the same libraries. */
        gboolean is_tomcat =
            hprof_extends(&heap->dump, heap_class(heap, loader->node), TOMCAT_LOADER);
        LeakedLoader found = {loader->node, loader->id, loader->bytes,
                              is_tomcat ? !heap_field(heap, loader->node, "resources")
                                        : is_closed(heap, loader->node)};
        if (found.is_closed || (!is_tomcat && loader->copied_classes * 2 > loader->classes))
            g_array_append_val(leaked, found);
    }
    return leaked;
}

typedef struct {
    guint count, closed;
    guint64 bytes;
    Node example;
} Family;

static Family family_of(const Heap *heap, const GArray *leaked, Node member) {
    Family family = {.example = member};
    for (guint i = 0; i < leaked->len; i++) {
        const LeakedLoader *loader = &g_array_index(leaked, LeakedLoader, i);
        if (heap_kind(heap, loader->node) != heap_kind(heap, member))
            continue;
        family.count++;
        family.closed += loader->is_closed;
        family.bytes += loader->bytes;
        family.example = loader->is_closed ? loader->node : family.example;
    }
    return family;
}

char *loaders_explain(const Heap *heap, const GArray *leaked, Node loader) {
    Family family = family_of(heap, leaked, loader);
    const char *name = describe_short_name(heap_class_name(heap, loader));
    if (family.closed == 1)
        return g_strdup_printf("A class loader (%s) was closed but is still held, so it has "
                               "probably leaked.",
                               name);
    if (family.closed)
        return g_strdup_printf("%s class loaders (%s) were closed but are still held, so they have "
                               "probably leaked.",
                               describe_count(family.closed).text, name);
    return g_strdup_printf("%s class loaders (%s) have loaded the same classes as others, so some "
                           "have probably leaked.",
                           describe_count(family.count).text, name);
}

json_t *loaders_report(Heap *heap, const GArray *leaked) {
    g_auto(IdIndex) seen = {0};
    json_t *rows = json_array();
    for (guint i = 0; i < leaked->len && json_array_size(rows) < MOST_ROWS; i++) {
        Node node = g_array_index(leaked, LeakedLoader, i).node;
        if (id_index_get(&seen, heap_kind(heap, node)))
            continue;
        id_index_put(&seen, heap_kind(heap, node), TRUE);
        Family family = family_of(heap, leaked, node);
        g_autoptr(GArray) path = path_find(heap, family.example);
        g_autofree char *text = loaders_explain(heap, leaked, node);
        json_array_append_new(rows, json_pack("{ss ss si si sI so}", "summary", text, "class",
                                              heap_class_name(heap, node), "count", family.count,
                                              "closed", family.closed, "retained_bytes",
                                              (json_int_t)family.bytes, "path",
                                              path_to_json(heap, path)));
    }
    return rows;
}
