/* What the kernel knows of the JVM's threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From the ids that a JVM in a pid namespace has for its threads, to ours. */
typedef struct TaskIds TaskIds;

/* Call it before confine(). */
TaskIds *task_ids_new(void);
void task_ids_begin_sample(TaskIds *ids);

typedef struct {
    int32_t tid; /* ours; 0 if it has not been found */
    int schedstat;
} Task;

#define TASK_NONE ((Task){.schedstat = -1})

/* `ids` is NULL for a JVM in our own pid namespace. */
Task task_open(TaskIds *ids, int32_t inner_tid);
void task_close(Task *task);

/* While it stays the same, the thread has not run. All zeros when unknown. */
typedef struct {
    uint64_t cpu_ns, turns;
} TaskProgress;

TaskProgress task_progress(const Task *task);

/* Where a thread has entered the kernel, and where it sleeps there. */
typedef struct {
    uint64_t sp, pc;
    char function[64]; /* "" if the kernel does not say */
} TaskSleep;

/* False if it is running, or if the kernel does not say. */
bool task_read_sleep(const Task *task, TaskSleep *sleep);

static inline bool task_stood_still(TaskProgress before, TaskProgress now) {
    return now.turns && now.turns == before.turns && now.cpu_ns == before.cpu_ns;
}
