/* Makes an analysis give way to the JVMs, which may grow while it runs. */
#pragma once

#include "heap/paged.h"

/* Makes this process the first that the kernel kills. Call it before privileges are dropped. */
void memory_guard_volunteer(void);

/* Starts a thread that calls `on_shortage` when most of the memory that is free now has gone. */
void memory_guard_start(PagerFailure on_shortage, gpointer data);
