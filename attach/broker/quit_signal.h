/* Sending SIGQUIT to one process, and never to a later one that has been given its pid. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the kernel has a way to do that. If not, SIGQUIT may be left blocked. */
bool quit_signal_works(void);

/* `proc` is the process's open folder in /proc. errno is ESRCH if the process has ended. */
bool quit_signal_send(int proc, pid_t pid);
