#include "heap/process/background.h"

#include "heap/process/open_dumps.h"
#include "store/write/heap_summaries.h"
#include "util/error.h"

typedef enum { RUNNING, DONE, FAILED, CANCELLED } State;

typedef struct {
    Writer *writer;
    JvmInfo *jvm;
    char *dump_id;
    GThread *thread;

    /* Under `lock` */
    Analyzer *analyzer; /* NULL once it has ended */
    State state;
    char *stage, *error;
    double share;
    gint64 summary_id;
} Job;

static GMutex lock;
static GMutex replacing; /* held while `latest` is ended or started; taken before `lock` */
static Job *latest;

static void note_progress(gpointer data, const char *stage, double share) {
    Job *job = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_free(job->stage);
    job->stage = g_strdup(stage);
    job->share = share;
}

static void note_outcome(Job *job, gint64 summary_id, const GError *error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (summary_id) {
        job->state = DONE;
        job->summary_id = summary_id;
    } else if (job->state == RUNNING) {
        job->state = FAILED;
        job->error = g_utf8_make_valid(error->message, -1);
        g_warning("cannot analyse the heap dump of %s: %s", job->jvm->service, job->error);
    }
}

static gint64 analyse_and_store(Job *job, GError **error) {
    g_autoptr(json_t) summary = analyzer_run(job->analyzer, TRUE, note_progress, job, error);
    return summary ? heap_summaries_store(job->writer, job->jvm, summary, error) : 0;
}

static gpointer run(gpointer data) {
    Job *job = data;
    g_autoptr(GError) error = NULL;
    gint64 summary_id = analyse_and_store(job, &error);
    if (summary_id)
        open_dumps_add(summary_id, job->analyzer);
    note_outcome(job, summary_id, error);
    if (summary_id && analyzer_has_ended(job->analyzer, -1))
        open_dumps_remove(summary_id);
    g_mutex_lock(&lock);
    Analyzer *ended = g_steal_pointer(&job->analyzer);
    g_mutex_unlock(&lock);
    analyzer_unref(ended);
    return NULL;
}

static void job_free(Job *job) {
    g_clear_pointer(&job->analyzer, analyzer_unref);
    jvm_info_free(job->jvm);
    g_free(job->dump_id);
    g_free(job->stage);
    g_free(job->error);
    g_free(job);
}

/* With `lock` held. */
static void end_process(Job *job) {
    job->state = job->state == RUNNING ? CANCELLED : job->state;
    if (job->analyzer)
        analyzer_end(job->analyzer);
}

static void end_latest(void) {
    g_mutex_lock(&lock);
    Job *job = g_steal_pointer(&latest);
    if (job)
        end_process(job);
    g_mutex_unlock(&lock);
    if (job) {
        g_thread_join(job->thread);
        job_free(job);
    }
}

static gboolean check_none_runs(GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return !latest || latest->state != RUNNING ||
           fail(error, ERROR_BUSY, "a heap dump of %s is being analysed; wait, or cancel that",
                latest->jvm->service);
}

gboolean background_analysis_start(Writer *writer, const JvmInfo *jvm, const char *dump_id, int fd,
                                   GError **error) {
    g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&replacing);
    if (!check_none_runs(error))
        return FALSE;
    end_latest();
    Job *job = g_new(Job, 1);
    *job = (Job){writer, jvm_info_copy(jvm), g_strdup(dump_id), .analyzer = analyzer_new(fd, error),
                 .stage = g_strdup("starting")};
    if (!job->analyzer || !(job->thread = g_thread_try_new("heap analysis", run, job, error))) {
        job_free(job);
        return FALSE;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    latest = job;
    return TRUE;
}

json_t *background_analysis_status(void) {
    static const char *const STATES[] = {"running", "done", "failed", "cancelled"};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!latest)
        return NULL;
    return json_pack("{ss ss ss ss sf so ss?}", "state", STATES[latest->state], "dump_id",
                     latest->dump_id, "service", latest->jvm->service, "stage", latest->stage,
                     "share", latest->share, "summary_id",
                     latest->summary_id ? json_integer(latest->summary_id) : json_null(), "error",
                     latest->error);
}

void background_analysis_cancel(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (latest && latest->state == RUNNING)
        end_process(latest);
}

void background_analysis_stop(void) {
    g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&replacing);
    end_latest();
}
