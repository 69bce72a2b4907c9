#include "heap/graph.h"

Graph graph_new(Pager *pager, guint32 count) {
    return (Graph){.pager = pager,
                   .count = count,
                   .first_edge = paged_new(pager, count + 1),
                   .edges = paged_new(pager, 1),
                   .via = paged_new(pager, count + 1),
                   .queue = paged_new(pager, 0),
                   .weak_queue = paged_new(pager, 0),
                   .list_start = 1};
}

void graph_clear(Graph *graph) {
    g_clear_pointer(&graph->first_edge, paged_free);
    g_clear_pointer(&graph->edges, paged_free);
    g_clear_pointer(&graph->via, paged_free);
    g_clear_pointer(&graph->queue, paged_free);
    g_clear_pointer(&graph->weak_queue, paged_free);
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

static inline void search(Graph *graph, gboolean is_weak) {
    while (graph->queue_head < graph->queue->length) {
        guint32 source = paged_consume(graph->queue, &graph->queue_head);
        guint32 at = paged_get(graph->first_edge, source);
        for (guint32 edge = at ? 0 : EDGE_LAST; !(edge & EDGE_LAST);) {
            edge = paged_get(graph->edges, at++);
            if (edge != EDGE_WEAK)
                graph_reach(graph, edge & ~EDGE_LAST, is_weak ? VIA_WEAK : source);
            else if (!is_weak)
                paged_push(graph->weak_queue, (edge = paged_get(graph->edges, at++)) & ~EDGE_LAST);
        }
    }
}

void graph_search(Graph *graph) {
    search(graph, FALSE);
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

void graph_search_weak(Graph *graph) {
    for (guint64 at = 0; at < graph->weak_queue->length;)
        graph_reach(graph, paged_consume(graph->weak_queue, &at), VIA_WEAK);
    search(graph, TRUE);
}
