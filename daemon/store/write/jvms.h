/* What the sampler records about a JVM besides its samples. It runs on the writer's thread. */
#pragma once

#include "store/write/store.h"

/* Records the JVM's start or, if it has a history already, the gap between that and `now_ms`. */
void jvms_record_arrival(Store *store, const JvmInfo *jvm, gint64 now_ms);

/* For a JVM that exited while no daemon ran. Its exit event lasts until `now_ms`. */
void jvms_end_when_last_seen(Store *store, const char *identity, gint64 now_ms);

/* Records why this process may never be dumped again. */
void jvms_mark_unsafe(Store *store, const JvmInfo *jvm, const char *reason);
