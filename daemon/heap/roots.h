/* What keeps objects alive from outside the heap. */
#pragma once

#include "heap/heap.h"

/* Adds the edges that no record holds, and searches the graph from the roots. */
void roots_search(Heap *heap, Graph *graph);

/* Labels the objects that are reached by those edges. */
void roots_label(Heap *heap);

/* In words, why an object is a root: "thread", "JNI global" and so on. */
const char *roots_kind(Heap *heap, Node node);

/* The thread whose Thread object this is, or NULL. */
const HprofThread *roots_thread(Heap *heap, Node node);

/* The frame of that thread which has `node` in a variable, counted from the top, or -1. */
int roots_frame(Heap *heap, const HprofThread *thread, Node node);
