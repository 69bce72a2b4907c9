#include "sample/session.h"

#include "operations/scheduled.h"
#include "sample/loop.h"
#include "sample/shared_settings.h"
#include "sample/sources/checked_dumps.h"
#include "sample/sources/memory_threads.h"
#include "sample/sources/thread_dumps.h"
#include "sample/sources/virtual_threads.h"
#include "sample/waits/waits.h"
#include "util/units.h"

struct Session {
    const SessionContext *context;
    Candidate *candidate;
    const ServiceSettings *service;
    guint allowed; /* of Allowed */

    Meter *meter;
    AttachClient *attach;
    MemoryClient *memory;
    Waits *waits;
    LoopParts parts; /* it owns their sources */
    LiveHistory *history;
    Loop *loop;
    ScheduledOperations *operations; /* NULL while sampling is suspended */
    gboolean unsafe_is_stored;
};

static void on_alert(const Finding *finding, FindingChange change, gpointer data) {
    Session *session = data;
    webhook_send(session->context->webhook, session->candidate->info, finding);
    if (change == FINDING_OPENED && session->operations && !loop_why_unsafe(session->loop))
        scheduled_operations_on_finding(session->operations, session->service, session->allowed,
                                        finding);
}

static void on_connect(gpointer data) {
    Session *session = data;
    recording_update_jvm(session->history->recording, session->candidate->info);
    g_message("%s: sampling every %s", session->history->events.name,
              format_duration((double)session->service->interval_ms).text);
}

static void on_memory_notice(const char *text, gpointer data) {
    Session *session = data;
    live_history_add_event(session->history, "source", text);
    g_message("%s: %s", session->history->events.name, text);
}

Session *session_new(const SessionContext *context, Candidate *candidate, SharedStatus *status,
                     const Settings *settings, Rules *rules) {
    const JvmInfo *jvm = candidate->info;
    const ServiceSettings *service = settings_for_service(settings, jvm->service);
    Session *session = g_new0(Session, 1);
    session->context = context;
    session->candidate = candidate;
    candidate_watch_exit(candidate, context->broker);
    session->meter = meter_new(context->clock, candidate);
    session->attach = attach_client_new(context->clock, context->broker, candidate, session->meter);
    session->memory =
        memory_client_new(context->clock, context->permits & PERMIT_MEMORY ? context->broker : NULL,
                          candidate, session->meter, on_memory_notice, session);
    session->history =
        live_history_new(context->clock, context->writer, jvm, rules, service, on_alert, session);
    Waits *waits = session->waits = waits_new(context->broker, candidate, session->memory);
    Source *thread_dumps = thread_dumps_new(session->attach, on_connect, session);
    session->parts = (LoopParts){
        .jvm = jvm,
        .history = session->history,
        .meter = session->meter,
        .thread_dumps = waits_wrap(waits, checked_dumps_new(thread_dumps, session->memory)),
        .memory = waits_wrap(waits, memory_threads_new(session->memory)),
        .fallback = waits_wrap(waits, memory_fallback_new(session->memory)),
        .virtual_memory = memory_virtual_threads_new(session->memory),
        .virtual_file = virtual_threads_new(session->attach),
        .status = status,
        .permits = context->permits,
    };
    session->loop = loop_new(&session->parts, service);
    session_configure(session, settings, rules);

    g_autofree char *unsafe = restrictions_why_unsafe(context->restrictions, jvm);
    session->unsafe_is_stored = unsafe != NULL;
    if (unsafe)
        loop_mark_unsafe(session->loop, unsafe);
    return session;
}

void session_configure(Session *session, const Settings *settings, Rules *rules) {
    const JvmInfo *jvm = session->candidate->info;
    session->service = settings_for_service(settings, jvm->service);
    session->allowed = settings_allowed(settings, session->context->permits);
    live_history_configure(session->history, jvm, rules, session->service);
    diagnosis_join(session->history->diagnosis, session->context->neighbours, jvm);
    loop_configure(session->loop, session->service);
    session->memory->service = session->service;
    gboolean reads_requests =
        session->service->read_requests && session->context->permits & PERMIT_REQUESTS;
    memory_client_set_places(session->memory, reads_requests ? rules_text_places(rules) : NULL);
    if (session->service->source == SOURCE_CHOICE_DUMP)
        memory_client_stop(session->memory);
}

gint64 session_step(Session *session) {
    const SessionContext *context = session->context;
    if (!session->operations)
        session->operations = scheduled_operations_new(context->clock, context->broker,
                                                       context->writer, session->candidate);
    gint64 samples = loop_healthy_samples(session->loop);
    gint64 next_us = loop_step(session->loop);

    const char *unsafe = loop_why_unsafe(session->loop);
    if (unsafe && !session->unsafe_is_stored)
        session->unsafe_is_stored =
            restrictions_mark_unsafe(context->restrictions, session->candidate->info, unsafe);
    /* An operation is only for a JVM that has just been sampled without trouble. */
    if (!unsafe && loop_healthy_samples(session->loop) > samples)
        scheduled_operations_tick(session->operations, session->service, session->allowed);
    return next_us;
}

void session_suspend(Session *session, SamplingState state, const char *reason) {
    g_clear_pointer(&session->operations, scheduled_operations_free);
    session->attach->unanswered = (Unanswered){0};
    memory_client_stop(session->memory);
    waits_stop(session->waits);
    loop_suspend(session->loop, state, reason);
}

const char *session_why_refused(const Session *session) {
    return loop_why_refused(session->loop);
}

void session_cancel(Session *session) {
    target_cancel(session->attach->target);
    memory_client_cancel(session->memory);
}

static Pause *quarantine_for(const Session *session, const ExitCause *cause) {
    const JvmInfo *jvm = session->candidate->info;
    g_autofree char *reason =
        g_strdup_printf("quarantined, because pid %d died during our dump at %s (%s)", jvm->pid,
                        format_time(cause->details.time_ms).text, cause->text);
    Pause *pause = pause_new(jvm->service, cause->details.time_ms, 0, reason);
    g_autofree char *text = pause_describe(pause);
    g_critical("%s: the JVM died during our dump, which may have caused that. The service is %s",
               session->history->events.name, text);
    recording_put_event(session->history->recording, pause->since_ms, 0, "quarantine", text);
    return pause;
}

static Pause *record_exit(Session *session) {
    LiveHistory *history = session->history;
    g_auto(ExitCause) cause = {0};
    exit_cause_examine(&cause, session->meter, &session->attach->unanswered);
    g_message("%s: %s", history->events.name, cause.text);
    recording_put_event(history->recording, cause.details.time_ms, 0, "exit", cause.text);
    diagnosis_add_exit(history->diagnosis, &cause.details);
    return cause.details.during_dump ? quarantine_for(session, &cause) : NULL;
}

Pause *session_close(Session *session, gboolean jvm_has_exited) {
    g_clear_pointer(&session->operations, scheduled_operations_free);
    gint64 exited_ms = jvm_has_exited ? live_history_now_ms(session->history) : 0;
    Pause *quarantine = jvm_has_exited ? record_exit(session) : NULL;
    if (!jvm_has_exited)
        loop_stop(session->loop);
    loop_free(session->loop);
    live_history_close(session->history, exited_ms);
    const LoopParts *parts = &session->parts;
    Source *sources[] = {parts->thread_dumps, parts->memory, parts->fallback, parts->virtual_memory,
                         parts->virtual_file};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        sources[i]->free(sources[i]);
    waits_free(session->waits);
    memory_client_free(session->memory);
    attach_client_free(session->attach);
    meter_free(session->meter);
    g_free(session);
    return quarantine;
}
