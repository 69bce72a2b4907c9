/* The sampling loop of one JVM: it decides when to ask which source, weights what comes, and
 * records gaps. It never sleeps, and it reaches the JVM only through its sources and its meter. */
#pragma once

#include "jvm/metrics/meter.h"
#include "sample/live_history.h"
#include "sample/sources/source.h"
#include "sample/status.h"

typedef struct Loop Loop;

/* All of these must outlast the loop. */
typedef struct {
    const JvmInfo *jvm;
    LiveHistory *history; /* it has the clock */
    Meter *meter;
    Source *thread_dumps, *memory, *fallback; /* see choice.h */
    Source *virtual_memory, *virtual_file;
    SharedStatus *status;
    guint permits; /* that the broker was started with */
} LoopParts;

Loop *loop_new(const LoopParts *parts, const ServiceSettings *service);

/* Records the last pauses, and closes the findings as unresolved. The next step starts it again. */
void loop_stop(Loop *loop);
void loop_free(Loop *loop);

/* The settings must last until the next call. */
void loop_configure(Loop *loop, const ServiceSettings *service);

/* Does what is due, a tick or a dump, and gives the monotonic time at which to call it again. */
gint64 loop_step(Loop *loop);

/* Stops sampling until the next step, with a gap that gives the reason. Call it about once a
 * second meanwhile. */
void loop_suspend(Loop *loop, SamplingState state, const char *reason);

/* From now on it takes no dump, because another one could crash the JVM. */
void loop_mark_unsafe(Loop *loop, const char *reason);

/* Each gives the reason, or NULL. A refused JVM has turned out never to give a dump. */
const char *loop_why_unsafe(const Loop *loop);
const char *loop_why_refused(const Loop *loop);

/* How often the JVM has been sampled without trouble. */
gint64 loop_healthy_samples(const Loop *loop);
