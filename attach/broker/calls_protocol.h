/* What jstrata may ask after HELLO_CALLS: on which socket or file a JVM's threads wait.
 *
 * The kernel shows a thread's system call only to a process that could trace it, so this worker
 * keeps CAP_SYS_PTRACE. It reads /proc alone: it opens neither the JVM's memory nor any of its
 * sockets and files. Each CallsRequest gets one CallsAnswer. */
#pragma once

#include <stdint.h>

enum { CALLS_AT_ONCE = 16, CALLS_MOST_SOCKETS = 1024 };

typedef enum {
    CALLS_OF_THREADS,
    CALLS_OWN_SOCKETS, /* which of these sockets the JVM has open */
} CallsKind;

typedef struct {
    int32_t tid;       /* in our pid namespace */
    int32_t polled_fd; /* what jstrata-reader has found for CALL_POLLS, or -1 */
} CallQuestion;

typedef struct {
    uint32_t kind, count;
    union {
        CallQuestion threads[CALLS_AT_ONCE];
        uint32_t inodes[CALLS_MOST_SOCKETS]; /* sorted */
    };
} CallsRequest;

typedef enum {
    CALL_NONE, /* it is running, or in a call without a descriptor */
    CALL_HIDDEN,
    CALL_CONNECTS,
    CALL_READS,
    CALL_WRITES,
    CALL_LOCKS, /* a file */
    CALL_POLLS, /* one descriptor, whose number is in the JVM's memory */
    CALL_KIND_COUNT,
} CallKind;

typedef struct {
    uint32_t kind;
    uint32_t inode; /* of a socket, or 0 */
    char text[256]; /* a socket's protocol, such as TCPv6, or a file's path; or "" */
} CallFacts;

typedef struct {
    uint64_t network; /* the inode of its network namespace, or 0 */
    union {
        CallFacts threads[CALLS_AT_ONCE];
        uint8_t is_own[CALLS_MOST_SOCKETS];
    };
} CallsAnswer;
