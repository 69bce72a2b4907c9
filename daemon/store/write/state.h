/* The writer thread's state, which the files of this folder share. */
#pragma once

#include "diagnose/rules.h"
#include "store/read/stacks.h"
#include "store/write/store.h"
#include "util/id_map.h"

typedef struct Collection Collection;

struct Store {
    Db *db;
    Rules *rules; /* NULL in a writer that adds no samples */
    IdMap known;  /* ids by content hash: a bounded cache of the dictionary */
    StackReader *stacks;
    GPtrArray *app_packages;   /* of all JVMs, or NULL until they are read again */
    gint64 next_stack_id;      /* for stacks and shapes */
    gint64 stack_bytes;        /* about what all the stacks that it has added take up */
    gint64 most_segment_bytes; /* of new stacks; an open segment cannot be evicted */
    Collection *collection;    /* the search for unused stacks and labels, while one is under way */
    GPtrArray *recorders;      /* of Recorder: the open recordings */
    gint64 last_dump_id;
    const char *halted; /* why samples may not be written now, or NULL */
};

/* The store takes over the connection. */
void store_init(Store *store, Db *db);
void store_clear(Store *store);

/* Goes on in a copy of the store, after a rollback. */
void store_reconnect(Store *store, Db *db);

/* Before a commit: writes what it holds only in memory. */
void store_flush(Store *store);
