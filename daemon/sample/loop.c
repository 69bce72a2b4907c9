#include "sample/loop.h"

#include "operations/in_progress.h"
#include "sample/choice.h"
#include "sample/ticks.h"
#include "sample/virtual_series.h"
#include "util/units.h"

/* A source that waits tells us so before this. If not, we ourselves have not run. */
#define LATE_US (OVERDUE_US + 2 * CHECK_EVERY_US)

enum { STARTING_RETRY_US = 200 * 1000 };

struct Loop {
    LoopParts parts;
    const Clock *clock;
    const ServiceSettings *service;
    Ticks ticks;
    Reporter reporter;
    Choice choice;
    DumpSeries threads;
    VirtualSeries virtual_threads;
    gint64 healthy_samples;
    gboolean is_running, wants_lock_owners;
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
        .choice = {parts->thread_dumps, parts->memory, parts->fallback},
        .threads.schedule = schedule_start(now_us),
        .virtual_threads = {.history = parts->history,
                            .memory = parts->virtual_memory,
                            .file = parts->virtual_file,
                            .may_use_file = (parts->permits & PERMIT_VIRTUAL_THREADS) != 0,
                            .dumps.schedule = schedule_start(now_us)},
    };
    loop_configure(loop, service);
    return loop;
}

void loop_configure(Loop *loop, const ServiceSettings *service) {
    loop->service = service;
    loop->choice.prefers_memory = service->source == SOURCE_CHOICE_MEMORY;
    loop->choice.reads_requests = service->read_requests && loop->parts.permits & PERMIT_REQUESTS;
    loop->ticks.interval_ms = loop->reporter.status.interval_ms = service->interval_ms;
    loop->reporter.status.pause_budget = service->pause_budget;
}

static void begin_gap(Loop *loop) {
    loop->threads.last_us = loop->virtual_threads.dumps.last_us = 0;
}

static void start(Loop *loop) {
    loop->is_running = TRUE;
    loop->ticks.next_us = loop->threads.schedule.planned_us =
        loop->virtual_threads.dumps.schedule.planned_us = monotonic_us(loop->clock);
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
    g_free(loop->choice.unsafe);
    g_free(loop->choice.refusal);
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

static gboolean cover_gap(Loop *loop, gint64 due_us);

static void miss(Loop *loop, Topic topic, gint64 due_us, const char *cause) {
    reporter_count_missed(&loop->reporter, due_us);
    gboolean is_covered = topic != TOPIC_OWN_STALL && cover_gap(loop, due_us);
    if (is_covered)
        loop->virtual_threads.dumps.last_us = 0;
    else
        begin_gap(loop);
    g_autofree char *text =
        g_strconcat(cause, is_covered ? "; its stacks are read from memory meanwhile" : "", NULL);
    reporter_gap(&loop->reporter, topic, due_us, text);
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

/* Then memory takes the sample instead, and nothing is missed. */
static gboolean was_only_a_check(const Loop *loop, const SourceFailure *failure) {
    return loop->choice.prefers_memory && !failure->is_unresponsive &&
           choice_without_pause(&loop->choice, TRUE);
}

static void handle_failure(Loop *loop, const SourceResult *result, gint64 due_us) {
    const SourceFailure *failure = &result->failure;
    if (result->outcome == SAMPLE_TOO_EARLY) {
        loop->threads.schedule.planned_us = monotonic_us(loop->clock) + STARTING_RETRY_US;
        reporter_set_state(&loop->reporter, SAMPLING_STARTING, failure->reason);
    } else if (result->outcome == SAMPLE_REFUSED) {
        loop->choice.refusal = g_strdup(failure->reason);
    } else if (result->outcome == SAMPLE_FAILED && was_only_a_check(loop, failure)) {
        loop->threads.schedule.planned_us = monotonic_us(loop->clock);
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
        .is_unresponsive = loop->ticks.unresponsive_since_ms != 0,
        .has_finding = loop->parts.history->open_findings > 0,
        .usual_pause_us = usual_us,
        .last_dump = loop->ticks.last_dump,
        .tick = tick_if_due,
        .overdue = on_overdue,
        .data = loop,
    };
    source->take(source, &request, result);
    if (!result->was_sent) {
        if (result->dump)
            result->dump->pause_us = 0;
        return result->ended_us;
    }
    result->was_disturbed |= in_progress_is_busy(loop->parts.jvm->pid) || pay_for_operations(loop);
    if (result->was_disturbed)
        result->pause_us = MIN(result->pause_us, usual_us);
    count_pause(loop, result->pause_us);
    if (result->dump)
        result->dump->pause_us = result->pause_us;
    return result->was_disturbed ? result->ended_us : result->ended_us - result->pause_us;
}

/* Samples ------------------------------------------------------------------------------------- */

static Source *source_without_pause(const Loop *loop, gint64 at_us) {
    return choice_without_pause(&loop->choice, schedule_due_us(&loop->threads.schedule) <= at_us);
}

static gint64 sample_due_us(const Loop *loop) {
    const Schedule *schedule = &loop->threads.schedule;
    return source_without_pause(loop, schedule->planned_us) ? schedule->planned_us
                                                            : schedule_due_us(schedule);
}

/* A sample that comes far too late does not stand for the time that was lost. */
static void forget_lost_time(Loop *loop, gint64 due_us, gint64 moment_us) {
    const DumpSeries *threads = &loop->threads;
    if (moment_us - MAX(due_us, threads->last_us + threads->schedule.interval_us) > LATE_US)
        begin_gap(loop);
}

static void check_lateness(Loop *loop, gint64 due_us, gint64 moment_us) {
    const DumpSeries *threads = &loop->threads;
    if (loop->parts.history->events.gap.text)
        forget_lost_time(loop, due_us, moment_us);
    else if (threads->last_us &&
             moment_us - due_us > MAX(OVERDUE_US + CHECK_EVERY_US, threads->schedule.interval_us))
        miss_dump(loop, TOPIC_OWN_STALL, due_us, "jstrata itself was stopped or got no CPU");
}

static void store_sample(Loop *loop, Dump *dump, gint64 moment_us) {
    dump_series_add(&loop->threads, loop->parts.history, dump, moment_us);
    dump_measure_cpu(dump, dump->after_gap ? NULL : loop->ticks.last_dump);
    ticks_set_last_dump(&loop->ticks, dump);
    reporter_add_dump(&loop->reporter, dump);
    recording_add_dump(loop->parts.history->recording, dump);
}

/* Dumps are being missed. The diagnosis gets none of these samples: it is told that the JVM does
 * not answer, and would take every thread of a stopped JVM for stalled. FALSE begins a gap. */
static gboolean cover_gap(Loop *loop, gint64 due_us) {
    const DumpSeries *threads = &loop->threads;
    if (!source_is_available(loop->parts.fallback))
        return FALSE;
    gint64 since_us = monotonic_us(loop->clock) - threads->last_us;
    if (since_us < threads->schedule.interval_us * 4 / 5)
        return TRUE;
    forget_lost_time(loop, due_us, monotonic_us(loop->clock));
    g_auto(SourceResult) result = {0};
    gint64 moment_us = ask(loop, loop->parts.fallback, &result);
    if (!result.dump)
        return FALSE;
    store_sample(loop, result.dump, moment_us);
    reporter_source(&loop->reporter, IN_USE_MEMORY, "its memory is read, because it gives no dump",
                    result.caveat);
    return TRUE;
}

static void diagnose_sample(Loop *loop, Dump *dump) {
    LiveHistory *history = loop->parts.history;
    gint64 unsampled_us = sample_due_us(loop) - monotonic_us(loop->clock);
    ticks_end_unresponsive(&loop->ticks, unsampled_us / 1000);
    event_log_end_gap(&history->events, dump->time_ms);
    diagnosis_add_dump(history->diagnosis, dump);
    gboolean are_hidden = diagnosis_hides_virtual_threads(history->diagnosis) &&
                          !virtual_series_source(&loop->virtual_threads);
    g_autofree char *why =
        are_hidden ? virtual_series_why_impossible(&loop->virtual_threads) : NULL;
    reporter_hidden_threads(&loop->reporter, are_hidden, why);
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

/* No dump fails here, so only the meter can tell that the whole JVM stands still. */
static void record_read(Loop *loop, const SourceResult *result, gint64 due_us, gint64 moment_us) {
    check_lateness(loop, due_us, moment_us);
    store_sample(loop, result->dump, moment_us);
    if (ticks_find_standstill(&loop->ticks)) {
        loop->virtual_threads.dumps.last_us = 0;
    } else {
        diagnose_sample(loop, result->dump);
        apply_requests_of_findings(loop);
        loop->healthy_samples +=
            (loop->choice.prefers_memory || loop->choice.reads_requests) && !loop->choice.refusal;
    }
    choice_report(&loop->choice, result, &loop->reporter);
    reporter_on_time(&loop->reporter);
}

static void read_memory(Loop *loop, Source *source, gint64 due_us) {
    g_auto(SourceResult) result = {0};
    gint64 moment_us = ask(loop, source, &result);
    if (result.dump) {
        record_read(loop, &result, due_us, moment_us);
    } else if (loop->choice.prefers_memory && result.outcome == SAMPLE_FAILED) {
        /* Otherwise the next dump just comes later than asked, and that is no gap. */
        begin_gap(loop);
        loop->reporter.status.totals.missed_dumps++;
        reporter_gap(&loop->reporter, TOPIC_MEMORY, due_us, result.failure.reason);
    }
    schedule_plan(&loop->threads.schedule, result.dump ? moment_us : monotonic_us(loop->clock));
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
    Dump *dump = result->dump;
    check_lateness(loop, due_us, moment_us);
    store_sample(loop, dump, moment_us);
    diagnose_sample(loop, dump);
    choice_report(&loop->choice, result, &loop->reporter);
    loop->healthy_samples++;
    if (loop->wants_lock_owners) {
        g_autofree char *text =
            g_strdup_printf("one dump with the owners of locks, which paused it for %s",
                            format_duration((double)dump->pause_us / 1000).text);
        recording_put_event(loop->parts.history->recording, dump->time_ms, 0, "lock_owners", text);
    }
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
    else if (result.dump && source_is_available(loop->parts.memory))
        reporter_on_time(&loop->reporter);
    else if (result.dump)
        reporter_interval(&loop->reporter);
}

/* The step ------------------------------------------------------------------------------------ */

static void apply_settings(Loop *loop) {
    gint64 now_us = monotonic_us(loop->clock);
    double share = virtual_series_configure(&loop->virtual_threads, loop->service);
    if (!virtual_series_source(&loop->virtual_threads))
        loop->reporter.status.virtual_interval_ms = 0;
    if (dump_series_configure(&loop->threads, now_us, loop->service, share))
        loop->ticks.next_us = MIN(loop->ticks.next_us, now_us + loop->threads.schedule.interval_us);
}

/* The file runs Java code, so it is asked only of a JVM that answers dumps without trouble. */
static gint64 virtual_due_us(const Loop *loop) {
    const VirtualSeries *series = &loop->virtual_threads;
    Source *source = virtual_series_source(series);
    if (!source || !loop->threads.last_us || loop->parts.history->events.gap.text ||
        loop->ticks.unresponsive_since_ms)
        return G_MAXINT64;
    gint64 due_us = schedule_due_us(&series->dumps.schedule);
    if (source != series->file)
        return due_us;
    if (loop->choice.unsafe || loop->choice.refusal || in_progress_is_busy(loop->parts.jvm->pid))
        return G_MAXINT64;
    return MAX(due_us, loop->threads.schedule.rest_ends_us);
}

static void take_virtual_threads(Loop *loop) {
    g_auto(SourceResult) result = {0};
    gint64 moment_us = ask(loop, virtual_series_source(&loop->virtual_threads), &result);
    virtual_series_add(&loop->virtual_threads, &result, moment_us);
    gint64 next_us = schedule_due_us(&loop->virtual_threads.dumps.schedule);
    loop->reporter.status.virtual_interval_ms = result.dump ? (next_us - moment_us) / 1000 : 0;
}

static gint64 step_without_dumps(Loop *loop) {
    if (monotonic_us(loop->clock) >= loop->ticks.next_us) {
        tick(loop);
        begin_gap(loop);
        reporter_gap(&loop->reporter, TOPIC_UNSAFE, monotonic_us(loop->clock), loop->choice.unsafe);
    }
    return loop->ticks.next_us;
}

/* A dump brings its own tick, so one that would come just before it is left out. */
static gint64 next_step_us(const Loop *loop) {
    const Schedule *schedule = &loop->threads.schedule;
    gint64 due_us = sample_due_us(loop);
    return due_us <= loop->ticks.next_us + schedule->interval_us / 2 ? due_us : loop->ticks.next_us;
}

gint64 loop_step(Loop *loop) {
    if (!loop->is_running)
        start(loop);
    apply_settings(loop);
    if (loop->choice.unsafe && choice_is_exhausted(&loop->choice))
        return step_without_dumps(loop);
    if (choice_is_exhausted(&loop->choice))
        return monotonic_us(loop->clock);
    pay_for_operations(loop);

    gint64 now_us = monotonic_us(loop->clock);
    gint64 due_us = sample_due_us(loop);
    if (virtual_due_us(loop) <= now_us && virtual_due_us(loop) < due_us) {
        take_virtual_threads(loop);
    } else if (now_us >= due_us) {
        tick(loop);
        /* The tick can rule out memory, and the budget may not have paid for a dump yet. */
        Source *memory = source_without_pause(loop, now_us);
        if (memory)
            read_memory(loop, memory, due_us);
        else if (now_us >= schedule_due_us(&loop->threads.schedule))
            take_dump(loop, due_us);
    } else if (now_us >= next_step_us(loop)) {
        tick(loop);
        reporter_refresh(&loop->reporter);
    }
    if (choice_is_exhausted(&loop->choice))
        return now_us;
    return MIN(next_step_us(loop), virtual_due_us(loop));
}

void loop_mark_unsafe(Loop *loop, const char *reason) {
    loop->choice.unsafe = g_strdup(reason);
}

const char *loop_why_unsafe(const Loop *loop) {
    return loop->choice.unsafe;
}

const char *loop_why_refused(const Loop *loop) {
    return choice_is_exhausted(&loop->choice) ? loop->choice.refusal : NULL;
}

gint64 loop_healthy_samples(const Loop *loop) {
    return loop->healthy_samples;
}
