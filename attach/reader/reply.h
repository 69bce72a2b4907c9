/* Writes the answers of protocol.h, and remembers the stacks and names that jstrata has. */
#pragma once

#include "attach/reader/hotspot/methods.h"
#include "attach/reader/waits/questions.h"

/* Of these two there is one for each content, which lasts until reply_forget(). */
typedef struct {
    guint hash;
    uint32_t number; /* 0 until it has been sent */
    unsigned depth;
    bool is_truncated;
    Frame *const *frames;
} Stack;

typedef struct {
    uint32_t number;
    char text[];
} ClassName;

typedef struct Reply Reply;

Reply *reply_new(int fd);
void reply_free(Reply *reply);

Stack *reply_stack(Reply *reply, Frame *const *frames, unsigned depth, bool is_truncated);
ClassName *reply_class_name(Reply *reply, const char *text);

/* These send what jstrata does not have yet. */
uint32_t reply_number_stack(Reply *reply, Stack *stack);
uint32_t reply_number_class(Reply *reply, ClassName *name);

void reply_add_thread(Reply *reply, const ThreadRecord *thread, const LockRecord *locks,
                      const char *name);
void reply_add_texts(Reply *reply, const char *statement, const char *request, const char *client);
void reply_add_answer(Reply *reply, const AnswerRecord *answer, const char *text);

/* False if jstrata has gone. */
bool reply_end(Reply *reply, const EndRecord *end);

size_t reply_bytes(const Reply *reply);

/* The frames must be forgotten too. */
void reply_forget(Reply *reply);
