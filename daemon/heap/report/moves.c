#include "heap/report/moves.h"

typedef struct Place {
    const json_t *branch;
    const struct Place *parent; /* NULL at the top */
} Place;

typedef struct {
    GHashTable *places; /* of the later tree: from a class's name to a GPtrArray of Place */
    json_t *moved;      /* a tree of the earlier branches at their later places */
} Moves;

static const char *text(const json_t *branch, const char *key) {
    return json_string_value(json_object_get(branch, key));
}

static json_int_t number(const json_t *branch, const char *key) {
    return json_integer_value(json_object_get(branch, key));
}

static json_t *children(const json_t *branch) {
    return json_object_get(branch, "children");
}

static void add_to(json_t *branch, const char *key, json_int_t amount) {
    json_object_set_new(branch, key, json_integer(number(branch, key) + amount));
}

static gboolean have_equal(const json_t *a, const json_t *b, const char *key) {
    return g_strcmp0(text(a, key), text(b, key)) == 0;
}

json_t *moves_counterpart(const json_t *branches, const json_t *branch) {
    for (size_t i = 0; i < json_array_size(branches); i++) {
        json_t *other = json_array_get(branches, i);
        if (have_equal(other, branch, "class") && have_equal(other, branch, "field"))
            return other;
    }
    return NULL;
}

static void list_places(GHashTable *places, const json_t *branches, const Place *parent) {
    for (size_t i = 0; i < json_array_size(branches); i++) {
        Place *place = g_memdup2(&(Place){json_array_get(branches, i), parent}, sizeof *place);
        const char *class = text(place->branch, "class") ?: "";
        if (!g_hash_table_contains(places, class))
            g_hash_table_insert(places, (gpointer) class, g_ptr_array_new_with_free_func(g_free));
        g_ptr_array_add(g_hash_table_lookup(places, class), place);
        list_places(places, children(place->branch), place);
    }
}

/* Whether the field that holds the shared branch at `shared` also leads to `place`. */
static gboolean has_holder_of(const Place *place, const Place *shared) {
    const char *holder = text(shared->branch, "holder");
    for (; holder && place; place = place->parent) {
        if (g_strcmp0(holder, text(place->branch, "field")) == 0 ||
            g_strcmp0(holder, text(place->branch, "holder")) == 0)
            return TRUE;
    }
    return FALSE;
}

/* The largest later branch that has the same objects, or NULL. */
static const Place *find_place(const Moves *moves, const Place *old) {
    const char *class = text(old->branch, "class") ?: "";
    const GPtrArray *places = g_hash_table_lookup(moves->places, class);
    const Place *best = NULL;
    for (guint i = 0; places && i < places->len; i++) {
        const Place *place = places->pdata[i];
        gboolean is_same = g_str_has_prefix(class, "class ") ||
                           (have_equal(old->branch, place->branch, "field") &&
                            (has_holder_of(old, place) || has_holder_of(place, old)));
        if (is_same && (!best || number(place->branch, "retained_bytes") >
                                     number(best->branch, "retained_bytes")))
            best = place;
    }
    return best;
}

static json_t *find_or_add(json_t *branches, const json_t *like) {
    json_t *branch = moves_counterpart(branches, like);
    if (branch)
        return branch;
    branch = json_pack("{ss? ss? s[]}", "class", text(like, "class"), "field", text(like, "field"),
                       "children");
    return json_array_append_new(branches, branch) == 0 ? branch : NULL;
}

/* Adds bytes to every branch on the way to `place`, and gives the last. */
static json_t *add_along(json_t *tree, const Place *place, json_int_t bytes) {
    json_t *branch = find_or_add(
        place->parent ? children(add_along(tree, place->parent, bytes)) : tree, place->branch);
    add_to(branch, "retained_bytes", bytes);
    return branch;
}

static void merge(json_t *into, const json_t *branches) {
    for (size_t i = 0; i < json_array_size(branches); i++) {
        const json_t *branch = json_array_get(branches, i);
        json_t *sum = find_or_add(into, branch);
        add_to(sum, "retained_bytes", number(branch, "retained_bytes"));
        add_to(sum, "count", number(branch, "count"));
        merge(children(sum), children(branch));
    }
}

/* Gives the bytes that it has taken out of `branches`. */
static json_int_t take_moved(Moves *moves, json_t *branches, const json_t *later,
                             const Place *parent) {
    json_int_t taken = 0;
    for (size_t i = json_array_size(branches); i-- > 0;) {
        json_t *branch = json_array_get(branches, i), *stayed = moves_counterpart(later, branch);
        const Place old = {branch, parent};
        json_int_t below = take_moved(moves, children(branch), children(stayed), &old);
        add_to(branch, "retained_bytes", -below);
        taken += below;
        const Place *place = stayed ? NULL : find_place(moves, &old);
        if (!place)
            continue;
        json_t *sum = add_along(moves->moved, place, number(branch, "retained_bytes"));
        add_to(sum, "count", number(branch, "count"));
        merge(children(sum), children(branch));
        taken += number(branch, "retained_bytes");
        json_array_remove(branches, i);
    }
    return taken;
}

json_t *moves_follow(const json_t *earlier, const json_t *later) {
    g_autoptr(GHashTable) places =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(json_t) moved = json_array();
    json_t *tree = json_deep_copy(earlier);
    list_places(places, later, NULL);
    take_moved(&(Moves){places, moved}, tree, later, NULL);
    merge(tree, moved);
    return tree;
}
