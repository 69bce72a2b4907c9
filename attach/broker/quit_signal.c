#include "attach/broker/quit_signal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/broker/files.h"

/* Linux has it since 5.1. RHEL 8.4 lacks it, and an old seccomp profile forbids it. */
static bool has_pidfd_send_signal(void) {
    return syscall(SYS_pidfd_send_signal, -1, 0, NULL, 0) != 0 && errno == EBADF;
}

/* The kernel signals the owner of a pipe when its other end is closed, and it remembers the owner
 * as a process, not as a number. The folder dies with its process. So if that still has its files
 * after F_SETOWN, the owner is that process. */
static bool send_through_pipe(int proc, pid_t pid) {
    int ends[2];
    /* The pipe does not report a lack of permission. */
    if (kill(pid, 0) != 0 || pipe(ends) != 0)
        return false;
    AUTO_CLOSE int reader = ends[0], writer = ends[1];
    /* Without F_SETSIG the signal would be SIGIO, which ends a JVM. */
    if (fcntl(reader, F_SETSIG, SIGQUIT) != 0 || fcntl(reader, F_SETOWN, pid) != 0)
        return false;
    if (faccessat(proc, "stat", F_OK, 0) != 0) {
        errno = ESRCH;
        return false;
    }
    if (fcntl(reader, F_SETFL, O_ASYNC) != 0)
        return false;
    close_fd(&writer);
    return true;
}

bool quit_signal_send(int proc, pid_t pid) {
    return has_pidfd_send_signal() ? syscall(SYS_pidfd_send_signal, proc, SIGQUIT, NULL, 0) == 0
                                   : send_through_pipe(proc, pid);
}

/* A sandbox's kernel may imitate the pipe badly, so it is tried on this process first. */
bool quit_signal_works(void) {
    if (has_pidfd_send_signal())
        return true;
    sigset_t expected, before;
    sigemptyset(&expected);
    sigaddset(&expected, SIGQUIT);
    sigaddset(&expected, SIGIO);
    sigprocmask(SIG_BLOCK, &expected, &before);
    AUTO_CLOSE int proc = open("/proc/self", O_RDONLY | O_DIRECTORY);
    return send_through_pipe(proc, getpid()) &&
           sigtimedwait(&expected, NULL, &(struct timespec){.tv_sec = 1}) == SIGQUIT &&
           sigprocmask(SIG_SETMASK, &before, NULL) == 0;
}
