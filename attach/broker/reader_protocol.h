/* What jstrata-reader may ask of the worker that has started it.
 *
 * The reader has no capability and can open no file. The kernel shows a JVM that has capabilities,
 * as one that root runs has, only to a process with CAP_SYS_PTRACE. So the worker keeps that, and
 * opens a few things of that one JVM, each for reading alone. It reads none of the JVM's memory. */
#pragma once

#include <stdint.h>

/* The reader's argument if the broker has PERMIT_REQUESTS. Without it, it takes no places. */
#define READER_ALLOW_REQUESTS "--allow-requests"

enum { WORKER_SOCKET = 3 }; /* the reader's descriptor for this conversation */

typedef enum {
    WORKER_OPEN_MEMORY,
    WORKER_OPEN_TASKS, /* /proc/PID/task, to list it */

    /* Of the thread whose id, in our pid namespace, is the request's number. */
    WORKER_OPEN_STATUS,
    WORKER_OPEN_SCHEDSTAT,
    WORKER_OPEN_SAMPLER, /* a perf event, not yet enabled */
    WORKER_READ_SYSCALL,
    WORKER_READ_WCHAN,

    WORKER_OPEN_LIBRARY, /* the file whose code is mapped at the request's number */
} WorkerRequestKind;

typedef struct {
    uint64_t kind;
    uint64_t number;
    uint64_t registers; /* for a sampler: which to take */
} WorkerRequest;

enum { SAMPLER_PERIOD_NS = 20 * 1000, SAMPLER_STACK_BYTES = 60 * 1024 };

/* With a descriptor, if one was asked for. */
typedef struct {
    int32_t error_number;
    int32_t pid; /* these two come with the memory */
    uint32_t in_pid_namespace;
    /* With the memory, where libjvm.so begins. With a library, its mapping. */
    uint64_t start, end, file_offset;
    char text[256]; /* what was read, or the library's name */
} WorkerAnswer;
