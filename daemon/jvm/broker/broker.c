#include "jvm/broker/broker.h"

#include <poll.h>
#include <sys/wait.h>

#include "attach/broker/message.h"
#include "attach/broker/program.h"
#include "jvm/broker/channel.h"
#include "jvm/broker/gate.h"
#include "util/clock.h"
#include "util/error.h"

#define BROKER_NAME "jstrata-attach"

enum { START_TIMEOUT_MS = 30000, SURVEY_TIMEOUT_MS = 2000, STOP_TIMEOUT_MS = 500 };

struct Broker {
    int socket;
    GPid pid;
    Gate gate;
};

Gate *broker_gate(Broker *broker) {
    return &broker->gate;
}

void channel_close(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

Obstacle channel_wait(int fd, int cancel_fd, gint64 deadline_ms) {
    struct pollfd fds[] = {{.fd = cancel_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    int ready;
    do {
        gint64 left_ms = CLAMP(deadline_ms - clock_monotonic_ms(), 0, G_MAXINT);
        ready = poll(fds, G_N_ELEMENTS(fds), (int)left_ms);
    } while (ready < 0 && errno == EINTR);
    return ready <= 0 ? OBSTACLE_NO_ANSWER : fds[0].revents ? OBSTACLE_CANCELLED : OBSTACLE_NONE;
}

BrokerAnswer channel_open(Broker *broker, const BrokerHello *hello, int *channel) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (BrokerAnswer){.obstacle = OBSTACLE_SYSTEM, .error_number = errno};
    BrokerAnswer answer = {0};
    if (hello->kind == HELLO_CONNECT && !gate_enter(&broker->gate, ends[0], hello->pid))
        answer.obstacle = OBSTACLE_PAUSED;
    else if (!message_send(broker->socket, hello, sizeof *hello, ends[1]))
        answer = errno == EPIPE || errno == ECONNRESET
                     ? (BrokerAnswer){.obstacle = OBSTACLE_BROKER_GONE}
                     : (BrokerAnswer){.obstacle = OBSTACLE_SYSTEM, .error_number = errno};
    if (answer.obstacle) {
        gate_leave(&broker->gate, ends[0]);
        channel_close(&ends[0]);
    }
    close(ends[1]);
    *channel = ends[0];
    return answer;
}

BrokerAnswer channel_read_answer(int channel, int *fd) {
    BrokerAnswer answer;
    if (!message_receive(channel, &answer, sizeof answer, fd) || answer.obstacle >= OBSTACLE_COUNT)
        return (BrokerAnswer){.obstacle = OBSTACLE_LISTENER_LOST};
    return answer;
}

static char *find_executable(GError **error) {
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/");
    g_autofree char *beside = g_build_filename(folder, BROKER_NAME, NULL);
    const char *path = access(beside, X_OK) == 0 ? beside : PKGLIBEXECDIR "/" BROKER_NAME;
    if (!program_is_trusted(path))
        return fail_null(error, ERROR_FAILED,
                         "%s is missing, or another user could have written it; keep it beside "
                         "jstrata, with the same owner",
                         path);
    return g_strdup(path);
}

static gboolean spawn(guint permits, int socket, GPid *pid, GError **error) {
    static const char *const ARGUMENTS[PERMIT_COUNT] = PERMIT_ARGUMENTS;
    g_autofree char *path = find_executable(error);
    if (!path)
        return FALSE;
    const char *argv[PERMIT_COUNT + 2] = {path};
    for (int i = 0, count = 1; i < PERMIT_COUNT; i++) {
        if (permits & 1U << i)
            argv[count++] = ARGUMENTS[i];
    }
    /* Its workers run as other users, so it gets nothing of our environment. */
    const char *environment[] = {NULL};
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL;
    return g_spawn_async_with_pipes_and_fds(NULL, argv, environment, flags, NULL, NULL, socket, -1,
                                            -1, NULL, NULL, 0, pid, NULL, NULL, NULL, error);
}

Broker *broker_start(guint permits, RunAs run_as, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_null(error, ERROR_FAILED, "cannot start " BROKER_NAME ": %s",
                         g_strerror(errno));
    g_autoptr(Broker) broker = g_new0(Broker, 1);
    broker->socket = ends[0];
    broker->gate.pids = g_hash_table_new(NULL, NULL);
    gboolean has_started = spawn(permits, ends[1], &broker->pid, error);
    close(ends[1]);
    if (!has_started || !privileges_drop(run_as, error))
        return NULL;
    if (channel_wait(broker->socket, -1, clock_monotonic_ms() + START_TIMEOUT_MS) ||
        channel_read_answer(broker->socket, NULL).obstacle)
        return fail_null(error, ERROR_FAILED, BROKER_NAME " did not start");
    return g_steal_pointer(&broker);
}

int broker_death_fd(const Broker *broker) {
    return broker->socket;
}

/* A worker may have a JVM to wait for before it can clean up, and then we leave first. */
void broker_stop(Broker *broker) {
    shutdown(broker->socket, SHUT_WR);
    if (broker->pid && !channel_wait(broker->socket, -1, clock_monotonic_ms() + STOP_TIMEOUT_MS))
        waitpid(broker->pid, NULL, 0);
    close(broker->socket);
    g_hash_table_unref(broker->gate.pids);
    g_free(broker);
}

static gboolean receive_by(int channel, gint64 deadline_ms, void *bytes, size_t size, int *fd) {
    return !channel_wait(channel, -1, deadline_ms) && message_receive(channel, bytes, size, fd);
}

/* A worker has read what its process controls, so it is trusted no more than that process. */
static void terminate_texts(BrokerFacts *facts) {
    facts->java_version[sizeof facts->java_version - 1] = '\0';
    facts->program[sizeof facts->program - 1] = '\0';
    facts->pod_namespace[sizeof facts->pod_namespace - 1] = '\0';
    facts->cgroups[sizeof facts->cgroups - 1] = '\0';
    for (int i = 0; i < VARIABLE_COUNT; i++)
        facts->variables[i][sizeof facts->variables[i] - 1] = '\0';
}

BrokerAnswer broker_survey(Broker *broker, int pid, BrokerFacts *facts, int handles[HANDLE_COUNT]) {
    *facts = (BrokerFacts){0};
    for (int i = 0; i < HANDLE_COUNT; i++)
        handles[i] = -1;
    int channel;
    BrokerHello hello = {.pid = pid, .kind = HELLO_SURVEY, .allow_embedded = TRUE};
    BrokerAnswer answer = channel_open(broker, &hello, &channel);
    if (answer.obstacle)
        return answer;

    gint64 deadline_ms = clock_monotonic_ms() + SURVEY_TIMEOUT_MS;
    gboolean is_whole = receive_by(channel, deadline_ms, &answer, sizeof answer, NULL) &&
                        receive_by(channel, deadline_ms, facts, sizeof *facts, NULL);
    for (int i = 0; is_whole && i < HANDLE_COUNT; i++)
        is_whole = receive_by(channel, deadline_ms, &(char){0}, 1, &handles[i]);
    close(channel);
    terminate_texts(facts);
    if (answer.obstacle >= OBSTACLE_COUNT || (!is_whole && answer.obstacle != OBSTACLE_SYSTEM))
        return (BrokerAnswer){.obstacle = OBSTACLE_NO_ANSWER};
    return answer;
}

int broker_watch_exit(Broker *broker, int pid, guint64 start_ticks) {
    int channel = -1;
    BrokerHello hello = {start_ticks, pid, HELLO_WATCH_EXIT, TRUE};
    BrokerAnswer answer = channel_open(broker, &hello, &channel);
    if (answer.obstacle ||
        !receive_by(channel, clock_monotonic_ms() + SURVEY_TIMEOUT_MS, &answer, sizeof answer,
                    NULL) ||
        answer.obstacle)
        channel_close(&channel);
    return channel;
}

static char *path_or_null(const char *path, size_t size) {
    return *path ? g_utf8_make_valid(path, (gssize)strnlen(path, size)) : NULL;
}

ExitFiles broker_exit_files(int channel) {
    BrokerExitFiles files;
    if (channel < 0 ||
        !receive_by(channel, clock_monotonic_ms() + SURVEY_TIMEOUT_MS, &files, sizeof files, NULL))
        return (ExitFiles){0};
    return (ExitFiles){path_or_null(files.crash_log, sizeof files.crash_log),
                       path_or_null(files.heap_dump, sizeof files.heap_dump),
                       files.heap_dump_age_s};
}
