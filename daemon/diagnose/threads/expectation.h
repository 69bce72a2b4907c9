/* Whether a wait is one that ought to end soon. */
#pragma once

#include "diagnose/threads/tracker.h"

/* By the facts, then by the thread's history, then by the structure of its stack. Many threads wait
 * for ever by design, so the answer is no unless one of these shows otherwise. */
gboolean thread_should_move(const Tracker *tracker, const TrackedThread *thread);

/* Whether it waits as the coordinator of a batch job does, for as long as others work. */
gboolean thread_may_coordinate(const TrackedThread *thread);
