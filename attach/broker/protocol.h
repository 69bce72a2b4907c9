/* All that passes between jstrata and its broker, jstrata-attach.
 *
 * The broker's standard input is a SOCK_SEQPACKET socket, on which it first sends an empty
 * BrokerAnswer to say that it is ready. Each message to it is a BrokerHello with one descriptor,
 * the channel, and makes the broker fork a worker for that one process. The worker becomes the
 * process's user, surveys it and sends a BrokerAnswer. After HELLO_SURVEY it then exits. After
 * HELLO_CONNECT it answers each BrokerRequest, until the channel closes. After HELLO_WATCH_EXIT it
 * waits for the JVM to exit, and sends a BrokerExitFiles.
 * After HELLO_READ the channel passes to jstrata-reader; see attach/reader/protocol.h.
 * For HELLO_CALLS, see calls_protocol.h. */
#pragma once

#include <limits.h>
#include <stdint.h>

/* Why a process cannot be asked. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_GONE,
    OBSTACLE_NOT_PERMITTED,
    OBSTACLE_NOT_JVM,
    OBSTACLE_OPENJ9,
    OBSTACLE_NATIVE_IMAGE,
    OBSTACLE_EMBEDDED,
    OBSTACLE_ATTACH_DISABLED,
    OBSTACLE_FLAGS_UNREADABLE,
    OBSTACLE_NO_HANDLER,
    OBSTACLE_CANNOT_REPAIR,
    OBSTACLE_STARTING,
    OBSTACLE_STOPPED,
    OBSTACLE_FROZEN,
    OBSTACLE_THREAD_LIMIT,
    OBSTACLE_DESCRIPTOR_LIMIT,
    OBSTACLE_MEMORY_LIMIT,
    OBSTACLE_TMP_UNWRITABLE,
    OBSTACLE_FOREIGN_SOCKET,
    OBSTACLE_FOREIGN_TRIGGER,
    OBSTACLE_SIGNAL_UNANSWERED,
    OBSTACLE_BUSY,
    OBSTACLE_LISTENER_LOST,
    OBSTACLE_NO_ANSWER,
    OBSTACLE_BAD_REPLY,
    OBSTACLE_REPLY_TOO_LARGE,
    OBSTACLE_NOT_ALLOWED,
    OBSTACLE_BAD_ORDER,
    OBSTACLE_NO_ROOM,
    OBSTACLE_NO_FILE,
    OBSTACLE_CANCELLED,
    OBSTACLE_BROKER_GONE,
    OBSTACLE_SYSTEM,
    OBSTACLE_UNSAFE_JDK,
    OBSTACLE_PAUSED,
    OBSTACLE_COUNT,
} Obstacle;

typedef enum {
    REQUEST_THREADS, /* threaddump */
    REQUEST_VERSION, /* VM.version: like the next, it takes no safepoint */
    REQUEST_FLAGS,   /* VM.flags */

    /* The costly ones, each allowed by a start-up argument. */
    REQUEST_LOCK_OWNERS,     /* threaddump -l */
    REQUEST_VIRTUAL_THREADS, /* Thread.dump_to_file as JSON; writes the file */
    REQUEST_HISTOGRAM,
    REQUEST_HEAP_DUMP,     /* writes the file */
    REQUEST_CAPTURE_START, /* writes the file when its duration is over */
    REQUEST_CAPTURE_CHECK, /* JFR.check of that recording */
    REQUEST_CAPTURE_STOP,  /* writes the file now */

    /* These do not reach the JVM. */
    REQUEST_CHECK, /* is there a known cause for its silence? */
    REQUEST_CHECK_FROZEN,
    REQUEST_FILE_SIZE,
    REQUEST_FILE_OPEN,
    REQUEST_FILE_REMOVE,
    REQUEST_COUNT,
} RequestKind;

typedef enum {
    PERMIT_LOCK_OWNERS = 1 << 0,
    PERMIT_VIRTUAL_THREADS = 1 << 1,
    PERMIT_HISTOGRAM = 1 << 2,
    PERMIT_HEAP_DUMP = 1 << 3,
    PERMIT_CAPTURE = 1 << 4,
    PERMIT_MEMORY = 1 << 5,
    PERMIT_REQUESTS = 1 << 6,
} Permit;

/* The broker's arguments, in the order of Permit's bits. */
#define PERMIT_ARGUMENTS                                                                           \
    {                                                                                              \
        "--allow-lock-owners", "--allow-virtual-threads", "--allow-histogram",                     \
            "--allow-heap-dump", "--allow-capture", "--allow-memory", "--allow-requests"           \
    }

enum { PERMIT_COUNT = 7, CAPTURE_MAX_SECONDS = 600, METHOD_FILTER_BYTES = 1024 };

typedef enum { HELLO_SURVEY, HELLO_CONNECT, HELLO_WATCH_EXIT, HELLO_READ, HELLO_CALLS } HelloKind;

typedef struct {
    uint64_t start_ticks; /* field 22 of /proc/PID/stat; HELLO_SURVEY may leave it 0 */
    int32_t pid;
    uint16_t kind;
    uint16_t allow_embedded;
} BrokerHello;

typedef struct {
    uint32_t kind;         /* a RequestKind */
    uint32_t live_only;    /* histogram, heap dump: collect garbage first */
    int64_t needed_bytes;  /* whatever writes the file: the room that it must have */
    uint32_t duration_s;   /* capture: 1 to CAPTURE_MAX_SECONDS */
    uint32_t threshold_us; /* capture: the shortest I/O, lock wait or traced call to record */
    uint32_t tlab_events;  /* capture: allocations as JDKs before 16 report them */
    /* Capture on JDK 25: methods to time and trace, as in "a.B::m;c.D". Only letters, digits and
     * _$.:;<> pass. */
    char methods[METHOD_FILTER_BYTES];
} BrokerRequest;

/* To a request for the JVM, its one descriptor is the attach socket, shut for writing. */
typedef struct {
    uint32_t obstacle;
    int32_t error_number; /* of the system call behind the obstacle, or 0 */
    int64_t bytes;        /* the file's size so far or, with OBSTACLE_NO_ROOM, the most room */
} BrokerAnswer;

/* The only environment variables that leave the broker. */
typedef enum {
    VARIABLE_JSTRATA_SERVICE,
    VARIABLE_OTEL_SERVICE_NAME,
    VARIABLE_OTEL_SERVICE_ATTRIBUTE, /* service.name in OTEL_RESOURCE_ATTRIBUTES */
    VARIABLE_SPRING_APPLICATION_NAME,
    VARIABLE_POD_NAME,
    VARIABLE_POD_NAMESPACE,
    VARIABLE_HOSTNAME,
    VARIABLE_KUBERNETES_SERVICE_HOST,
    VARIABLE_COUNT,
} Variable;

/* The descriptors that follow BrokerFacts, each with a message of one byte. Of a process that is no
 * JVM, only the first comes. */
typedef enum {
    HANDLE_PIDFD,
    HANDLE_COMMAND_LINE, /* a copy in memory */
    HANDLE_JAR_START,    /* a copy in memory of the first bytes of the jar that it runs */
    HANDLE_COUNTERS,     /* hsperfdata */
    HANDLE_DESCRIPTORS,  /* /proc/PID/fd */
    HANDLE_COUNT,
} Handle;

/* Follows the answer to HELLO_SURVEY. What the survey did not get to is zero. */
typedef struct {
    uint64_t start_ticks;
    int64_t age_ms;
    int64_t memory_headroom; /* bytes under its cgroups' limits; INT64_MAX without one */
    int32_t nspid;
    uint32_t uid;
    uint8_t is_java; /* HotSpot, OpenJ9 or a native image */
    uint8_t is_embedded;
    uint8_t is_listening; /* it can be asked without a signal */
    uint8_t in_pid_namespace;
    uint8_t has_host_network;   /* its pod has, so HOSTNAME is the node's */
    uint8_t cgroups_are_hidden; /* from us, by a cgroup namespace */
    char pod_namespace[64];
    char java_version[64];
    char program[64]; /* its executable's name */
    char variables[VARIABLE_COUNT][256];
    char cgroups[4096]; /* /proc/PID/cgroup, with paths that start at cgroups_mount() */
} BrokerFacts;

/* The paths are as the JVM saw them, and empty if it left no such file. */
typedef struct {
    char crash_log[PATH_MAX + NAME_MAX + 1];
    char heap_dump[PATH_MAX + NAME_MAX + 1]; /* that it wrote for an OutOfMemoryError */
    int64_t heap_dump_age_s;
} BrokerExitFiles;
