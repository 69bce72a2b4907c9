/* The kernel's view of a JVM's threads: their CPU time, their waits for a CPU, and their state. */
#pragma once

#include "model/dump.h"

typedef struct Tasks Tasks;

/* `process` is the open folder /proc/PID, which must outlast it. */
Tasks *tasks_new(int process, gboolean in_pid_namespace);
void tasks_free(Tasks *tasks);

/* Reads every task, of which the kernel says there are `count`. Gives the time that they have
 * waited for a CPU in all the scans so far, or -1 if the kernel does not count that. */
gint64 tasks_scan(Tasks *tasks, gint64 count);

/* Call it between a scan and a dump: the dump's safepoint puts running threads to sleep. */
void tasks_read_states(Tasks *tasks);

/* Adds the kernel's state to runnable threads, and CPU time where the JVM printed none. */
void tasks_annotate(Tasks *tasks, Dump *dump);

/* As of the last scan. `jvm_tid` is as the JVM sees it. */
gboolean tasks_has_thread(const Tasks *tasks, gint64 jvm_tid);

/* The thread's id in our pid namespace, or 0. */
int tasks_outer_tid(const Tasks *tasks, const Thread *thread);

/* Whether the thread had not run between a sample with that total and its own. */
static inline gboolean tasks_is_same_cpu(gint64 total_cpu_us, const Thread *thread) {
    enum { ROUNDING_US = 6 }; /* a dump prints hundredths of a millisecond */
    return total_cpu_us >= 0 && ABS(total_cpu_us - thread->total_cpu_us) <= ROUNDING_US;
}

/* Whether the kernel says enough for the three functions below to give TRUE. */
gboolean tasks_have_exact_times(const Tasks *tasks);

/* Whether a thread of an annotated dump has not run since. FALSE if the kernel does not say. */
gboolean tasks_stood_still(const Tasks *tasks, const Thread *thread);

/* The same, and it has not been woken either. The kernel counts CPU time only now and then, so a
 * thread that runs can seem to stand still for some milliseconds. */
gboolean tasks_slept_since_dump(const Tasks *tasks, const Thread *thread);
gboolean tasks_slept_since_scan(const Tasks *tasks, const Thread *thread);

/* Roughly how long the thread that runs safepoints has been at work, as of the last scan. */
gint64 tasks_vm_thread_busy_us(const Tasks *tasks);

/* The name of the thread that most probably ran Java code through the last two scans, which were
 * `span_us` apart; or NULL. Names come from `last_dump`, which may be NULL. Free it. */
char *tasks_find_running_thread(const Tasks *tasks, gint64 span_us, const Dump *last_dump);

/* Whether the JVM has started the thread that handles SIGTERM, SIGINT or SIGHUP. */
gboolean tasks_saw_shutdown(const Tasks *tasks);
