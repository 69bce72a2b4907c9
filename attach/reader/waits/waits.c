#include "attach/reader/waits/waits.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "attach/reader/kernel/worker.h"

static bool is_poll(long number) {
#ifdef SYS_poll
    if (number == SYS_poll)
        return true;
#endif
    return number == SYS_ppoll;
}

/* Only the kernel chooses the address, so jstrata cannot ask for other bytes this way. */
static uint64_t polled_fd_read(Inquiry *inquiry, unsigned question) {
    WorkerAnswer call;
    worker_ask(WORKER_READ_SYSCALL, inquiry->asked->questions[question].thread, &call);
    char *rest;
    long number = strtol(call.text, &rest, 10);
    Address address = strtoull(rest, &rest, 16);
    struct pollfd polled;
    if (!is_poll(number) || strtoull(rest, NULL, 16) != 1 ||
        !memory_copy(&inquiry->sample->vm->memory, address, &polled, sizeof polled))
        return 0;
    AnswerRecord *answer = inquiry_add(inquiry, question, ANSWER_POLLED_FD, NULL);
    answer->poll.fd = polled.fd;
    answer->poll.is_writing = (polled.events & POLLOUT) != 0;
    return polled.fd;
}

static bool knows_every_thread(const Inquiry *inquiry) {
    for (unsigned i = 0; i < inquiry->asked->count; i++) {
        const Question *question = &inquiry->asked->questions[i];
        if (question->kind != ASK_POLLED_FD &&
            !directory_address(inquiry->directory, question->thread))
            return false;
    }
    return true;
}

void waits_answer(Sample *sample, Platform *platform, Directory *directory,
                  const WaitQuestions *asked) {
    Inquiry inquiry = {sample, platform, directory, asked, NULL};
    if (sample->stamp != HEAP_IS_MOVING && !knows_every_thread(&inquiry))
        directory_update(directory, sample->number);
    bool has_pools = false;
    for (unsigned i = 0; i < asked->count; i++) {
        switch (asked->questions[i].kind) {
        case ASK_POLLED_FD:
            inquiry_answer(&inquiry, polled_fd_read, i);
            break;
        case ASK_LOCK:
            inquiry_answer(&inquiry, locks_read, i);
            break;
        case ASK_POOL:
            if (!has_pools)
                inquiry_answer(&inquiry, pools_read, i);
            has_pools = true;
            break;
        case ASK_CONNECTIONS:
            inquiry_answer(&inquiry, connections_read, i);
            break;
        default:
            break;
        }
    }
    if (sample->stamp == HEAP_IS_MOVING)
        sample->end.problem = READER_HEAP_MOVES;
}
