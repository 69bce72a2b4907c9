/* What a process's cgroups, of version 1 or 2, count: throttling, pressure, memory and OOM kills.
 */
#pragma once

#include "attach/broker/protocol.h"
#include "model/metric.h"
#include "util/clock.h"

typedef struct Cgroup Cgroup;

/* `membership` is the text of /proc/PID/cgroup, and `root` is where cgroups are mounted. */
Cgroup *cgroup_open(const Clock *clock, const char *root, const char *membership);
Cgroup *cgroup_of_process(const Clock *clock, int pid, const BrokerFacts *facts);
void cgroup_close(Cgroup *cgroup);

/* Sets the totals so far of METRIC_THROTTLED and of the three pressures. Pressure is the host's
 * where the cgroup has none of its own. Sets METRIC_CONTAINER_USED if memory has a limit. */
void cgroup_read(Cgroup *cgroup, gint64 values[METRIC_COUNT]);

/* Each is -1 without a limit. */
gint64 cgroup_memory_max(const Cgroup *cgroup);
gint64 cgroup_spare_tasks(const Cgroup *cgroup);

/* Whether the kernel has killed for lack of memory here in the last moments. */
gboolean cgroup_saw_oom_kill(Cgroup *cgroup);

/* For when the process has outlived the kills so far. */
void cgroup_forget_oom_kills(Cgroup *cgroup);
