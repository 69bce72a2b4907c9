#include "sample/sources/attach.h"

#include <stdlib.h>

#include "jvm/metrics/counters.h"
#include "model/limits.h"

#define SEND_TIMEOUT_MS SECOND_MS
#define DEADLINE_US (30 * SECOND_US)
#define EXCUSE_EVERY_US (600 * SECOND_US)
#define DEPTH_FLAG "-XX:MaxJavaStackTraceDepth="

/* A buffer for each JVM would add up, and a new one for each dump costs page faults. */
enum { LARGEST_SPARE = 2 * 1024 * 1024 };
static GString *spare_buffer;

static AttachReply *reply_new(void) {
    GString *buffer = __atomic_exchange_n(&spare_buffer, NULL, __ATOMIC_ACQ_REL);
    return buffer ? g_string_truncate(buffer, 0) : g_string_new(NULL);
}

void attach_reply_free(AttachReply *reply) {
    if (reply->allocated_len <= LARGEST_SPARE)
        reply = __atomic_exchange_n(&spare_buffer, reply, __ATOMIC_ACQ_REL);
    if (reply)
        g_string_free(reply, TRUE);
}

static DumpParser *parser_for(const JvmInfo *jvm) {
    DumpParser *parser = dump_parser_new();
    const char *flag = jvm->flags ? g_strrstr(jvm->flags, DEPTH_FLAG) : NULL;
    if (flag) {
        long frames = strtol(flag + strlen(DEPTH_FLAG), NULL, 10);
        dump_parser_set_depth_limit(parser, frames > 0 ? frames : LIMIT_FRAMES + 1);
    }
    return parser;
}

AttachClient *attach_client_new(const Clock *clock, Broker *broker, Candidate *candidate,
                                Meter *meter) {
    AttachClient client = {
        .clock = clock,
        .candidate = candidate,
        .meter = meter,
        .target = candidate_target(candidate, broker),
        .parser = parser_for(candidate->info),
    };
    return g_memdup2(&client, sizeof client);
}

void attach_client_free(AttachClient *client) {
    target_free(client->target);
    dump_parser_free(client->parser);
    g_free(client);
}

/* What keeps the JVM from running at all, if anything does. */
static Obstacle why_not_running(AttachClient *client, gint64 waited_us) {
    if (waited_us >= CHECK_EVERY_US && target_is_frozen(client->target))
        return OBSTACLE_FROZEN;
    return meter_is_stopped(client->meter) ? OBSTACLE_STOPPED : OBSTACLE_NONE;
}

static void check_overdue(AttachClient *client, const SourceRequest *request, gint64 sent_us,
                          SourceResult *result) {
    Obstacle not_running = why_not_running(client, result->elapsed_us);
    result->was_disturbed |= not_running != OBSTACLE_NONE;
    if (!not_running && result->elapsed_us < OVERDUE_US)
        return;
    client->unanswered.was_overdue = TRUE;
    Obstacle cause = not_running ?: OBSTACLE_NO_ANSWER;
    g_autoptr(GError) error = NULL;
    obstacle_fail(cause, NULL, &error);
    /* A JVM that is writing a long file for us is not unresponsive. */
    gboolean is_unresponsive = not_running || client->unanswered.asked != ASKED_FOR_FILE;
    request->overdue(&(SourceFailure){cause, error->message, is_unresponsive}, sent_us,
                     request->data);
}

/* It waits for a late reply, because the JVM would carry out the request even if we hung up. */
static gboolean await_reply(AttachClient *client, const SourceRequest *request, gint64 sent_us,
                            AttachReply *reply, SourceResult *result, GError **error) {
    gint64 next_tick_us = request->tick(request->data);
    for (gint64 checked_us = sent_us;;) {
        gint64 timeout_ms = CLAMP(next_tick_us - checked_us, 0, CHECK_EVERY_US) / 1000 + 1;
        g_autoptr(GError) cause = NULL;
        gboolean has_ended = target_receive(client->target, reply, timeout_ms, &cause);
        gint64 now_us = monotonic_us(client->clock);

        /* If we ourselves did not run, the reply is as old as our last check. */
        gboolean overslept = now_us - checked_us > OVERDUE_US;
        result->was_disturbed |= overslept;
        result->ended_us = overslept ? checked_us : now_us;
        result->elapsed_us = now_us - sent_us;
        gboolean is_pending = !has_ended && target_obstacle(client->target) == OBSTACLE_NO_ANSWER;
        if (!is_pending)
            client->unanswered.closed_us = now_us;
        if (has_ended)
            return TRUE;
        if (!is_pending || result->elapsed_us > DEADLINE_US) {
            result->was_disturbed |= target_obstacle(client->target) == OBSTACLE_CANCELLED;
            g_propagate_error(error, g_steal_pointer(&cause));
            return FALSE;
        }
        checked_us = now_us;
        next_tick_us = request->tick(request->data);
        check_overdue(client, request, sent_us, result);
    }
}

/* Without counters, a long wait looks the same as a long GC. So one in ten minutes is not
 * charged to the budget. */
static gboolean is_long_wait_excused(AttachClient *client, const SourceRequest *request) {
    gint64 now_us = monotonic_us(client->clock);
    if (!request->usual_pause_us || now_us < client->next_excuse_us)
        return FALSE;
    client->next_excuse_us = now_us + EXCUSE_EVERY_US;
    return TRUE;
}

static gint64 measure_pause_us(AttachClient *client, const SourceRequest *request,
                               SourceResult *result) {
    const Unanswered *sent = &client->unanswered;
    Meter *meter = client->meter;
    Safepoints after = meter_read_safepoints(meter);
    if (after.count < 0) {
        result->was_disturbed =
            result->was_disturbed || (sent->was_overdue && is_long_wait_excused(client, request));
        return result->elapsed_us;
    }
    if (!sent->closed_us) {
        /* Past the deadline, a safepoint that has not ended is ours unless it is a GC's. */
        result->was_disturbed |=
            !meter_is_stuck_in_safepoint(meter) || jvm_metrics_in_gc(meter->counters);
        return result->elapsed_us;
    }
    return sent->asked == ASKED_FOR_FILE
               ? safepoints_pause_us(&sent->before, &after, result->elapsed_us)
               : safepoints_own_pause_us(&sent->before, &after, result->elapsed_us);
}

AttachReply *attach_client_ask(AttachClient *client, const BrokerRequest *message,
                               const SourceRequest *request, SourceResult *result, GError **error) {
    Safepoints before = meter_read_safepoints(client->meter);
    gint64 sent_us = monotonic_us(client->clock);
    result->was_disturbed = client->meter->in_safepoint && request->usual_pause_us;
    if (!target_send(client->target, message, SEND_TIMEOUT_MS, error))
        return NULL;
    result->was_sent = TRUE;
    client->unanswered = (Unanswered){
        .asked = message->kind == REQUEST_VIRTUAL_THREADS ? ASKED_FOR_FILE : ASKED_FOR_DUMP,
        .before = before,
    };
    g_autoptr(AttachReply) reply = reply_new();
    gboolean has_ended = await_reply(client, request, sent_us, reply, result, error);
    result->pause_us = measure_pause_us(client, request, result);
    return has_ended ? g_steal_pointer(&reply) : NULL;
}
