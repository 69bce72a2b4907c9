#include "attach/broker/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "attach/broker/quit_signal.h"

enum { START_TIMEOUT_MS = 5000, LONGEST_POLL_MS = 50 };

typedef struct {
    char text[32];
} Name;

static Name trigger_name(const Process *process) {
    Name name;
    FORMAT(name.text, ".attach_pid%d", process->facts.nspid);
    return name;
}

static int open_socket_file(const Process *process) {
    Name name;
    FORMAT(name.text, ".java_pid%d", process->facts.nspid);
    return openat(process->tmp, name.text, O_PATH | O_NOFOLLOW);
}

Obstacle listener_connect(const Process *process, int *connected) {
    AUTO_CLOSE int file = open_socket_file(process);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return OBSTACLE_LISTENER_LOST;
    if (!S_ISSOCK(status.st_mode) || status.st_uid != process->uid)
        return OBSTACLE_FOREIGN_SOCKET;

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    FORMAT(address.sun_path, "/proc/self/fd/%d", file);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return OBSTACLE_SYSTEM;
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return errno == EAGAIN         ? OBSTACLE_BUSY
               : errno == ECONNREFUSED ? OBSTACLE_LISTENER_LOST
                                       : OBSTACLE_FOREIGN_SOCKET;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.pid != process->pid)
        return OBSTACLE_FOREIGN_SOCKET;
    *connected = fd;
    fd = -1;
    return OBSTACLE_NONE;
}

bool listener_is_alive(const Process *process) {
    char path[32];
    FORMAT(path, "task/%d", process->listener);
    return !process->names_threads || faccessat(process->proc, path, F_OK, 0) == 0;
}

static int64_t age_ms(const struct stat *file) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec - file->st_ctim.tv_sec) * 1000LL +
           (now.tv_nsec - file->st_ctim.tv_nsec) / 1000000;
}

/* One that is older than the process was meant for an earlier holder of the pid. */
static bool is_stale(const Process *process, const struct stat *trigger) {
    return age_ms(trigger) > process_thread_age_ms(process, process->pid);
}

Obstacle listener_check_files(const Process *process) {
    if (faccessat(process->tmp, ".", W_OK | X_OK, 0) != 0)
        return OBSTACLE_TMP_UNWRITABLE;
    errno = ENAMETOOLONG;
    if (snprintf(NULL, 0, "%s/.java_pid%d.tmp", process->tmp_path, process->facts.nspid) >=
        (int)sizeof((struct sockaddr_un){0}.sun_path))
        return OBSTACLE_TMP_UNWRITABLE;
    /* The JVM looks in its working directory first, and gives up if that one is not its own. */
    struct stat trigger;
    if (fstatat(process->working_folder, trigger_name(process).text, &trigger,
                AT_SYMLINK_NOFOLLOW) == 0 &&
        (!S_ISREG(trigger.st_mode) || trigger.st_uid != process->uid))
        return OBSTACLE_FOREIGN_TRIGGER;
    if (fstatat(process->tmp, trigger_name(process).text, &trigger, AT_SYMLINK_NOFOLLOW) != 0)
        return OBSTACLE_NONE;
    if (!S_ISREG(trigger.st_mode) || trigger.st_uid != process->uid)
        return OBSTACLE_FOREIGN_TRIGGER;
    return is_stale(process, &trigger) || age_ms(&trigger) < START_TIMEOUT_MS
               ? OBSTACLE_NONE
               : OBSTACLE_SIGNAL_UNANSWERED;
}

void listener_remove_trigger(const Process *process) {
    unlinkat(process->tmp, trigger_name(process).text, 0);
}

static bool has_new_socket(const Process *process, int old_file) {
    AUTO_CLOSE int file = open_socket_file(process);
    struct stat old, now;
    return file >= 0 && fstat(file, &now) == 0 &&
           (old_file < 0 || fstat(old_file, &old) != 0 || old.st_ino != now.st_ino);
}

/* With the listener up, a signal would print a dump on the application's output. */
static bool was_started_by_another(Process *process, int old_file) {
    pid_t surveyed = process->listener;
    process_find_threads(process);
    return process->listener != surveyed || has_new_socket(process, old_file);
}

/* Leaves the signal to whoever holds the trigger, if someone does. */
static Obstacle signal_once(Process *process, int old_file) {
    Name name = trigger_name(process);
    struct stat trigger;
    if (fstatat(process->tmp, name.text, &trigger, AT_SYMLINK_NOFOLLOW) == 0 &&
        is_stale(process, &trigger))
        listener_remove_trigger(process);
    AUTO_CLOSE int fd = openat(process->tmp, name.text, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return errno == EEXIST ? OBSTACLE_NONE : OBSTACLE_TMP_UNWRITABLE;

    /* Some file systems give every file the same owner. */
    Obstacle obstacle = fstat(fd, &trigger) == 0 && trigger.st_uid == process->uid
                            ? process_state(process)
                            : OBSTACLE_FOREIGN_TRIGGER;
    if (!obstacle && !was_started_by_another(process, old_file) &&
        !quit_signal_send(process->proc, process->pid))
        obstacle = errno == ESRCH ? OBSTACLE_GONE : OBSTACLE_NOT_PERMITTED;
    if (obstacle)
        listener_remove_trigger(process);
    return obstacle;
}

static Obstacle await_socket(const Process *process, int old_file) {
    int64_t deadline = uptime_ms() + START_TIMEOUT_MS;
    for (int poll_ms = 1; !has_new_socket(process, old_file);
         poll_ms += poll_ms < LONGEST_POLL_MS) {
        if (uptime_ms() > deadline)
            return OBSTACLE_SIGNAL_UNANSWERED;
        if (process_await_exit(process, -1, poll_ms))
            return OBSTACLE_GONE;
    }
    return OBSTACLE_NONE;
}

Obstacle listener_start(Process *process) {
    /* Held open, a dead socket cannot pass its inode's number on to the new one. */
    AUTO_CLOSE int old_file = open_socket_file(process), connected = -1;
    process_find_threads(process);
    if (process->listener && listener_connect(process, &connected) != OBSTACLE_LISTENER_LOST)
        return OBSTACLE_NONE; /* another tool has started it since the survey */

    Obstacle obstacle = signal_once(process, old_file);
    if (obstacle)
        return obstacle;
    obstacle = await_socket(process, old_file);
    if (obstacle != OBSTACLE_SIGNAL_UNANSWERED)
        listener_remove_trigger(process);
    process_find_threads(process);
    return obstacle;
}
