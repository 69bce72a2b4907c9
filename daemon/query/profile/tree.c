#include "query/profile/tree.h"

#include "query/profile/transforms.h"
#include "query/selection/parameters.h"
#include "util/error.h"
#include "util/json_text.h"
#include "util/units.h"

/* A trace, in the list of the deepest node that it has reached. */
typedef struct Member {
    const Trace *trace;
    int last_match; /* the level of its last name that the search matches, or -1 */
    struct Member *next;
} Member;

typedef struct Node {
    struct Node *parent;
    const Name *name;
    guint64 id;
    int level; /* 0 for a root */
    TraceTotals totals;
    double weight;
    gboolean leads_to_match;
    Member *members;
    guint first_child, child_count; /* in Tree.nodes, heaviest first, once it is shown */
    gboolean shown;
    guint shown_children;
    gboolean is_last; /* of its shown siblings */
    int index;        /* in Tree.order; -1 for the top */
} Node;

/* A location's time in the latest node that has it. */
typedef struct {
    const Node *node;
    double value;
} Line;

struct Tree {
    const Profile *profile;
    TreeOptions options;
    gboolean *matches; /* by name; NULL without a search */
    gint64 matched;
    Member *members;
    Node top;         /* the parent of the answer's first level */
    GPtrArray *nodes; /* those that are shown, and their children */
    Node **siblings;  /* by name: the latest node with it */
    Line *lines;      /* by location */
    GPtrArray *order;
};

gboolean tree_options_parse(GHashTable *parameters, TreeOptions *options, GError **error) {
    const char *min_share = parameter_text(parameters, "min-share");
    options->node = parameter_text(parameters, "node");
    options->search = parameter_text(parameters, "search");
    if (parameter_text(parameters, "limit"))
        options->whole_heavy_path = FALSE;
    return parameter_bool(parameters, "inverted", &options->inverted, error) &&
           parameter_int(parameters, "limit", 1, MOST_ROWS, &options->limit, error) &&
           parameter_int(parameters, "depth", 1, G_MAXINT, &options->depth, error) &&
           (!min_share || parse_percent(min_share, &options->min_share, error));
}

static const Location *location_at(const Tree *tree, const Trace *trace, int level) {
    return trace->locations[tree->options.inverted ? (int)trace->depth - 1 - level : level];
}

static const Name *name_at(const Tree *tree, const Trace *trace, int level) {
    return profile_name(tree->profile, location_at(tree, trace, level));
}

static Node *child_at(const Tree *tree, const Node *node, guint index) {
    return tree->nodes->pdata[node->first_child + index];
}

/* Choosing the traces */

static int last_match(const Tree *tree, const Trace *trace) {
    int level = tree->matches ? (int)trace->depth - 1 : -1;
    while (level >= 0 && !tree->matches[name_at(tree, trace, level)->index])
        level--;
    return level;
}

/* The level at which the trace passes through this node, or -1. */
static int level_of(const Tree *tree, const Trace *trace, guint64 wanted_id) {
    guint64 id = 0;
    for (int level = 0; level < (int)trace->depth; level++) {
        id = node_id(id, name_at(tree, trace, level));
        if (id == wanted_id)
            return level;
    }
    return -1;
}

static void gather_members(Tree *tree) {
    for (guint i = 0; i < tree->profile->traces->len; i++) {
        const Trace *trace = profile_trace(tree->profile, i);
        Member *member = &tree->members[i];
        *member = (Member){trace, last_match(tree, trace), tree->top.members};
        if (tree->matches && member->last_match < 0)
            continue;
        if (trace->side == SIDE_SELECTION)
            tree->matched += trace->value;
        if (tree->options.node) {
            int level = level_of(tree, trace, tree->top.id);
            if (level < 0)
                continue;
            tree->top.level = level;
        }
        tree->top.members = member;
    }
}

/* Growing */

static int heavier_first(const Node *a, const Node *b) {
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strcmp(a->name->text, b->name->text);
}

static int compare_siblings(const void *a, const void *b) {
    return heavier_first(*(Node *const *)a, *(Node *const *)b);
}

static int compare_candidates(gconstpointer left, gconstpointer right,
                              G_GNUC_UNUSED gpointer data) {
    const Node *a = left, *b = right;
    if (a->leads_to_match != b->leads_to_match)
        return a->leads_to_match ? -1 : 1;
    return heavier_first(a, b);
}

static Node *child_named(Tree *tree, Node *parent, const Name *name) {
    Node *child = tree->siblings[name->index];
    if (!child || child->parent != parent) {
        child = tree->siblings[name->index] = g_new(Node, 1);
        *child = (Node){.parent = parent,
                        .name = name,
                        .id = node_id(parent->id, name),
                        .level = parent->level + 1};
        g_ptr_array_add(tree->nodes, child);
    }
    return child;
}

/* Deals the node's traces out to its children. */
static void split(Tree *tree, Node *node) {
    int level = node->level + 1;
    node->first_child = tree->nodes->len;
    for (Member *member = node->members, *next; member; member = next) {
        next = member->next;
        const Trace *trace = member->trace;
        if (level >= (int)trace->depth)
            continue;
        Node *child = child_named(tree, node, name_at(tree, trace, level));
        gboolean is_self = level == (tree->options.inverted ? 0 : (int)trace->depth - 1);
        const Location *location = location_at(tree, trace, level);
        Line *line = &tree->lines[location->index];
        if (line->node != child)
            *line = (Line){child, 0};
        trace_totals_add(&child->totals, trace, location, &line->value, is_self);
        child->leads_to_match |= member->last_match >= level;
        member->next = child->members;
        child->members = member;
    }
    node->child_count = tree->nodes->len - node->first_child;
    for (guint i = 0; i < node->child_count; i++) {
        Node *child = child_at(tree, node, i);
        child->weight = trace_totals_weight(tree->profile, &child->totals);
    }
    if (node->child_count > 1)
        qsort(tree->nodes->pdata + node->first_child, node->child_count, sizeof(Node *),
              compare_siblings);
}

static gboolean is_allowed(const Tree *tree, const Node *node) {
    return node->weight >= tree->options.min_share &&
           (!tree->options.depth || node->level - tree->top.level <= tree->options.depth);
}

static void show(Tree *tree, Node *node, GSequence *candidates) {
    node->shown = TRUE;
    if (node->parent)
        node->parent->shown_children++;
    split(tree, node);
    for (guint i = 0; i < node->child_count; i++) {
        if (is_allowed(tree, child_at(tree, node, i)))
            g_sequence_insert_sorted(candidates, child_at(tree, node, i), compare_candidates, NULL);
    }
}

static void grow(Tree *tree) {
    g_autoptr(GSequence) candidates = g_sequence_new(NULL);
    show(tree, &tree->top, candidates);
    for (Node *node = &tree->top; tree->options.whole_heavy_path && node->child_count;) {
        node = child_at(tree, node, 0);
        if (!is_allowed(tree, node))
            break;
        show(tree, node, candidates);
    }
    for (gint64 n = 0; n < tree->options.limit && !g_sequence_is_empty(candidates); n++) {
        GSequenceIter *best = g_sequence_get_begin_iter(candidates);
        Node *node = g_sequence_get(best);
        g_sequence_remove(best);
        if (!node->shown)
            show(tree, node, candidates);
    }
}

static void put_in_order(Tree *tree) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, &tree->top);
    while (pending->len) {
        Node *node = g_ptr_array_steal_index(pending, pending->len - 1);
        if (node->parent) {
            node->index = (int)tree->order->len;
            g_ptr_array_add(tree->order, node);
        }
        guint before = pending->len;
        for (guint i = node->child_count; i-- > 0;) {
            Node *child = child_at(tree, node, i);
            child->is_last = pending->len == before;
            if (child->shown)
                g_ptr_array_add(pending, child);
        }
    }
}

Tree *tree_new(const Profile *profile, const TreeOptions *options, GError **error) {
    g_autoptr(Tree) tree = g_new(Tree, 1);
    *tree = (Tree){
        .profile = profile,
        .options = *options,
        .matches = options->search ? profile_search(profile, options->search) : NULL,
        .members = g_new(Member, profile->traces->len),
        .top = {.level = -1, .index = -1},
        .nodes = g_ptr_array_new_with_free_func(g_free),
        .siblings = g_new0(Node *, locations_name_count(profile->locations)),
        .lines = g_new0(Line, locations_count(profile->locations)),
        .order = g_ptr_array_new(),
    };
    if (options->node && !node_id_parse(options->node, &tree->top.id, error))
        return NULL;
    gather_members(tree);
    if (options->node && !tree->top.members)
        return fail_null(error, ERROR_NOT_FOUND, "this tree has no node %s", options->node);
    grow(tree);
    put_in_order(tree);
    return g_steal_pointer(&tree);
}

void tree_free(Tree *tree) {
    g_free(tree->matches);
    g_free(tree->members);
    g_ptr_array_unref(tree->nodes);
    g_free(tree->siblings);
    g_free(tree->lines);
    g_ptr_array_unref(tree->order);
    g_free(tree);
}

/* Reading it */

guint tree_size(const Tree *tree) {
    return tree->order->len;
}

gboolean tree_is_pruned(const Tree *tree) {
    return tree->order->len < tree->nodes->len;
}

json_t *tree_node(const Tree *tree, guint index) {
    const Node *node = tree->order->pdata[index];
    json_t *object = trace_totals_to_json(tree->profile, &node->totals);
    json_object_set_new(object, "id", json_sprintf("%016" G_GINT64_MODIFIER "x", node->id));
    json_object_set_new(object, "parent", json_integer(node->parent->index));
    json_object_set_new(object, "depth", json_integer(node->level));
    json_object_set_new(object, "children", json_integer(node->child_count));
    if (tree->matches && tree->matches[node->name->index])
        json_object_set_new(object, "match", json_true());
    return object;
}

void tree_append_branches(const Tree *tree, guint index, GString *out) {
    const Node *own = tree->order->pdata[index];
    gssize start = (gssize)out->len;
    for (const Node *node = own; node->parent; node = node->parent) {
        if (node->parent->shown_children < 2)
            continue;
        if (node == own)
            g_string_insert(out, start, node->is_last ? "└ " : "├ ");
        else
            g_string_insert(out, start, node->is_last ? "  " : "│ ");
    }
}

void tree_append_json(const Tree *tree, GString *out) {
    g_autoptr(json_t) summary = profile_summary(tree->profile);
    json_object_set_new(summary, "inverted", json_boolean(tree->options.inverted));
    json_object_set_new(summary, "children", json_integer(tree->top.child_count));
    if (tree->matches)
        profile_set_amount(tree->profile, summary, "matched", tree->matched);
    json_text_open(out, summary);
    g_string_append(out, ",\"nodes\":[");
    for (guint i = 0; i < tree_size(tree); i++) {
        g_autoptr(json_t) node = tree_node(tree, i);
        g_string_append(out, i ? "," : "");
        json_text_append(out, node);
    }
    g_string_append(out, "]}");
}
