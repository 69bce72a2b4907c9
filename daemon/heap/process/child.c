#include "heap/process/child.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "heap/memory_guard.h"
#include "heap/report/browse.h"
#include "heap/report/report.h"
#include "util/clock.h"
#include "util/privileges.h"

enum {
    CHANNEL = STDOUT_FILENO,
    PROGRESS_EVERY_MS = 200,
    /* In the background, what is kept for questions, and for how long after the last. */
    RESTING_BYTES = 32 << 20,
    RESTING_MS = 15 * 60 * 1000,
};

/* Takes over `message`. */
static void say(json_t *message) {
    flockfile(stdout);
    json_dumpf(message, stdout, JSON_COMPACT);
    (void)putchar('\n');
    (void)fflush(stdout);
    funlockfile(stdout);
    json_decref(message);
}

static void say_error(const GError *error) {
    g_autofree char *text = g_utf8_make_valid(error->message, -1);
    say(json_pack("{ss si}", "error", text, "code", error->code));
}

static void exit_with(G_GNUC_UNUSED gpointer data, const GError *error) {
    say_error(error);
    _exit(EXIT_FAILURE);
}

static void say_progress(gpointer due_ms, const char *stage, double share) {
    if (share > 0 && clock_monotonic_ms() < *(gint64 *)due_ms)
        return;
    *(gint64 *)due_ms = clock_monotonic_ms() + PROGRESS_EVERY_MS;
    say(json_pack("{ss sf}", "stage", stage, "share", share));
}

/* A stage can take minutes without a word. */
static gpointer exit_when_abandoned(G_GNUC_UNUSED gpointer unused) {
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = CHANNEL, .events = POLLRDHUP}, 1, -1));
    _exit(EXIT_SUCCESS);
}

/* NULL if nothing comes in time. */
static json_t *await_request(int timeout_ms) {
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){CHANNEL, POLLIN, 0}, 1, timeout_ms)) <= 0)
        return NULL;
    return json_loadfd(CHANNEL, JSON_DISABLE_EOF_CHECK, NULL);
}

/* Of this thread only, so that the two that end the process still run at once. The idle class for
 * disks is not used, as a busy host would never let it finish. */
static void lower_priority(void) {
    enum { LOWEST_NICE = 19, IOPRIO_OF_THREAD = 1, LAST_OF_BEST_EFFORT = 2 << 13 | 7 };
    setpriority(PRIO_PROCESS, 0, LOWEST_NICE);
    syscall(SYS_ioprio_set, IOPRIO_OF_THREAD, 0, LAST_OF_BEST_EFFORT);
}

static void answer(Heap *heap, const json_t *question) {
    const char *object = json_string_value(json_object_get(question, "object"));
    const char *class = json_string_value(json_object_get(question, "class"));
    guint limit = json_integer_value(json_object_get(question, "limit"));
    g_autoptr(GError) error = NULL;
    json_t *found = class    ? browse_class(heap, class, limit, &error)
                    : object ? browse_object(heap, object, limit, &error)
                             : browse_top(heap, limit);
    if (found)
        say(json_pack("{so}", "answer", found));
    else
        say_error(error);
}

gboolean heap_child_main(GError **error) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    g_autoptr(TemporaryFile) for_unpacking = temporary_file_new(temporary_folder_on_disk());
    g_autoptr(TemporaryFile) for_paging = temporary_file_new(temporary_folder_on_disk());
    memory_guard_volunteer();
    if (!privileges_drop((RunAs){0}, error))
        return FALSE;
    /* A core file would have the heap's secrets. */
    prctl(PR_SET_DUMPABLE, 0);
    g_autoptr(json_t) start = await_request(-1);
    if (!start)
        return TRUE;
    gboolean in_background = json_is_true(json_object_get(start, "in_background"));
    g_thread_unref(g_thread_new("channel", exit_when_abandoned, NULL));
    memory_guard_start(exit_with, NULL);
    if (in_background)
        lower_priority();

    const HeapOptions options = {.for_unpacking = for_unpacking,
                                 .for_paging = for_paging,
                                 .on_progress = say_progress,
                                 .on_failure = exit_with,
                                 .data = &(gint64){0}};
    GError *cause = NULL;
    g_autoptr(Heap) heap = heap_analyze(STDIN_FILENO, &options, &cause);
    if (!heap)
        exit_with(NULL, cause);
    say(json_pack("{so}", "answer", heap_summary(heap)));
    if (in_background)
        pager_shrink(heap->pager, RESTING_BYTES);
    for (json_t *question; (question = await_request(in_background ? RESTING_MS : -1));
         json_decref(question))
        answer(heap, question);
    return TRUE;
}
