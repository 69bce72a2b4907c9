/* One sample of a running thread, by perf_event_open. The kernel copies registers and stack in one
 * interrupt, so the copy cannot tear, and the thread gets no signal. */
#pragma once

#include "attach/reader/hotspot/x86_64.h"

typedef struct PerfEvent PerfEvent;

/* NULL sets errno. */
PerfEvent *perf_open(int32_t tid);
void perf_close(PerfEvent *event);

/* The next time that the thread has run for some microseconds, it is sampled, once. */
bool perf_arm(PerfEvent *event);

/* For a sample that is no longer wanted. */
void perf_disarm(PerfEvent *event);

/* False if it is not there yet. The copy lies in `buffer`, of PERF_RING_BYTES. */
enum { PERF_RING_BYTES = 64 * 1024 };
bool perf_take(PerfEvent *event, uint8_t *buffer, SampledRegisters *registers, StackCopy *stack);
