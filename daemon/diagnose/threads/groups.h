/* A group is a GPtrArray of threads, which it does not own. */
#pragma once

#include "diagnose/threads/tracker.h"

/* Gives 0 to leave the thread out. */
typedef guint64 (*GroupKey)(const TrackedThread *thread);

/* The groups of threads with equal keys, the largest first. It owns them. */
GPtrArray *group_split(const GPtrArray *group, GroupKey key);

/* The first of those, or an empty group. */
GPtrArray *group_largest(const GPtrArray *group, GroupKey key);

/* The episode that explains more than half of the group, or NULL. */
Episode *group_cause(const GPtrArray *group);

/* Marks those that nothing explains yet. */
void group_explain(const GPtrArray *group, Episode *episode);

guint64 by_stack(const TrackedThread *thread);
guint64 by_executor(const TrackedThread *thread);
guint64 by_wanted_lock(const TrackedThread *thread);

/* Equal for threads of which a sentence would say the same. */
guint64 by_occupation(const TrackedThread *thread);

static inline TrackedThread *first_of(const GPtrArray *group) {
    return group->pdata[0];
}
