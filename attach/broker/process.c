#include "attach/broker/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <time.h>

#include "attach/broker/capabilities.h"

enum { STAT_STATE = 3, STAT_START_TICKS = 22, MOST_GROUPS = 1024, EXIT_POLL_MS = 100 };

int64_t uptime_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static bool read_thread_file(const Process *process, pid_t tid, const char *name, char *text,
                             size_t size) {
    char path[64];
    FORMAT(path, "task/%d/%s", tid, name);
    return read_text(process->proc, path, text, size);
}

/* A thread's file, because the process's own adds up every thread. */
static bool read_stat(const Process *process, pid_t tid, char *state, uint64_t *start_ticks) {
    char text[1024];
    read_thread_file(process, tid, "stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    if (!at || strlen(at) < 3)
        return false;
    *state = at[2];
    for (int field = STAT_STATE; at && field <= STAT_START_TICKS; field++)
        at = strchr(at + 1, ' ');
    *start_ticks = at ? strtoull(at, NULL, 10) : 0;
    return at;
}

Obstacle process_state(const Process *process) {
    char state;
    uint64_t start_ticks;
    if (!read_stat(process, process->pid, &state, &start_ticks) || state == 'Z' || state == 'X')
        return OBSTACLE_GONE;
    return state == 'T' || state == 't' ? OBSTACLE_STOPPED : OBSTACLE_NONE;
}

bool process_await_exit(const Process *process, int channel, int timeout_ms) {
    struct pollfd ends[] = {{.fd = process->handles[HANDLE_PIDFD], .events = POLLIN},
                            {.fd = channel}};
    if (ends[0].fd >= 0)
        return TEMP_FAILURE_RETRY(poll(ends, LENGTH(ends), timeout_ms)) > 0 && ends[0].revents;
    while (process_state(process) != OBSTACLE_GONE) {
        if (poll(&ends[1], 1, timeout_ms < 0 ? EXIT_POLL_MS : timeout_ms) > 0 || timeout_ms >= 0)
            return false;
    }
    return true;
}

int64_t process_thread_age_ms(const Process *process, pid_t tid) {
    char state;
    uint64_t start_ticks;
    if (!read_stat(process, tid, &state, &start_ticks))
        return -1;
    return uptime_ms() - (int64_t)start_ticks * 1000 / sysconf(_SC_CLK_TCK);
}

int64_t process_thread_count(const Process *process) {
    struct stat tasks;
    return fstatat(process->proc, "task", &tasks, 0) == 0 ? (int64_t)tasks.st_nlink - 2 : 0;
}

void process_find_threads(Process *process) {
    process->dispatcher = process->listener = 0;
    DIR *tasks = listing_of(openat(process->proc, "task", O_RDONLY | O_DIRECTORY));
    if (!tasks)
        return;
    for (struct dirent *task;
         !(process->dispatcher && process->listener) && (task = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        char name[32];
        read_thread_file(process, tid, "comm", name, sizeof name);
        if (strcmp(name, "VM Thread\n") == 0)
            process->names_threads = true;
        else if (strcmp(name, "Signal Dispatch\n") == 0 && !process->dispatcher)
            process->dispatcher = tid;
        else if (strcmp(name, "Attach Listener\n") == 0)
            process->listener = tid;
    }
    closedir(tasks);
}

/* Yama can hide the system call, and the kernel's names for the wait vary, so either will do. */
static bool is_accepting(const Process *process, pid_t tid) {
    char call[32], wait[64];
    read_thread_file(process, tid, "syscall", call, sizeof call);
    read_thread_file(process, tid, "wchan", wait, sizeof wait);
    return strtol(call, NULL, 10) == SYS_accept || strstr(wait, "skb_") || strstr(wait, "accept");
}

/* The numbers on the line of /proc/PID/status that starts with `key`. */
static size_t status_numbers(const char *status, const char *key, uint32_t *numbers, size_t most) {
    const char *at = text_after(status, key);
    size_t count = 0;
    for (char *end; count < most && *(at += strspn(at, " \t")) >= '0' && *at <= '9'; at = end)
        numbers[count++] = strtoul(at, &end, 10);
    return count;
}

static bool has_sigquit(const char *status, const char *key) {
    return strtoull(text_after(status, key), NULL, 16) & 1U << (SIGQUIT - 1);
}

static Obstacle pin(Process *process, uint64_t start_ticks) {
    char path[32], state;
    FORMAT(path, "/proc/%d", process->pid);
    process->proc = open(path, O_RDONLY | O_DIRECTORY);
    if (process->proc < 0)
        return errno == ENOENT || errno == ESRCH ? OBSTACLE_GONE : OBSTACLE_NOT_PERMITTED;
    process->handles[HANDLE_PIDFD] = (int)syscall(SYS_pidfd_open, process->pid, 0);
    /* The first two say that the kernel or a seccomp filter lacks the call, and the last two that
     * this is the id of a thread. */
    if (process->handles[HANDLE_PIDFD] < 0 && errno != ENOSYS && errno != EPERM)
        return errno == ESRCH || errno == EINVAL || errno == ENOENT ? OBSTACLE_GONE
                                                                    : OBSTACLE_SYSTEM;
    /* The folder dies with its process. If it still reads, the pidfd is that process's too. */
    if (!read_stat(process, process->pid, &state, &process->facts.start_ticks) ||
        (start_ticks && start_ticks != process->facts.start_ticks))
        return OBSTACLE_GONE;
    process->facts.age_ms = process_thread_age_ms(process, process->pid);
    return OBSTACLE_NONE;
}

static Obstacle read_status(Process *process, const char *status) {
    uint32_t uids[2], pids[34];
    size_t depth = status_numbers(status, "NSpid:", pids, LENGTH(pids));
    if (status_numbers(status, "Uid:", uids, LENGTH(uids)) != LENGTH(uids) || !depth ||
        strtol(text_after(status, "Tgid:"), NULL, 10) != process->pid)
        return OBSTACLE_GONE;
    process->real_uid = uids[0];
    process->uid = process->facts.uid = uids[1];
    process->facts.nspid = (int32_t)pids[depth - 1];
    process->facts.in_pid_namespace = depth > 1;
    process->catches_sigquit = has_sigquit(status, "SigCgt:") && !has_sigquit(status, "SigIgn:");
    process->address_space = strtoll(text_after(status, "VmSize:"), NULL, 10) * 1024;
    return OBSTACLE_NONE;
}

/* These belong to root, not to the process's user, once it has changed its own uid. */
static void open_private_files(Process *process, bool with_memory) {
    struct stat file;
    if (fstatat(process->proc, "environ", &file, 0) == 0)
        setfsuid(file.st_uid);
    process->environment = openat(process->proc, "environ", O_RDONLY);
    process->handles[HANDLE_DESCRIPTORS] = openat(process->proc, "fd", O_RDONLY | O_DIRECTORY);
    process->memory = with_memory ? openat(process->proc, "mem", O_RDONLY) : -1;
    setfsuid(geteuid());
}

/* The JVM accepts only its own effective uid and gid. */
static bool become_user(const Process *process, const char *status) {
    uint32_t gids[2], groups[MOST_GROUPS];
    if (status_numbers(status, "Gid:", gids, LENGTH(gids)) != LENGTH(gids))
        return false;
    size_t group_count = status_numbers(status, "Groups:", groups, LENGTH(groups));
    bool is_us = process->uid == geteuid() && gids[1] == getegid();
    return prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0 &&
           (setgroups(group_count, groups) == 0 || is_us) &&
           setresgid(gids[1], gids[1], gids[1]) == 0 &&
           setresuid(process->uid, process->uid, process->uid) == 0 &&
           prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 && capabilities_keep(1U << CAP_SYS_PTRACE);
}

static void note_mapping(Process *process, char *path) {
    path[strcspn(path, "\n")] = '\0';
    const char *name = strrchr(path, '/') + 1;
    const char *folder = memrchr(path, '/', name - 1 - path);
    char nspid[16];
    FORMAT(nspid, "%d", process->facts.nspid);
    /* A library that an upgrade has replaced has " (deleted)" after its name. */
    if (starts_with(name, "libjvm.so"))
        FORMAT(process->libjvm, "%s", path);
    else if (starts_with(name, "libj9vm"))
        process->has_openj9 = true;
    else if (starts_with(name, "libjli.so"))
        process->has_launcher = true;
    if (folder && starts_with(folder, "/hsperfdata_") && strcmp(name, nspid) == 0) {
        FORMAT(process->counters_folder, "%.*s", (int)(folder - path), path);
        FORMAT(process->counters_path, "%s", folder + 1);
    }
}

static bool read_maps(Process *process) {
    FILE *maps = stream_of(openat(process->proc, "maps", O_RDONLY));
    if (!maps)
        return false;
    for (char line[PATH_MAX + 256]; fgets(line, sizeof line, maps); process->mappings++) {
        char *path = strchr(line, '/');
        if (path)
            note_mapping(process, path);
    }
    (void)fclose(maps);
    return true;
}

static Obstacle open_with_ptrace(Process *process) {
    process->root = openat(process->proc, "root", O_PATH | O_DIRECTORY);
    if (process->root < 0 || !read_maps(process))
        return process_state(process) == OBSTACLE_GONE ? OBSTACLE_GONE : OBSTACLE_NOT_PERMITTED;
    process->working_folder = openat(process->proc, "cwd", O_PATH | O_DIRECTORY);
    ssize_t length = readlinkat(process->proc, "cwd", process->working_path, PATH_MAX - 1);
    process->working_path[length > 0 ? length : 0] = '\0';
    process->executable = openat(process->proc, "exe", O_RDONLY);
    if (*process->libjvm)
        process_find_threads(process);
    process->listener_is_idle = process->listener && is_accepting(process, process->listener);
    return OBSTACLE_NONE;
}

static Obstacle open_process(Process *process, pid_t pid, uint64_t start_ticks, bool with_memory) {
    process->pid = pid;
    process->root = process->working_folder = process->executable = process->environment =
        process->tmp = -1;
    for (int i = 0; i < HANDLE_COUNT; i++)
        process->handles[i] = -1;

    Obstacle obstacle = pin(process, start_ticks);
    if (obstacle)
        return obstacle;
    char status[16384];
    read_text(process->proc, "status", status, sizeof status);
    if ((obstacle = read_status(process, status)))
        return obstacle;
    char *program = process->facts.program;
    read_text(process->proc, "comm", program, sizeof process->facts.program);
    program[strcspn(program, "\n")] = '\0';
    read_text(process->proc, "cgroup", process->facts.cgroups, sizeof process->facts.cgroups);

    open_private_files(process, with_memory);
    return become_user(process, status) ? open_with_ptrace(process) : OBSTACLE_NOT_PERMITTED;
}

Obstacle process_open(Process *process, pid_t pid, uint64_t start_ticks) {
    Obstacle obstacle = open_process(process, pid, start_ticks, false);
    return capabilities_keep(0) ? obstacle : OBSTACLE_SYSTEM;
}

Obstacle process_open_traceable(Process *process, pid_t pid, uint64_t start_ticks) {
    return open_process(process, pid, start_ticks, false);
}

Obstacle process_open_memory(Process *process, pid_t pid, uint64_t start_ticks) {
    return open_process(process, pid, start_ticks, true)
               ?: process->memory < 0 ? OBSTACLE_NOT_PERMITTED
                                      : OBSTACLE_NONE;
}
