/* jstrata-reader: the only part of jstrata that sees a JVM's memory. The broker starts one for each
 * JVM, as that JVM's user and with no capability. protocol.h describes the conversation. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "attach/reader/hotspot/x86_64.h"
#include "attach/reader/kernel/confine.h"
#include "attach/reader/kernel/perf.h"
#include "attach/reader/kernel/worker.h"
#include "attach/reader/session.h"

enum { EXIT_USAGE = 2, CHANNEL = STDIN_FILENO, STEP_SECONDS = 30 };

static bool is_packet_socket(int fd) {
    int type = 0;
    socklen_t size = sizeof type;
    return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

/* A read of memory that a hung file system backs never returns. 0 takes the limit away. */
static void limit_time(int seconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
}

/* Gives the kernel's reason to refuse, or 0. */
static int try_sampling(int32_t pid) {
    PerfEvent *event = perf_open(pid);
    if (!event)
        return errno == ESRCH ? 0 : errno; /* its first thread may have ended */
    perf_close(event);
    return 0;
}

static Session *open_session(ReaderGreeting *greeting) {
    if (!ARCH_IS_SUPPORTED) {
        greeting->problem = READER_OTHER_ARCHITECTURE;
        return NULL;
    }
    WorkerAnswer answer;
    int memory = worker_ask(WORKER_OPEN_MEMORY, 0, &answer);
    TaskIds *ids = answer.in_pid_namespace ? task_ids_new() : NULL;
    greeting->problem = !confine()   ? READER_UNCONFINED
                        : memory < 0 ? READER_NOT_PERMITTED
                                     : READER_OK;
    Vm *vm = greeting->problem ? NULL : vm_open(memory, answer.start, greeting);
    if (!vm)
        return NULL;
    greeting->sampling_error = try_sampling(answer.pid);
    return session_new(vm, ids, CHANNEL);
}

static bool read_questions(WaitQuestions *asked) {
    return read(CHANNEL, asked, sizeof *asked) == sizeof *asked && asked->count <= MOST_QUESTIONS;
}

static bool read_places(Session *session) {
    g_autofree TextPlaces *places = g_new(TextPlaces, 1);
    if (read(CHANNEL, places, sizeof *places) != sizeof *places)
        return false;
    session_set_places(session, places);
    return true;
}

int main(int argc, char **argv) {
    bool may_read_requests = argc > 1 && g_str_equal(argv[1], READER_ALLOW_REQUESTS);
    if (!is_packet_socket(CHANNEL) || !is_packet_socket(WORKER_SOCKET))
        errx(EXIT_USAGE, "only jstrata runs this program; see jstrata --help");
    prctl(PR_SET_NAME, "jstrata-reader", 0, 0, 0);
    limit_time(STEP_SECONDS);
    static ReaderGreeting greeting;
    Session *session = open_session(&greeting);
    bool is_heard = write(CHANNEL, &greeting, sizeof greeting) == sizeof greeting;
    for (ReaderRequest request; session && is_heard;) {
        limit_time(0);
        if (read(CHANNEL, &request, sizeof request) != sizeof request ||
            (request.kind == READ_WAITS && !read_questions(session_questions(session))))
            break;
        limit_time(STEP_SECONDS);
        is_heard = request.kind == SET_PLACES ? may_read_requests && read_places(session)
                                              : session_answer(session, &request);
    }
    _exit(EXIT_SUCCESS); /* what libraries do at exit needs system calls that it no longer has */
}
