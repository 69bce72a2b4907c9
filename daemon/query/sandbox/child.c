#include "query/sandbox/child.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "query/sandbox/limits.h"
#include "util/error.h"

enum { CHECK_EVERY_MS = 100 };

struct QueryChild {
    GPid pid; /* 0 once it has been reaped */
    int output_fd;
    GString *unread; /* what came after the header */
    json_t *header;
    guint64 bytes_left;
    char *temporary_folder; /* NULL if none could be made; few queries need one */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryChild, query_child_free)

static void end_with_parent(G_GNUC_UNUSED gpointer data) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static gboolean spawn(QueryChild *child, const json_t *job, gint64 memory_bytes, GError **error) {
    g_autoptr(json_t) input =
        json_pack("{sO sI ss?}", "job", job, "memory_bytes", (json_int_t)memory_bytes,
                  "temporary_folder", child->temporary_folder);
    g_autofree char *text = json_dumps(input, JSON_COMPACT);
    int input_fd = memfd_create("query", MFD_CLOEXEC);
    const char *argv[] = {"/proc/self/exe", "jstrata", QUERY_CHILD_COMMAND, NULL};
    g_autoptr(GError) cause = NULL;
    gboolean started = text && input_fd >= 0 && pwrite(input_fd, text, strlen(text), 0) >= 0 &&
                       g_spawn_async_with_pipes_and_fds(
                           NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
                           end_with_parent, NULL, input_fd, -1, -1, NULL, NULL, 0, &child->pid,
                           NULL, &child->output_fd, NULL, &cause);
    if (!started)
        (void)fail(error, ERROR_UNAVAILABLE, "cannot start a process for the query: %s",
                   cause ? cause->message : g_strerror(errno));
    if (input_fd >= 0)
        close(input_fd);
    return started;
}

static int reap(QueryChild *child) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    child->pid = 0;
    return status;
}

static gboolean explain_death(QueryChild *child, GError **error) {
    int status = reap(child);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return fail(error, ERROR_REFUSED,
                    "the query was killed, probably because memory ran out; choose a shorter range "
                    "or fewer JVMs");
    if (WIFSIGNALED(status))
        return fail(error, ERROR_FAILED, "the query's process ended with signal %d (%s)",
                    WTERMSIG(status), g_strsignal(WTERMSIG(status)));
    return fail(error, ERROR_FAILED, "the query's process exited with %d; see jstrata's log",
                WEXITSTATUS(status));
}

static gssize read_output(QueryChild *child, char *buffer, gsize size) {
    if (poll(&(struct pollfd){child->output_fd, POLLIN, 0}, 1, CHECK_EVERY_MS) <= 0)
        return 0;
    gssize count = TEMP_FAILURE_RETRY(read(child->output_fd, buffer, size));
    return count > 0 ? count : -1;
}

static char *read_line(QueryChild *child, KeepWaiting keep_waiting, gpointer data, GError **error) {
    const char *end;
    while (!(end = memchr(child->unread->str, '\n', child->unread->len))) {
        char bytes[16384];
        gssize count = read_output(child, bytes, sizeof bytes);
        if (count < 0 ? !explain_death(child, error) : !keep_waiting(data, error))
            return NULL;
        g_string_append_len(child->unread, bytes, count);
    }
    char *line = g_strndup(child->unread->str, end - child->unread->str);
    g_string_erase(child->unread, 0, end - child->unread->str + 1);
    return line;
}

static gboolean parse_header(QueryChild *child, const char *line, GError **error) {
    if (g_str_has_prefix(line, LIMIT_MESSAGE_PREFIX))
        return fail(error, ERROR_REFUSED, "%s", line + strlen(LIMIT_MESSAGE_PREFIX));
    child->header = json_loads(line, 0, NULL);
    if (!child->header)
        return fail(error, ERROR_FAILED, "the query's process wrote no header");
    const char *message;
    int code;
    if (json_unpack(child->header, "{ss si}", "error", &message, "code", &code) == 0)
        return fail(error, code, "%s", message);
    child->bytes_left = query_child_body_bytes(child);
    return TRUE;
}

QueryChild *query_child_run(const json_t *job, gint64 memory_bytes, KeepWaiting keep_waiting,
                            gpointer data, GError **error) {
    g_autoptr(QueryChild) child = g_new(QueryChild, 1);
    *child = (QueryChild){.output_fd = -1,
                          .unread = g_string_new(NULL),
                          .temporary_folder = g_dir_make_tmp("jstrata-query-XXXXXX", NULL)};
    if (!spawn(child, job, memory_bytes, error))
        return NULL;
    g_autofree char *line = read_line(child, keep_waiting, data, error);
    return line && parse_header(child, line, error) ? g_steal_pointer(&child) : NULL;
}

json_t *query_child_header(const QueryChild *child) {
    return child->header;
}

guint64 query_child_body_bytes(const QueryChild *child) {
    return json_integer_value(json_object_get(child->header, "body_bytes"));
}

gssize query_child_read(QueryChild *child, char *buffer, gsize size) {
    gssize count = (gssize)MIN(size, child->unread->len);
    memcpy(buffer, child->unread->str, count);
    g_string_erase(child->unread, 0, count);
    if (!count)
        count = read_output(child, buffer, size);
    child->bytes_left -= MAX(count, 0);
    return count;
}

static void remove_tree(const char *path) {
    g_autoptr(GDir) folder = g_remove(path) == 0 ? NULL : g_dir_open(path, 0, NULL);
    if (!folder)
        return;
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *inside = g_build_filename(path, name, NULL);
        remove_tree(inside);
    }
    g_rmdir(path);
}

void query_child_free(QueryChild *child) {
    /* One that has written everything is exiting, and a sanitizer may be checking it for leaks. */
    if (child->pid && (!child->header || child->bytes_left))
        kill(child->pid, SIGKILL);
    if (child->output_fd >= 0)
        close(child->output_fd);
    if (child->pid)
        reap(child);
    if (child->temporary_folder)
        remove_tree(child->temporary_folder);
    g_free(child->temporary_folder);
    g_string_free(child->unread, TRUE);
    json_decref(child->header);
    g_free(child);
}
