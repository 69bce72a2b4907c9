/* jstrata-attach: the only part of jstrata with privileges. This process reads nothing that a JVM
 * controls; it only forks a worker for each hello. protocol.h describes the messages. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "attach/broker/calls.h"
#include "attach/broker/capabilities.h"
#include "attach/broker/files.h"
#include "attach/broker/message.h"
#include "attach/broker/quit_signal.h"
#include "attach/broker/reading.h"
#include "attach/broker/worker.h"

enum { EXIT_USAGE = 2 };

static unsigned parse_permit(const char *argument) {
    static const char *const ARGUMENTS[PERMIT_COUNT] = PERMIT_ARGUMENTS;
    for (int i = 0; i < PERMIT_COUNT; i++) {
        if (strcmp(argument, ARGUMENTS[i]) == 0)
            return 1U << i;
    }
    errx(EXIT_USAGE, "unknown argument \"%s\"; only jstrata runs this program", argument);
}

static void check_environment(void) {
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_SEQPACKET)
        errx(EXIT_USAGE, "only jstrata runs this program; see jstrata --help");
    /* Otherwise we would check one process and signal another. */
    char self[32] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || strtol(self, NULL, 10) != getpid())
        errx(EXIT_FAILURE, "/proc belongs to another pid namespace; mount one for this namespace");
    if (!quit_signal_works())
        errx(EXIT_FAILURE, "to be sure which process it signals, jstrata needs the system call "
                           "pidfd_send_signal. Use Linux 5.1 or later, and allow it in seccomp");
}

static void reap(int signal_number) {
    (void)signal_number;
    int cause = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = cause;
}

/* We end when jstrata does, and not with it: workers must first remove what they made. */
static void ignore_stop_signals(void) {
    static const int IGNORED[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    setsid();
    for (size_t i = 0; i < LENGTH(IGNORED); i++)
        (void)signal(IGNORED[i], SIG_IGN);
    (void)signal(SIGALRM, SIG_DFL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap, .sa_flags = SA_RESTART}, NULL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool is_valid(const BrokerHello *hello) {
    return hello->pid > 0 &&
           (hello->kind == HELLO_SURVEY || (hello->kind <= HELLO_CALLS && hello->start_ticks));
}

static void start_worker(int channel, const BrokerHello *hello, unsigned permits) {
    pid_t worker = fork();
    if (worker < 0) {
        BrokerAnswer answer = {.obstacle = OBSTACLE_SYSTEM, .error_number = errno};
        message_send(channel, &answer, sizeof answer, -1);
    } else if (worker == 0) {
        /* A worker must not see the hellos that are meant for others. */
        if (dup2(channel, STDIN_FILENO) < 0 || close(channel) != 0)
            _exit(EXIT_FAILURE);
        const char *name = hello->kind == HELLO_WATCH_EXIT ? "jstrata-watcher"
                           : hello->kind == HELLO_CALLS    ? "jstrata-calls"
                                                           : "jstrata-worker";
        prctl(PR_SET_NAME, name, 0, 0, 0);
        if (hello->kind == HELLO_READ)
            reading_run(STDIN_FILENO, hello, permits);
        else if (hello->kind == HELLO_CALLS)
            calls_run(STDIN_FILENO, hello);
        else
            worker_run(STDIN_FILENO, hello, permits);
        _exit(EXIT_SUCCESS);
    }
}

int main(int argc, char **argv) {
    unsigned permits = 0;
    for (int i = 1; i < argc; i++)
        permits |= parse_permit(argv[i]);
    check_environment();
    if (!capabilities_keep(1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_SYS_PTRACE))
        err(EXIT_FAILURE, "cannot give up capabilities");
    ignore_stop_signals();
    umask(077);
    if (permits & PERMIT_MEMORY)
        reading_find_program();

    BrokerAnswer ready = {0};
    message_send(STDIN_FILENO, &ready, sizeof ready, -1);
    BrokerHello hello;
    for (int channel; message_receive(STDIN_FILENO, &hello, sizeof hello, &channel);) {
        if (channel >= 0 && is_valid(&hello))
            start_worker(channel, &hello, permits);
        close_fd(&channel);
    }
    while (wait(NULL) > 0)
        continue;
    return EXIT_SUCCESS;
}
