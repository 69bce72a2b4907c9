/* Findings that were still true when we stopped looking. If one is true again as soon as we look,
 * it is the same finding. The list is a GPtrArray that owns its InterruptedFinding items. */
#pragma once

#include "model/finding.h"

void interrupted_add(GPtrArray *list, const Finding *finding);

/* Call it with the time of each observation. */
void interrupted_note_time(GPtrArray *list, gint64 time_ms);

/* Removes and gives the one that a new finding continues, or gives NULL. The new one must have
 * begun within `grace_ms` of our first look. */
InterruptedFinding *interrupted_take(GPtrArray *list, const Finding *finding, gint64 grace_ms);
