#include "heap/dominators.h"
#include "unit.h"

enum { MOST_OBJECTS = 40, GRAPHS = 400, LONG = 200000, FEW_BYTES = 64 << 10 };

typedef enum { NO_EDGE, STRONG, WEAK } EdgeKind;

/* Object 0 refers to the roots. */
typedef struct {
    guint count;
    EdgeKind edges[MOST_OBJECTS + 1][MOST_OBJECTS + 1];
} Model;

static void on_failure(G_GNUC_UNUSED gpointer data, const GError *error) {
    g_error("%s", error->message);
}

static void random_model(Model *model) {
    *model = (Model){.count = g_test_rand_int_range(1, MOST_OBJECTS + 1)};
    int end = (int)model->count + 1;
    /* A spine makes the search deep, which random edges alone seldom do. */
    for (int i = 1; i < end && g_test_rand_int_range(0, 30); i++)
        model->edges[i - 1][i] = STRONG;
    for (int left = g_test_rand_int_range(0, 2 * end); left > 0; left--) {
        int from = g_test_rand_int_range(0, end), to = g_test_rand_int_range(1, end);
        model->edges[from][to] = from && !g_test_rand_int_range(0, 8) ? WEAK : STRONG;
    }
}

/* The steps to each object when `removed` is gone, or -1. */
static void naive_distances(const Model *model, guint removed, int *distances) {
    for (guint i = 0; i <= model->count; i++)
        distances[i] = i ? -1 : 0;
    for (int steps = 0, found = 1; found; steps++) {
        found = 0;
        for (guint from = 0; from <= model->count; from++) {
            for (guint to = 1; distances[from] == steps && to <= model->count; to++) {
                if (to != removed && model->edges[from][to] == STRONG && distances[to] < 0)
                    distances[to] = found = steps + 1;
            }
        }
    }
}

static Graph build(Pager *pager, const Model *model) {
    Graph graph = graph_new(pager, model->count);
    for (guint from = 1; from <= model->count; from++) {
        for (guint to = 1; to <= model->count; to++) {
            if (model->edges[from][to])
                graph_add_edge(&graph, to, model->edges[from][to] == WEAK);
            if (to == model->count || !g_test_rand_int_range(0, 10))
                graph_end_edges(&graph, from);
        }
        if (model->edges[0][from])
            graph_reach(&graph, from, VIA_ROOT);
    }
    graph_search(&graph);
    graph_search_weak(&graph);
    return graph;
}

static gboolean dominates(const DominatorTree *tree, guint32 rank, guint32 other_rank) {
    guint32 node = paged_get(tree->node_of_rank, rank);
    guint32 other = paged_get(tree->node_of_rank, other_rank);
    return node && other >= node && other < node + paged_get(tree->extent, node);
}

TEST(dominators, equal_the_definition_on_random_graphs) {
    g_autoptr(TemporaryFile) file = temporary_file_new(temporary_folder_on_disk());
    for (int i = 0; i < GRAPHS; i++) {
        Model model;
        random_model(&model);
        /* Every other graph has too little memory for one page of each array. */
        g_autoptr(Pager) pager = pager_new(i % 2 ? 0 : 1 << 20, file, on_failure, NULL);
        g_auto(Graph) graph = build(pager, &model);
        g_auto(DominatorTree) tree = dominators_find(&graph);
        int with_all[MOST_OBJECTS + 1], without[MOST_OBJECTS + 1];
        naive_distances(&model, 0, with_all);
        for (guint removed = 1; removed <= model.count; removed++) {
            guint32 via = paged_get(graph.via, removed);
            if (with_all[removed] > 0)
                g_assert_cmpint(with_all[via == VIA_ROOT ? 0 : via], ==, with_all[removed] - 1);
            naive_distances(&model, removed, without);
            for (guint other = 1; other <= model.count; other++)
                g_assert_cmpint(dominates(&tree, removed, other), ==,
                                with_all[other] > 0 && without[other] < 0);
        }
    }
}

/* Recursion would overflow the stack here, and a walk up the tree would take 2e10 steps. */
TEST(dominators, of_a_long_queue_whose_items_are_also_in_a_table) {
    g_autoptr(TemporaryFile) file = temporary_file_new(temporary_folder_on_disk());
    g_autoptr(Pager) pager = pager_new(FEW_BYTES, file, on_failure, NULL);
    const guint32 root = 1, table = 2, links = 3, items = links + LONG;
    g_auto(Graph) graph = graph_new(pager, items + LONG - 1);
    graph_add_edge(&graph, links, FALSE);
    graph_add_edge(&graph, table, FALSE);
    graph_end_edges(&graph, root);
    for (guint32 i = 0; i < LONG; i++)
        graph_add_edge(&graph, items + i, FALSE);
    graph_end_edges(&graph, table);
    for (guint32 i = 0; i < LONG; i++) {
        graph_add_edge(&graph, items + i, FALSE);
        if (i + 1 < LONG)
            graph_add_edge(&graph, links + i + 1, FALSE);
        graph_end_edges(&graph, links + i);
    }
    graph_reach(&graph, root, VIA_ROOT);
    graph_search(&graph);
    g_auto(DominatorTree) tree = dominators_find(&graph);
    g_assert_cmpuint(paged_get(tree.extent, paged_get(tree.node_of_rank, table)), ==, 1);
    for (guint32 i = 0; i < LONG; i++)
        g_assert_cmpuint(paged_get(tree.extent, paged_get(tree.node_of_rank, links + i)), ==,
                         LONG - i);
}

TEST(paged, keeps_its_items_through_shrinking) {
    g_autoptr(TemporaryFile) file = temporary_file_new(temporary_folder_on_disk());
    g_autoptr(Pager) pager = pager_new(4 * FEW_BYTES, file, on_failure, NULL);
    g_autoptr(Paged) array = paged_new(pager, LONG);
    g_autofree guint32 *plain = g_new0(guint32, LONG);
    for (int step = 0; step < 20000; step++) {
        guint32 at = g_test_rand_int_range(0, LONG);
        g_assert_cmpuint(paged_get(array, at), ==, plain[at]);
        paged_set(array, at, plain[at] = g_test_rand_int());
        if (step == 10000)
            pager_shrink(pager, FEW_BYTES);
    }
    for (guint64 at = 0; at < LONG;) {
        guint32 expected = plain[at];
        g_assert_cmpuint(paged_consume(array, &at), ==, expected);
    }
}
