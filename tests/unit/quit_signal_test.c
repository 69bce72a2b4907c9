#include <sys/wait.h>

/* The broker is no library. files_in_root_test.c has the one other file that this needs. */
#include "attach/broker/quit_signal.c" // NOLINT(bugprone-suspicious-include)
#include "unit.h"

/* It exits with the number of the first signal that it gets. */
static pid_t start_receiver(void) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        _exit(sigwaitinfo(&all, NULL));
    sigprocmask(SIG_SETMASK, &before, NULL);
    g_assert_cmpint(pid, >, 0);
    return pid;
}

static int signal_received(pid_t pid) {
    int status;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    return WEXITSTATUS(status);
}

TEST(quit_signal, a_pipe_signals_only_the_process_whose_folder_is_open) {
    pid_t first = start_receiver();
    g_autofree char *path = g_strdup_printf("/proc/%d", first);
    AUTO_CLOSE int proc = open(path, O_RDONLY | O_DIRECTORY);
    g_assert_true(send_through_pipe(proc, first));
    g_assert_cmpint(signal_received(first), ==, SIGQUIT);

    /* As if it had been given the first one's pid. */
    pid_t later = start_receiver();
    g_assert_false(send_through_pipe(proc, later));
    g_assert_cmpint(errno, ==, ESRCH);
    kill(later, SIGTERM);
    g_assert_cmpint(signal_received(later), ==, SIGTERM);
}
