#include "attach/broker/reading.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "attach/broker/capabilities.h"
#include "attach/broker/message.h"
#include "attach/broker/process.h"
#include "attach/broker/program.h"
#include "attach/broker/reader_protocol.h"
#include "attach/broker/requests.h"

#define READER_NAME "jstrata-reader"

static int program = -1;

void reading_find_program(void) {
    char self[PATH_MAX] = "", path[PATH_MAX + sizeof READER_NAME];
    const char *slash =
        readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    FORMAT(path, "%.*s/" READER_NAME, slash ? (int)(slash - self) : 0, self);
    program = program_is_trusted(path) ? open(path, O_PATH | O_CLOEXEC) : -1;
}

typedef struct {
    uint64_t start, end, file_offset;
    bool is_code;
    char *path; /* in the line; "" for none */
} Mapping;

static Mapping parse_mapping(char *line) {
    Mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.is_code = line[3] == 'x';
    mapping.file_offset = strtoull(line + 5, &line, 16);
    mapping.path = line + strcspn(line, "/\n");
    mapping.path[strcspn(mapping.path, "\n")] = '\0';
    return mapping;
}

static bool is_start_of_libjvm(const Mapping *mapping, uint64_t address) {
    (void)address;
    return *mapping->path && starts_with(strrchr(mapping->path, '/'), "/libjvm.so") &&
           !mapping->file_offset;
}

static bool has_code_at(const Mapping *mapping, uint64_t address) {
    return *mapping->path && mapping->is_code && mapping->start <= address &&
           address < mapping->end;
}

static bool find_mapping(const Process *process, bool (*matches)(const Mapping *, uint64_t),
                         uint64_t address, WorkerAnswer *answer, char path[PATH_MAX]) {
    FILE *maps = stream_of(openat(process->proc, "maps", O_RDONLY));
    bool is_found = false;
    for (char line[PATH_MAX + 256]; maps && !is_found && fgets(line, sizeof line, maps);) {
        Mapping mapping = strchr(line, '\n') ? parse_mapping(line) : (Mapping){.path = ""};
        if (!(is_found = matches(&mapping, address)))
            continue;
        *answer = (WorkerAnswer){
            .start = mapping.start, .end = mapping.end, .file_offset = mapping.file_offset};
        FORMAT(answer->text, "%s", strrchr(mapping.path, '/') + 1);
        (void)snprintf(path, PATH_MAX, "%s", mapping.path);
    }
    if (maps)
        (void)fclose(maps);
    return is_found;
}

/* Not if the JVM has since started a program that runs as another user. */
static bool is_its_thread(const Process *process, uint64_t tid) {
    char path[64];
    struct stat folder;
    FORMAT(path, "task/%" PRIu64, tid);
    if (fstatat(process->proc, path, &folder, 0) == 0 && folder.st_uid == process->uid)
        return true;
    errno = ESRCH;
    return false;
}

/* It counts the thread's own time on a CPU, and takes a sample only in user mode. */
static int open_sampler(const WorkerRequest *request) {
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = PERF_ATTR_SIZE_VER3,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = SAMPLER_PERIOD_NS,
                                    .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = request->registers,
                                    .sample_stack_user = SAMPLER_STACK_BYTES,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
    return (int)syscall(SYS_perf_event_open, &event, (pid_t)request->number, -1, -1, 0UL);
}

static int serve_thread(const Process *process, const WorkerRequest *request,
                        WorkerAnswer *answer) {
    static const char *const FILES[] = {[WORKER_OPEN_STATUS] = "status",
                                        [WORKER_OPEN_SCHEDSTAT] = "schedstat",
                                        [WORKER_READ_SYSCALL] = "syscall",
                                        [WORKER_READ_WCHAN] = "wchan"};
    if (request->kind == WORKER_OPEN_SAMPLER)
        return is_its_thread(process, request->number) ? open_sampler(request) : -1;
    char path[64];
    FORMAT(path, "task/%" PRIu64 "/%s", request->number, FILES[request->kind]);
    if (request->kind < WORKER_OPEN_SAMPLER)
        return openat(process->proc, path, O_RDONLY);
    read_text(process->proc, path, answer->text, sizeof answer->text);
    return -1;
}

static int serve_request(Process *process, const WorkerRequest *request, WorkerAnswer *answer) {
    char path[PATH_MAX];
    int fd = -1;
    switch (request->kind) {
    case WORKER_OPEN_MEMORY:
        if (find_mapping(process, is_start_of_libjvm, 0, answer, path)) {
            fd = process->memory;
            process->memory = -1;
        }
        answer->pid = process->pid;
        answer->in_pid_namespace = process->facts.in_pid_namespace;
        return fd;
    case WORKER_OPEN_TASKS:
        return openat(process->proc, "task", O_RDONLY | O_DIRECTORY);
    case WORKER_OPEN_LIBRARY:
        /* The JVM's user decides what is at that path, so only that user's rights may open it. */
        if (find_mapping(process, has_code_at, request->number, answer, path) &&
            capabilities_use(false))
            fd = open_file_in_root(process->root, path);
        capabilities_use(true);
        return fd;
    default:
        return request->kind < WORKER_OPEN_LIBRARY ? serve_thread(process, request, answer) : -1;
    }
}

static void serve(Process *process, int socket) {
    alarm(0);
    for (WorkerRequest request; message_receive(socket, &request, sizeof request, NULL); alarm(0)) {
        alarm(STEP_SECONDS);
        WorkerAnswer answer = {0};
        errno = EINVAL;
        AUTO_CLOSE int fd = serve_request(process, &request, &answer);
        answer.error_number = fd < 0 ? errno : 0;
        /* Afterwards, so that a thread's id cannot have passed to a stranger in between. */
        bool is_about_thread =
            request.kind > WORKER_OPEN_TASKS && request.kind < WORKER_OPEN_LIBRARY;
        if (!is_its_thread(process, is_about_thread ? request.number : (uint64_t)process->pid)) {
            close_fd(&fd);
            answer = (WorkerAnswer){.error_number = ESRCH};
        }
        if (!message_send(socket, &answer, sizeof answer, fd))
            break;
    }
}

static void answer_hello(int channel, Obstacle obstacle) {
    BrokerAnswer answer = {.obstacle = obstacle,
                           .error_number = obstacle == OBSTACLE_SYSTEM ? errno : 0};
    message_send(channel, &answer, sizeof answer, -1);
}

static bool close_others_on_exec(void) {
    DIR *all = opendir("/proc/self/fd");
    if (!all)
        return false;
    for (struct dirent *entry; (entry = readdir(all));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > WORKER_SOCKET)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    return closedir(all) == 0;
}

/* The reader inherits its two sockets, and of our files only the standard output and error. */
static void become_reader(int channel, int socket, unsigned permits) {
    char *arguments[] = {READER_NAME, permits & PERMIT_REQUESTS ? READER_ALLOW_REQUESTS : NULL,
                         NULL};
    int executable = fcntl(program, F_DUPFD_CLOEXEC, WORKER_SOCKET + 1);
    char link[32];
    FORMAT(link, "/proc/self/fd/%d", executable);
    bool is_ready = executable >= 0 && dup2(socket, WORKER_SOCKET) == WORKER_SOCKET &&
                    capabilities_keep(0) && access(link, X_OK) == 0 && close_others_on_exec();
    errno = program < 0 ? ENOENT : errno;
    answer_hello(channel, is_ready ? OBSTACLE_NONE : OBSTACLE_SYSTEM);
    if (is_ready)
        fexecve(executable, arguments, (char *[]){NULL});
    _exit(EXIT_FAILURE);
}

static Obstacle check_process(Process *process, const BrokerHello *hello, unsigned permits) {
    if (!(permits & PERMIT_MEMORY))
        return OBSTACLE_NOT_ALLOWED;
    Obstacle obstacle = process_open_memory(process, hello->pid, hello->start_ticks);
    return obstacle
               ?: process->has_openj9 ? OBSTACLE_OPENJ9
              : *process->libjvm      ? OBSTACLE_NONE
                                      : OBSTACLE_NOT_JVM;
}

void reading_run(int channel, const BrokerHello *hello, unsigned permits) {
    Process process = {0};
    int ends[2] = {-1, -1};
    alarm(STEP_SECONDS);
    Obstacle obstacle = check_process(&process, hello, permits);
    pid_t reader = !obstacle && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0 ? fork() : -1;
    if (reader < 0) {
        answer_hello(channel, obstacle ?: OBSTACLE_SYSTEM);
        return;
    }
    if (reader == 0)
        become_reader(channel, ends[1], permits);
    close(channel);
    close(ends[1]);
    serve(&process, ends[0]);
    close(ends[0]);
    waitpid(reader, NULL, 0);
}
