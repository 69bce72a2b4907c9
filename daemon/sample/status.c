#include "sample/status.h"

const gint64 PAUSE_BOUNDS_US[PAUSE_BUCKETS] = {500,   1000,   2500,   5000,   10000,  25000,
                                               50000, 100000, 250000, 500000, 1000000};

void totals_add_pause(SamplingTotals *totals, gint64 pause_us) {
    int bucket = 0;
    while (bucket < PAUSE_BUCKETS && pause_us > PAUSE_BOUNDS_US[bucket])
        bucket++;
    totals->pauses[bucket]++;
    totals->total_pause_us += pause_us;
    totals->max_pause_us = MAX(totals->max_pause_us, pause_us);
}

const char *sampling_state_name(SamplingState state) {
    static const char *const NAMES[] = {
        [SAMPLING_STARTING] = "starting",   [SAMPLING_ON_TIME] = "sampling",
        [SAMPLING_STRETCHED] = "stretched", [SAMPLING_RESTING] = "resting",
        [SAMPLING_FAILING] = "failing",     [SAMPLING_PAUSED] = "paused",
        [SAMPLING_EXCLUDED] = "excluded",   [SAMPLING_REFUSED] = "refused",
    };
    return NAMES[state];
}

void jvm_status_add_dump(JvmStatus *status, const Dump *dump) {
    enum { SMOOTHING = 8 };
    status->totals.dumps++;
    status->totals.last_dump_ms = dump->time_ms;
    if (dump->taken_by == TAKEN_BY_MEMORY)
        status->totals.memory_reads++;
    else
        status->totals.last_pause_us = dump->pause_us;
    status->totals.unread_threads = dump->unread_threads;
    status->totals.threads = dump->threads->len;
    if (dump->after_gap)
        return;
    double weight = (double)dump->weight_ms, before = status->actual_interval_ms;
    status->actual_interval_ms = before > 0 ? before + (weight - before) / SMOOTHING : weight;
}

JvmStatus *jvm_status_copy(const JvmStatus *status) {
    JvmStatus *copy = g_memdup2(status, sizeof *status);
    copy->info = jvm_info_copy(status->info);
    copy->reason = g_strdup(status->reason);
    copy->virtual_threads_note = g_strdup(status->virtual_threads_note);
    copy->source_reason = g_strdup(status->source_reason);
    copy->waits_note = g_strdup(status->waits_note);
    return copy;
}

void jvm_status_free(JvmStatus *status) {
    jvm_info_free(status->info);
    g_free(status->reason);
    g_free(status->source_reason);
    g_free(status->waits_note);
    g_free(status->virtual_threads_note);
    g_free(status);
}

void shared_status_set(SharedStatus *shared, const JvmStatus *status) {
    JvmStatus *copy = jvm_status_copy(status);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shared->lock);
    g_clear_pointer(&shared->latest, jvm_status_free);
    shared->latest = copy;
}

JvmStatus *shared_status_get(SharedStatus *shared) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&shared->lock);
    return jvm_status_copy(shared->latest);
}

static void put_integer(json_t *json, const char *key, gboolean is_known, gint64 value) {
    json_object_set_new(json, key, is_known ? json_integer(value) : json_null());
}

json_t *jvm_status_to_json(const JvmStatus *status) {
    const JvmInfo *info = status->info;
    const SamplingTotals *totals = &status->totals;
    json_t *json = json_pack(
        "{ss si ss? ss? ss ss? sf sf sb ss?}", "service", info->service, "pid", info->pid, "user",
        info->user, "java_version", info->java_version, "state", sampling_state_name(status->state),
        "reason", status->reason, "pause_budget", status->pause_budget, "pause_share",
        status->pause_share, "hidden_virtual_threads", status->hides_virtual_threads,
        "virtual_threads_note", status->virtual_threads_note);
    put_integer(json, "interval_ms", TRUE, status->interval_ms);
    put_integer(json, "actual_interval_ms", status->actual_interval_ms > 0,
                (gint64)status->actual_interval_ms);
    put_integer(json, "virtual_interval_ms", status->virtual_interval_ms > 0,
                status->virtual_interval_ms);
    put_integer(json, "dumps", TRUE, totals->dumps);
    put_integer(json, "missed_dumps", TRUE, totals->missed_dumps);
    put_integer(json, "last_dump_ms", totals->dumps > 0, totals->last_dump_ms);
    put_integer(json, "threads", totals->dumps > 0, totals->threads);
    put_integer(json, "last_pause_us", totals->dumps > 0, totals->last_pause_us);
    put_integer(json, "max_pause_us", TRUE, totals->max_pause_us);
    put_integer(json, "total_pause_us", TRUE, totals->total_pause_us);
    put_integer(json, "open_findings", TRUE, status->open_findings);
    static const char *const SOURCES[] = {"dump", "memory", "both"};
    json_object_update_new(json, json_pack("{ss? ss?}", "source",
                                           totals->dumps ? SOURCES[status->source] : NULL,
                                           "source_reason", status->source_reason));
    json_object_update_new(json, json_pack("{ss?}", "waits_note", status->waits_note));
    put_integer(json, "memory_reads", TRUE, totals->memory_reads);
    put_integer(json, "unread_threads", totals->dumps > 0, totals->unread_threads);
    return json;
}
