/* The Semi-NCA algorithm of Georgiadis, Tarjan and Werneck ("Finding Dominators in Practice"),
 * without recursion and in O(m log n). Vertices go by their depth-first numbers; 0 is the top. */
#include "heap/dominators.h"

typedef struct {
    Pager *pager;
    guint32 count;
    Paged *number;  /* by rank */
    Paged *parent;  /* in the depth-first tree, and later in the dominator tree */
    Paged *semi;    /* first the head of a vertex's list in `sources`, then its semidominator */
    Paged *sources; /* the edges outside the tree, as pairs of a source and the next pair */
} Vertices;

typedef struct {
    Paged *edges, *is_root, *is_visited, *stack;
} Search;

/* An object's first edge is needed only until it has its number, so they share an array. */
static inline guint32 visit(Vertices *vertices, guint32 rank, guint32 parent) {
    guint32 first_edge = paged_get(vertices->number, rank);
    paged_set(vertices->number, rank, vertices->count++);
    paged_push(vertices->parent, parent);
    paged_push(vertices->semi, 0);
    return first_edge;
}

static inline void add_source(Vertices *vertices, guint32 target, guint32 source) {
    guint32 pair = vertices->sources->length / 2;
    paged_push(vertices->sources, source);
    paged_push(vertices->sources, paged_get(vertices->semi, target));
    paged_set(vertices->semi, target, pair);
}

/* Edges to roots are left out, as they change no dominator. */
static void search_from(Vertices *vertices, const Search *search, guint32 root) {
    guint32 vertex = vertices->count, at = visit(vertices, root, 0);
    while (at || search->stack->length) {
        if (!at) {
            at = paged_pop(search->stack);
            vertex = paged_pop(search->stack);
        }
        guint32 edge = paged_get(search->edges, at++), target = edge & ~EDGE_LAST;
        if (target == EDGE_WEAK)
            edge = paged_get(search->edges, at++);
        at = edge & EDGE_LAST ? 0 : at;
        if (target == EDGE_WEAK)
            continue;
        if (paged_bit(search->is_visited, target)) {
            if (!paged_bit(search->is_root, target))
                add_source(vertices, paged_get(vertices->number, target), vertex);
            continue;
        }
        paged_set_bit(search->is_visited, target);
        guint32 first_edge = visit(vertices, target, vertex);
        if (!first_edge)
            continue;
        if (at) {
            paged_push(search->stack, vertex);
            paged_push(search->stack, at);
        }
        vertex = vertices->count - 1;
        at = first_edge;
    }
}

static void number_vertices(Vertices *vertices, Graph *graph) {
    g_autoptr(Paged) edges = g_steal_pointer(&graph->edges);
    g_autoptr(Paged) is_root = paged_bits_new(graph->pager, graph->count + 1);
    g_autoptr(Paged) is_visited = paged_bits_new(graph->pager, graph->count + 1);
    g_autoptr(Paged) stack = paged_new(graph->pager, 0);
    for (guint32 rank = 1; rank <= graph->count; rank++) {
        guint32 via = paged_get(graph->via, rank);
        if (via == VIA_ROOT) {
            paged_set_bit(is_root, rank);
            paged_set_bit(is_visited, rank);
        } else if (!via || via_is_weak(via)) {
            paged_set(vertices->number, rank, 0);
        }
    }
    for (guint32 rank = 1; rank <= graph->count; rank++) {
        if (paged_bit(is_root, rank))
            search_from(vertices, &(Search){edges, is_root, is_visited, stack}, rank);
    }
}

/* The least semidominator on the tree's path up from `vertex`, among those after `done`. Each step
 * halves the path. */
static inline guint32 least_above(Paged *ancestor, Paged *least, guint32 vertex, guint32 done) {
    guint32 result = vertex;
    while (vertex > done) {
        guint32 above = paged_get(ancestor, vertex), value = paged_get(least, vertex);
        if (above > done) {
            guint32 higher = paged_get(least, above);
            value = MIN(value, higher);
            above = paged_get(ancestor, above);
            paged_set(least, vertex, value);
            paged_set(ancestor, vertex, above);
        }
        result = MIN(result, value);
        vertex = above;
    }
    return result;
}

static void find_semidominators(Vertices *vertices) {
    g_autoptr(Paged) sources = g_steal_pointer(&vertices->sources);
    g_autoptr(Paged) ancestor = paged_new(vertices->pager, vertices->count);
    g_autoptr(Paged) least = paged_new(vertices->pager, vertices->count);
    for (guint32 vertex = vertices->count; --vertex > 0;) {
        guint32 parent = paged_get(vertices->parent, vertex), semi = parent;
        for (guint64 pair = paged_get(vertices->semi, vertex); pair;
             pair = paged_get(sources, pair * 2 + 1)) {
            guint32 candidate = least_above(ancestor, least, paged_get(sources, pair * 2), vertex);
            semi = MIN(semi, candidate);
        }
        paged_set(vertices->semi, vertex, semi);
        paged_set(least, vertex, semi);
        paged_set(ancestor, vertex, parent);
    }
}

/* A vertex's dominator is the first of its parent's that is not past its semidominator. Walking up
 * one by one is quadratic on a long queue whose items are also in a map, so each vertex has a jump
 * as in Myers's random-access stack. */
static void find_dominators(Vertices *vertices) {
    g_autoptr(Paged) semis = g_steal_pointer(&vertices->semi);
    g_autoptr(Paged) jump = paged_new(vertices->pager, vertices->count);
    g_autoptr(Paged) distance = paged_new(vertices->pager, vertices->count);
    for (guint64 next = 1; next < vertices->count;) {
        guint32 vertex = next, semi = paged_consume(semis, &next);
        guint32 above = paged_get(vertices->parent, vertex);
        while (above > semi) {
            guint32 far = paged_get(jump, above);
            above = far >= semi ? far : paged_get(vertices->parent, above);
        }
        paged_set(vertices->parent, vertex, above);
        guint32 far = paged_get(jump, above), length = paged_get(distance, above);
        gboolean joins = length && length == paged_get(distance, far);
        paged_set(jump, vertex, joins ? paged_get(jump, far) : above);
        paged_set(distance, vertex, joins ? 2 * length + 1 : 1);
    }
}

static DominatorTree number_nodes(Vertices *vertices) {
    DominatorTree tree = {vertices->count, vertices->number,
                          paged_new(vertices->pager, vertices->count)};
    /* First each vertex's descendants, then the node of its next child. */
    g_autoptr(Paged) below = paged_new(vertices->pager, vertices->count);
    for (guint32 vertex = vertices->count; --vertex > 0;) {
        guint32 above = paged_get(vertices->parent, vertex);
        paged_set(below, above, paged_get(below, above) + paged_get(below, vertex) + 1);
    }
    paged_set(tree.extent, 0, vertices->count);
    paged_set(below, 0, 1);
    /* Each vertex's parent gives way to its node. */
    g_autoptr(Paged) nodes = vertices->parent;
    for (guint32 vertex = 1; vertex < vertices->count; vertex++) {
        guint32 above = paged_get(nodes, vertex), node = paged_get(below, above);
        guint32 extent = paged_get(below, vertex) + 1;
        paged_set(below, above, node + extent);
        paged_set(below, vertex, node + 1);
        paged_set(tree.extent, node, extent);
        paged_set(nodes, vertex, node);
    }
    for (guint32 rank = 1; rank < tree.node_of_rank->length; rank++)
        paged_set(tree.node_of_rank, rank, paged_get(nodes, paged_get(tree.node_of_rank, rank)));
    return tree;
}

DominatorTree dominators_find(Graph *graph) {
    Vertices vertices = {.pager = graph->pager,
                         .count = 1,
                         .number = g_steal_pointer(&graph->first_edge),
                         .parent = paged_new(graph->pager, 1),
                         .semi = paged_new(graph->pager, 1),
                         .sources = paged_new(graph->pager, 2)};
    number_vertices(&vertices, graph);
    find_semidominators(&vertices);
    find_dominators(&vertices);
    return number_nodes(&vertices);
}

void dominator_tree_clear(DominatorTree *tree) {
    g_clear_pointer(&tree->node_of_rank, paged_free);
    g_clear_pointer(&tree->extent, paged_free);
}
