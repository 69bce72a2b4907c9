#include "jvm/metrics/tasks.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "parse/procfs.h"

/* Reading a kept descriptor takes a quarter of the time, but holds a page of kernel memory. */
enum { MOST_KEPT_FILES = 12000, AMPLE_OTHER_FILES = 8000 };
static int kept_files;

enum { VM_THREAD_NAP_US = 1000 };

typedef struct {
    int tid, jvm_tid;
    int times_fd, state_fd; /* -1 unless kept */
    gint64 cpu_us, wait_us, runs;
    gint64 active_us;      /* on a CPU or waiting for one, between the last two scans */
    KernelState state;     /* unknown again once it has run */
    gboolean was_runnable; /* in the last dump */
} Task;

struct Tasks {
    int process;
    gboolean in_pid_namespace;
    gboolean has_schedstat;
    int most_kept;
    GHashTable *by_tid; /* owns them */
    GHashTable *by_jvm_tid;
    gint64 wait_us;
    gboolean saw_shutdown;
    int vm_thread_tid;
};

static void close_kept(int fd) {
    if (fd < 0)
        return;
    close(fd);
    g_atomic_int_add(&kept_files, -1);
}

static void task_free(gpointer data) {
    Task *task = data;
    close_kept(task->times_fd);
    close_kept(task->state_fd);
    g_free(task);
}

static int most_kept_files(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t for_others = MIN(files.rlim_cur / 4 * 3, AMPLE_OTHER_FILES);
    return (int)MIN(files.rlim_cur - for_others, MOST_KEPT_FILES);
}

Tasks *tasks_new(int process, gboolean in_pid_namespace) {
    ProcText times;
    Tasks tasks = {
        .process = process,
        .in_pid_namespace = in_pid_namespace,
        .has_schedstat =
            procfs_read_at(process, "schedstat", &times) && !g_str_has_prefix(times.text, "0 0 0"),
        .most_kept = most_kept_files(),
        .by_tid = g_hash_table_new_full(NULL, NULL, NULL, task_free),
        .by_jvm_tid = g_hash_table_new(NULL, NULL),
    };
    return g_memdup2(&tasks, sizeof tasks);
}

void tasks_free(Tasks *tasks) {
    g_hash_table_unref(tasks->by_jvm_tid);
    g_hash_table_unref(tasks->by_tid);
    g_free(tasks);
}

static int open_file(const Tasks *tasks, const Task *task, const char *name) {
    char path[48];
    g_snprintf(path, sizeof path, "task/%d/%s", task->tid, name);
    return openat(tasks->process, path, O_RDONLY | O_CLOEXEC);
}

static gboolean read_file(const Tasks *tasks, const Task *task, const char *name, ProcText *file) {
    int fd = open_file(tasks, task, name);
    gboolean was_read = procfs_read(fd, file);
    if (fd >= 0)
        close(fd);
    return was_read;
}

/* Gives -1 once `most` are kept. */
static int keep_file(const Tasks *tasks, const Task *task, const char *name, int most) {
    int fd = g_atomic_int_get(&kept_files) < most ? open_file(tasks, task, name) : -1;
    if (fd >= 0)
        g_atomic_int_inc(&kept_files);
    return fd;
}

static gboolean read_kept(const Tasks *tasks, const Task *task, const char *name, int fd,
                          ProcText *file) {
    return fd >= 0 ? procfs_read(fd, file) : read_file(tasks, task, name, file);
}

static const char *times_file(const Tasks *tasks) {
    return tasks->has_schedstat ? "schedstat" : "stat";
}

/* FALSE if the task has ended. */
static gboolean read_times(Tasks *tasks, Task *task) {
    ProcText file;
    if (!read_kept(tasks, task, times_file(tasks), task->times_fd, &file))
        return FALSE;
    if (!tasks->has_schedstat) {
        ProcStat stat;
        if (procfs_parse_stat(file.text, &stat))
            task->cpu_us = stat.cpu_us;
        task->state = KERNEL_UNKNOWN;
        return TRUE;
    }
    char *cursor = file.text;
    gint64 cpu_us = strtoll(cursor, &cursor, 10) / 1000;
    gint64 wait_us = strtoll(cursor, &cursor, 10) / 1000;
    gint64 runs = strtoll(cursor, NULL, 10);
    if (runs != task->runs || task->state != KERNEL_ASLEEP)
        task->state = KERNEL_UNKNOWN;
    tasks->wait_us += MAX(wait_us - task->wait_us, 0);
    task->cpu_us = cpu_us;
    task->wait_us = wait_us;
    task->runs = runs;
    return TRUE;
}

static void read_state(const Tasks *tasks, Task *task) {
    ProcText file;
    ProcStat stat;
    if (task->state != KERNEL_UNKNOWN || !read_kept(tasks, task, "stat", task->state_fd, &file) ||
        !procfs_parse_stat(file.text, &stat))
        return;
    task->state = stat.state == 'R'   ? KERNEL_RUNNING
                  : stat.state == 'S' ? KERNEL_ASLEEP
                  : stat.state == 'D' ? KERNEL_DISK
                                      : KERNEL_UNKNOWN;
}

static gboolean handles_shutdown(const char *name) {
    return g_str_has_prefix(name, "SIGTERM handler") || g_str_has_prefix(name, "SIGINT handler") ||
           g_str_has_prefix(name, "SIGHUP handler");
}

static void add_task(Tasks *tasks, int tid) {
    Task *task = g_new(Task, 1);
    *task = (Task){.tid = tid, .jvm_tid = tid, .state_fd = -1, .was_runnable = TRUE};
    ProcText file;
    read_file(tasks, task, "comm", &file);
    tasks->saw_shutdown |= handles_shutdown(file.text);
    if (!tasks->vm_thread_tid && g_str_equal(file.text, "VM Thread\n"))
        tasks->vm_thread_tid = tid;
    if (tasks->in_pid_namespace && read_file(tasks, task, "status", &file))
        task->jvm_tid = (int)procfs_last_number(file.text, "NSpid:");
    task->times_fd = keep_file(tasks, task, times_file(tasks), tasks->most_kept);
    read_times(tasks, task);
    g_hash_table_insert(tasks->by_tid, GINT_TO_POINTER(tid), task);
    g_hash_table_insert(tasks->by_jvm_tid, GINT_TO_POINTER(task->jvm_tid), task);
}

static void add_new_tasks(Tasks *tasks) {
    int fd = openat(tasks->process, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int tid = (int)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && !g_hash_table_contains(tasks->by_tid, GINT_TO_POINTER(tid)))
            add_task(tasks, tid);
    }
    closedir(folder);
}

static gboolean read_or_forget(gpointer tid G_GNUC_UNUSED, gpointer value, gpointer data) {
    Tasks *tasks = data;
    Task *task = value;
    gint64 before_us = task->cpu_us + task->wait_us;
    if (read_times(tasks, task)) {
        task->active_us = task->cpu_us + task->wait_us - before_us;
        return FALSE;
    }
    if (g_hash_table_lookup(tasks->by_jvm_tid, GINT_TO_POINTER(task->jvm_tid)) == task)
        g_hash_table_remove(tasks->by_jvm_tid, GINT_TO_POINTER(task->jvm_tid));
    return TRUE;
}

gint64 tasks_scan(Tasks *tasks, gint64 count) {
    g_hash_table_foreach_remove(tasks->by_tid, read_or_forget, tasks);
    if (g_hash_table_size(tasks->by_tid) != count)
        add_new_tasks(tasks);
    return tasks->has_schedstat ? tasks->wait_us : -1;
}

/* The state is costly to read and tells something only of runnable threads. Those of the last dump
 * are the best guess at them; any other is read just after the dump. */
void tasks_read_states(Tasks *tasks) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, tasks->by_tid);
    for (Task *task; g_hash_table_iter_next(&each, NULL, (gpointer *)&task);) {
        if (task->was_runnable)
            read_state(tasks, task);
        task->was_runnable = FALSE;
    }
}

static KernelState state_at_dump(Tasks *tasks, Task *task, const Thread *thread) {
    /* Times are read more often, so they get most of the room. */
    if (task->state_fd < 0 && task->state == KERNEL_UNKNOWN)
        task->state_fd = keep_file(tasks, task, "stat", tasks->most_kept / 4);
    read_state(tasks, task);
    KernelState state = task->state;
    gboolean in_java = thread->stack && thread->stack->frames[0]->line != LINE_NATIVE;
    if (state != KERNEL_ASLEEP || !in_java)
        return state;
    /* Asleep in Java code is true only of a thread that has not run around the dump. */
    gint64 cpu_us = task->cpu_us;
    read_times(tasks, task);
    return task->cpu_us == cpu_us ? KERNEL_ASLEEP : KERNEL_RUNNING;
}

void tasks_annotate(Tasks *tasks, Dump *dump) {
    gboolean looked_for_new = FALSE;
    for (guint i = 0; i < dump->threads->len; i++) {
        Thread *thread = dump_thread(dump, i);
        gpointer tid = GINT_TO_POINTER(thread->os_tid);
        if (tid && !looked_for_new && !g_hash_table_contains(tasks->by_jvm_tid, tid)) {
            add_new_tasks(tasks);
            looked_for_new = TRUE;
        }
        Task *task = g_hash_table_lookup(tasks->by_jvm_tid, tid);
        if (!task)
            continue;
        if (thread->total_cpu_us < 0)
            thread->total_cpu_us = task->cpu_us;
        task->was_runnable = thread->state == STATE_RUNNABLE || thread->state == STATE_NONE;
        if (task->was_runnable && thread->kernel == KERNEL_UNKNOWN)
            thread->kernel = state_at_dump(tasks, task, thread);
    }
}

gboolean tasks_has_thread(const Tasks *tasks, gint64 jvm_tid) {
    return g_hash_table_contains(tasks->by_jvm_tid, GINT_TO_POINTER(jvm_tid));
}

int tasks_outer_tid(const Tasks *tasks, const Thread *thread) {
    const Task *task = g_hash_table_lookup(tasks->by_jvm_tid, GINT_TO_POINTER(thread->os_tid));
    return task ? task->tid : 0;
}

gboolean tasks_have_exact_times(const Tasks *tasks) {
    return tasks->has_schedstat;
}

gboolean tasks_stood_still(const Tasks *tasks, const Thread *thread) {
    const Task *task = g_hash_table_lookup(tasks->by_jvm_tid, GINT_TO_POINTER(thread->os_tid));
    ProcText file;
    return task && tasks->has_schedstat &&
           read_kept(tasks, task, "schedstat", task->times_fd, &file) &&
           tasks_is_same_cpu(strtoll(file.text, NULL, 10) / 1000, thread);
}

static gboolean is_asleep(const Tasks *tasks, const Task *task) {
    ProcText file;
    ProcStat stat;
    return task && read_kept(tasks, task, "stat", task->state_fd, &file) &&
           procfs_parse_stat(file.text, &stat) && stat.state != 'R';
}

gboolean tasks_slept_since_dump(const Tasks *tasks, const Thread *thread) {
    const Task *task = g_hash_table_lookup(tasks->by_jvm_tid, GINT_TO_POINTER(thread->os_tid));
    return is_asleep(tasks, task) && tasks_stood_still(tasks, thread);
}

/* It counts the turns on a CPU, since one can be too short to show in the CPU time. */
gboolean tasks_slept_since_scan(const Tasks *tasks, const Thread *thread) {
    const Task *task = g_hash_table_lookup(tasks->by_jvm_tid, GINT_TO_POINTER(thread->os_tid));
    ProcText file;
    return tasks->has_schedstat && is_asleep(tasks, task) &&
           tasks_is_same_cpu(task->cpu_us, thread) &&
           read_kept(tasks, task, "schedstat", task->times_fd, &file) &&
           strtoll(strrchr(file.text, ' ') ?: "", NULL, 10) == task->runs;
}

/* Waiting for threads to stop, it spins on JDK 8, and naps again and again on later ones. */
gint64 tasks_vm_thread_busy_us(const Tasks *tasks) {
    const Task *task = g_hash_table_lookup(tasks->by_tid, GINT_TO_POINTER(tasks->vm_thread_tid));
    return task ? task->cpu_us + task->runs * VM_THREAD_NAP_US : 0;
}

/* The JVM's own threads, and those in native code, run on during a safepoint without delaying it.
 */
static char *name_if_in_java(const Tasks *tasks, const Task *task, const Dump *dump) {
    for (guint i = 0; dump && i < dump->threads->len; i++) {
        const Thread *thread = dump_thread(dump, i);
        if (thread->os_tid != task->jvm_tid)
            continue;
        gboolean is_in_java = thread->stack && (thread->stack->frames[0]->line != LINE_NATIVE ||
                                                thread->kernel != KERNEL_RUNNING);
        return is_in_java ? g_strdup(thread->name) : NULL;
    }
    /* It is newer than the dump, so only the kernel has its name, or the first 15 bytes of it. */
    ProcText file;
    if (task->tid == tasks->vm_thread_tid || !read_file(tasks, task, "comm", &file) ||
        g_regex_match_simple("^(C[12] Compiler|GC Thread|G1 |Shenandoah|[XZ](Worker|Driver))",
                             file.text, G_REGEX_RAW, 0))
        return NULL;
    return g_utf8_make_valid(g_strchomp(file.text), -1);
}

char *tasks_find_running_thread(const Tasks *tasks, gint64 span_us, const Dump *last_dump) {
    char *name = NULL;
    gint64 most_us = span_us / 2;
    GHashTableIter each;
    g_hash_table_iter_init(&each, tasks->by_tid);
    for (const Task *task; g_hash_table_iter_next(&each, NULL, (gpointer *)&task);) {
        char *found = task->active_us > most_us ? name_if_in_java(tasks, task, last_dump) : NULL;
        if (found) {
            g_free(name);
            name = found;
            most_us = task->active_us;
        }
    }
    return name;
}

gboolean tasks_saw_shutdown(const Tasks *tasks) {
    return tasks->saw_shutdown;
}
