#include "sample/daemon.h"

#include <unistd.h>

#include "sample/downtime.h"
#include "sample/sampler.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"

#define SCAN_EVERY_US SECOND_US
#define WRITER_STUCK_MS (5 * MINUTE_MS) /* a restart would only repeat a step that is slow */
#define LOCKED(daemon) g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&(daemon)->lock)

struct Daemon {
    SamplerContext context;
    gint64 started_ms;
    GRegex *match;
    GThread *finder; /* NULL when only chosen JVMs are sampled */

    GMutex lock;
    GCond stop;
    gboolean is_stopping;
    GPtrArray *samplers;
};

static Sampler *find_sampler(const Daemon *daemon, int pid) {
    for (guint i = daemon->samplers->len; i-- > 0;) {
        Sampler *sampler = daemon->samplers->pdata[i];
        if (sampler_pid(sampler) == pid && !sampler_has_ended(sampler))
            return sampler;
    }
    return NULL;
}

/* Takes over the candidate. */
static gboolean add_jvm(Daemon *daemon, Candidate *candidate, gboolean is_chosen, GError **error) {
    LOCKED(daemon);
    Sampler *known = find_sampler(daemon, candidate->info->pid);
    if (known && sampler_is_chosen(known)) {
        candidate_free(candidate);
        return TRUE;
    }
    Sampler *sampler = sampler_start(&daemon->context, candidate, is_chosen, error);
    if (sampler)
        g_ptr_array_add(daemon->samplers, sampler);
    return sampler != NULL;
}

static gboolean is_wanted(const Daemon *daemon, const Candidate *candidate) {
    if (candidate->exit_fd < 0)
        return FALSE;
    return !daemon->match || candidate_matches(candidate, daemon->match);
}

static void add_new_jvms(Daemon *daemon, Discovery *discovery) {
    g_autoptr(Settings) settings = shared_settings_get(&daemon->context.settings);
    g_autoptr(GPtrArray) found = discovery_scan(discovery, settings);
    for (guint i = found->len; i-- > 0;) {
        g_autoptr(GError) error = NULL;
        if (is_wanted(daemon, found->pdata[i]) &&
            !add_jvm(daemon, g_ptr_array_steal_index(found, i), FALSE, &error))
            g_warning("%s", error->message);
    }
}

static gboolean wait_for_next_scan(Daemon *daemon) {
    gint64 until_us = monotonic_us(&SYSTEM_CLOCK) + SCAN_EVERY_US;
    LOCKED(daemon);
    while (!daemon->is_stopping && g_cond_wait_until(&daemon->stop, &daemon->lock, until_us))
        continue;
    return !daemon->is_stopping;
}

static gpointer find_jvms(gpointer data) {
    Daemon *daemon = data;
    g_autoptr(Discovery) discovery = discovery_new(daemon->context.sessions.broker);
    do
        add_new_jvms(daemon, discovery);
    while (wait_for_next_scan(daemon));
    return NULL;
}

static gboolean is_paused(int pid, gpointer restrictions) {
    g_autofree char *why = restrictions_why_paused(restrictions, pid);
    return why != NULL;
}

Daemon *daemon_new(Broker *broker, Writer *writer, Settings *settings, Rules *rules) {
    Daemon *daemon = g_new0(Daemon, 1);
    daemon->context.sessions = (SessionContext){
        .clock = &SYSTEM_CLOCK,
        .broker = broker,
        .permits = settings_permits(settings),
        .writer = writer,
        .webhook = webhook_new(),
        .restrictions = restrictions_new(&SYSTEM_CLOCK, writer),
        .neighbours = neighbours_new(),
    };
    shared_settings_set(&daemon->context.settings, settings, rules);
    broker_set_paused_func(broker, is_paused, daemon->context.sessions.restrictions);
    daemon->started_ms = clock_now_ms();
    daemon->samplers = g_ptr_array_new();
    return daemon;
}

gboolean daemon_start(Daemon *daemon, GPtrArray *chosen, GRegex *match, GError **error) {
    const SessionContext *context = &daemon->context.sessions;
    if (!restrictions_load(context->restrictions, error))
        return FALSE;
    g_autoptr(Settings) settings = shared_settings_get(&daemon->context.settings);
    downtime_record_exits(context->writer, context->broker, settings);
    daemon->match = match ? g_regex_ref(match) : NULL;
    gboolean finds_more = match || !chosen->len;
    while (chosen->len)
        if (!add_jvm(daemon, g_ptr_array_steal_index(chosen, 0), TRUE, error))
            return FALSE;
    if (finds_more)
        daemon->finder = thread_start("finder", find_jvms, daemon, error);
    return !finds_more || daemon->finder;
}

static void wake_all(Daemon *daemon) {
    LOCKED(daemon);
    for (guint i = 0; i < daemon->samplers->len; i++)
        sampler_wake(daemon->samplers->pdata[i]);
}

gboolean daemon_configure(Daemon *daemon, Settings *settings, Rules *rules, const char *ui_url,
                          GError **error) {
    const SessionContext *context = &daemon->context.sessions;
    if (settings_permits(settings) & ~context->permits)
        g_warning("a costly operation that the configuration newly allows needs a restart");
    shared_settings_set(&daemon->context.settings, settings, rules);
    wake_all(daemon);
    return webhook_configure(context->webhook, settings, ui_url, error);
}

/* Freeing may wait, so it is done outside the lock. */
static void free_ended_samplers(Daemon *daemon) {
    g_autoptr(GPtrArray) ended = g_ptr_array_new_with_free_func((GDestroyNotify)sampler_free);
    LOCKED(daemon);
    for (guint i = daemon->samplers->len; i-- > 0;)
        if (sampler_has_ended(daemon->samplers->pdata[i]))
            g_ptr_array_add(ended, g_ptr_array_steal_index(daemon->samplers, i));
}

DaemonHealth daemon_step(Daemon *daemon, GError **error) {
    free_ended_samplers(daemon);
    LOCKED(daemon);
    guint stuck = 0, working = 0;
    for (guint i = 0; i < daemon->samplers->len; i++) {
        Sampler *sampler = daemon->samplers->pdata[i];
        g_autofree char *refusal = sampler_refusal(sampler);
        if (refusal) {
            g_set_error(error, JSTRATA_ERROR, ERROR_FAILED, "pid %d: %s", sampler_pid(sampler),
                        refusal);
            return DAEMON_FAILED;
        }
        SamplerHealth health = sampler_health(sampler);
        stuck += health == SAMPLER_STUCK;
        working += health == SAMPLER_WORKING;
    }
    if ((stuck && !working) || writer_quiet_ms(daemon->context.sessions.writer) > WRITER_STUCK_MS)
        return DAEMON_STUCK;
    return daemon->samplers->len || daemon->finder ? DAEMON_HEALTHY : DAEMON_DONE;
}

void daemon_stop(Daemon *daemon) {
    g_mutex_lock(&daemon->lock);
    daemon->is_stopping = TRUE;
    g_cond_signal(&daemon->stop);
    g_mutex_unlock(&daemon->lock);
    if (daemon->finder)
        g_thread_join(g_steal_pointer(&daemon->finder));
    LOCKED(daemon);
    for (guint i = 0; i < daemon->samplers->len; i++)
        sampler_stop(daemon->samplers->pdata[i]);
}

void daemon_free(Daemon *daemon) {
    daemon_stop(daemon);
    g_ptr_array_set_free_func(daemon->samplers, (GDestroyNotify)sampler_free);
    g_ptr_array_unref(daemon->samplers);
    webhook_free(daemon->context.sessions.webhook);
    broker_set_paused_func(daemon_broker(daemon), NULL, NULL);
    restrictions_free(daemon->context.sessions.restrictions);
    neighbours_free(daemon->context.sessions.neighbours);
    shared_settings_clear(&daemon->context.settings);
    g_clear_pointer(&daemon->match, g_regex_unref);
    g_free(daemon);
}

Broker *daemon_broker(Daemon *daemon) {
    return daemon->context.sessions.broker;
}

Writer *daemon_writer(Daemon *daemon) {
    return daemon->context.sessions.writer;
}

gint64 daemon_started_ms(Daemon *daemon) {
    return daemon->started_ms;
}

guint daemon_allowed(Daemon *daemon) {
    g_autoptr(Settings) settings = shared_settings_get(&daemon->context.settings);
    return settings_allowed(settings, daemon->context.sessions.permits);
}

static int by_service_and_pid(gconstpointer a, gconstpointer b) {
    const JvmInfo *first = (*(JvmStatus *const *)a)->info, *second = (*(JvmStatus *const *)b)->info;
    int order = strcmp(first->service, second->service);
    return order ? order : first->pid - second->pid;
}

GPtrArray *daemon_statuses(Daemon *daemon) {
    GPtrArray *statuses = g_ptr_array_new_with_free_func((GDestroyNotify)jvm_status_free);
    LOCKED(daemon);
    for (guint i = 0; i < daemon->samplers->len; i++)
        if (!sampler_has_ended(daemon->samplers->pdata[i]))
            g_ptr_array_add(statuses, sampler_status(daemon->samplers->pdata[i]));
    g_ptr_array_sort(statuses, by_service_and_pid);
    return statuses;
}

gboolean daemon_reload_pauses(Daemon *daemon, GError **error) {
    gboolean is_loaded = restrictions_load(daemon->context.sessions.restrictions, error);
    wake_all(daemon);
    return is_loaded;
}

void daemon_add_unstored_pause(Daemon *daemon, const Pause *pause) {
    restrictions_add_unstored(daemon->context.sessions.restrictions, pause);
    wake_all(daemon);
}

gboolean daemon_remove_unstored_pauses(Daemon *daemon, const char *service) {
    return restrictions_remove_unstored(daemon->context.sessions.restrictions, service);
}

gboolean daemon_find_jvm(Daemon *daemon, int pid, SampledJvm *jvm, GError **error) {
    LOCKED(daemon);
    Sampler *sampler = find_sampler(daemon, pid);
    if (!sampler)
        return fail(error, ERROR_NOT_FOUND, "pid %d is not a JVM that is being sampled", pid);
    return sampler_get_jvm(sampler, jvm, error);
}
