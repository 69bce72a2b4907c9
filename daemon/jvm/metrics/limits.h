/* The limits that a JVM can run into. They seldom change, so the meter reads them seldom. */
#pragma once

#include "jvm/metrics/cgroup.h"
#include "model/jvm.h"
#include "parse/perfdata.h"

/* Sets the metrics that end in _MAX, but for the heap's, from the others in `values`. `process` is
 * the JVM's folder in /proc. */
void limits_read(int process, const JvmInfo *info, const PerfData *counters, const Cgroup *cgroup,
                 gint64 values[METRIC_COUNT]);
