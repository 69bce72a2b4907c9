#include "jvm/metrics/meter.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "jvm/metrics/counters.h"
#include "jvm/metrics/limits.h"

#define LISTING_EVERY_MS (5 * SECOND_MS)
#define LIMITS_EVERY_MS (10 * SECOND_MS)
#define STUCK_MS (2 * SECOND_MS)

/* An idle VM thread wakes once a second. */
enum { BUSY_PERCENT = 10 };

/* Gives -1 if the pid has passed to another process. */
static int open_process(const Candidate *candidate) {
    g_autofree char *path = g_strdup_printf("/proc/%d", candidate->info->pid);
    int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    ProcText file;
    ProcStat stat;
    if (process < 0 ||
        (procfs_read_at(process, "stat", &file) && procfs_parse_stat(file.text, &stat) &&
         stat.start_ticks == candidate->facts.start_ticks))
        return process;
    close(process);
    return -1;
}

static Meter open_meter(const Clock *clock, const Candidate *candidate) {
    int process = open_process(candidate);
    Meter meter = {
        .clock = clock,
        .candidate = candidate,
        .process = process,
        .stat_file = openat(process, "stat", O_RDONLY | O_CLOEXEC),
        .status_file = openat(process, "status", O_RDONLY | O_CLOEXEC),
        .counters = perfdata_new(),
        .tasks = tasks_new(process, candidate->facts.in_pid_namespace),
        .cgroup = cgroup_of_process(clock, candidate->info->pid, &candidate->facts),
        .heap_after_gc = METRIC_UNKNOWN,
        .safepoints_begun = -1,
    };
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        meter.totals[metric] = METRIC_UNKNOWN;
    return meter;
}

static void close_meter(Meter *meter) {
    cgroup_close(meter->cgroup);
    tasks_free(meter->tasks);
    perfdata_free(meter->counters);
    const int files[] = {meter->process, meter->stat_file, meter->status_file};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (files[i] >= 0)
            close(files[i]);
}

Meter *meter_new(const Clock *clock, const Candidate *candidate) {
    Meter meter = open_meter(clock, candidate);
    return g_memdup2(&meter, sizeof meter);
}

void meter_free(Meter *meter) {
    close_meter(meter);
    g_free(meter);
}

void meter_reset(Meter *meter) {
    close_meter(meter);
    *meter = open_meter(meter->clock, meter->candidate);
}

/* The count rises when a safepoint begins, and the time when it ends. */
Safepoints meter_read_safepoints(Meter *meter) {
    perfdata_read(meter->counters, meter->candidate->counters_fd);
    Safepoints now = safepoints_read(meter->counters);
    gint64 ended = perfdata_number(meter->counters, "sun.rt.safepointTime");
    if (ended != meter->safepoints_ended)
        meter->in_safepoint = FALSE;
    else if (meter->safepoints_begun >= 0 && now.count > meter->safepoints_begun)
        meter->in_safepoint = TRUE;
    meter->safepoints_begun = now.count;
    meter->safepoints_ended = ended;
    return now;
}

gboolean meter_is_stopped(const Meter *meter) {
    return g_ascii_toupper(meter->stat.state) == 'T';
}

static gint64 list_descriptors(int folder) {
    char entries[16384] __attribute__((aligned(8)));
    gint64 count = 0;
    ssize_t length;
    lseek(folder, 0, SEEK_SET);
    while ((length = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (ssize_t offset = 0; offset < length;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + offset);
            count += entry->d_name[0] != '.';
            offset += entry->d_reclen;
        }
    }
    return length < 0 ? METRIC_UNKNOWN : count;
}

/* Since Linux 6.2 the folder's size is the count. Listing it is too costly for every tick. */
static gint64 count_descriptors(Meter *meter) {
    struct stat folder;
    if (fstatat(meter->process, "fd", &folder, 0) == 0 && folder.st_size > 0)
        return folder.st_size;
    gint64 now_ms = monotonic_ms(meter->clock);
    if (!meter->descriptors_at_ms || now_ms - meter->descriptors_at_ms >= LISTING_EVERY_MS) {
        meter->descriptors = list_descriptors(meter->candidate->descriptors_fd);
        meter->descriptors_at_ms = now_ms;
    }
    return meter->descriptors;
}

static gint64 process_cpu_us(const Meter *meter) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(meter->candidate->info->pid, &clock) != 0 ||
        clock_gettime(clock, &used) < 0)
        return METRIC_UNKNOWN;
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

static gint64 kilobytes(const ProcText *status, const char *key) {
    gint64 count = procfs_number(status->text, key);
    return count < 0 ? METRIC_UNKNOWN : count * 1024;
}

static void read_process(Meter *meter, gint64 *values) {
    ProcText file;
    meter->anonymous_bytes = METRIC_UNKNOWN;
    if (!procfs_read(meter->stat_file, &file) || !procfs_parse_stat(file.text, &meter->stat))
        return;
    values[METRIC_CPU] = process_cpu_us(meter);
    values[METRIC_MAJOR_FAULTS] = meter->stat.major_faults;
    values[METRIC_DESCRIPTORS] = count_descriptors(meter);
    procfs_read(meter->status_file, &file);
    values[METRIC_RSS] = kilobytes(&file, "VmRSS:");
    values[METRIC_SWAP] = kilobytes(&file, "VmSwap:");
    meter->anonymous_bytes = kilobytes(&file, "RssAnon:") + MAX(values[METRIC_SWAP], 0);
    values[METRIC_RUN_QUEUE_WAIT] = tasks_scan(meter->tasks, meter->stat.threads);
}

/* No counter has it, so it is read at the tick after a collection. A concurrent one may still be
 * under way then, and gets one tick more. */
static gint64 heap_after_gc(Meter *meter, const gint64 *totals) {
    gint64 surviving = jvm_metrics_surviving_bytes(meter->candidate->info->collector, totals);
    gboolean collected = totals[METRIC_GCS] > MAX(meter->totals[METRIC_GCS], 0);
    if (collected)
        meter->heap_after_gc = surviving;
    else if (meter->just_collected)
        meter->heap_after_gc = MIN(meter->heap_after_gc, surviving);
    meter->just_collected = collected;
    return meter->heap_after_gc;
}

/* If one safepoint ends and the next sticks between two reads, the counters look as if both had
 * ended. Then only the VM thread tells: it is at work, yet none of its operations ends. */
static void follow_vm_thread(Meter *meter, gint64 span_ms) {
    gint64 busy_us = tasks_vm_thread_busy_us(meter->tasks);
    gint64 done = perfdata_number(meter->counters, "sun.threads.vmOperationTime");
    gboolean is_busy = (busy_us - meter->vm_thread.busy_us) * 100 > span_ms * 1000 * BUSY_PERCENT;
    gboolean is_stuck = is_busy && done >= 0 && done == meter->vm_thread.done;
    meter->vm_thread =
        (VmThread){busy_us, done, is_stuck ? meter->vm_thread.stuck_ms + span_ms : 0};
}

gboolean meter_is_stuck_in_safepoint(const Meter *meter) {
    return meter->in_safepoint || meter->vm_thread.stuck_ms >= STUCK_MS;
}

static void follow_cpu(Meter *meter, gint64 cpu_us, gint64 span_ms) {
    enum { FADING_MS = 5000 };
    double cores = (double)cpu_us / 1000 / (double)MAX(span_ms, 1);
    meter->busiest = MAX(cores, meter->busiest * exp(-(double)span_ms / FADING_MS));
}

gboolean meter_is_busy(const Meter *meter) {
    return meter->busiest > 0.03;
}

void meter_tick(Meter *meter, gint64 own_pause_us, Tick *tick) {
    gint64 totals[METRIC_COUNT];
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        totals[metric] = METRIC_UNKNOWN;
    cgroup_read(meter->cgroup, totals);
    read_process(meter, totals);
    meter_read_safepoints(meter);
    jvm_metrics_read(meter->counters, meter->candidate->info->collector, totals);
    totals[METRIC_HEAP_AFTER_GC] = heap_after_gc(meter, totals);
    jvm_metrics_forget_stale(meter->counters, meter->candidate->info->collector,
                             meter->just_collected, totals);
    footprint_estimate(&meter->footprint, meter->candidate->info->collector, meter->anonymous_bytes,
                       totals);
    if (monotonic_ms(meter->clock) >= meter->limits_due_ms) {
        limits_read(meter->process, meter->candidate->info, meter->counters, meter->cgroup, totals);
        meter->limits_due_ms = monotonic_ms(meter->clock) + LIMITS_EVERY_MS;
    }

    gint64 *values = tick->values;
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        gint64 before = METRICS[metric].is_counter ? meter->totals[metric] : 0;
        gboolean is_known = before >= 0 && totals[metric] >= before;
        values[metric] = is_known ? totals[metric] - before : METRIC_UNKNOWN;
        meter->totals[metric] = totals[metric];
    }
    if (jvm_metrics_marks_uncounted(meter->counters, meter->candidate->info->collector, totals))
        values[METRIC_OLD_GCS] = values[METRIC_GCS];
    follow_vm_thread(meter, tick->weight_ms);
    follow_cpu(meter, values[METRIC_CPU] - own_pause_us, tick->weight_ms);
    values[METRIC_DUMP_PAUSE] = own_pause_us;
    if (values[METRIC_GC_PAUSE] > 0 && !collector_times_are_pauses(meter->counters))
        values[METRIC_GC_PAUSE] =
            MIN(values[METRIC_GC_PAUSE], MAX(values[METRIC_SAFEPOINT_TIME] - own_pause_us, 0));
}
