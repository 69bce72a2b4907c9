/* Decides what the store keeps of one JVM's calls. Clients' ports, temporary files and generated
 * SQL never repeat, so the number of values in use is limited. */
#pragma once

#include "store/format/facts.h"
#include "store/write/state.h"

typedef struct Calls Calls;

typedef struct {
    IoKind io;
    gboolean inbound;
    const char *facts[FACT_COUNT]; /* each or NULL */
} KeptCall;

Calls *calls_new(void);
void calls_free(Calls *calls);

/* Before a dump's threads. It also writes where the JVM listens, if that has changed. */
void calls_begin_dump(Calls *calls, Db *db, gint64 jvm_id, const Dump *dump);

/* Its text lasts until the next dump. */
KeptCall calls_keep(Calls *calls, const Dump *dump, const Call *call);
