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
#define VIA_SOFT 0x80000000U /* plus the rank of the soft reference that leads to it */

/* 0 unless a soft reference leads to the object, and no strong path does. */
static inline guint32 via_soft_reference(guint32 via) {
    return via > VIA_SOFT && via < VIA_WEAK ? via - VIA_SOFT : 0;
}

/* Whether only weak, soft or phantom references lead to the object. */
static inline gboolean via_is_weak(guint32 via) {
    return via > VIA_SOFT && via != VIA_ROOT;
}

typedef struct {
    Pager *pager;
    guint32 count;
    Paged *first_edge; /* an index in `edges`, or 0 */
    Paged *edges;
    Paged *via;     /* the object before it on a shortest path from a root */
    Paged *is_soft; /* a bit for each object: whether its weak edge is a soft reference */
    Paged *queue;
    Paged *weak_edges; /* of the objects that have been reached, as pairs of source and target */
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

/* Marks with VIA_SOFT or VIA_WEAK what only weak edges reach. It is the last search. */
void graph_search_weak(Graph *graph);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Graph, graph_clear)
