#include "heap/graph.h"

Graph graph_new(Pager *pager, guint32 count) {
    return (Graph){.pager = pager,
                   .count = count,
                   .first_edge = paged_new(pager, count + 1),
                   .edges = paged_new(pager, 1),
                   .via = paged_new(pager, count + 1),
                   .queue = paged_new(pager, 0),
                   .is_soft = paged_bits_new(pager, count + 1),
                   .weak_edges = paged_new(pager, 0),
                   .list_start = 1};
}

void graph_clear(Graph *graph) {
    g_clear_pointer(&graph->first_edge, paged_free);
    g_clear_pointer(&graph->edges, paged_free);
    g_clear_pointer(&graph->via, paged_free);
    g_clear_pointer(&graph->queue, paged_free);
    g_clear_pointer(&graph->is_soft, paged_free);
    g_clear_pointer(&graph->weak_edges, paged_free);
}

void graph_end_edges(Graph *graph, guint32 source) {
    Paged *edges = graph->edges;
    if (edges->length == graph->list_start)
        return;
    guint32 earlier = paged_get(graph->first_edge, source);
    if (earlier) {
        for (guint32 edge = 0; !(edge & EDGE_LAST); earlier++)
            paged_push(edges, edge = paged_get(edges, earlier));
    } else {
        paged_set(edges, edges->length - 1, paged_get(edges, edges->length - 1) | EDGE_LAST);
    }
    paged_set(graph->first_edge, source, graph->list_start);
    graph->list_start = edges->length;
}

/* With `weak_via`, it follows weak edges too, and gives that mark to all that it reaches. */
static inline void search(Graph *graph, guint32 weak_via) {
    while (graph->queue_head < graph->queue->length) {
        guint32 source = paged_consume(graph->queue, &graph->queue_head);
        guint32 at = paged_get(graph->first_edge, source);
        for (guint32 edge = at ? 0 : EDGE_LAST; !(edge & EDGE_LAST);) {
            edge = paged_get(graph->edges, at++);
            if (edge != EDGE_WEAK) {
                graph_reach(graph, edge & ~EDGE_LAST, weak_via ?: source);
            } else if (!weak_via) {
                edge = paged_get(graph->edges, at++);
                paged_push(graph->weak_edges, source);
                paged_push(graph->weak_edges, edge & ~EDGE_LAST);
            }
        }
    }
}

void graph_search(Graph *graph) {
    search(graph, 0);
}

void graph_reach_all(Graph *graph) {
    g_autoptr(Paged) is_target = paged_bits_new(graph->pager, graph->count + 1);
    for (guint64 at = 1; at < graph->edges->length; at++) {
        guint32 edge = paged_get(graph->edges, at);
        if (edge != EDGE_WEAK)
            paged_set_bit(is_target, edge & ~EDGE_LAST);
    }
    for (guint32 rank = 1; rank <= graph->count; rank++) {
        if (!paged_bit(is_target, rank))
            graph_reach(graph, rank, VIA_ROOT);
    }
    for (guint32 rank = 1; rank <= graph->count; rank++) {
        graph_search(graph);
        graph_reach(graph, rank, VIA_ROOT);
    }
    graph_search(graph);
}

static void search_weak(Graph *graph, gboolean of_soft) {
    for (guint64 at = 0; at < graph->weak_edges->length; at += 2) {
        guint32 source = paged_get(graph->weak_edges, at);
        if (paged_bit(graph->is_soft, source) != of_soft)
            continue;
        guint32 via = of_soft ? VIA_SOFT + source : VIA_WEAK;
        graph_reach(graph, paged_get(graph->weak_edges, at + 1), via);
        search(graph, via);
    }
}

/* Soft references come first, because the JVM keeps what they lead to. */
void graph_search_weak(Graph *graph) {
    search_weak(graph, TRUE);
    search_weak(graph, FALSE);
}
