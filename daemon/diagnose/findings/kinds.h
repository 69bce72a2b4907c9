/* The kinds of finding. Each has a detector in this folder. diagnosis.c calls those that read
 * dumps, and tick_checks.c those that read ticks. */
#pragma once

typedef enum {
    /* Seen in dumps. */
    KIND_DEADLOCK,
    KIND_LOCK_CONVOY,
    KIND_POOL_EXHAUSTED,
    KIND_BUSY_LOOP,
    KIND_EVENT_LOOP_BLOCKED,
    KIND_CARRIERS_PINNED,
    KIND_STALL,
    KIND_THREAD_LEAK,
    KIND_THREAD_DIED,
    /* Seen in ticks. */
    KIND_GC_PRESSURE,
    KIND_CPU_STARVED,
    KIND_RUNNING_OUT,
    /* Seen without either. */
    KIND_UNRESPONSIVE,
    KIND_JVM_DIED,
    KIND_COUNT,
} Kind;

/* Rounds end by ranges of kinds, so a new kind goes within its group. */
#define LAST_KIND_IN_DUMPS ((Kind)(KIND_GC_PRESSURE - 1))
#define LAST_KIND_IN_TICKS ((Kind)(KIND_UNRESPONSIVE - 1))

/* As the store, the API and the settings spell them. */
extern const char *const KIND_NAMES[KIND_COUNT];
