#include "attach/reader/kernel/worker.h"

#include "attach/broker/message.h"
#include "attach/reader/hotspot/x86_64.h"

int worker_ask(WorkerRequestKind kind, uint64_t number, WorkerAnswer *answer) {
    WorkerRequest request = {kind, number, ARCH_PERF_REGISTERS};
    int fd = -1;
    /* Not sendmsg(), which the reader may not call: that could pass on a descriptor. */
    if (write(WORKER_SOCKET, &request, sizeof request) != sizeof request ||
        !message_receive(WORKER_SOCKET, answer, sizeof *answer, &fd))
        *answer = (WorkerAnswer){.error_number = EPIPE};
    answer->text[sizeof answer->text - 1] = '\0';
    return fd;
}
