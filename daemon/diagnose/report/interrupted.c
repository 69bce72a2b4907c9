#include "diagnose/report/interrupted.h"

#include "diagnose/findings/kinds.h"
#include "util/clock.h"

enum { MAX_FINDINGS = 256 };

/* Over a longer break, any trouble but a deadlock may have ended and come back. */
#define LONGEST_BREAK_MS (10 * MINUTE_MS)

void interrupted_add(GPtrArray *list, const Finding *finding) {
    InterruptedFinding copy = {g_strdup(finding->key),
                               g_strdup(finding->kind),
                               {finding->subjects[0], finding->subjects[1]},
                               finding->started_ms,
                               finding->seen_ms,
                               0};
    if (list->len >= MAX_FINDINGS)
        g_ptr_array_remove_index(list, 0);
    g_ptr_array_add(list, g_memdup2(&copy, sizeof copy));
}

void interrupted_note_time(GPtrArray *list, gint64 time_ms) {
    for (guint i = 0; i < list->len; i++) {
        InterruptedFinding *finding = list->pdata[i];
        finding->resumed_ms = finding->resumed_ms ?: time_ms;
    }
}

static gboolean continues(const Finding *finding, const InterruptedFinding *old, gint64 grace_ms) {
    gint64 break_ms = old->resumed_ms - old->seen_ms;
    return g_str_equal(old->kind, finding->kind) &&
           (old->subjects[0] == finding->subjects[0] ||
            (old->subjects[1] && old->subjects[1] == finding->subjects[1])) &&
           finding->started_ms <= old->resumed_ms + grace_ms && break_ms >= 0 &&
           (break_ms <= LONGEST_BREAK_MS || g_str_equal(old->kind, KIND_NAMES[KIND_DEADLOCK]));
}

InterruptedFinding *interrupted_take(GPtrArray *list, const Finding *finding, gint64 grace_ms) {
    for (guint i = list->len; i-- > 0;) {
        if (continues(finding, list->pdata[i], grace_ms))
            return g_ptr_array_steal_index(list, i);
    }
    return NULL;
}
