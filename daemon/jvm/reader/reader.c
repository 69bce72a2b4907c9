#include "jvm/reader/reader.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "attach/broker/message.h"
#include "jvm/broker/channel.h"
#include "model/limits.h"
#include "util/clock.h"
#include "util/error.h"

struct Reader {
    Broker *broker;
    BrokerHello hello;
    int channel, cancel_fd;
    ReaderProspect prospect;
    ReaderGreeting greeting;
    RecordDecoder *decoder;
    const TextPlaces *places;
};

static const struct {
    ReaderProspect prospect;
    const char *message;
} PROBLEMS[READER_PROBLEM_COUNT] = {
    [READER_NOT_PERMITTED] = {PROSPECT_NONE,
                              "the kernel does not let jstrata read its memory; run jstrata as "
                              "the service or with CAP_SYS_PTRACE, keep kernel.yama.ptrace_scope "
                              "below 3, and allow ptrace in its AppArmor or SELinux policy"},
    [READER_UNCONFINED] = {PROSPECT_NONE,
                           "jstrata-reader cannot confine itself, so it reads no memory; use "
                           "a kernel with seccomp filters"},
    [READER_OTHER_ARCHITECTURE] = {PROSPECT_NONE, "jstrata reads memory only on x86-64"},
    [READER_UNKNOWN_LAYOUT] =
        {PROSPECT_IF_STARTING,
         "its memory is not laid out as jstrata expects; use JDK 8, 11, 17, 21 or 25"},
    [READER_STARTING] = {PROSPECT_GOOD, "it is still starting; wait for it"},
    [READER_NO_THREADS] = {PROSPECT_GOOD, "its list of threads could not be read"},
    [READER_HEAP_MOVES] = {PROSPECT_GOOD,
                           "its garbage collector left no time to read its virtual threads"},
};

Reader *reader_new(Broker *broker, int pid, guint64 start_ticks) {
    Reader *reader = g_new0(Reader, 1);
    reader->broker = broker;
    reader->hello = (BrokerHello){.start_ticks = start_ticks, .pid = pid, .kind = HELLO_READ};
    reader->channel = -1;
    reader->cancel_fd = eventfd(0, EFD_CLOEXEC);
    return reader;
}

/* The process ends when it finds its channel closed. */
void reader_stop(Reader *reader) {
    channel_close(&reader->channel);
    g_clear_pointer(&reader->decoder, record_decoder_free);
}

/* A process gets its places when it starts. */
void reader_set_places(Reader *reader, const TextPlaces *places) {
    if (places || reader->places)
        reader_stop(reader);
    reader->places = places;
}

void reader_free(Reader *reader) {
    reader_stop(reader);
    channel_close(&reader->cancel_fd);
    g_free(reader);
}

void reader_cancel(Reader *reader) {
    eventfd_write(reader->cancel_fd, 1);
}

ReaderProspect reader_prospect(const Reader *reader) {
    return reader->prospect;
}

static gboolean fail_with_problem(Reader *reader, ReaderProblem problem, const char *detail,
                                  GError **error) {
    reader->prospect = PROBLEMS[problem].prospect;
    g_autofree char *escaped = g_strescape(detail, NULL);
    const char *message = PROBLEMS[problem].message;
    int reason_length = (int)strcspn(message, ";");
    return *detail ? fail(error, ERROR_FAILED, "%.*s (it cannot find %s)%s", reason_length, message,
                          escaped, message + reason_length)
                   : fail(error, ERROR_FAILED, "%s", message);
}

static gboolean fail_with_answer(Reader *reader, BrokerAnswer answer, GError **error) {
    reader_stop(reader);
    gboolean is_cancelled =
        answer.obstacle == OBSTACLE_CANCELLED || answer.obstacle == OBSTACLE_PAUSED;
    reader->prospect = answer.obstacle == OBSTACLE_NOT_ALLOWED ? PROSPECT_NONE
                       : is_cancelled                          ? PROSPECT_CANCELLED
                                                               : PROSPECT_GOOD;
    switch (answer.obstacle) {
    case OBSTACLE_NOT_PERMITTED:
        return fail_with_problem(reader, READER_NOT_PERMITTED, "", error);
    case OBSTACLE_LISTENER_LOST:
        return fail(error, ERROR_FAILED, "jstrata-reader has died; the next sample starts another");
    case OBSTACLE_NO_ANSWER:
        return fail(error, ERROR_FAILED, "jstrata-reader did not answer in time");
    case OBSTACLE_SYSTEM:
        return fail(error, ERROR_FAILED,
                    "cannot start jstrata-reader (%s); it must be beside jstrata-attach, and the "
                    "JVM's user must be allowed to run it and two more processes",
                    g_strerror(answer.error_number));
    default:
        return obstacle_fail(answer.obstacle, NULL, error);
    }
}

static gboolean fail_with(Reader *reader, Obstacle obstacle, GError **error) {
    return fail_with_answer(reader, (BrokerAnswer){.obstacle = obstacle}, error);
}

static gboolean start(Reader *reader, gint64 deadline_ms, GError **error) {
    BrokerAnswer answer = channel_open(reader->broker, &reader->hello, &reader->channel);
    if (!answer.obstacle &&
        !(answer.obstacle = channel_wait(reader->channel, reader->cancel_fd, deadline_ms)))
        answer = channel_read_answer(reader->channel, NULL);
    if (answer.obstacle ||
        (answer.obstacle = channel_wait(reader->channel, reader->cancel_fd, deadline_ms)))
        return fail_with_answer(reader, answer, error);

    ReaderGreeting *greeting = &reader->greeting;
    if (!message_receive(reader->channel, greeting, sizeof *greeting, NULL) ||
        greeting->problem >= READER_PROBLEM_COUNT)
        return fail_with(reader, OBSTACLE_LISTENER_LOST, error);
    greeting->detail[sizeof greeting->detail - 1] = '\0';
    if (greeting->problem) {
        reader_stop(reader);
        return fail_with_problem(reader, greeting->problem, greeting->detail, error);
    }
    ReaderRequest request = {.kind = SET_PLACES};
    if (reader->places &&
        !(message_send(reader->channel, &request, sizeof request, -1) &&
          message_send(reader->channel, reader->places, sizeof *reader->places, -1)))
        return fail_with(reader, OBSTACLE_LISTENER_LOST, error);
    reader->decoder = record_decoder_new();
    return TRUE;
}

static gboolean connect_by(Reader *reader, gint64 deadline_ms, GError **error) {
    if (broker_is_paused(reader->broker, reader->hello.pid))
        return fail_with(reader, OBSTACLE_PAUSED, error);
    return reader->decoder || start(reader, deadline_ms, error);
}

const ReaderGreeting *reader_connect(Reader *reader, gint64 timeout_ms, GError **error) {
    return connect_by(reader, clock_monotonic_ms() + timeout_ms, error) ? &reader->greeting : NULL;
}

static Obstacle receive(Reader *reader, Dump *dump, EndRecord *summary, gint64 deadline_ms) {
    g_autofree char *packet = g_malloc(READER_PACKET_BYTES);
    for (gsize total = 0; total < LIMIT_DUMP_BYTES && clock_monotonic_ms() <= deadline_ms;) {
        Obstacle obstacle = channel_wait(reader->channel, reader->cancel_fd, deadline_ms);
        if (obstacle)
            return obstacle;
        ssize_t size = recv(reader->channel, packet, READER_PACKET_BYTES, MSG_DONTWAIT);
        PacketResult result = size > 0
                                  ? record_decoder_add(reader->decoder, packet, size, dump, summary)
                                  : PACKET_BAD;
        if (result != PACKET_MORE)
            return result == PACKET_LAST ? OBSTACLE_NONE : OBSTACLE_LISTENER_LOST;
        total += size;
    }
    return OBSTACLE_NO_ANSWER;
}

Dump *reader_read(Reader *reader, const ReaderRequest *request, EndRecord *summary,
                  gint64 timeout_ms, GError **error) {
    gint64 deadline_ms = clock_monotonic_ms() + timeout_ms;
    *summary = (EndRecord){0};
    if (!connect_by(reader, deadline_ms, error))
        return NULL;
    g_autoptr(Dump) dump = dump_new();
    dump->taken_by = TAKEN_BY_MEMORY;
    dump->pause_us = 0;
    Obstacle obstacle = message_send(reader->channel, request, sizeof *request, -1)
                            ? receive(reader, dump, summary, deadline_ms)
                            : OBSTACLE_LISTENER_LOST;
    if (obstacle)
        fail_with(reader, obstacle, error);
    else if (summary->problem)
        fail_with_problem(reader, summary->problem, "", error);
    dump->unread_threads = summary->unread;
    dump->one_in = summary->one_in;
    return obstacle || summary->problem ? NULL : g_steal_pointer(&dump);
}

/* A collection that has come in between leaves the answers from before it. */
GArray *reader_ask(Reader *reader, const ReaderRequest *request, const WaitQuestions *asked,
                   Dump *dump, gint64 timeout_ms, GError **error) {
    gint64 deadline_ms = clock_monotonic_ms() + timeout_ms;
    if (!connect_by(reader, deadline_ms, error))
        return NULL;
    g_autoptr(GArray) answers = g_array_new(FALSE, FALSE, sizeof(Answer));
    record_decoder_collect(reader->decoder, answers);
    Obstacle obstacle = message_send(reader->channel, request, sizeof *request, -1) &&
                                message_send(reader->channel, asked, sizeof *asked, -1)
                            ? receive(reader, dump, &(EndRecord){0}, deadline_ms)
                            : OBSTACLE_LISTENER_LOST;
    record_decoder_collect(reader->decoder, NULL);
    for (guint i = 0; i < answers->len && !obstacle; i++) {
        if (g_array_index(answers, Answer, i).record.question >= asked->count)
            obstacle = OBSTACLE_LISTENER_LOST;
    }
    if (obstacle)
        fail_with(reader, obstacle, error);
    return obstacle ? NULL : g_steal_pointer(&answers);
}

char *reader_explain_sampling_error(int error_number) {
    const char *fix = error_number == EACCES ? "set kernel.perf_event_paranoid to 2, with sysctl"
                      : error_number == EPERM
                          ? "allow that system call in the seccomp profile of its container"
                      : error_number == ENOMEM ? "raise LimitMEMLOCK or kernel.perf_event_mlock_kb"
                      : error_number == EMFILE ? "raise LimitNOFILE or ulimit -n"
                                               : "use a kernel with perf events";
    return g_strdup_printf("the kernel does not let jstrata sample running threads "
                           "(perf_event_open: %s); %s",
                           g_strerror(error_number), fix);
}
