#include "sample/loop.h"

#include "operations/in_progress.h"
#include "sample/reporter.h"
#include "sample/ticks.h"
#include "util/units.h"

enum { STARTING_RETRY_US = 200 * 1000 };

/* Dumps whose weights add up to the time that has passed. */
typedef struct {
    Schedule schedule;
    gint64 last_us; /* when the latest was taken; 0 before the first, and after a gap */
} DumpSeries;

struct Loop {
    LoopParts parts;
    const Clock *clock;
    const ServiceSettings *service;
    Ticks ticks;
    Reporter reporter;
    DumpSeries threads, virtual_threads;
    gboolean is_running, wants_lock_owners;
    char *unsafe, *refusal;
};

Loop *loop_new(const LoopParts *parts, const ServiceSettings *service) {
    Loop *loop = g_new(Loop, 1);
    gint64 now_us = monotonic_us(parts->history->clock);
    *loop = (Loop){
        .parts = *parts,
        .clock = parts->history->clock,
        .ticks = {.meter = parts->meter, .history = parts->history},
        .reporter = {.history = parts->history,
                     .schedule = &loop->threads.schedule,
                     .shared = parts->status,
                     .status.info = (JvmInfo *)parts->jvm},
        .threads.schedule = schedule_start(now_us),
        .virtual_threads.schedule = schedule_start(now_us),
    };
    loop_configure(loop, service);
    return loop;
}

void loop_configure(Loop *loop, const ServiceSettings *service) {
    loop->service = service;
    loop->ticks.interval_ms = loop->reporter.status.interval_ms = service->interval_ms;
    loop->reporter.status.pause_budget = service->pause_budget;
}

static void begin_gap(Loop *loop) {
    loop->threads.last_us = loop->virtual_threads.last_us = 0;
}

static void start(Loop *loop) {
    loop->is_running = TRUE;
    loop->ticks.next_us = loop->threads.schedule.planned_us =
        loop->virtual_threads.schedule.planned_us = monotonic_us(loop->clock);
    reporter_set_state(&loop->reporter, SAMPLING_STARTING, "its next dump is still to come");
}

void loop_stop(Loop *loop) {
    if (!loop->is_running)
        return;
    loop->is_running = FALSE;
    ticks_stop(&loop->ticks);
    diagnosis_suspend(loop->parts.history->diagnosis);
    begin_gap(loop);
    loop->reporter.status.pause_share = 0;
}

void loop_free(Loop *loop) {
    g_clear_pointer(&loop->ticks.last_dump, dump_unref);
    reporter_clear(&loop->reporter);
    g_free(loop->unsafe);
    g_free(loop->refusal);
    g_free(loop);
}

void loop_suspend(Loop *loop, SamplingState state, const char *reason) {
    LiveHistory *history = loop->parts.history;
    live_history_sync_clock(history);
    gint64 now_ms = live_history_now_ms(history);
    loop_stop(loop);
    if (g_strcmp0(reason, loop->reporter.status.reason) != 0)
        event_log_end_all(&history->events, now_ms);
    event_log_gap(&history->events, TOPIC_SUSPENDED, now_ms, now_ms, reason);
    reporter_set_state(&loop->reporter, state, reason);
}

static void tick(Loop *loop) {
    ticks_take(&loop->ticks);
    loop->reporter.status.pause_share =
        ticks_pause_share(&loop->ticks, loop->threads.schedule.paid_us);
}

static gint64 tick_if_due(gpointer data) {
    Loop *loop = data;
    if (monotonic_us(loop->clock) >= loop->ticks.next_us)
        tick(loop);
    return loop->ticks.next_us;
}

/* Gaps ---------------------------------------------------------------------------------------- */

static void miss(Loop *loop, Topic topic, gint64 due_us, const char *cause) {
    reporter_count_missed(&loop->reporter, due_us);
    begin_gap(loop);
    reporter_gap(&loop->reporter, topic, due_us, cause);
}

/* This dump will not come at all. */
static void miss_dump(Loop *loop, Topic topic, gint64 due_us, const char *cause) {
    loop->reporter.status.totals.missed_dumps++;
    miss(loop, topic, due_us, cause);
}

static void set_unresponsive(Loop *loop, const SourceFailure *failure, gint64 since_us) {
    Ticks *ticks = &loop->ticks;
    ticks->is_frozen = failure->obstacle == OBSTACLE_FROZEN;
    /* A JVM that is busy with a long operation of ours is not unresponsive. */
    if (!failure->is_unresponsive || in_progress_is_busy(loop->parts.jvm->pid))
        ticks->unresponsive_since_ms = 0;
    else if (!ticks->unresponsive_since_ms)
        ticks->unresponsive_since_ms = live_history_time_ms(loop->parts.history, since_us);
}

static void on_overdue(const SourceFailure *failure, gint64 sent_us, gpointer data) {
    set_unresponsive(data, failure, sent_us);
    miss(data, (Topic)failure->obstacle, sent_us, failure->reason);
}

static void handle_failure(Loop *loop, const SourceResult *result, gint64 due_us) {
    const SourceFailure *failure = &result->failure;
    if (result->outcome == SAMPLE_TOO_EARLY) {
        loop->threads.schedule.planned_us = monotonic_us(loop->clock) + STARTING_RETRY_US;
        reporter_set_state(&loop->reporter, SAMPLING_STARTING, failure->reason);
    } else if (result->outcome == SAMPLE_REFUSED) {
        loop->refusal = g_strdup(failure->reason);
    } else if (result->outcome == SAMPLE_FAILED) {
        set_unresponsive(loop, failure, due_us);
        miss_dump(loop, failure->obstacle ? (Topic)failure->obstacle : TOPIC_BAD_DUMP, due_us,
                  failure->reason);
    }
}

/* Asking a source ----------------------------------------------------------------------------- */

static void count_pause(Loop *loop, gint64 pause_us) {
    loop->ticks.new_pause_us += pause_us;
    totals_add_pause(&loop->reporter.status.totals, pause_us);
}

/* Charges the pauses of scheduled histograms and captures. FALSE if there was no operation. */
static gboolean pay_for_operations(Loop *loop) {
    gint64 pause_us;
    gboolean had_operation = in_progress_take_pauses(loop->parts.jvm->pid, &pause_us);
    if (pause_us > 0) {
        count_pause(loop, pause_us);
        schedule_pay(&loop->threads.schedule, monotonic_us(loop->clock), pause_us);
    }
    return had_operation;
}

/* Gives the moment at which the JVM acted on the request. */
static gint64 ask(Loop *loop, Source *source, SourceResult *result) {
    gint64 usual_us = loop->threads.schedule.usual_pause_us;
    SourceRequest request = {
        .with_lock_owners = loop->wants_lock_owners,
        .is_in_gap = loop->parts.history->events.gap.text != NULL,
        .usual_pause_us = usual_us,
        .tick = tick_if_due,
        .overdue = on_overdue,
        .data = loop,
    };
    source->take(source, &request, result);
    if (!result->was_sent)
        return 0;
    result->was_disturbed |= in_progress_is_busy(loop->parts.jvm->pid) || pay_for_operations(loop);
    if (result->was_disturbed)
        result->pause_us = MIN(result->pause_us, usual_us);
    count_pause(loop, result->pause_us);
    return result->was_disturbed ? result->ended_us : result->ended_us - result->pause_us;
}

static void add_to_series(Loop *loop, DumpSeries *series, const SourceResult *result,
                          gint64 moment_us) {
    Dump *dump = result->dump;
    dump->time_ms = live_history_time_ms(loop->parts.history, moment_us);
    dump->weight_ms = weight_ms(series->last_us, moment_us, loop->service->interval_ms);
    dump->after_gap = !series->last_us;
    dump->pause_us = result->pause_us;
    series->last_us = moment_us;
}

/* Virtual threads ----------------------------------------------------------------------------- */

static const char *why_no_virtual_threads(const Loop *loop) {
    Source *source = loop->parts.virtual_threads;
    return source->why_unavailable(source);
}

static gboolean samples_virtual_threads(const Loop *loop) {
    return loop->service->virtual_threads && loop->parts.permits & PERMIT_VIRTUAL_THREADS &&
           !why_no_virtual_threads(loop);
}

/* It runs Java code, so it is asked only of a JVM that answers ordinary dumps without trouble. */
static gint64 virtual_due_us(const Loop *loop) {
    if (!samples_virtual_threads(loop) || !loop->threads.last_us ||
        in_progress_is_busy(loop->parts.jvm->pid))
        return G_MAXINT64;
    return MAX(schedule_due_us(&loop->virtual_threads.schedule),
               loop->threads.schedule.rest_ends_us);
}

static void take_virtual_threads(Loop *loop) {
    LiveHistory *history = loop->parts.history;
    DumpSeries *series = &loop->virtual_threads;
    g_auto(SourceResult) result = {0};
    gint64 moment_us = ask(loop, loop->parts.virtual_threads, &result);

    /* It needs no safepoint, but takes a core and makes garbage: all of its time is charged. */
    gint64 now_us = monotonic_us(loop->clock);
    schedule_pay(&series->schedule, now_us, result.elapsed_us);
    schedule_plan(&series->schedule, now_us - result.elapsed_us);
    if (result.dump) {
        add_to_series(loop, series, &result, moment_us);
        recording_add_dump(history->recording, result.dump);
        result.whole_dump->time_ms = result.dump->time_ms;
        result.whole_dump->weight_ms = result.dump->weight_ms;
        diagnosis_add_dump(history->diagnosis, result.whole_dump);
        return;
    }
    series->last_us = 0;
    if (result.outcome == SAMPLE_FAILED && event_log_is_due(&history->events, TOPIC_VIRTUAL)) {
        g_autofree char *text =
            g_strconcat("missing its virtual threads: ", result.failure.reason, NULL);
        event_log_warn(&history->events, live_history_now_ms(history), text);
    }
}

/* Thread dumps -------------------------------------------------------------------------------- */

/* TRUE if a rest begins. */
static gboolean pay_for_dump(Loop *loop, const SourceResult *result, gint64 moment_us) {
    Schedule *schedule = &loop->threads.schedule;
    gint64 ended_us = moment_us + result->pause_us;
    if (!result->was_disturbed)
        return schedule_pay_dump(schedule, ended_us, result->pause_us);
    schedule_pay(schedule, ended_us, result->pause_us);
    return FALSE;
}

static void record_dump(Loop *loop, const SourceResult *result, gint64 due_us, gint64 moment_us) {
    LiveHistory *history = loop->parts.history;
    Dump *dump = result->dump;
    /* A dump that comes far too late does not stand for the time that was lost. */
    if (loop->threads.last_us &&
        moment_us - due_us > MAX(OVERDUE_US + CHECK_EVERY_US, loop->threads.schedule.interval_us))
        miss_dump(loop, TOPIC_OWN_STALL, due_us, "jstrata itself was stopped or got no CPU");
    add_to_series(loop, &loop->threads, result, moment_us);
    dump_measure_cpu(dump, dump->after_gap ? NULL : loop->ticks.last_dump);
    gint64 unsampled_us = schedule_due_us(&loop->threads.schedule) - monotonic_us(loop->clock);
    ticks_add_dump(&loop->ticks, dump, unsampled_us / 1000);
    jvm_status_add_dump(&loop->reporter.status, dump);
    event_log_end_gap(&history->events, dump->time_ms);
    recording_add_dump(history->recording, dump);
    diagnosis_add_dump(history->diagnosis, dump);
    if (loop->wants_lock_owners) {
        g_autofree char *text =
            g_strdup_printf("one dump with the owners of locks, which paused it for %s",
                            format_duration((double)dump->pause_us / 1000).text);
        recording_put_event(history->recording, dump->time_ms, 0, "lock_owners", text);
    }
    reporter_hidden_threads(&loop->reporter,
                            diagnosis_hides_virtual_threads(history->diagnosis) &&
                                !samples_virtual_threads(loop),
                            why_no_virtual_threads(loop));
}

static gboolean may_ask_for_lock_owners(const Loop *loop) {
    gint64 heap = loop->parts.meter->totals[METRIC_HEAP_COMMITTED];
    return loop->parts.permits & PERMIT_LOCK_OWNERS && heap > 0 &&
           heap <= loop->service->lock_owner_max_heap;
}

static void apply_requests_of_findings(Loop *loop) {
    guint requests = diagnosis_take_requests(loop->parts.history->diagnosis);
    if (requests & WANT_BURST)
        schedule_burst(&loop->threads.schedule, monotonic_us(loop->clock));
    loop->wants_lock_owners = requests & WANT_LOCK_OWNERS && may_ask_for_lock_owners(loop);
}

static void take_dump(Loop *loop, gint64 due_us) {
    Schedule *schedule = &loop->threads.schedule;
    if (in_progress_is_busy(loop->parts.jvm->pid)) {
        miss_dump(loop, TOPIC_OPERATION, due_us,
                  "it is busy with a histogram, heap dump or capture");
        schedule_plan(schedule, monotonic_us(loop->clock));
        return;
    }
    g_auto(SourceResult) result = {0};
    gint64 moment_us = ask(loop, loop->parts.thread_dumps, &result);
    gboolean rests = result.was_sent && pay_for_dump(loop, &result, moment_us);
    if (result.unsafe) {
        loop_mark_unsafe(loop, result.unsafe);
        live_history_add_event(loop->parts.history, "warning", result.unsafe);
    }
    if (result.dump)
        record_dump(loop, &result, due_us, moment_us);
    apply_requests_of_findings(loop);
    schedule_plan(schedule, result.dump ? moment_us : monotonic_us(loop->clock));
    handle_failure(loop, &result, due_us);
    if (rests && (result.dump || loop->parts.history->events.gap.text))
        reporter_rest(&loop->reporter, result.pause_us);
    else if (result.dump)
        reporter_interval(&loop->reporter);
}

/* The step ------------------------------------------------------------------------------------ */

/* Virtual threads get half of the budget, so that their long dumps cannot crowd out the others. */
static void apply_settings(Loop *loop) {
    const ServiceSettings *service = loop->service;
    double share = service->pause_budget / (samples_virtual_threads(loop) ? 2 : 1);
    gint64 interval_us = service->interval_ms * 1000, max_us = service->max_pause_ms * 1000;
    Schedule *all[] = {&loop->threads.schedule, &loop->virtual_threads.schedule};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        Schedule *schedule = all[i];
        if (schedule->interval_us != interval_us || schedule->share != share ||
            schedule->max_pause_us != max_us) {
            gint64 now_us = monotonic_us(loop->clock);
            schedule_configure(schedule, now_us, interval_us, share, max_us);
            schedule->planned_us = MAX(schedule->planned_us, now_us);
            loop->ticks.next_us = MIN(loop->ticks.next_us, now_us + interval_us);
        }
    }
}

static gint64 step_without_dumps(Loop *loop) {
    if (monotonic_us(loop->clock) >= loop->ticks.next_us) {
        tick(loop);
        begin_gap(loop);
        reporter_gap(&loop->reporter, TOPIC_UNSAFE, monotonic_us(loop->clock), loop->unsafe);
    }
    return loop->ticks.next_us;
}

/* A dump brings its own tick, so one that would come just before it is left out. */
static gint64 next_step_us(const Loop *loop) {
    const Schedule *schedule = &loop->threads.schedule;
    gint64 due_us = schedule_due_us(schedule);
    return due_us <= loop->ticks.next_us + schedule->interval_us / 2 ? due_us : loop->ticks.next_us;
}

gint64 loop_step(Loop *loop) {
    if (!loop->is_running)
        start(loop);
    apply_settings(loop);
    if (loop->unsafe)
        return step_without_dumps(loop);
    pay_for_operations(loop);

    gint64 now_us = monotonic_us(loop->clock);
    gint64 due_us = schedule_due_us(&loop->threads.schedule);
    if (virtual_due_us(loop) <= now_us && virtual_due_us(loop) < due_us) {
        take_virtual_threads(loop);
    } else if (now_us >= due_us) {
        tick(loop);
        take_dump(loop, due_us);
    } else if (now_us >= next_step_us(loop)) {
        tick(loop);
        reporter_refresh(&loop->reporter);
    }
    return loop->unsafe || loop->refusal ? now_us : MIN(next_step_us(loop), virtual_due_us(loop));
}

void loop_mark_unsafe(Loop *loop, const char *reason) {
    loop->unsafe = g_strdup(reason);
}

const char *loop_why_unsafe(const Loop *loop) {
    return loop->unsafe;
}

const char *loop_why_refused(const Loop *loop) {
    return loop->refusal;
}

gint64 loop_dumps(const Loop *loop) {
    return loop->reporter.status.totals.dumps;
}
