#include "diagnose/findings/detectors.h"
#include "diagnose/report/interrupted.h"
#include "diagnose/threads/routine.h"
#include "util/clock.h"

/* Two live dumps could catch the same thing by chance. Imports often have no more. */
enum { LIVE_OBSERVATIONS = 3, IMPORTED_OBSERVATIONS = 2 };

/* Saved dumps further apart say nothing of the time between. Hourly ones may come a little late. */
enum { FARTHEST_MS = 90 * MINUTE_MS };

const char HIDDEN_VIRTUAL_THREADS_NOTICE[] =
    "This JVM uses virtual threads, and its thread dumps leave out those that are not running.";

static Diagnosis *new_part(Rules *rules, gint64 stall_after_ms, FindingFunc notify, gpointer data,
                           GPtrArray *interrupted) {
    Diagnosis *diagnosis = g_new0(Diagnosis, 1);
    diagnosis->tracker = tracker_new(rules);
    diagnosis->episodes = episodes_new(notify, data, interrupted);
    diagnosis->interrupted = interrupted;
    diagnosis->stall_after_ms = stall_after_ms;
    diagnosis->spins = state_table_new();
    diagnosis->growths = state_table_new();
    diagnosis->work_levels = state_table_new();
    diagnosis->notify = notify;
    diagnosis->data = data;
    totals_clear(&diagnosis->window);
    totals_clear(&diagnosis->undumped);
    return diagnosis;
}

Diagnosis *diagnosis_new(Rules *rules, const ServiceSettings *service, FindingFunc notify,
                         gpointer data) {
    g_autoptr(GPtrArray) interrupted = g_ptr_array_new_with_free_func(interrupted_finding_free);
    return new_part(rules, service->stall_after_ms, notify, data, interrupted);
}

void diagnosis_recall(Diagnosis *diagnosis, const char *main_class, const GPtrArray *usual_waits,
                      GPtrArray *interrupted) {
    diagnosis->tracker->main_class = g_strdup(main_class);
    for (guint i = 0; i < usual_waits->len; i++)
        history_load(diagnosis->tracker->history, usual_waits->pdata[i]);
    while (interrupted->len)
        g_ptr_array_add(diagnosis->interrupted, g_ptr_array_steal_index(interrupted, 0));
}

void diagnosis_join(Diagnosis *diagnosis, Neighbours *neighbours, const JvmInfo *jvm) {
    diagnosis->chains = diagnosis->chains ?: chains_new(neighbours);
    chains_set_jvm(diagnosis->chains, jvm);
}

void diagnosis_on_learned(Diagnosis *diagnosis, LearnedFunc learned) {
    diagnosis->learned = learned;
}

void diagnosis_configure(Diagnosis *diagnosis, Rules *rules, const ServiceSettings *service) {
    for (Diagnosis *part = diagnosis; part; part = part->of_virtual_threads) {
        tracker_set_rules(part->tracker, rules);
        part->stall_after_ms = service->stall_after_ms;
    }
}

static void free_part(Diagnosis *part) {
    episodes_free(part->episodes);
    tracker_free(part->tracker);
    state_table_free(part->spins);
    state_table_free(part->growths);
    state_table_free(part->work_levels);
    g_free(part->running_out);
    g_clear_pointer(&part->deaths, deaths_free);
    g_free(part);
}

void diagnosis_free(Diagnosis *diagnosis) {
    g_clear_pointer(&diagnosis->of_virtual_threads, free_part);
    g_clear_pointer(&diagnosis->chains, chains_free);
    free_part(diagnosis);
}

Episode *observe_in_dump(Diagnosis *diagnosis, Kind kind, guint64 subject, guint64 other_subject,
                         gint64 since_ms) {
    const Tracker *tracker = diagnosis->tracker;
    Observation observation = {kind,
                               subject,
                               other_subject,
                               tracker->dump->time_ms,
                               diagnosis->is_short_import ? 0 : tracker->step_ms,
                               since_ms};
    return episodes_observe(diagnosis->episodes, observation);
}

gboolean has_lasted(const Diagnosis *diagnosis, const Episode *episode, gint64 duration_ms) {
    guint enough = diagnosis->tracker->dump->source == SOURCE_IMPORT ? IMPORTED_OBSERVATIONS
                                                                     : LIVE_OBSERVATIONS;
    if (episode_is_finding(episode))
        return TRUE;
    /* The last dump has been observed twice. */
    if (diagnosis->is_short_import)
        return episode->observations > MIN(diagnosis->tracker->dumps_in_a_row, enough);
    return episode->observations >= enough && episode->lasted_ms >= duration_ms;
}

gboolean has_stood_still(const Diagnosis *diagnosis, const TrackedThread *thread,
                         gint64 duration_ms) {
    return (thread->still.dumps > 1 && thread->still.lasted_ms >= duration_ms) ||
           (diagnosis->is_short_import &&
            thread->still.dumps >= diagnosis->tracker->dumps_in_a_row);
}

/* Each explains threads for those after it. */
static void detect_in_dump(Diagnosis *diagnosis) {
    detect_deadlocks(diagnosis);
    detect_deadlocks_across_jvms(diagnosis);
    detect_pinned_carriers(diagnosis);
    detect_convoys(diagnosis);
    detect_connection_pools(diagnosis);
    detect_blocked_event_loops(diagnosis);
    detect_dead_threads(diagnosis);
    if (!diagnosis->is_short_import)
        detect_thread_leaks(diagnosis);
    detect_exhausted_pools(diagnosis);
    detect_busy_loops(diagnosis);
    detect_stalls(diagnosis);
}

/* Counters start again with each dump; gauges keep their latest values. */
static void forget_ticks(Totals *totals) {
    totals->weight_ms = 0;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (METRICS[metric].is_counter)
            totals->values[metric] = METRIC_UNKNOWN;
    }
}

/* Virtual threads have no pools, and their dumps no CPU times. */
static void add_virtual_dump(Diagnosis *diagnosis, Dump *dump) {
    if (!diagnosis->of_virtual_threads)
        diagnosis->of_virtual_threads =
            new_part(diagnosis->tracker->rules, diagnosis->stall_after_ms, diagnosis->notify,
                     diagnosis->data, diagnosis->interrupted);
    diagnosis->virtual_seen_ms = diagnosis->tracker->clock_ms;

    Diagnosis *part = diagnosis->of_virtual_threads;
    tracker_advance(part->tracker, dump, dump->weight_ms);
    detect_deadlocks(part);
    detect_pinned_carriers(part);
    detect_convoys(part);
    detect_connection_pools(part);
    detect_stalls(part);
    episodes_end_round(part->episodes, KIND_DEADLOCK, KIND_STALL, dump->weight_ms, brief_ms(part));
}

static void finish_virtual_threads(Diagnosis *diagnosis) {
    if (diagnosis->of_virtual_threads)
        episodes_close_unresolved(diagnosis->of_virtual_threads->episodes);
    g_clear_pointer(&diagnosis->of_virtual_threads, free_part);
}

/* They have been failing, or were switched off. */
static gboolean virtual_dumps_have_ceased(const Diagnosis *diagnosis) {
    const Diagnosis *part = diagnosis->of_virtual_threads;
    return part && diagnosis->tracker->clock_ms - diagnosis->virtual_seen_ms >
                       MAX(10 * diagnosis->stall_after_ms, 3 * part->tracker->step_ms);
}

static void learn(Diagnosis *diagnosis) {
    routine_learn(diagnosis->tracker, diagnosis->stall_after_ms);
    g_autoptr(GPtrArray) changes = history_take_changes(diagnosis->tracker->history);
    if (changes && diagnosis->learned)
        diagnosis->learned(changes, diagnosis->data);
}

void diagnosis_add_dump(Diagnosis *diagnosis, Dump *dump) {
    Tracker *tracker = diagnosis->tracker;
    interrupted_note_time(diagnosis->interrupted, dump->time_ms);
    if (dump->source == SOURCE_VIRTUAL) {
        add_virtual_dump(diagnosis, dump);
        return;
    }
    if (virtual_dumps_have_ceased(diagnosis))
        finish_virtual_threads(diagnosis);
    /* While the whole JVM stood still, no thread of it was stalled in particular. */
    gint64 step_ms =
        diagnosis->dump_is_overdue ? MIN(dump->weight_ms, tracker->step_ms) : dump->weight_ms;
    if (diagnosis->dump_is_overdue)
        episodes_close(diagnosis->episodes, KIND_UNRESPONSIVE, KIND_UNRESPONSIVE, dump->time_ms);
    else if (dump->source == SOURCE_IMPORT && (dump->after_gap || dump->weight_ms > FARTHEST_MS))
        diagnosis_finish(diagnosis);
    diagnosis->dump_is_overdue = FALSE;
    forget_ticks(&diagnosis->undumped);
    diagnosis->early_cause = 0;

    tracker_advance(tracker, dump, step_ms);
    follow_progress(diagnosis);
    if (diagnosis->chains)
        chains_begin_dump(diagnosis->chains, tracker, diagnosis->episodes);
    detect_in_dump(diagnosis);
    if (diagnosis->chains)
        chains_end_dump(diagnosis->chains, tracker, diagnosis->episodes);
    learn(diagnosis);
    episodes_end_round(diagnosis->episodes, KIND_DEADLOCK, LAST_KIND_IN_DUMPS, step_ms,
                       brief_ms(diagnosis));
}

void diagnosis_add_tick(Diagnosis *diagnosis, const Tick *tick) {
    interrupted_note_time(diagnosis->interrupted, tick->time_ms);
    detect_in_tick(diagnosis, tick);
}

void diagnosis_add_missed_dump(Diagnosis *diagnosis, const MissedDump *missed) {
    diagnosis->dump_is_overdue = TRUE;
    interrupted_note_time(diagnosis->interrupted, missed->time_ms);
    detect_unresponsive(diagnosis, missed);
    if (diagnosis->chains)
        chains_miss_dump(diagnosis->chains, diagnosis->tracker, diagnosis->episodes,
                         missed->time_ms);
}

void diagnosis_add_exit(Diagnosis *diagnosis, const JvmExit *ending) {
    detect_jvm_died(diagnosis, ending);
    episodes_close(diagnosis->episodes, KIND_UNRESPONSIVE, KIND_UNRESPONSIVE, ending->time_ms);
    episodes_close(diagnosis->episodes, 0, KIND_COUNT - 1, 0);
    if (diagnosis->of_virtual_threads)
        episodes_close(diagnosis->of_virtual_threads->episodes, 0, KIND_COUNT - 1, 0);
    diagnosis_finish(diagnosis);
}

/* A dump or three is often all that somebody saved of an incident. What holds in them is worth
 * saying, although they cannot show that it lasted. */
static void detect_in_short_import(Diagnosis *diagnosis) {
    FOR_EACH_THREAD (thread, diagnosis->tracker->threads) {
        thread->explained_by = NULL;
        thread->is_culprit = FALSE;
    }
    diagnosis->is_short_import = TRUE;
    detect_in_dump(diagnosis);
    diagnosis->is_short_import = FALSE;
    learn(diagnosis);
}

void diagnosis_suspend(Diagnosis *diagnosis) {
    Tracker *tracker = diagnosis->tracker;
    if (tracker->dumps_in_a_row && tracker->dump->source == SOURCE_IMPORT &&
        (tracker->dumps_in_a_row <= IMPORTED_OBSERVATIONS ||
         tracker->watched_ms < diagnosis->stall_after_ms))
        detect_in_short_import(diagnosis);
    if (diagnosis->chains)
        chains_leave(diagnosis->chains);
    episodes_close_unresolved(diagnosis->episodes);
    finish_virtual_threads(diagnosis);
    episodes_take_requests(diagnosis->episodes);
    tracker_interrupt(tracker);
    state_table_clear(diagnosis->spins);
    g_clear_pointer(&diagnosis->running_out, g_free);
    totals_clear(&diagnosis->window);
    diagnosis->early_cause = 0;
    diagnosis->dump_is_overdue = FALSE;
}

void diagnosis_finish(Diagnosis *diagnosis) {
    diagnosis_suspend(diagnosis);
    g_ptr_array_set_size(diagnosis->interrupted, 0);
}

guint diagnosis_take_requests(Diagnosis *diagnosis) {
    return episodes_take_requests(diagnosis->episodes);
}

gboolean diagnosis_hides_virtual_threads(const Diagnosis *diagnosis) {
    return diagnosis->tracker->has_carriers;
}
