#include "sample/live_history.h"

#include "sample/downtime.h"
#include "store/read/recall.h"
#include "util/units.h"

#define CLOCK_STEP_US (2 * SECOND_US)

static void log_finding(const char *jvm_name, const Finding *finding, FindingChange change) {
    if (change != FINDING_CLOSED)
        g_log(G_LOG_DOMAIN, finding->cause_key ? G_LOG_LEVEL_MESSAGE : G_LOG_LEVEL_WARNING,
              "%s: %s (%s): %s", jvm_name, finding->kind, finding->severity, finding->summary);
    else if (!g_str_equal(finding->kind, "jvm_died"))
        g_message("%s: %s %s after %s", jvm_name, finding->kind,
                  finding->is_unresolved ? "is no longer followed," : "ended",
                  format_duration((double)(finding->ended_ms - finding->started_ms)).text);
}

static void report_finding(const Finding *finding, FindingChange change, gpointer data) {
    LiveHistory *history = data;
    recording_put_finding(history->recording, finding);
    if (change == FINDING_CHANGED)
        return;
    history->open_findings += (change == FINDING_OPENED) - (change == FINDING_CLOSED);
    log_finding(history->events.name, finding, change);
    history->alert(finding, change, history->alert_data);
}

static void keep_learned(GPtrArray *usual_waits, gpointer data) {
    recording_put_usual_waits(((LiveHistory *)data)->recording, usual_waits);
}

/* On a connection of its own, so that a writer that is behind delays no JVM. */
static void recall(LiveHistory *history, Writer *writer, const JvmInfo *jvm) {
    g_autoptr(Db) db = db_open_reader(writer_path(writer), NULL);
    if (!db)
        return;
    g_autoptr(GPtrArray) usual_waits = recall_usual_waits(db, jvm->service);
    g_autoptr(GPtrArray) interrupted = recall_interrupted_findings(db, jvm->identity);
    diagnosis_recall(history->diagnosis, jvm->main_class, usual_waits, interrupted);
}

static gint64 read_clock_offset_us(const Clock *clock) {
    return clock->unix_us(clock) - monotonic_us(clock);
}

LiveHistory *live_history_new(const Clock *clock, Writer *writer, const JvmInfo *jvm, Rules *rules,
                              const ServiceSettings *service, AlertFunc alert, gpointer data) {
    LiveHistory *history = g_new(LiveHistory, 1);
    *history = (LiveHistory){
        .clock = clock,
        .recording = recording_open(writer, jvm),
        .diagnosis = diagnosis_new(rules, service, report_finding, history),
        .clock_offset_us = read_clock_offset_us(clock),
        .alert = alert,
        .alert_data = data,
    };
    diagnosis_on_learned(history->diagnosis, keep_learned);
    recall(history, writer, jvm);
    event_log_init(&history->events, clock, history->recording);
    event_log_set_name(&history->events, jvm);
    downtime_record_gap(writer, jvm, live_history_now_ms(history));
    return history;
}

void live_history_configure(LiveHistory *history, const JvmInfo *jvm, Rules *rules,
                            const ServiceSettings *service) {
    event_log_set_name(&history->events, jvm);
    recording_update_jvm(history->recording, jvm);
    diagnosis_configure(history->diagnosis, rules, service);
}

void live_history_close(LiveHistory *history, gint64 exited_ms) {
    diagnosis_finish(history->diagnosis);
    event_log_end_all(&history->events, exited_ms ?: live_history_now_ms(history));
    recording_close(history->recording, exited_ms);
    event_log_clear(&history->events);
    diagnosis_free(history->diagnosis);
    g_free(history);
}

/* No duration may span a step, so what is open ends by the old clock. */
gboolean live_history_sync_clock(LiveHistory *history) {
    gint64 old_ms = live_history_now_ms(history);
    gint64 step_us = read_clock_offset_us(history->clock) - history->clock_offset_us;
    history->clock_offset_us += step_us;
    if (ABS(step_us) < CLOCK_STEP_US)
        return FALSE;
    event_log_end_all(&history->events, old_ms);
    diagnosis_finish(history->diagnosis);
    g_autofree char *text =
        g_strdup_printf("the clock was set %s by %s", step_us > 0 ? "forward" : "back",
                        format_duration((double)ABS(step_us) / 1000).text);
    live_history_add_event(history, "clock", text);
    return TRUE;
}

void live_history_add_event(LiveHistory *history, const char *kind, const char *text) {
    recording_put_event(history->recording, live_history_now_ms(history), 0, kind, text);
}

gint64 weight_ms(gint64 last_us, gint64 now_us, gint64 interval_ms) {
    return last_us ? MAX(now_us / 1000 - last_us / 1000, 1) : interval_ms;
}
