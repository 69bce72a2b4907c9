#include "diagnose/rules/patterns.h"

/* A trie of bytes. Links are indexes, and 0 is none: entry 0 of both arrays is never a target. */
typedef struct {
    char byte;
    guint first_child, next_sibling, first_tail;
} Node;

/* What remains of a pattern from its first star on. */
typedef struct {
    char *rest;
    guint value, next;
} Tail;

struct Patterns {
    GArray *nodes;
    GArray *tails;
};

static Node *node_at(const Patterns *patterns, guint index) {
    return &g_array_index(patterns->nodes, Node, index);
}

Patterns *patterns_new(void) {
    Patterns *patterns = g_new(Patterns, 1);
    patterns->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Node)), 1);
    patterns->tails = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Tail)), 1);
    return patterns;
}

void patterns_free(Patterns *patterns) {
    for (guint i = 0; i < patterns->tails->len; i++)
        g_free(g_array_index(patterns->tails, Tail, i).rest);
    g_array_unref(patterns->nodes);
    g_array_unref(patterns->tails);
    g_free(patterns);
}

static guint find_child(const Patterns *patterns, guint parent, char byte) {
    guint child = node_at(patterns, parent)->first_child;
    while (child && node_at(patterns, child)->byte != byte)
        child = node_at(patterns, child)->next_sibling;
    return child;
}

void patterns_add(Patterns *patterns, const char *pattern, guint value) {
    guint at = 0;
    for (; *pattern && *pattern != '*'; pattern++) {
        guint child = find_child(patterns, at, *pattern);
        if (!child) {
            Node node = {.byte = *pattern, .next_sibling = node_at(patterns, at)->first_child};
            child = node_at(patterns, at)->first_child = patterns->nodes->len;
            g_array_append_val(patterns->nodes, node);
        }
        at = child;
    }
    Tail tail = {g_strdup(pattern), value, node_at(patterns, at)->first_tail};
    node_at(patterns, at)->first_tail = patterns->tails->len;
    g_array_append_val(patterns->tails, tail);
}

static void match_tails(const Patterns *patterns, guint node, const char *text,
                        void (*found)(guint value, gpointer data), gpointer data) {
    for (guint next = node_at(patterns, node)->first_tail; next;) {
        const Tail *tail = &g_array_index(patterns->tails, Tail, next);
        if (pattern_matches(tail->rest, text))
            found(tail->value, data);
        next = tail->next;
    }
}

void patterns_find_by_prefix(const Patterns *patterns, const char *text,
                             void (*found)(guint value, gpointer data), gpointer data) {
    for (guint at = 0; *text && (at = find_child(patterns, at, *text++));)
        match_tails(patterns, at, text, found, data);
}

void patterns_find(const Patterns *patterns, const char *text,
                   void (*found)(guint value, gpointer data), gpointer data) {
    match_tails(patterns, 0, text, found, data);
    patterns_find_by_prefix(patterns, text, found, data);
}

/* GPatternSpec would give `?` a meaning, and allocates for a pattern that begins with a star. */
gboolean pattern_matches(const char *pattern, const char *text) {
    const char *star = strchr(pattern, '*');
    if (!star)
        return g_str_equal(pattern, text);
    if (strncmp(pattern, text, star - pattern) != 0)
        return FALSE;
    text += star - pattern;
    const char *end = text + strlen(text);
    /* The earliest match of each part leaves the most room for the others. */
    for (pattern = star + 1; (star = strchr(pattern, '*')); pattern = star + 1) {
        const char *found = memmem(text, end - text, pattern, star - pattern);
        if (!found)
            return FALSE;
        text = found + (star - pattern);
    }
    gsize length = strlen(pattern);
    return (gsize)(end - text) >= length && memcmp(end - length, pattern, length) == 0;
}
