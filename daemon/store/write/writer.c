#include "store/write/writer.h"

#include <unistd.h>

#include "store/format/file.h"
#include "store/recovery/rebuild.h"
#include "store/retention/garbage.h"
#include "store/retention/retention.h"
#include "store/write/events.h"
#include "store/write/queue.h"
#include "store/write/recorder.h"
#include "store/write/rollup.h"
#include "store/write/stacks/intern.h"
#include "store/write/stacks/reclassify.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/thread.h"

/* A crash loses this much at most, and a commit costs as much as several dumps. */
#define COMMIT_EVERY_MS (2 * SECOND_MS)
/* A commit without samples can succeed where the next one with samples fails. */
#define DOUBT_MS MINUTE_MS
#define WARN_EVERY_MS (10 * MINUTE_MS)

/* In queued threads, of about 100 bytes each. An import leaves room for live JVMs. */
enum { BACKLOG_TO_WAKE = 5000, BACKLOG_TO_WAIT = 10000, BACKLOG_TO_DROP = 200000 };

typedef struct {
    gboolean done;
    GError *error;
} Outcome;

typedef struct {
    WriteFunc write;
    gpointer data;
    GDestroyNotify free_data;
    guint cost;
    Outcome *outcome; /* of a caller who waits for the commit */
} Job;

struct Writer {
    Store store; /* first, so that a job can find the writer */
    char *path;
    int lock_fd;
    GThread *thread;

    /* The writer thread's own */
    RetentionState *retention; /* NULL until retention is set */
    Retention limits;
    gboolean is_damaged;
    gint64 next_repair_ms;
    gboolean in_transaction;
    gboolean has_abandoned_segments;
    gboolean has_maintenance;
    gboolean is_reclassifying;
    Reclassification reclassification;
    gint64 committed_ms, committed_stack_bytes, warned_ms;
    gint64 failed_ms; /* of the last rollback, or 0 */
    gboolean has_warned;

    GMutex mutex; /* guards the rest */
    GCond has_work, has_progressed;
    GQueue jobs;
    guint backlog;
    gboolean stopping;
    char *trouble;
};

static void set_trouble(Writer *writer, const char *trouble) {
    gint64 now_ms = clock_monotonic_ms();
    if (trouble && !writer->has_warned && writer->retention &&
        (!writer->warned_ms || now_ms - writer->warned_ms > WARN_EVERY_MS)) {
        g_warning("samples cannot be stored until this is fixed: %s", trouble);
        writer->warned_ms = now_ms;
        writer->has_warned = TRUE;
    } else if (!trouble && writer->has_warned) {
        g_message("samples are being stored again");
        writer->has_warned = FALSE;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->mutex);
    g_free(writer->trouble);
    writer->trouble = g_strdup(trouble);
}

static void begin(Writer *writer) {
    if (writer->in_transaction)
        return;
    writer->in_transaction = TRUE;
    db_run(writer->store.db, "BEGIN IMMEDIATE");
    if (writer->has_abandoned_segments)
        rollup_close_abandoned(&writer->store);
    writer->has_abandoned_segments = FALSE;
}

static void roll_back(Writer *writer, const char *cause) {
    Store *store = &writer->store;
    db_forget_error(store->db);
    db_script(store->db, "ROLLBACK");
    db_forget_error(store->db);
    /* On a full disk, a WAL that has been copied in can be written over. */
    sqlite3_wal_checkpoint(db_connection(store->db), NULL);
    intern_forget(store);
    garbage_abandon(store);
    recorders_rolled_back(store, cause);
    writer->has_abandoned_segments = TRUE;
    writer->is_reclassifying = reclassify_is_due(store);
    writer->reclassification = (Reclassification){0};
    writer->has_maintenance = FALSE;
    writer->failed_ms = clock_monotonic_ms();
    store->last_dump_id = 0;
    set_trouble(writer, cause);
}

/* A commit succeeds even then, into a file that nobody will find. */
static const char *check_place(Store *store) {
    int has_moved = FALSE;
    sqlite3_file_control(db_connection(store->db), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    return has_moved ? "the store's file was deleted or replaced; restart jstrata" : NULL;
}

static gboolean commit(Writer *writer, GError **error) {
    Store *store = &writer->store;
    begin(writer);
    recorders_flush(store);
    store_flush(store);
    db_run(store->db, "COMMIT");
    writer->in_transaction = FALSE;
    writer->committed_stack_bytes = store->stack_bytes;
    __atomic_store_n(&writer->committed_ms, clock_monotonic_ms(), __ATOMIC_RELAXED);
    g_autoptr(GError) cause = NULL;
    if (!db_ok(store->db, &cause)) {
        writer->is_damaged |= cause->code == ERROR_DAMAGED;
        roll_back(writer, cause->message);
        g_propagate_error(error, g_steal_pointer(&cause));
        return FALSE;
    }
    recorders_committed(store);
    store->halted =
        writer->retention ? check_place(store) ?: retention_check_wal(writer->retention) : NULL;
    writer->has_maintenance = !store->halted;
    gboolean is_in_doubt = writer->failed_ms && !store->last_dump_id &&
                           writer->committed_ms < writer->failed_ms + DOUBT_MS;
    if (store->halted || !(is_in_doubt || writer->is_damaged))
        set_trouble(writer, store->halted);
    return TRUE;
}

/* One small step, in a transaction of its own, so that samples never wait long. */
static void do_maintenance(Writer *writer) {
    Store *store = &writer->store;
    int changes = sqlite3_total_changes(db_connection(store->db));
    gboolean more = writer->is_reclassifying;
    begin(writer);
    if (more)
        writer->is_reclassifying = reclassify_step(store, &writer->reclassification);
    if (writer->retention)
        more |= retention_step(writer->retention);
    if (more || changes != sqlite3_total_changes(db_connection(store->db))) {
        writer->has_maintenance = commit(writer, NULL) && more && !store->halted;
        return;
    }
    db_run(store->db, "COMMIT");
    writer->in_transaction = writer->has_maintenance = FALSE;
}

static gboolean repair_goes_on(gpointer data) {
    Writer *writer = data;
    __atomic_store_n(&writer->committed_ms, clock_monotonic_ms(), __ATOMIC_RELAXED);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->mutex);
    return !writer->stopping;
}

/* Between transactions. Open segments were dropped at the rollback, or are dropped here. */
static void repair(Writer *writer) {
    Store *store = &writer->store;
    g_autoptr(GError) error = NULL;
    sqlite3_db_config(db_connection(store->db), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    Db *db = store_repair(writer->path, (RebuildWatcher){repair_goes_on, writer}, &error)
                 ? store_file_connect(writer->path, &error)
                 : NULL;
    writer->next_repair_ms = clock_monotonic_ms() + (db ? 0 : MINUTE_MS);
    if (!db) {
        g_warning("%s", error->message);
        set_trouble(writer, error->message);
        return;
    }
    roll_back(writer, "the store was damaged");
    store_reconnect(store, db);
    retention_free(writer->retention);
    writer->retention = retention_new(store, writer->limits);
    writer->is_damaged = FALSE;
    writer->failed_ms = 0;
}

/* Jobs wait meanwhile, but not for long: someone may be waiting to pause the sampling. */
static void make_room(Writer *writer) {
    gint64 until_ms = clock_monotonic_ms() + COMMIT_EVERY_MS;
    while (writer->has_maintenance && !writer->in_transaction && writer->retention &&
           retention_is_urgent(writer->retention) && clock_monotonic_ms() < until_ms)
        do_maintenance(writer);
}

static void do_job(Writer *writer, Job *job) {
    begin(writer);
    if (job->write)
        job->write(&writer->store, job->data);
    if (job->free_data)
        job->free_data(job->data);
    if (job->outcome || !db_ok(writer->store.db, NULL))
        commit(writer, job->outcome ? &job->outcome->error : NULL);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->mutex);
    if (job->outcome)
        job->outcome->done = TRUE;
    writer->backlog -= job->cost;
    g_cond_broadcast(&writer->has_progressed);
    g_free(job);
}

/* All that are queued. None when it is time to commit, to do maintenance, or to stop. */
static GQueue take_jobs(Writer *writer, gboolean *stopped) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->mutex);
    gint64 until_ms = writer->committed_ms + COMMIT_EVERY_MS;
    while (!writer->jobs.length && !writer->stopping && !writer->has_maintenance &&
           g_cond_wait_until(&writer->has_work, &writer->mutex, until_ms * 1000))
        continue;
    *stopped = writer->stopping && !writer->jobs.length;
    GQueue jobs = writer->jobs;
    g_queue_init(&writer->jobs);
    return jobs;
}

/* A commit is on the disk twice for a while, so in a small store it must be small. */
static gboolean has_large_commit(const Writer *writer) {
    const Store *store = &writer->store;
    return store->stack_bytes - writer->committed_stack_bytes > store->most_segment_bytes;
}

static void commit_and_maintain(Writer *writer, gboolean is_idle) {
    if (clock_monotonic_ms() >= writer->committed_ms + COMMIT_EVERY_MS ||
        has_large_commit(writer) || (is_idle && writer->has_maintenance && writer->in_transaction))
        commit(writer, NULL);
    if (writer->has_maintenance && !writer->in_transaction)
        do_maintenance(writer);
    make_room(writer);
}

static gpointer serve(gpointer data) {
    Writer *writer = data;
    for (gboolean stopped = FALSE; !stopped;) {
        GQueue jobs = take_jobs(writer, &stopped);
        gboolean is_idle = !jobs.length;
        while (jobs.length) {
            do_job(writer, g_queue_pop_head(&jobs));
            if (jobs.length && has_large_commit(writer))
                commit_and_maintain(writer, FALSE);
        }
        commit_and_maintain(writer, is_idle);
        if (writer->is_damaged && writer->retention && !writer->in_transaction && !stopped &&
            clock_monotonic_ms() >= writer->next_repair_ms)
            repair(writer);
    }
    return NULL;
}

/* Nobody sees samples before their commit, so they wait for it: waking costs more than writing. */
static void push(Writer *writer, Job job, gboolean can_wait) {
    writer->backlog += job.cost;
    g_queue_push_tail(&writer->jobs, g_memdup2(&job, sizeof job));
    if (!can_wait || writer->backlog > BACKLOG_TO_WAKE)
        g_cond_signal(&writer->has_work);
}

gboolean writer_enqueue(Writer *writer, WhenBehind when_behind, guint cost, WriteFunc write,
                        gpointer data, GDestroyNotify free_data) {
    g_mutex_lock(&writer->mutex);
    while (when_behind == WHEN_BEHIND_WAIT && writer->backlog > BACKLOG_TO_WAIT)
        g_cond_wait(&writer->has_progressed, &writer->mutex);
    gboolean accepted = when_behind != WHEN_BEHIND_DROP || writer->backlog <= BACKLOG_TO_DROP;
    if (accepted)
        push(writer, (Job){write, data, free_data, cost, NULL}, when_behind == WHEN_BEHIND_DROP);
    g_mutex_unlock(&writer->mutex);
    if (!accepted && free_data)
        free_data(data);
    return accepted;
}

gboolean writer_post(Writer *writer, WriteFunc write, gpointer data, GDestroyNotify free_data) {
    return writer_enqueue(writer, WHEN_BEHIND_DROP, 100, write, data, free_data);
}

gboolean writer_call(Writer *writer, WriteFunc write, gpointer data, GError **error) {
    Outcome outcome = {0};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->mutex);
    push(writer, (Job){.write = write, .data = data, .outcome = &outcome}, FALSE);
    while (!outcome.done)
        g_cond_wait(&writer->has_progressed, &writer->mutex);
    if (!outcome.error)
        return TRUE;
    g_propagate_error(error, outcome.error);
    return FALSE;
}

gint64 writer_quiet_ms(Writer *writer) {
    return clock_monotonic_ms() - __atomic_load_n(&writer->committed_ms, __ATOMIC_RELAXED);
}

char *writer_trouble(Writer *writer) {
    if (writer_quiet_ms(writer) > MINUTE_MS)
        return g_strdup("a write to the store has not ended for over a minute");
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&writer->mutex);
    return g_strdup(writer->trouble);
}

static void use_rules(Store *store, gpointer rules) {
    Writer *writer = (Writer *)store;
    g_clear_pointer(&store->rules, rules_unref);
    store->rules = rules;
    writer->is_reclassifying = reclassify_is_due(store);
    writer->reclassification = (Reclassification){0};
    writer->has_maintenance = TRUE;
}

void writer_set_rules(Writer *writer, Rules *rules) {
    writer_enqueue(writer, WHEN_BEHIND_ADD, 1, use_rules, rules_ref(rules), NULL);
}

static void use_retention(Store *store, gpointer limits) {
    Writer *writer = (Writer *)store;
    g_clear_pointer(&writer->retention, retention_free);
    writer->limits = *(Retention *)limits;
    writer->retention = retention_new(store, writer->limits);
    writer->has_maintenance = TRUE;
}

void writer_set_retention(Writer *writer, Retention retention) {
    writer_enqueue(writer, WHEN_BEHIND_ADD, 1, use_retention,
                   g_memdup2(&retention, sizeof retention), g_free);
}

typedef struct {
    gint64 time_ms, ended_ms;
    char *strings[4]; /* kind, text, service */
} HostEvent;

static void write_host_event(Store *store, gpointer data) {
    const HostEvent *event = data;
    events_add(store->db, event->strings[2], event->time_ms, event->ended_ms, event->strings[0],
               event->strings[1]);
}

static void host_event_free(gpointer data) {
    HostEvent *event = data;
    for (char **string = event->strings; *string; string++)
        g_free(*string);
    g_free(event);
}

void writer_add_event(Writer *writer, const char *service, gint64 time_ms, gint64 ended_ms,
                      const char *kind, const char *text) {
    HostEvent event = {
        time_ms, ended_ms, {g_strdup(kind), g_utf8_make_valid(text, -1), g_strdup(service)}};
    writer_post(writer, write_host_event, g_memdup2(&event, sizeof event), host_event_free);
}

static void end_abandoned_findings(Store *store, G_GNUC_UNUSED gpointer data) {
    findings_end_abandoned(store->db);
}

Writer *writer_open(const char *path, Rules *rules, GError **error) {
    int lock_fd;
    Db *db = store_open_for_writing(path, &lock_fd, error);
    if (!db)
        return NULL;
    Writer *writer = g_new0(Writer, 1);
    store_init(&writer->store, db);
    writer->store.recorders = g_ptr_array_new_with_free_func(recorder_free);
    writer->path = g_strdup(path);
    writer->lock_fd = lock_fd;
    writer->committed_ms = clock_monotonic_ms() - COMMIT_EVERY_MS;
    writer->has_abandoned_segments = TRUE;
    use_rules(&writer->store, rules ? rules_ref(rules) : NULL);
    writer->thread = thread_start("writer", serve, writer, error);
    if (!writer->thread) {
        writer_close(writer, NULL);
        return NULL;
    }
    writer_post(writer, end_abandoned_findings, NULL, NULL);
    return writer;
}

const char *writer_path(const Writer *writer) {
    return writer->path;
}

gboolean writer_close(Writer *writer, GError **error) {
    g_mutex_lock(&writer->mutex);
    writer->stopping = TRUE;
    g_cond_signal(&writer->has_work);
    g_mutex_unlock(&writer->mutex);
    g_clear_pointer(&writer->thread, g_thread_join);

    gboolean committed = commit(writer, error);
    /* A daemon goes on at its next start; after a short command nobody would. */
    while (!writer->retention && writer->has_maintenance)
        do_maintenance(writer);

    Store *store = &writer->store;
    g_clear_pointer(&writer->retention, retention_free);
    garbage_abandon(store);
    g_ptr_array_unref(store->recorders);
    store_clear(store);
    close(writer->lock_fd);
    g_free(writer->trouble);
    g_free(writer->path);
    g_free(writer);
    return committed;
}
