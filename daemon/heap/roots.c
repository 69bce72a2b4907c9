#include "heap/roots.h"

typedef struct {
    guint32 source, target;
} Edge;

static int compare_sources(gconstpointer a, gconstpointer b) {
    guint32 left = ((const Edge *)a)->source, right = ((const Edge *)b)->source;
    return (left > right) - (left < right);
}

static void add_edges(Graph *graph, GArray *edges) {
    g_array_sort(edges, compare_sources);
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        graph_add_edge(graph, edge->target, FALSE);
        if (i + 1 == edges->len || edge[1].source != edge->source)
            graph_end_edges(graph, edge->source);
    }
}

static guint32 rank_of(const Heap *heap, guint64 id) {
    return id ? addresses_rank(&heap->addresses, id) : 0;
}

static gboolean is_local(const HprofRoot *root) {
    return root->tag == TAG_ROOT_JAVA_FRAME || root->tag == TAG_ROOT_JNI_LOCAL ||
           root->tag == TAG_ROOT_NATIVE_STACK || root->tag == TAG_ROOT_THREAD_BLOCK;
}

static gboolean is_passing(const HprofRoot *root) {
    return is_local(root) || root->tag == TAG_ROOT_MONITOR;
}

static const HprofThread *thread_of(const Hprof *dump, const HprofRoot *root) {
    return &g_array_index(dump->threads, HprofThread,
                          id_index_get(&dump->thread_by_serial, root->thread));
}

/* The JVM unloads a class only together with its loader. */
static void reach_classes(Heap *heap, Graph *graph) {
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    for (guint32 i = 1; i < heap->dump.classes->len; i++) {
        const HprofClass *class = hprof_class(&heap->dump, i);
        Edge edge = {rank_of(heap, class->loader_id), rank_of(heap, class->id)};
        if (edge.source && edge.target)
            g_array_append_val(edges, edge);
        else if (edge.target)
            graph_reach(graph, edge.target, VIA_ROOT);
    }
    add_edges(graph, edges);
}

static void reach_roots(Heap *heap, Graph *graph, gboolean passing) {
    for (guint i = 0; i < heap->dump.roots->len; i++) {
        const HprofRoot *root = &g_array_index(heap->dump.roots, HprofRoot, i);
        guint32 rank = rank_of(heap, root->id);
        if (rank && is_passing(root) == passing)
            graph_reach(graph, rank, VIA_ROOT);
    }
    graph_search(graph);
}

/* A JVM usually runs out of memory while a thread is adding to the collection that leaks. If that
 * thread's variables counted, they would hide the field that really holds the collection. So they
 * count only for what nothing else reaches. */
static void reach_locals(Heap *heap, Graph *graph) {
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    for (guint i = 0; i < heap->dump.roots->len; i++) {
        const HprofRoot *root = &g_array_index(heap->dump.roots, HprofRoot, i);
        Edge edge = {rank_of(heap, thread_of(&heap->dump, root)->id), rank_of(heap, root->id)};
        if (is_local(root) && edge.source && edge.target && !paged_get(graph->via, edge.target))
            g_array_append_val(edges, edge);
    }
    add_edges(graph, edges);
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        graph_reach(graph, edge->target, edge->source);
    }
    graph_search(graph);
}

void roots_search(Heap *heap, Graph *graph) {
    reach_classes(heap, graph);
    reach_roots(heap, graph, FALSE);
    reach_locals(heap, graph);
    reach_roots(heap, graph, TRUE);
    /* What held the others may be in the missing part. */
    if (heap->dump.is_truncated)
        graph_reach_all(graph);
    graph_search_weak(graph);
}

static void label(Heap *heap, guint64 source_id, guint64 target_id, Label how) {
    Node node = heap_node(heap, target_id);
    if (node && !paged_get(heap->labels, node) &&
        paged_get(heap->via, rank_of(heap, target_id)) == rank_of(heap, source_id))
        paged_set(heap->labels, node, how);
}

void roots_label(Heap *heap) {
    const Hprof *dump = &heap->dump;
    for (guint32 i = 1; i < dump->classes->len; i++)
        label(heap, hprof_class(dump, i)->loader_id, hprof_class(dump, i)->id, LABEL_DEFINES);
    for (guint i = 0; i < dump->roots->len; i++) {
        const HprofRoot *root = &g_array_index(dump->roots, HprofRoot, i);
        if (is_local(root))
            label(heap, thread_of(dump, root)->id, root->id, LABEL_LOCAL);
    }
}

const HprofThread *roots_thread(Heap *heap, Node node) {
    guint64 id = heap_record(heap, node).id;
    for (guint i = 1; i < heap->dump.threads->len; i++) {
        if (g_array_index(heap->dump.threads, HprofThread, i).id == id)
            return &g_array_index(heap->dump.threads, HprofThread, i);
    }
    return NULL;
}

const char *roots_kind(Heap *heap, Node node) {
    if (roots_thread(heap, node))
        return "thread";
    HprofRecord record = heap_record(heap, node);
    if (record.tag == TAG_CLASS)
        return "system class";
    for (guint i = 0; i < heap->dump.roots->len; i++) {
        const HprofRoot *root = &g_array_index(heap->dump.roots, HprofRoot, i);
        if (root->id == record.id)
            return root->tag == TAG_ROOT_JNI_GLOBAL ? "JNI global"
                   : root->tag == TAG_ROOT_MONITOR  ? "held monitor"
                   : is_local(root)                 ? "local variable"
                                                    : "JVM internal";
    }
    return "holder not in the file";
}

int roots_frame(Heap *heap, const HprofThread *thread, Node node) {
    guint64 id = heap_record(heap, node).id;
    int frame = -1;
    /* The outermost frame has held it longest. */
    for (guint i = 0; i < heap->dump.roots->len; i++) {
        const HprofRoot *root = &g_array_index(heap->dump.roots, HprofRoot, i);
        if (root->id == id && thread_of(&heap->dump, root) == thread &&
            root->frame < (gint64)thread->depth)
            frame = MAX(frame, root->frame);
    }
    return frame;
}
