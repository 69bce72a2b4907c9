/* The writer thread's side of a recording. Samples that a rollback takes are recorded as a gap;
 * everything else is held until it has been committed. */
#pragma once

#include "model/metric.h"
#include "store/write/pending_row.h"
#include "store/write/state.h"

typedef struct Recorder Recorder;

/* Takes over `info`. Any thread may call it; the rest is for the writer's. */
Recorder *recorder_new(JvmInfo *info);
void recorder_start(Recorder *recorder, Store *store);

/* Each takes over its argument. */
void recorder_set_info(Recorder *recorder, JvmInfo *info);
void recorder_add_row(Recorder *recorder, PendingRow *row);

/* FALSE when the dump was not written. */
gboolean recorder_add_dump(Recorder *recorder, const Dump *dump);
void recorder_add_tick(Recorder *recorder, const Tick *tick);
void recorder_add_usual_waits(Recorder *recorder, const GPtrArray *usual_waits);

/* Says that the dumps from that time on never reached the writer. */
void recorder_lose(Recorder *recorder, gint64 from_ms, const char *cause);

/* The recorder is freed once this is committed. `outcome`, if given, receives a failure's cause. */
void recorder_close(Recorder *recorder, gint64 ended_ms, char **outcome);

/* The life of a transaction, for every recorder. */
void recorders_flush(Store *store);
void recorders_committed(Store *store);
void recorders_rolled_back(Store *store, const char *cause);

gboolean recorders_have_jvm(Store *store, gint64 jvm_id);
void recorder_free(gpointer recorder);
