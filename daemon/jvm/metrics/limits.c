#include "jvm/metrics/limits.h"

#include "parse/procfs.h"
#include "util/units.h"

static gint64 size_option(const JvmInfo *info, const char *prefix) {
    const char *value = jvm_info_option(info, prefix);
    g_autofree char *text = value ? g_strndup(value, strcspn(value, "\n")) : NULL;
    gint64 bytes;
    return text && parse_size(text, &bytes, NULL) && bytes > 0 ? bytes : METRIC_UNKNOWN;
}

/* Without the option, only the part of metaspace that holds the classes themselves has a limit. */
static gint64 metaspace_max(const JvmInfo *info, const PerfData *counters, gint64 used) {
    gint64 option = size_option(info, "-XX:MaxMetaspaceSize=");
    gint64 part = perfdata_number(counters, "sun.gc.compressedclassspace.used");
    gint64 part_max = perfdata_number(counters, "sun.gc.compressedclassspace.maxCapacity");
    if (option > 0 || used <= 0 || part <= 0 || part_max <= 0)
        return option;
    return (gint64)MIN((double)used * (double)part_max / (double)part, G_MAXINT64 / 2.0);
}

/* The kernel does not hold root to its limit of processes, which counts threads too. */
static gint64 spare_threads(int process, const ProcText *limits, const Cgroup *cgroup) {
    ProcText status;
    procfs_read_at(process, "status", &status);
    gint64 spare = cgroup_spare_tasks(cgroup);
    gint64 of_user = procfs_number(limits->text, "Max processes"); /* 0 for "unlimited" */
    if (of_user <= 0 || procfs_number(status.text, "Uid:") <= 0)
        return spare;
    of_user = MAX(of_user - procfs_number(status.text, "Threads:"), 0);
    return spare < 0 ? of_user : MIN(spare, of_user);
}

void limits_read(int process, const JvmInfo *info, const PerfData *counters, const Cgroup *cgroup,
                 gint64 values[METRIC_COUNT]) {
    values[METRIC_OLD_MAX] = perfdata_number(counters, "sun.gc.generation.1.maxCapacity");
    if (values[METRIC_OLD_MAX] <= 0)
        values[METRIC_OLD_MAX] = values[METRIC_HEAP_MAX];
    values[METRIC_METASPACE_MAX] = metaspace_max(info, counters, values[METRIC_METASPACE_USED]);
    gint64 direct = size_option(info, "-XX:MaxDirectMemorySize=");
    values[METRIC_DIRECT_MAX] = direct > 0 ? direct : values[METRIC_HEAP_MAX];
    values[METRIC_CONTAINER_MAX] = cgroup_memory_max(cgroup);

    ProcText limits;
    procfs_read_at(process, "limits", &limits);
    values[METRIC_DESCRIPTORS_MAX] = procfs_number(limits.text, "Max open files");
    gint64 spare = spare_threads(process, &limits, cgroup), threads = values[METRIC_THREADS];
    if (spare >= 0 && threads >= 0 && threads <= G_MAXINT64 - spare)
        values[METRIC_THREADS_MAX] = threads + spare;
}
