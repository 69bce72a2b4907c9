/* Class loaders that have probably leaked: those that were closed, and copies of one another. */
#pragma once

#include "heap/report/describe.h"

typedef struct {
    Node node;
    guint64 id;
    guint64 bytes; /* what it retains, or a class of its own that is the only way to it */
    gboolean is_closed;
} LeakedLoader;

/* Of LeakedLoader. */
GArray *loaders_find(Heap *heap);

/* A sentence about the leaked loaders of the same class as `loader`. Free it. */
char *loaders_explain(const Heap *heap, const GArray *leaked, Node loader);

/* A row for each class of leaked loader, with the path to one of them. */
json_t *loaders_report(Heap *heap, const GArray *leaked);
