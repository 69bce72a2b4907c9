/* One round of questions to the reader, about the threads of a sample that has just been taken. */
#pragma once

#include "jvm/metrics/tasks.h"
#include "jvm/reader/records.h"

typedef struct {
    Dump *dump;
    const Tasks *tasks;
    gint64 now_us;
    WaitQuestions asked;
    Thread *about[MOST_QUESTIONS];
    GHashTable *by_id;
} Inquiry;

Inquiry *inquiry_new(Dump *dump, const Tasks *tasks, gint64 now_us);
void inquiry_free(Inquiry *inquiry);

/* NULL when there is no room for another. */
Question *inquiry_ask(Inquiry *inquiry, Thread *thread, QuestionKind kind);

static inline Thread *inquiry_subject(const Inquiry *inquiry, const Answer *answer) {
    return inquiry->about[answer->record.question];
}

/* The thread with that id, or the carrier of such a virtual thread; or NULL. */
Thread *inquiry_find(Inquiry *inquiry, gint64 id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inquiry, inquiry_free)
