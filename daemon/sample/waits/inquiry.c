#include "sample/waits/inquiry.h"

Inquiry *inquiry_new(Dump *dump, const Tasks *tasks, gint64 now_us) {
    Inquiry *inquiry = g_new0(Inquiry, 1);
    inquiry->dump = dump;
    inquiry->tasks = tasks;
    inquiry->now_us = now_us;
    return inquiry;
}

void inquiry_free(Inquiry *inquiry) {
    g_clear_pointer(&inquiry->by_id, g_hash_table_unref);
    g_free(inquiry);
}

Question *inquiry_ask(Inquiry *inquiry, Thread *thread, QuestionKind kind) {
    WaitQuestions *asked = &inquiry->asked;
    if (asked->count == MOST_QUESTIONS || thread->id <= 0)
        return NULL;
    inquiry->about[asked->count] = thread;
    Question *question = &asked->questions[asked->count++];
    question->kind = kind;
    question->thread = kind == ASK_POLLED_FD ? tasks_outer_tid(inquiry->tasks, thread) : thread->id;
    return question;
}

Thread *inquiry_find(Inquiry *inquiry, gint64 id) {
    if (!inquiry->by_id) {
        inquiry->by_id = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < inquiry->dump->threads->len; i++) {
            Thread *thread = dump_thread(inquiry->dump, i);
            g_hash_table_insert(inquiry->by_id, GSIZE_TO_POINTER(thread->id), thread);
            if (thread->carried_id)
                g_hash_table_insert(inquiry->by_id, GSIZE_TO_POINTER(thread->carried_id), thread);
        }
    }
    return g_hash_table_lookup(inquiry->by_id, GSIZE_TO_POINTER(id));
}
