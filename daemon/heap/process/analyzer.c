#include "heap/process/analyzer.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap/process/child.h"
#include "util/error.h"

struct Analyzer {
    GPid pid;
    int channel;
    FILE *lines; /* owns `channel` */
    GMutex lock; /* held from a request to its answer */
};

Analyzer *analyzer_new(int fd, GError **error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_null(error, ERROR_UNAVAILABLE, "cannot start the analysis: %s",
                         g_strerror(errno));
    const char *argv[] = {"/proc/self/exe", "jstrata", HEAP_CHILD_COMMAND, NULL};
    GPid pid;
    gboolean has_started = g_spawn_async_with_pipes_and_fds(
        NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO, NULL, NULL, fd,
        ends[1], -1, NULL, NULL, 0, &pid, NULL, NULL, NULL, error);
    close(ends[1]);
    if (!has_started) {
        close(ends[0]);
        return NULL;
    }
    Analyzer *analyzer = g_atomic_rc_box_new0(Analyzer);
    *analyzer = (Analyzer){.pid = pid, .channel = ends[0], .lines = fdopen(ends[0], "r")};
    return analyzer;
}

Analyzer *analyzer_ref(Analyzer *analyzer) {
    return g_atomic_rc_box_acquire(analyzer);
}

static void analyzer_clear(gpointer data) {
    Analyzer *analyzer = data;
    analyzer_end(analyzer);
    (void)fclose(analyzer->lines);
    TEMP_FAILURE_RETRY(waitpid(analyzer->pid, NULL, 0));
    g_mutex_clear(&analyzer->lock);
}

void analyzer_unref(Analyzer *analyzer) {
    g_atomic_rc_box_release_full(analyzer, analyzer_clear);
}

void analyzer_end(Analyzer *analyzer) {
    shutdown(analyzer->channel, SHUT_RDWR);
    /* This fails if it has become another user. It then ends because of the socket. */
    kill(analyzer->pid, SIGKILL);
}

gboolean analyzer_has_ended(const Analyzer *analyzer, int timeout_ms) {
    struct pollfd end = {.fd = analyzer->channel, .events = POLLRDHUP};
    return TEMP_FAILURE_RETRY(poll(&end, 1, timeout_ms)) != 0;
}

static json_t *explain_end(const Analyzer *analyzer, GError **error) {
    siginfo_t end = {0};
    TEMP_FAILURE_RETRY(waitid(P_PID, analyzer->pid, &end, WEXITED | WNOWAIT));
    if (end.si_code == CLD_EXITED)
        return fail_null(error, ERROR_FAILED, "the analysis has ended, with status %d",
                         end.si_status);
    return fail_null(error, ERROR_FAILED, "the analysis was ended by signal %d (%s)%s",
                     end.si_status, g_strsignal(end.si_status),
                     end.si_status == SIGKILL ? ", probably because memory ran out" : "");
}

static json_t *read_message(Analyzer *analyzer) {
    g_autofree char *line = NULL;
    return getline(&line, &(size_t){0}, analyzer->lines) > 0 ? json_loads(line, 0, NULL) : NULL;
}

/* Takes over `request`. */
static json_t *exchange(Analyzer *analyzer, json_t *request, HprofProgress on_progress,
                        gpointer data, GError **error) {
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&analyzer->lock);
    send(analyzer->channel, text, strlen(text), MSG_NOSIGNAL);
    for (;;) {
        g_autoptr(json_t) message = read_message(analyzer);
        const char *words;
        double share;
        int code;
        if (json_unpack(message, "{ss si}", "error", &words, "code", &code) == 0)
            return fail_null(error, code, "%s", words);
        if (json_object_get(message, "answer"))
            return json_incref(json_object_get(message, "answer"));
        if (!on_progress || json_unpack(message, "{ss sF}", "stage", &words, "share", &share) != 0)
            break;
        on_progress(data, words, share);
    }
    analyzer_end(analyzer);
    return explain_end(analyzer, error);
}

json_t *analyzer_run(Analyzer *analyzer, gboolean in_background, HprofProgress on_progress,
                     gpointer data, GError **error) {
    return exchange(analyzer, json_pack("{sb}", "in_background", in_background), on_progress, data,
                    error);
}

json_t *analyzer_ask(Analyzer *analyzer, const char *class, const char *object, guint limit,
                     GError **error) {
    return exchange(analyzer,
                    json_pack("{ss* ss* si}", "class", class, "object", object, "limit", limit),
                    NULL, NULL, error);
}
