/* Decides what the store keeps of one JVM's calls. Clients' ports, temporary files and generated
 * SQL never repeat, so the number of values in use is limited. */
#pragma once

#include "store/format/facts.h"
#include "store/write/state.h"

typedef struct CallLimits CallLimits;

typedef struct {
    IoKind io;
    gboolean inbound;
    const char *facts[FACT_COUNT]; /* each or NULL */
} KeptCall;

CallLimits *call_limits_new(void);
void call_limits_free(CallLimits *calls);

/* Before a dump's threads. It also writes where the JVM listens, if that has changed. */
void call_limits_begin_dump(CallLimits *calls, Db *db, gint64 jvm_id, const Dump *dump);

/* Its text lasts until the next dump. */
KeptCall call_limits_keep(CallLimits *calls, const Dump *dump, const Call *call);
