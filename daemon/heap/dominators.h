/* An object dominates another if every path from a root to that one passes through it. */
#pragma once

#include "heap/graph.h"

/* Its nodes are numbered in preorder, so what a node dominates follows it directly. Node 0 stands
 * above the roots. */
typedef struct {
    guint32 count;
    Paged *node_of_rank; /* 0 for an object that no strong path reaches */
    Paged *extent;       /* how many nodes each dominates, itself included */
} DominatorTree;

/* For a graph that has been searched. It uses up the graph's edges. */
DominatorTree dominators_find(Graph *graph);
void dominator_tree_clear(DominatorTree *tree);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DominatorTree, dominator_tree_clear)
