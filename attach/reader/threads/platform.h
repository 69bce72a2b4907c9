/* The JVM's platform threads, from one sample to the next. */
#pragma once

#include "attach/reader/threads/sample.h"

typedef struct Platform Platform;

/* `ids` is NULL for a JVM in our own pid namespace. */
Platform *platform_new(TaskIds *ids);
void platform_free(Platform *platform);

/* Reads them, and lends them to sample->threads. */
void platform_read(Platform *platform, Sample *sample);

/* For when the stacks and class names that they point to are freed. */
void platform_forget_stacks(Platform *platform);
