#include "operations/operation.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "jvm/broker/target.h"
#include "jvm/metrics/safepoints.h"
#include "operations/in_progress.h"
#include "util/clock.h"
#include "util/descriptor.h"
#include "util/error.h"
#include "util/units.h"

enum { POLL_MS = 200, CONNECT_MS = 15000, LONGEST_QUOTE = 400 };
#define LONGEST_HISTOGRAM_MS (10 * MINUTE_MS)
#define LONGEST_HEAP_DUMP_MS (6 * HOUR_MS)
#define LONGEST_RECORDER_MS (2 * MINUTE_MS)

static atomic_bool cancelled;

typedef struct {
    const Operation *operation;
    OperationResult *result;
    int pid;
    Target *target;
    int busy_pipe[2];          /* open for writing until the JVM has answered */
    gint64 recording_since_ms; /* monotonic; 0 until a capture has started */
    gboolean unmeasured;       /* we did not see the JVM finish */
} Run;

void operations_cancel(void) {
    atomic_store(&cancelled, TRUE);
}

gboolean operations_cancelled(void) {
    return atomic_load(&cancelled);
}

static gint64 work_done(const Run *run) {
    if (run->operation->plan.kind == OPERATION_HEAP_DUMP)
        return target_file_size(run->target);
    return run->recording_since_ms ? clock_monotonic_ms() - run->recording_since_ms : 0;
}

static gboolean should_continue(const Run *run, GError **error) {
    const Operation *operation = run->operation;
    return (!operations_cancelled() && operation->progress(work_done(run), operation->data)) ||
           fail(error, ERROR_FAILED, "interrupted");
}

static gboolean await_reply(Run *run, gint64 timeout_ms, GError **error) {
    gint64 deadline_ms = clock_monotonic_ms() + timeout_ms;
    g_string_truncate(run->result->reply, 0);
    for (gboolean wanted = TRUE;;) {
        g_autoptr(GError) cause = NULL;
        if (target_receive(run->target, run->result->reply, POLL_MS, &cause))
            return wanted || fail(error, ERROR_FAILED, "interrupted");
        if (wanted && !(wanted = should_continue(run, NULL)))
            deadline_ms = clock_monotonic_ms() + run->operation->grace_ms;
        run->unmeasured = target_obstacle(run->target) != OBSTACLE_NO_ANSWER ||
                          clock_monotonic_ms() >= deadline_ms;
        if (run->unmeasured)
            return fail(error, ERROR_FAILED, "%s", wanted ? cause->message : "interrupted");
    }
}

static Safepoints read_safepoints(const Run *run) {
    g_autoptr(PerfData) counters = perfdata_new();
    perfdata_read(counters, run->operation->jvm->counters_fd);
    return safepoints_read(counters);
}

static gboolean ask_and_measure(Run *run, const BrokerRequest *request, gint64 timeout_ms,
                                GError **error) {
    Safepoints before = read_safepoints(run);
    gint64 began_us = monotonic_us(&SYSTEM_CLOCK);
    gboolean sent = target_send(run->target, request, CONNECT_MS, error);
    gboolean answered = sent && await_reply(run, timeout_ms, error);
    gint64 elapsed_us = monotonic_us(&SYSTEM_CLOCK) - began_us;
    Safepoints after = read_safepoints(run);
    if (sent && request->live_only)
        run->result->pause_us = safepoints_pause_us(&before, &after, elapsed_us);
    else if (sent)
        run->result->pause_us = safepoints_own_pause_us(&before, &after, elapsed_us);
    if (run->operation->plan.is_unattended)
        in_progress_add_pause(run->pid, run->result->pause_us);
    close(steal_fd(&run->busy_pipe[1]));
    return answered;
}

/* A JVM reports most failures as ordinary text. */
static gboolean expect_reply(const Run *run, const char *sign, GError **error) {
    const char *reply = run->result->reply->str;
    if (strstr(reply, sign))
        return TRUE;
    g_autofree char *quote = g_utf8_make_valid(reply, (gssize)strnlen(reply, LONGEST_QUOTE));
    g_strstrip(g_strdelimit(quote, "\n", ' '));
    return *quote ? fail(error, ERROR_FAILED, "the JVM answered: %s", quote)
                  : fail(error, ERROR_FAILED, "the JVM gave no answer; it may have exited");
}

static gboolean await_recording(Run *run, GError **error) {
    run->recording_since_ms = clock_monotonic_ms();
    gint64 end_ms = run->recording_since_ms + run->operation->plan.duration_s * SECOND_MS;
    while (should_continue(run, error)) {
        g_usleep(POLL_MS * 1000);
        if (kill(run->pid, 0) != 0 && errno == ESRCH)
            return fail(error, ERROR_FAILED, "the JVM exited");
        if (broker_is_paused(run->operation->broker, run->pid))
            return obstacle_fail(OBSTACLE_PAUSED, NULL, error);
        if (clock_monotonic_ms() < end_ms)
            continue;
        if (clock_monotonic_ms() > end_ms + LONGEST_RECORDER_MS)
            return fail(error, ERROR_FAILED, "the JVM did not finish writing the recording");
        if (!target_send(run->target, &(BrokerRequest){.kind = REQUEST_CAPTURE_CHECK}, CONNECT_MS,
                         error) ||
            !await_reply(run, LONGEST_RECORDER_MS, error))
            return FALSE;
        /* The JVM forgets a recording once it has written the file. */
        if (strstr(run->result->reply->str, "Could not find"))
            return TRUE;
    }
    return FALSE;
}

static gboolean fetch_file(Run *run, GError **error) {
    run->result->fd = target_open_file(run->target, error);
    return run->result->fd >= 0;
}

static gboolean perform(Run *run, const BrokerRequest *request, GError **error) {
    switch (run->operation->plan.kind) {
    case OPERATION_HISTOGRAM:
        return ask_and_measure(run, request, LONGEST_HISTOGRAM_MS, error) &&
               expect_reply(run, "\nTotal", error);
    case OPERATION_HEAP_DUMP:
        return ask_and_measure(run, request, LONGEST_HEAP_DUMP_MS, error) &&
               expect_reply(run, "Heap dump file created", error) && fetch_file(run, error);
    default:
        return ask_and_measure(run, request, LONGEST_RECORDER_MS, error) &&
               expect_reply(run, "Started recording", error) && await_recording(run, error) &&
               fetch_file(run, error);
    }
}

static void append_outcome(GString *text, const Run *run, const GError *failure) {
    if (failure)
        g_string_append_printf(text, ", failed (%s)", failure->message);
    if (run->unmeasured) {
        g_string_append(text, "; its pause is unknown");
        return;
    }
    g_string_append_printf(text, "; %s paused the JVM for %s%s",
                           run->operation->plan.kind == OPERATION_CAPTURE ? "its start" : "it",
                           run->operation->jvm->counters_fd < 0 ? "at most " : "",
                           format_duration((double)run->result->pause_us / 1000).text);
}

static gboolean perform_with_event(Run *run, const BrokerRequest *request, GError **error) {
    const Operation *operation = run->operation;
    const OperationInfo *info = &OPERATIONS[operation->plan.kind];
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%c%s, %s", g_ascii_toupper(*info->title), info->title + 1,
                    operation->asked_by);
    run->result->time_ms = clock_now_ms();
    OperationEvent event = {info->event_kind, run->result->time_ms, 0, text->str};
    if (pipe2(run->busy_pipe, O_CLOEXEC) != 0)
        return fail(error, ERROR_FAILED, "cannot make a pipe: %s", g_strerror(errno));
    gboolean is_recorded = operation->record(&event, run->busy_pipe[0], operation->data, error);
    close(run->busy_pipe[0]);
    if (!is_recorded) {
        close(run->busy_pipe[1]);
        return FALSE;
    }

    g_autoptr(GError) failure = NULL;
    run->result->succeeded = perform(run, request, &failure);
    target_remove_file(run->target);
    append_outcome(text, run, failure);
    event.ended_ms = clock_now_ms();
    event.text = text->str;
    g_autoptr(GError) unrecorded = NULL;
    if (!operation->record(&event, -1, operation->data, &unrecorded))
        g_warning("the end of the %s was not recorded: %s", info->title, unrecorded->message);
    return !failure || fail(error, failure->code, "%s", failure->message);
}

gboolean operation_run(const Operation *operation, OperationResult *result, GError **error) {
    const SampledJvm *jvm = operation->jvm;
    Run run = {.operation = operation, .result = result, .pid = jvm->info->pid};
    if (!in_progress_claim(run.pid))
        return fail(error, ERROR_BUSY,
                    "pid %d is busy with a histogram, heap dump or capture; try again after it",
                    run.pid);
    result->reply = g_string_new(NULL);
    run.target = target_new(operation->broker, run.pid, jvm->start_ticks, jvm->allow_embedded);
    BrokerRequest request;
    gboolean done = operation_plan_request(&operation->plan, jvm, &request, error) &&
                    target_connect(run.target, CONNECT_MS, error) && should_continue(&run, error) &&
                    perform_with_event(&run, &request, error);
    if (!done)
        g_prefix_error(error, "no %s of pid %d: ", OPERATIONS[operation->plan.kind].title, run.pid);
    target_free(run.target);
    in_progress_release(run.pid);
    return done;
}

void operation_result_clear(OperationResult *result) {
    if (result->reply)
        g_string_free(result->reply, TRUE);
    if (result->fd >= 0)
        close(result->fd);
}
