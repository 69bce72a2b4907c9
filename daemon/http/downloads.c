#include "http/downloads.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "operations/operation.h"
#include "operations/transfer.h"
#include "util/clock.h"
#include "util/error.h"

enum { KEEP_SECONDS = 300, MAX_WAITING = 2 };

/* Its thread owns it. */
typedef struct {
    char *id, *file_name;
    int fd;
    int pipe_fd; /* -1 until it is claimed */
    gint64 expires_ms;
    JvmInfo *jvm;
} Download;

static GMutex lock;
static GCond claimed;
static GSList *waiting;

static void download_free(Download *download) {
    close(download->fd);
    g_free(download->id);
    g_free(download->file_name);
    jvm_info_free(download->jvm);
    g_free(download);
}

static gboolean is_not_cancelled(G_GNUC_UNUSED gint64 bytes, G_GNUC_UNUSED gpointer data) {
    return !operations_cancelled();
}

static void await_claim(Download *download) {
    gint64 deadline_us = monotonic_us(&SYSTEM_CLOCK) + KEEP_SECONDS * G_TIME_SPAN_SECOND;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    while (download->pipe_fd < 0 && g_cond_wait_until(&claimed, &lock, deadline_us))
        continue;
    waiting = g_slist_remove(waiting, download);
}

static gpointer deliver(gpointer data) {
    Download *download = data;
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);

    await_claim(download);
    if (download->pipe_fd >= 0) {
        g_autoptr(GError) error = NULL;
        if (!transfer_file(download->fd, download->pipe_fd, TRUE, is_not_cancelled, NULL, &error))
            g_warning("the download of %s was interrupted: %s", download->file_name,
                      error->message);
        close(download->pipe_fd);
    }
    download_free(download);
    return NULL;
}

char *download_offer(int fd, const JvmInfo *jvm, const char *file_name, GError **error) {
    Download *download = g_new(Download, 1);
    *download = (Download){g_uuid_string_random(),
                           g_strdup(file_name),
                           fd,
                           -1,
                           clock_now_ms() + KEEP_SECONDS * SECOND_MS,
                           jvm_info_copy(jvm)};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GThread) thread = g_thread_try_new("download", deliver, download, &cause);
    if (!thread) {
        download_free(download);
        return fail_null(error, ERROR_UNAVAILABLE, "cannot offer the heap dump: %s",
                         cause->message);
    }
    waiting = g_slist_prepend(waiting, download);
    return g_strdup(download->id);
}

static int compare_id(gconstpointer download, gconstpointer id) {
    return g_strcmp0(((const Download *)download)->id, id);
}

static Download *find(const char *id, GError **error) {
    const GSList *found = g_slist_find_custom(waiting, id, compare_id);
    return found ? found->data
                 : fail_null(error, ERROR_NOT_FOUND,
                             "that heap dump has been fetched, or has expired; take another");
}

int download_borrow(const char *id, JvmInfo **jvm, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    const Download *download = find(id, error);
    if (!download)
        return -1;
    *jvm = jvm_info_copy(download->jvm);
    int fd = fcntl(download->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        (void)fail(error, ERROR_FAILED, "cannot read the heap dump: %s", g_strerror(errno));
    return fd;
}

int download_claim(const char *id, char **file_name, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    Download *download = find(id, error);
    int ends[2] = {-1, -1};
    if (!download)
        return -1;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        (void)fail(error, ERROR_FAILED, "cannot stream the heap dump: %s", g_strerror(errno));
    } else {
        *file_name = g_strdup(download->file_name);
        download->pipe_fd = ends[1];
        waiting = g_slist_remove(waiting, download);
        g_cond_broadcast(&claimed);
    }
    return ends[0];
}

json_t *downloads_list(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    json_t *list = json_array();
    for (const GSList *item = waiting; item; item = item->next) {
        const Download *download = item->data;
        struct stat status = {0};
        fstat(download->fd, &status);
        json_array_append_new(list, json_pack("{ss+ ss sI sI}", "url", DOWNLOAD_URL, download->id,
                                              "file_name", download->file_name, "size_bytes",
                                              (json_int_t)status.st_size, "expires_ms",
                                              (json_int_t)download->expires_ms));
    }
    return list;
}

gboolean downloads_are_full(void) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    return g_slist_length(waiting) >= MAX_WAITING;
}
