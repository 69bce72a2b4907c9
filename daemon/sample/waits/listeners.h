/* The addresses at which other processes reach the JVM. */
#pragma once

#include "jvm/calls/calls.h"
#include "jvm/calls/network.h"
#include "model/dump.h"

/* Zero at first. */
typedef struct {
    gint64 first_us;
    gint64 next_search_us;
    GHashTable *is_own; /* by the inode of each listener in its network, as of the last search */
} Listeners;

void listeners_clear(Listeners *listeners);

/* Fills Dump.listens_on. */
void listeners_add(Listeners *listeners, Network *network, int process, Calls *calls, Dump *dump);
