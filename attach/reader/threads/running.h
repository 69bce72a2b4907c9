/* Platform threads that are running Java code. They have no anchor, so the kernel samples them. */
#pragma once

#include "attach/reader/threads/sample.h"

typedef struct Running Running;

Running *running_new(void);
void running_free(Running *running);

/* Has the thread sampled the next time that it is on a CPU. */
void running_add(Running *running, Sample *sample, Thread *thread);

/* Waits for those samples, as long as the patience lasts. A thread keeps OUTCOME_RUNNING if none
 * came, or none that could be walked. */
void running_collect(Running *running, Sample *sample);

/* Before the thread is freed. */
void running_forget(Running *running, const Thread *thread);
