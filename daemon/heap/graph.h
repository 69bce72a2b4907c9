/* Who refers to whom, by rank (addresses.h). */
#pragma once

#include "heap/paged.h"

#define GRAPH_MOST_OBJECTS 2000000000U
#define GRAPH_MOST_EDGES 4000000000U

/* In `edges`, a mark on an object's last edge, and an entry that says that the next is weak. */
#define EDGE_LAST 0x80000000U
#define EDGE_WEAK 0x7fffffffU

/* In `via`, besides a rank and 0 for an object that nothing reaches. */
#define VIA_ROOT 0xffffffffU
#define VIA_WEAK 0xfffffffeU

typedef struct {
    Pager *pager;
    guint32 count;
    Paged *first_edge; /* an index in `edges`, or 0 */
    Paged *edges;
    Paged *via; /* the object before it on a shortest path from a root */
    Paged *queue, *weak_queue;
    guint64 queue_head;
    guint64 list_start; /* of the edges that are being added */
} Graph;

Graph graph_new(Pager *pager, guint32 count);
void graph_clear(Graph *graph);

/* Add one object's edges, and then say whose they are. It keeps those that it had. */
static inline void graph_add_edge(Graph *graph, guint32 target, gboolean is_weak) {
    if (is_weak)
        paged_push(graph->edges, EDGE_WEAK);
    paged_push(graph->edges, target);
}

void graph_end_edges(Graph *graph, guint32 source);

/* Says that `rank` is reached through `via`, unless it has been reached already. */
static inline void graph_reach(Graph *graph, guint32 rank, guint32 via) {
    if (!paged_get(graph->via, rank)) {
        paged_set(graph->via, rank, via);
        paged_push(graph->queue, rank);
    }
}

/* Follows strong edges from all that has been reached, breadth first. */
void graph_search(Graph *graph);

/* Makes roots of enough objects that all are reached, preferring those that nothing refers to. */
void graph_reach_all(Graph *graph);

/* Marks with VIA_WEAK what only weak edges reach. It is the last search. */
void graph_search_weak(Graph *graph);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)
