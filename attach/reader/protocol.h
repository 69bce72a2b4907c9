/* All that passes between jstrata and jstrata-reader, which reads one JVM's memory.
 *
 * The broker starts the reader with the channel of a HELLO_READ as its standard input. The reader
 * sends a ReaderGreeting, and then answers each ReaderRequest until the channel closes. An answer
 * is a row of packets. Each packet holds whole records, and the last record is RECORD_END.
 *
 * Frames, stacks and class names are sent once and then named by number. Each kind counts from 1,
 * in the order of its records. Text is in Java's modified UTF-8, with no NUL at its end. The reader
 * runs as the JVM's user, so jstrata checks everything that it says. */
#pragma once

#include <stdint.h>

enum {
    READER_PACKET_BYTES = 32 * 1024,
    READER_TEXT_BYTES = 8192, /* a longer name is cut */
    READER_FRAMES = 4096,
    READER_THREADS = 20000,
    READER_LOCKS = 256, /* of one thread */
};

typedef enum {
    READER_OK,
    READER_NOT_PERMITTED,
    READER_UNCONFINED, /* the kernel took no seccomp filter */
    READER_OTHER_ARCHITECTURE,
    READER_UNKNOWN_LAYOUT,
    READER_STARTING,   /* the JVM has not set itself up yet */
    READER_NO_THREADS, /* the list of threads cannot be read: as a rule, the JVM is ending */
    READER_HEAP_MOVES, /* collections left no time to find the virtual threads */
    READER_PROBLEM_COUNT,
} ReaderProblem;

typedef struct {
    uint32_t problem;
    uint32_t jdk;               /* 8, 11, 17 ... */
    int32_t sampling_error;     /* why the kernel will not sample its running threads, or 0 */
    uint8_t attach_is_disabled; /* -XX:+DisableAttachMechanism */
    uint8_t loops_lack_safepoints;
    uint8_t knows_inlined_loops; /* -XX:+DebugNonSafepoints */
    char detail[117];            /* with READER_UNKNOWN_LAYOUT, what is missing */
} ReaderGreeting;

typedef enum {
    READ_PLATFORM_THREADS,
    READ_VIRTUAL_THREADS, /* only those that are not mounted */
    READ_WAITS,           /* see waits/questions.h */
    SET_PLACES,           /* see requests/places.h */
} ReadKind;

typedef struct {
    uint32_t kind;
    uint32_t patience_ms;  /* how long to wait for a thread to get a CPU, or for a GC to end */
    uint32_t most_virtual; /* about how many virtual threads to read */
    uint32_t choice;       /* which ones: the same number gives much the same threads */
} ReaderRequest;

typedef enum {
    RECORD_FORGET, /* all numbers start again */
    RECORD_FRAME,  /* FrameRecord, the method, the file */
    RECORD_STACK,  /* StackRecord, then the frames' numbers as uint32_t, innermost first */
    RECORD_CLASS,  /* the name */
    RECORD_THREAD, /* ThreadRecord, its LockRecords, the name */
    RECORD_END,    /* EndRecord */
    RECORD_ANSWER, /* AnswerRecord, its text */
    RECORD_TEXTS,  /* TextsRecord, the last thread's statement, request and client */
} RecordKind;

/* Records are not aligned. */
typedef struct {
    uint16_t kind;
    uint16_t size; /* of what follows */
} RecordHeader;

enum { READER_LINE_NATIVE_METHOD = -2, READER_LINE_NATIVE_CODE = -3 };

typedef struct {
    int32_t line; /* 0 when unknown */
    uint32_t method_bytes;
} FrameRecord;

typedef struct {
    uint32_t is_truncated;
} StackRecord;

typedef enum {
    JAVA_NEW,
    JAVA_RUNNABLE,
    JAVA_BLOCKED,
    JAVA_WAITING,
    JAVA_TIMED_WAITING,
    JAVA_TERMINATED,
    JAVA_CLASS_INIT,
    JAVA_STATE_COUNT,
} JavaState;

typedef struct {
    int64_t id;
    int64_t carried_id;
    int64_t cpu_ns;        /* -1 when unknown */
    int32_t tid;           /* as the JVM sees it; 0 for a virtual thread */
    uint32_t stack;        /* 0 for none */
    uint32_t native_stack; /* under its native method; a frame's file is its library */
    uint16_t lock_count;
    uint8_t state;
    uint8_t is_daemon;
    uint8_t is_running; /* the kernel took its stack while it ran */
    uint8_t is_deadlocked;
} ThreadRecord;

typedef enum {
    USE_HOLDS,
    USE_ENTERS,
    USE_WAITS_ON, /* Object.wait() */
    USE_PARKS_ON,
    USE_NEEDS_CLASS,
    USE_COUNT,
} LockUse;

/* What a thread waits for comes before what it holds. */
typedef struct {
    uint64_t address;
    int64_t owner_id; /* 0 when unknown */
    uint32_t class_name;
    uint16_t depth;
    uint16_t use;
} LockRecord;

typedef struct {
    uint16_t statement_bytes, request_bytes;
} TextsRecord;

typedef struct {
    uint32_t problem;
    uint32_t unread;        /* threads that are left out, as their stacks could not be verified */
    uint32_t walked;        /* stacks that were read; the other threads have not run */
    int32_t sampling_error; /* why the kernel would not sample a running thread, or 0 */
    uint32_t one_in;        /* each virtual thread was read with a chance of one in this many */
    uint32_t lacks;         /* a bit for each TextLack that a thread has */
} EndRecord;
