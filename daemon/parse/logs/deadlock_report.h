/* The threads that the JVM's report of deadlocks names. People paste that report alone, or after
 * only some of the threads, so it can be all that there is of them. */
#pragma once

#include "util/span.h"

#define DEADLOCK_OPENING "Found one Java-level deadlock"
#define DEADLOCK_STACKS_OPENING "Java stack information for the threads listed above"

typedef struct DeadlockReport DeadlockReport;

DeadlockReport *deadlock_report_new(void);
void deadlock_report_free(DeadlockReport *report);

/* The line is trimmed. */
void deadlock_report_add(DeadlockReport *report, Span line);

/* Appends, as threads of a dump, those whose names' hashes are not in `known`. Gives their number.
 */
guint deadlock_report_write_threads(const DeadlockReport *report, GHashTable *known, GString *out);
