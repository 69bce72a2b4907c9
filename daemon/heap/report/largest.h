/* Keeps the few largest of many things. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 bytes, count;
    guint32 item;
} Sized;

/* `largest` is of Sized, largest first. */
static inline void largest_offer(GArray *largest, guint most, Sized candidate) {
    guint at = largest->len;
    while (at > 0 && g_array_index(largest, Sized, at - 1).bytes < candidate.bytes)
        at--;
    if (at < most)
        g_array_insert_val(largest, at, candidate);
    if (largest->len > most)
        g_array_set_size(largest, most);
}
