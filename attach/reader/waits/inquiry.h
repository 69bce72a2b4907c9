/* What the parts that answer questions share, for one request. */
#pragma once

#include "attach/reader/threads/platform.h"
#include "attach/reader/waits/directory.h"
#include "attach/reader/waits/questions.h"

typedef struct {
    Sample *sample;
    Platform *platform;
    Directory *directory;
    const WaitQuestions *asked;
    GArray *answers; /* not yet sent */
} Inquiry;

/* Adds an answer, which is sent if the reading that it belongs to proves sound. It takes `text`,
 * which may be NULL. The record is zero otherwise, and lasts until the next call. */
AnswerRecord *inquiry_add(Inquiry *inquiry, unsigned question, AnswerKind kind, char *text);

/* Reads from the roots, and adds answers. It gives a digest of the addresses that it went by. */
typedef uint64_t (*Reading)(Inquiry *inquiry, unsigned question);

/* Sends the answers of a reading during which no object of it has moved. It tries a few times. */
void inquiry_answer(Inquiry *inquiry, Reading reading, unsigned question);

static inline uint64_t digest_add(uint64_t digest, uint64_t value) {
    return (digest ^ value) * UINT64_C(0x100000001b3);
}

/* The Thread object that the question is about, or 0. */
static inline Address inquiry_thread(const Inquiry *inquiry, unsigned question) {
    return directory_object(inquiry->directory, inquiry->asked->questions[question].thread);
}
