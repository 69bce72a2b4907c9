#include "attach/broker/worker.h"

#include <poll.h>

#include "attach/broker/exit_files.h"
#include "attach/broker/listener.h"
#include "attach/broker/message.h"
#include "attach/broker/names.h"
#include "attach/broker/requests.h"
#include "attach/broker/survey.h"

static bool answer(int channel, Obstacle obstacle, int64_t bytes, int fd) {
    bool has_cause = obstacle == OBSTACLE_SYSTEM || obstacle == OBSTACLE_TMP_UNWRITABLE;
    BrokerAnswer message = {obstacle, has_cause ? errno : 0, bytes};
    return message_send(channel, &message, sizeof message, fd);
}

/* The main process gets no way into a process that is not a JVM. Where the kernel has no pidfds, it
 * gets a pipe instead, and we stay to hold that open for as long as the process lives. */
static void send_facts(int channel, Process *process) {
    bool is_java = process->facts.is_java;
    if (is_java)
        names_copy(process);
    int handles[HANDLE_COUNT], ends[2] = {-1, -1};
    memcpy(handles, process->handles, sizeof handles);
    if (handles[HANDLE_PIDFD] < 0 && process->facts.start_ticks && pipe(ends) == 0)
        handles[HANDLE_PIDFD] = ends[0];
    message_send(channel, &process->facts, sizeof process->facts, -1);
    for (int i = 0; i < HANDLE_COUNT; i++)
        message_send(channel, "", 1, is_java || i == HANDLE_PIDFD ? handles[i] : -1);
    if (ends[0] < 0)
        return;
    close(ends[0]);
    alarm(0);
    process_await_exit(process, ends[1], -1);
}

/* The main process has paused the JVM or given up on us, so what it asked for before is void. */
static bool has_hung_up(int channel) {
    return poll(&(struct pollfd){.fd = channel, .events = POLLRDHUP}, 1, 0) > 0;
}

static void serve(Session *session, int channel) {
    BrokerRequest request;
    alarm(0);
    while (message_receive(channel, &request, sizeof request, NULL) && !has_hung_up(channel)) {
        alarm(STEP_SECONDS);
        AUTO_CLOSE int fd = -1;
        int64_t bytes = 0;
        Obstacle obstacle = requests_perform(session, &request, &bytes, &fd);
        if (!answer(channel, obstacle, bytes, fd))
            break;
        alarm(0);
    }
    requests_clean_up(session);
}

/* Whatever keeps a JVM from being asked, it may still crash. */
static void watch_exit(int channel, const Process *process, Obstacle surveyed) {
    bool is_open = process->facts.is_java && process->root >= 0;
    BrokerExitFiles files;
    if (answer(channel, is_open ? OBSTACLE_NONE : surveyed, 0, -1) && is_open &&
        exit_files_await(process, channel, &files))
        message_send(channel, &files, sizeof files, -1);
}

void worker_run(int channel, const BrokerHello *hello, unsigned permits) {
    Session session = {
        .permits = permits, .scratch = {.parent = -1, .folder = -1}, .writer_socket = -1};
    Process *process = &session.process;
    alarm(STEP_SECONDS);
    Obstacle obstacle = survey(process, hello);
    if (hello->kind == HELLO_SURVEY) {
        answer(channel, obstacle, 0, -1);
        send_facts(channel, process);
        return;
    }
    if (hello->kind == HELLO_WATCH_EXIT) {
        watch_exit(channel, process, obstacle);
        return;
    }
    if (has_hung_up(channel))
        return;
    if (!obstacle && !process->facts.is_listening)
        obstacle = listener_start(process);
    obstacle = obstacle ?: requests_begin(&session, channel);
    if (answer(channel, obstacle, 0, -1) && !obstacle)
        serve(&session, channel);
}
