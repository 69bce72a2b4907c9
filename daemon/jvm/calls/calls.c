#include "jvm/calls/calls.h"

#include "attach/broker/message.h"
#include "jvm/broker/channel.h"
#include "util/clock.h"
#include "util/error.h"

enum { TIMEOUT_MS = 1000, RETRY_MS = 10 * 1000, IDLE_MS = 60 * 1000 };

const char CALLS_ARE_HIDDEN[] =
    "the kernel does not show its system calls; run jstrata as the service or with "
    "CAP_SYS_PTRACE, and do not let the JVM change its user or run with file capabilities";

struct Calls {
    Broker *broker;
    BrokerHello hello;
    int channel;
    guint64 network;
    gint64 used_ms;
    Obstacle failure;
    gint64 retry_ms;
};

Calls *calls_open(Broker *broker, int pid, guint64 start_ticks) {
    Calls calls = {.broker = broker,
                   .hello = {.start_ticks = start_ticks, .pid = pid, .kind = HELLO_CALLS},
                   .channel = -1};
    return g_memdup2(&calls, sizeof calls);
}

void calls_stop(Calls *calls) {
    channel_close(&calls->channel);
}

void calls_stop_if_idle(Calls *calls) {
    if (clock_monotonic_ms() - calls->used_ms > IDLE_MS)
        calls_stop(calls);
}

void calls_close(Calls *calls) {
    calls_stop(calls);
    g_free(calls);
}

static Obstacle await(const Calls *calls) {
    return channel_wait(calls->channel, -1, clock_monotonic_ms() + TIMEOUT_MS);
}

static Obstacle start(Calls *calls) {
    return channel_open(calls->broker, &calls->hello, &calls->channel).obstacle
               ?: await(calls) ?: channel_read_answer(calls->channel, NULL).obstacle;
}

static Obstacle exchange(Calls *calls, const CallsRequest *request, CallsAnswer *answer) {
    Obstacle obstacle = calls->channel < 0 ? start(calls) : OBSTACLE_NONE;
    if (obstacle || !message_send(calls->channel, request, sizeof *request, -1))
        return obstacle ?: OBSTACLE_LISTENER_LOST;
    if ((obstacle = await(calls)) || !message_receive(calls->channel, answer, sizeof *answer, NULL))
        return obstacle ?: OBSTACLE_LISTENER_LOST;
    calls->network = answer->network;
    return OBSTACLE_NONE;
}

/* After a failure it rests, so that samples do not wait for it again and again. */
static gboolean ask(Calls *calls, const CallsRequest *request, CallsAnswer *answer,
                    GError **error) {
    calls->used_ms = clock_monotonic_ms();
    if (calls->used_ms >= calls->retry_ms && (calls->failure = exchange(calls, request, answer))) {
        calls_stop(calls);
        calls->retry_ms = clock_monotonic_ms() + RETRY_MS;
    }
    if (calls->failure == OBSTACLE_LISTENER_LOST || calls->failure == OBSTACLE_NO_ANSWER)
        return fail(error, ERROR_FAILED, "jstrata-calls did not answer; jstrata starts another");
    return !calls->failure || obstacle_fail(calls->failure, NULL, error);
}

guint64 calls_network(Calls *calls, GError **error) {
    CallsAnswer answer;
    if (!calls->network)
        ask(calls, &(CallsRequest){.kind = CALLS_OF_THREADS}, &answer, error);
    return calls->network;
}

gboolean calls_of_threads(Calls *calls, const CallQuestion *questions, guint count,
                          CallFacts *facts, GError **error) {
    for (guint done = 0; done < count; done += CALLS_AT_ONCE) {
        CallsRequest request = {CALLS_OF_THREADS, MIN(count - done, CALLS_AT_ONCE), .inodes = {0}};
        CallsAnswer answer = {.threads = {{0}}};
        memcpy(request.threads, questions + done, request.count * sizeof *questions);
        if (!ask(calls, &request, &answer, error))
            return FALSE;
        for (guint i = 0; i < request.count; i++) {
            CallFacts *each = &facts[done + i];
            *each = answer.threads[i].kind < CALL_KIND_COUNT ? answer.threads[i] : (CallFacts){0};
            each->text[sizeof each->text - 1] = '\0';
        }
    }
    return TRUE;
}

gboolean calls_keep_own_sockets(Calls *calls, GArray *inodes, GError **error) {
    guint32 *all = (guint32 *)inodes->data;
    guint kept = 0;
    for (guint done = 0; done < inodes->len; done += CALLS_MOST_SOCKETS) {
        CallsRequest request = {CALLS_OWN_SOCKETS, MIN(inodes->len - done, CALLS_MOST_SOCKETS),
                                .inodes = {0}};
        CallsAnswer answer = {0};
        memcpy(request.inodes, all + done, request.count * sizeof *all);
        if (!ask(calls, &request, &answer, error))
            return FALSE;
        for (guint i = 0; i < request.count; i++) {
            if (answer.is_own[i])
                all[kept++] = request.inodes[i];
        }
    }
    g_array_set_size(inodes, kept);
    return TRUE;
}

gboolean calls_try(Broker *broker, int pid, guint64 start_ticks, GError **error) {
    Calls *calls = calls_open(broker, pid, start_ticks);
    CallFacts facts = {0};
    gboolean has_answered = calls_of_threads(calls, &(CallQuestion){pid, -1}, 1, &facts, error);
    calls_close(calls);
    return has_answered &&
           (facts.kind != CALL_HIDDEN || fail(error, ERROR_FAILED, "%s", CALLS_ARE_HIDDEN));
}
