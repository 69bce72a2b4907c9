/* The one process that a worker deals with. Its descriptors last as long as the worker. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "attach/broker/files.h"
#include "attach/broker/protocol.h"

typedef struct {
    pid_t pid;
    uid_t uid, real_uid;
    BrokerFacts facts;
    int handles[HANDLE_COUNT];

    /* Opened with privileges, and used without them. */
    int proc, root, working_folder, executable, environment;
    int tmp;
    char tmp_path[PATH_MAX];
    int memory; /* only after process_open_memory() */
    char working_path[PATH_MAX];

    bool catches_sigquit;
    int64_t address_space; /* bytes */
    int64_t mappings;

    /* What it maps. */
    bool has_openj9, has_launcher;
    char libjvm[PATH_MAX];
    char counters_folder[PATH_MAX];    /* its /tmp, though in a chroot not as it sees that */
    char counters_path[NAME_MAX + 32]; /* below that */

    /* Its threads. Old builds of JDK 8 name none of them for the kernel. */
    bool names_threads;
    pid_t dispatcher, listener;
    bool listener_is_idle;
} Process;

/* Pins the process, becomes its user, opens what needs CAP_SYS_PTRACE, and drops that too. */
Obstacle process_open(Process *process, pid_t pid, uint64_t start_ticks);

/* The same, but it opens the memory too, and keeps CAP_SYS_PTRACE. */
Obstacle process_open_memory(Process *process, pid_t pid, uint64_t start_ticks);

/* The same without the memory. */
Obstacle process_open_traceable(Process *process, pid_t pid, uint64_t start_ticks);

/* Sets `dispatcher` and `listener` anew. */
void process_find_threads(Process *process);

/* OBSTACLE_GONE, OBSTACLE_STOPPED or none. */
Obstacle process_state(const Process *process);

/* False if `channel` closes or the time passes first. Either may be -1. */
bool process_await_exit(const Process *process, int channel, int timeout_ms);

/* -1 if there is no such thread. */
int64_t process_thread_age_ms(const Process *process, pid_t tid);

int64_t process_thread_count(const Process *process);

/* Since boot. */
int64_t uptime_ms(void);
