#include "attach/reader/kernel/tasks.h"

#include <dirent.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/reader/kernel/confine.h"
#include "attach/reader/kernel/worker.h"

enum { SPARE_DESCRIPTORS = 64 }; /* for perf events and libraries */

struct TaskIds {
    DIR *listing;
    GHashTable *inner_ids, *outer_ids; /* each by the other */
    bool is_fresh;
};

TaskIds *task_ids_new(void) {
    WorkerAnswer answer;
    TaskIds *ids = g_new0(TaskIds, 1);
    ids->listing = fdopendir(worker_ask(WORKER_OPEN_TASKS, 0, &answer));
    ids->inner_ids = g_hash_table_new(NULL, NULL);
    ids->outer_ids = g_hash_table_new(NULL, NULL);
    return ids;
}

void task_ids_begin_sample(TaskIds *ids) {
    ids->is_fresh = false;
}

static void read_text(int fd, char *text, size_t size) {
    ssize_t length = fd < 0 ? 0 : pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
}

/* The last number of the line. A thread's name cannot forge one, as its line feeds are escaped. */
static int32_t read_inner_id(int32_t tid) {
    WorkerAnswer answer;
    char text[16384];
    int fd = worker_ask(WORKER_OPEN_STATUS, tid, &answer);
    read_text(fd, text, sizeof text);
    if (fd >= 0)
        close(fd);
    char *line = strstr(text, "\nNSpid:\t");
    if (!line)
        return 0;
    line[1 + strcspn(line + 1, "\n")] = '\0';
    return (int32_t)strtol(strrchr(line, '\t'), NULL, 10);
}

static void list_tasks(TaskIds *ids) {
    g_autoptr(GHashTable) known = g_steal_pointer(&ids->inner_ids);
    ids->inner_ids = g_hash_table_new(NULL, NULL);
    g_hash_table_remove_all(ids->outer_ids);
    rewinddir(ids->listing);
    for (struct dirent *entry; (entry = readdir(ids->listing));) {
        gpointer outer = GINT_TO_POINTER(strtol(entry->d_name, NULL, 10));
        gpointer inner = g_hash_table_lookup(known, outer);
        if (outer && (inner || (inner = GINT_TO_POINTER(read_inner_id(GPOINTER_TO_INT(outer)))))) {
            g_hash_table_insert(ids->inner_ids, outer, inner);
            g_hash_table_insert(ids->outer_ids, inner, outer);
        }
    }
}

/* A thread without one is walked in every sample. */
static int open_schedstat(int32_t tid) {
    WorkerAnswer answer;
    int fd = worker_ask(WORKER_OPEN_SCHEDSTAT, tid, &answer);
    if (fd < confine_descriptor_limit() - SPARE_DESCRIPTORS)
        return fd;
    close(fd);
    return -1;
}

Task task_open(TaskIds *ids, int32_t inner_tid) {
    if (ids && ids->listing && !ids->is_fresh) {
        list_tasks(ids);
        ids->is_fresh = true;
    }
    int32_t tid =
        ids ? GPOINTER_TO_INT(g_hash_table_lookup(ids->outer_ids, GINT_TO_POINTER(inner_tid)))
            : inner_tid;
    return tid > 0 ? (Task){tid, open_schedstat(tid)} : TASK_NONE;
}

void task_close(Task *task) {
    if (task->schedstat >= 0)
        close(task->schedstat);
    *task = TASK_NONE;
}

/* Nanoseconds on a CPU, nanoseconds waiting for one, and turns on one. */
TaskProgress task_progress(const Task *task) {
    char text[96], *rest;
    read_text(task->schedstat, text, sizeof text);
    uint64_t cpu_ns = strtoull(text, &rest, 10);
    (void)strtoull(rest, &rest, 10);
    return (TaskProgress){cpu_ns, strtoull(rest, NULL, 10)};
}

/* The system call's number and arguments, and then sp and pc; or "running". */
bool task_read_sleep(const Task *task, TaskSleep *sleep) {
    WorkerAnswer answer;
    worker_ask(WORKER_READ_SYSCALL, task->tid, &answer);
    g_auto(GStrv) words = g_strsplit(answer.text, " ", -1);
    guint count = g_strv_length(words);
    if (count < 3)
        return false;
    sleep->sp = strtoull(words[count - 2], NULL, 16);
    sleep->pc = strtoull(words[count - 1], NULL, 16);
    worker_ask(WORKER_READ_WCHAN, task->tid, &answer);
    answer.text[strcspn(answer.text, ".")] = '\0'; /* as in poll_schedule_timeout.constprop.0 */
    g_strlcpy(sleep->function, g_str_equal(answer.text, "0") ? "" : answer.text,
              sizeof sleep->function);
    return true;
}
