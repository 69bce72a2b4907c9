#include "sample/exit_cause.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "jvm/metrics/counters.h"
#include "util/clock.h"

enum { STATUS_UNKNOWN = -1, REAPING_TRIES = 10, REAPING_WAIT_US = 10 * 1000 };

/* A process closes its sockets a moment before it is seen to have exited. */
#define DYING_US (2 * SECOND_US)

/* A JVM that lived longer than this after an OutOfMemoryError may have ended for another reason. */
enum { DYING_AFTER_HEAP_DUMP_S = 60 };

/* struct pidfd_info, which tells the exit status from Linux 6.15 on. */
typedef struct {
    guint64 mask, cgroup_id;
    guint32 ids[11];
    gint32 wait_status;
} PidfdInfo;

#define GET_PIDFD_INFO _IOWR(0xFF, 11, PidfdInfo)
enum { PIDFD_HAS_EXIT = 1 << 3 };

/* /proc has it until the parent reaps the process, and the pidfd from then on. */
static int read_wait_status(const Meter *meter) {
    for (int i = 0; i < REAPING_TRIES; i++, g_usleep(REAPING_WAIT_US)) {
        ProcText file;
        ProcStat stat;
        if (procfs_read(meter->stat_file, &file) && procfs_parse_stat(file.text, &stat) &&
            stat.wait_status)
            return stat.wait_status;
        PidfdInfo info = {.mask = PIDFD_HAS_EXIT};
        if (ioctl(meter->candidate->exit_fd, GET_PIDFD_INFO, &info) == 0 &&
            info.mask & PIDFD_HAS_EXIT)
            return info.wait_status;
    }
    return STATUS_UNKNOWN;
}

/* A JVM removes its counter file when it exits by itself, and also when it crashes. */
static gboolean left_counters_behind(const Candidate *candidate) {
    struct stat file;
    return fstat(candidate->counters_fd, &file) == 0 && file.st_nlink > 0;
}

static gboolean was_signalled(int status) {
    return status != STATUS_UNKNOWN && WIFSIGNALED(status);
}

static gboolean is_to_blame(const ExitCause *cause, int status, Meter *meter,
                            const Unanswered *request) {
    if (request->asked == ASKED_NOTHING ||
        (request->closed_us && monotonic_us(meter->clock) - request->closed_us > DYING_US))
        return FALSE;
    /* A JVM that cannot start its listener exits with 1, as does a crash without a core dump. */
    gboolean failed = status != STATUS_UNKNOWN && WIFEXITED(status) && WEXITSTATUS(status) == 1;
    if (request->asked == ASKED_TO_LISTEN)
        return failed || cause->details.abrupt;
    /* Our request only waited while the JVM wrote its heap dump. */
    if (cause->details.out_of_memory)
        return FALSE;

    gint64 safepoints = meter_read_safepoints(meter).count;
    gboolean had_begun = request->asked == ASKED_FOR_FILE || request->before.count < 0 ||
                         safepoints > request->before.count;
    if (cause->files.crash_log || (was_signalled(status) && WTERMSIG(status) != SIGKILL))
        return had_begun;
    /* A JVM that hangs for reasons of its own is often killed with our request still queued. */
    if (cause->details.abrupt)
        return !request->was_overdue ||
               (had_begun && meter->in_safepoint && !jvm_metrics_in_gc(meter->counters));
    return had_begun && (failed || status == STATUS_UNKNOWN) && !tasks_saw_shutdown(meter->tasks);
}

static char *describe(const ExitCause *cause, int status) {
    if (cause->files.crash_log)
        return g_strdup_printf("it crashed, and wrote %s", cause->files.crash_log);
    if (cause->details.oom_killed)
        return g_strdup("the kernel killed it for lack of memory");
    if (cause->details.out_of_memory)
        return g_strdup_printf("it ran out of memory, and wrote %s", cause->files.heap_dump);
    if (was_signalled(status))
        return g_strdup_printf("it was ended by signal %d (%s)", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
    if (status != STATUS_UNKNOWN)
        return g_strdup_printf("it exited with status %d", WEXITSTATUS(status));
    return g_strdup(cause->details.abrupt ? "it ended without shutting down" : "it exited");
}

void exit_cause_examine(ExitCause *cause, Meter *meter, const Unanswered *request) {
    JvmExit *details = &cause->details;
    details->time_ms = unix_ms(meter->clock);
    /* First, because the next JVM that starts removes the file. */
    gboolean left_counters = left_counters_behind(meter->candidate);
    gboolean saw_oom_kill = cgroup_saw_oom_kill(meter->cgroup);
    int status = read_wait_status(meter);
    cause->files = candidate_exit_files(meter->candidate);
    details->crash_log = cause->files.crash_log;
    details->heap_dump = cause->files.heap_dump;
    details->out_of_memory =
        details->heap_dump && cause->files.heap_dump_age_s <= DYING_AFTER_HEAP_DUMP_S;
    details->abrupt = details->crash_log || was_signalled(status) || left_counters;
    details->signal = was_signalled(status) ? WTERMSIG(status) : 0;
    details->oom_killed =
        saw_oom_kill && (status == STATUS_UNKNOWN ? details->abrupt : details->signal == SIGKILL);
    details->during_dump = is_to_blame(cause, status, meter, request);
    cause->text = describe(cause, status);
}

void exit_cause_clear(ExitCause *cause) {
    g_free(cause->files.crash_log);
    g_free(cause->files.heap_dump);
    g_free(cause->text);
}
