/* Learns from each dump where a thread rests between its pieces of work. */
#pragma once

#include "diagnose/threads/tracker.h"

/* The thread's `still` streak is about to end. */
void routine_end_stay(Tracker *tracker, TrackedThread *thread, gboolean has_left);

/* Applies what has been learned to the thread's classification, and notes where it is now. */
void routine_follow(Tracker *tracker, TrackedThread *thread, gboolean has_moved);

/* Whether the thread keeps coming back to a place other than its present one. */
gboolean routine_is_away(const Tracker *tracker, const TrackedThread *thread);

/* The longest that a stay at its present place is known to have lasted, or 0. */
gint64 routine_longest_stay_ms(const Tracker *tracker, const TrackedThread *thread);

/* After the findings of a dump: a thread that has waited at one place for `patience_ms`, with
 * nothing waiting behind it, is at home there. One that a finding blames is not. */
void routine_learn(Tracker *tracker, gint64 patience_ms);
