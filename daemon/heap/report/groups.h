/* Nodes, gathered by their class and by the field that leads to them. */
#pragma once

#include "heap/heap.h"

typedef struct {
    guint32 kind, label;
    guint64 count, bytes;
    Node largest;
    guint64 largest_bytes;
    Paged *members; /* for the caller; freed with the groups */
} Group;

typedef struct {
    const Heap *heap;
    GPtrArray *all;
    IdIndex by_key, by_exact_key;
} Groups;

Groups groups_new(const Heap *heap);
void groups_clear(Groups *groups);

Group *groups_find(Groups *groups, Node node);
void groups_add(Groups *groups, Node node, guint64 bytes);
void groups_add_children(Groups *groups, Node parent);

/* Of Group, largest first. */
GPtrArray *groups_sorted(const Groups *groups);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, groups_clear)
