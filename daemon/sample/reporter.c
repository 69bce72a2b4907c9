#include "sample/reporter.h"

#include "util/units.h"

/* They differ, so that a pause that hovers around the limit is reported once. */
#define STRETCH_BEGINS 1.2
#define STRETCH_ENDS 1.0

static ShortText duration(gint64 span_us) {
    return format_duration((double)span_us / 1000);
}

void reporter_clear(Reporter *reporter) {
    g_free(reporter->status.reason);
    g_free(reporter->status.source_reason);
    g_free(reporter->status.waits_note);
    g_free(reporter->status.virtual_threads_note);
}

void reporter_set_state(Reporter *reporter, SamplingState state, const char *reason) {
    JvmStatus *status = &reporter->status;
    char *copy = g_strdup(reason);
    g_free(status->reason);
    status->reason = copy;
    status->state = state;
    status->open_findings = reporter->history->open_findings;
    shared_status_set(reporter->shared, status);
}

void reporter_refresh(Reporter *reporter) {
    event_log_extend(&reporter->history->events, live_history_now_ms(reporter->history));
    reporter_set_state(reporter, reporter->status.state, reporter->status.reason);
}

void reporter_count_missed(Reporter *reporter, gint64 since_us) {
    gint64 interval_us = reporter->schedule->interval_us;
    since_us = MAX(since_us, reporter->counted_until_us);
    gint64 missed = (monotonic_us(reporter->history->clock) - since_us) / interval_us;
    reporter->status.totals.missed_dumps += missed;
    reporter->counted_until_us = since_us + missed * interval_us;
}

void reporter_gap(Reporter *reporter, Topic topic, gint64 due_us, const char *cause) {
    LiveHistory *history = reporter->history;
    gint64 due_ms = live_history_time_ms(history, due_us);
    event_log_end_stretch(&history->events, due_ms);
    event_log_gap(&history->events, topic, due_ms, live_history_now_ms(history), cause);
    reporter_set_state(reporter, topic == TOPIC_UNSAFE ? SAMPLING_REFUSED : SAMPLING_FAILING,
                       cause);
}

/* A thread is unread now and then, which the dump's own row tells. */
void reporter_add_dump(Reporter *reporter, const Dump *dump) {
    enum { FEW_UNREAD = 2 };
    EventLog *events = &reporter->history->events;
    jvm_status_add_dump(&reporter->status, dump);
    if (dump->unread_threads <= FEW_UNREAD || !event_log_is_due(events, TOPIC_UNREAD))
        return;
    g_autofree char *text = g_strdup_printf(
        "%u of its threads could not be read from memory, and are missing from the sample",
        dump->unread_threads);
    event_log_warn(events, dump->time_ms, text);
}

void reporter_source(Reporter *reporter, SourceInUse source, const char *reason,
                     const char *caveat) {
    JvmStatus *status = &reporter->status;
    status->source = source;
    g_free(status->source_reason);
    status->source_reason = reason ? g_strjoin("; ", reason, caveat, NULL) : NULL;
}

static gboolean is_stretched(const Reporter *reporter) {
    const Schedule *schedule = reporter->schedule;
    double limit = reporter->history->events.stretch.text ? STRETCH_ENDS : STRETCH_BEGINS;
    return (double)schedule_affordable_us(schedule) > limit * (double)schedule->interval_us;
}

void reporter_on_time(Reporter *reporter) {
    event_log_end_stretch(&reporter->history->events, live_history_now_ms(reporter->history));
    reporter_set_state(reporter, SAMPLING_ON_TIME, NULL);
}

void reporter_interval(Reporter *reporter) {
    if (!is_stretched(reporter)) {
        reporter_on_time(reporter);
        return;
    }
    const Schedule *schedule = reporter->schedule;
    EventLog *events = &reporter->history->events;
    gint64 now_ms = live_history_now_ms(reporter->history);
    gint64 affordable_us = schedule_affordable_us(schedule);
    g_autofree char *why = g_strdup_printf(
        "the interval is stretched from %s to about %s, because a dump pauses it for %s and the "
        "pause budget for dumps is %g%%",
        duration(schedule->interval_us).text, duration(affordable_us).text,
        duration(schedule->usual_pause_us).text, schedule->share * 100);
    event_log_stretch(events, TOPIC_STRETCH, now_ms, why);
    reporter_set_state(reporter, SAMPLING_STRETCHED, why);
}

void reporter_rest(Reporter *reporter, gint64 pause_us) {
    const Schedule *schedule = reporter->schedule;
    EventLog *events = &reporter->history->events;
    gint64 now_ms = live_history_now_ms(reporter->history);
    g_autofree char *why = g_strdup_printf(
        "a dump paused it for %s, more than max-pause (%s), so it rests for %s",
        duration(pause_us).text, duration(schedule->max_pause_us).text,
        duration(schedule_due_us(schedule) - monotonic_us(reporter->history->clock)).text);
    event_log_warn(events, now_ms, why);
    if (events->gap.text)
        return;
    event_log_end_stretch(events, now_ms);
    event_log_stretch(events, TOPIC_REST, now_ms, why);
    reporter_set_state(reporter, SAMPLING_RESTING, why);
}

void reporter_hidden_threads(Reporter *reporter, gboolean are_hidden, const char *why) {
    JvmStatus *status = &reporter->status;
    if (are_hidden == status->hides_virtual_threads)
        return;
    status->hides_virtual_threads = are_hidden;
    g_clear_pointer(&status->virtual_threads_note, g_free);
    if (!are_hidden)
        return;
    status->virtual_threads_note = g_strdup_printf(
        "This JVM uses virtual threads, and its thread dumps leave out those that are not running. "
        "%s%s.",
        why ? "They cannot be sampled: " : "To sample them, ",
        why ?: "set virtual-threads = true for the service");
    live_history_add_event(reporter->history, "virtual_threads", status->virtual_threads_note);
    g_message("%s: %s", reporter->history->events.name, status->virtual_threads_note);
}
