/* READ_WAITS: facts about a few threads of a sample that jstrata already has. It costs far less
 * than reading their stacks. A WaitQuestions follows the ReaderRequest, and each fact that can be
 * read comes back as a RECORD_ANSWER. What cannot be read, or checked, gets no answer. */
#pragma once

#include <stdint.h>

enum { MOST_QUESTIONS = 1024 };

typedef enum {
    ASK_POLLED_FD,   /* the one descriptor in its poll(2) */
    ASK_LOCK,        /* who holds the lock on which it is parked */
    ASK_POOL,        /* the pool for which it works */
    ASK_CONNECTIONS, /* the pools of connections whose housekeeping its pool does */
} QuestionKind;

typedef struct {
    int64_t thread; /* its id; for ASK_POLLED_FD, its task's id in our pid namespace */
    uint32_t kind;
    uint32_t spare;
} Question;

typedef struct {
    uint64_t count;
    Question questions[MOST_QUESTIONS];
} WaitQuestions;

typedef enum {
    ANSWER_POLLED_FD,
    ANSWER_LOCK,
    ANSWER_READ_HOLDER, /* one for each, after the ANSWER_LOCK */
    ANSWER_POOL,
    ANSWER_SAME_POOL, /* as a thread that has had an ANSWER_POOL */
    ANSWER_NO_POOL,
    ANSWER_CONNECTIONS, /* its text is the pool's name */
} AnswerKind;

/* Text may follow it. */
typedef struct {
    uint32_t question; /* its index */
    uint32_t kind;
    union {
        struct {
            int32_t fd;
            uint32_t is_writing;
        } poll;
        struct {
            int64_t thread_id; /* the owner or 0, the holder, or the other worker */
            int64_t next_id;   /* the first in the lock's queue, or 0 */
            uint32_t readers;
        };
        struct {
            int32_t maximum, queued; /* -1 when unknown */
            int32_t connections, borrowed;
            uint32_t is_scheduler;
        } pool;
    };
} AnswerRecord;
