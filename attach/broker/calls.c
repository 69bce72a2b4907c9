#include "attach/broker/calls.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "attach/broker/calls_protocol.h"
#include "attach/broker/message.h"
#include "attach/broker/process.h"
#include "attach/broker/requests.h"

#define SOCKET_PREFIX "socket:["

static CallKind kind_of(long number, uint64_t second_argument) {
    switch (number) {
    case SYS_connect:
        return CALL_CONNECTS;
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
    case SYS_preadv:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return CALL_READS;
    case SYS_write:
    case SYS_writev:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_ftruncate:
    case SYS_fallocate:
        return CALL_WRITES;
    case SYS_fcntl:
    case SYS_flock:
        return CALL_LOCKS;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return second_argument == 1 ? CALL_POLLS : CALL_NONE;
    default:
        return CALL_NONE;
    }
}

/* The link's text is made without asking the file system, so a hung one does not hold us up. */
static void read_link(int folder, const char *name, char *text, size_t size) {
    ssize_t length = readlinkat(folder, name, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
}

static uint32_t socket_inode(const char *link) {
    return starts_with(link, SOCKET_PREFIX) ? strtoul(link + strlen(SOCKET_PREFIX), NULL, 10) : 0;
}

static void describe_descriptor(const Process *process, int fd, CallFacts *facts) {
    char path[64];
    FORMAT(path, "fd/%d", fd);
    read_link(process->proc, path, facts->text, sizeof facts->text);
    facts->inode = socket_inode(facts->text);
    if (*facts->text != '/')
        memset(facts->text, 0, sizeof facts->text);
    FORMAT(path, "/proc/self/fd/%d/fd/%d", process->proc, fd);
    if (facts->inode)
        (void)getxattr(path, "system.sockprotoname", facts->text, sizeof facts->text - 1);
}

/* The file has the call's number and its arguments, or "running". */
static void describe_thread(const Process *process, CallQuestion question, CallFacts *facts) {
    char path[64], text[256], *rest;
    FORMAT(path, "task/%d/syscall", question.tid);
    if (!read_text(process->proc, path, text, sizeof text)) {
        FORMAT(path, "task/%d", question.tid);
        facts->kind = faccessat(process->proc, path, F_OK, 0) == 0 ? CALL_HIDDEN : CALL_NONE;
        return;
    }
    long number = strtol(text, &rest, 10);
    if (rest == text)
        return;
    int fd = (int)strtoull(rest, &rest, 16);
    facts->kind = kind_of(number, strtoull(rest, NULL, 16));
    fd = facts->kind == CALL_POLLS ? question.polled_fd : fd;
    if (facts->kind && fd >= 0)
        describe_descriptor(process, fd, facts);
}

static int compare_inodes(const void *first, const void *second) {
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

static void find_own_sockets(const Process *process, const CallsRequest *request,
                             CallsAnswer *answer) {
    DIR *listing = listing_of(openat(process->proc, "fd", O_RDONLY | O_DIRECTORY));
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char link[32];
        read_link(dirfd(listing), entry->d_name, link, sizeof link);
        uint32_t inode = socket_inode(link);
        const uint32_t *found =
            bsearch(&inode, request->inodes, request->count, sizeof inode, compare_inodes);
        if (found && inode)
            answer->is_own[found - request->inodes] = true;
    }
    closedir(listing);
}

/* False if the JVM has since started a program that runs as another user. */
static bool has_same_user(const Process *process) {
    struct stat folder;
    return fstat(process->proc, &folder) == 0 && folder.st_uid == process->uid;
}

static bool serve(const Process *process, const CallsRequest *request, CallsAnswer *answer) {
    if (request->kind == CALLS_OWN_SOCKETS && request->count <= CALLS_MOST_SOCKETS) {
        find_own_sockets(process, request, answer);
    } else if (request->kind == CALLS_OF_THREADS && request->count <= CALLS_AT_ONCE) {
        for (uint32_t i = 0; i < request->count; i++)
            describe_thread(process, request->threads[i], &answer->threads[i]);
    } else {
        return false;
    }
    return has_same_user(process);
}

/* This worker needs only the /proc folder. */
static void close_the_rest(Process *process) {
    close_fd(&process->root);
    close_fd(&process->working_folder);
    close_fd(&process->executable);
    close_fd(&process->environment);
}

void calls_run(int channel, const BrokerHello *hello) {
    Process process = {0};
    alarm(STEP_SECONDS);
    Obstacle obstacle = process_open_traceable(&process, hello->pid, hello->start_ticks);
    BrokerAnswer greeting = {obstacle ?: *process.libjvm ? OBSTACLE_NONE : OBSTACLE_NOT_JVM, 0, 0};
    if (!message_send(channel, &greeting, sizeof greeting, -1) || greeting.obstacle)
        return;
    close_the_rest(&process);
    struct stat network = {0};
    (void)fstatat(process.proc, "ns/net", &network, 0);
    alarm(0);
    for (CallsRequest request; message_receive(channel, &request, sizeof request, NULL); alarm(0)) {
        alarm(STEP_SECONDS);
        CallsAnswer answer;
        memset(&answer, 0, sizeof answer);
        answer.network = network.st_ino;
        if (!serve(&process, &request, &answer) ||
            !message_send(channel, &answer, sizeof answer, -1))
            break;
    }
}
