#include "jvm/discovery/advice.h"

#include <stdlib.h>
#include <string.h>

#include "attach/broker/versions.h"
#include "parse/perfdata.h"

enum { DEFAULT_DEPTH = 1024, MANY_THREADS = 1000, LITTLE_MEMORY = 64 * 1024 * 1024 };

static const Advice SAFEPOINT_BIAS = {
    "safepoint-bias",
    "its compiled counted loops have no safepoint, so a dump waits for such a loop to end, with "
    "the other threads stopped, and then blames its caller",
    "use G1, ZGC or Shenandoah on JDK 11 or later, or add -XX:+UseCountedLoopSafepoints (with "
    "-XX:LoopStripMiningIter=1000 from JDK 11)"};
static const Advice SLOW_SAFEPOINTS = {
    "safepoint-bias",
    "its compiled counted loops have no safepoint, so a dump waits for such a loop to end, with "
    "the other threads stopped. jstrata reads its running threads from memory, so it sees the loop",
    "set source = memory, or use G1, ZGC or Shenandoah on JDK 11 or later"};
static const Advice INLINED_LOOPS = {
    "inlined-loops",
    "a loop that the compiler has inlined can be charged to the method that it was inlined into",
    "add -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"};
static const Advice NO_COUNTERS = {
    "no-counters",
    "it has no counter file, so heap and GC figures are missing, and pauses are overestimated, "
    "which stretches the interval",
    "drop -XX:+PerfDisableSharedMem and -XX:-UsePerfData, give its uid a passwd entry, and keep "
    "cleaners off /tmp/hsperfdata_*"};
static const Advice SHALLOW_STACKS = {
    "shallow-stacks", "-XX:MaxJavaStackTraceDepth cuts the outermost frames off its deep stacks",
    "drop that flag, or raise it to 1024"};
static const Advice DEEP_STACKS = {
    "deep-stacks", "-XX:MaxJavaStackTraceDepth lets a runaway recursion make every dump slow",
    "drop that flag, or lower it to 1024"};
static const Advice MANY = {"many-threads",
                            "it has over 1,000 threads, so each dump stops it for tens of "
                            "milliseconds and the budget stretches the interval",
                            "shrink its pools, or set its interval and pause-budget"};
static const Advice SIGNAL_HISTOGRAM = {
    "histogram-on-signal",
    "with -XX:+PrintClassHistogram, a signal that races with another tool's forces a full GC",
    "add -XX:+StartAttachListener, which makes the signal unnecessary"};
static const Advice NO_REPAIR = {"reduced-signals",
                                 "under -Xrs its attach socket cannot be restored once deleted",
                                 "keep cleaners off /tmp/.java_pid*"};
static const Advice TIGHT_MEMORY = {
    "little-memory", "it is within 64 MiB of its memory limit, and dumps stop when it gets closer",
    "raise the limit, or lower -Xmx"};
static const Advice HIDDEN_CGROUPS = {
    "hidden-cgroups",
    "jstrata's container does not show it this JVM's cgroups, so it cannot check the pod's limits, "
    "and may miss CPU throttling and OOM kills",
    "mount the host's /sys/fs/cgroup at /host/sys/fs/cgroup in jstrata's container"};
static const Advice UNSAFE_JDK = {"unsafe-jdk",
                                  "virtual-threads = true has no effect on it: its memory is not "
                                  "read, and jstrata dumps virtual threads only on JDK 21 to "
                                  "24, because that can crash JDK 25 (JDK-8364343)",
                                  NULL};

static gboolean has_biased_loops(const JvmInfo *info) {
    if (jvm_info_option(info, "-XX:+UseCountedLoopSafepoints") || jvm_info_option(info, "-Xint"))
        return FALSE;
    return jvm_info_option(info, "-XX:-UseCountedLoopSafepoints") ||
           (info->java_version && g_str_has_prefix(info->java_version, "1.")) ||
           g_strv_contains((const char *[]){"Serial", "Parallel", "CMS", NULL},
                           info->collector ? info->collector : "");
}

GPtrArray *advice_for(const Candidate *candidate, const ServiceSettings *service,
                      const ReaderTrial *memory) {
    const JvmInfo *info = candidate->info;
    g_autoptr(PerfData) counters = perfdata_new();
    perfdata_read(counters, candidate->counters_fd);
    const char *depth_text = jvm_info_option(info, "-XX:MaxJavaStackTraceDepth=");
    long depth = depth_text ? strtol(depth_text, NULL, 10) : DEFAULT_DEPTH;
    gboolean sees_loops = has_biased_loops(info) && memory->can_sample_running;
    gboolean reads_running =
        sees_loops || (memory->can_sample_running && service->source == SOURCE_CHOICE_MEMORY);
    const struct {
        gboolean applies;
        const Advice *advice;
    } checks[] = {
        {has_biased_loops(info) && !memory->can_sample_running, &SAFEPOINT_BIAS},
        {sees_loops && service->source != SOURCE_CHOICE_MEMORY, &SLOW_SAFEPOINTS},
        {reads_running && !memory->knows_inlined_loops, &INLINED_LOOPS},
        {candidate->counters_fd < 0, &NO_COUNTERS},
        {depth > 0 && depth < DEFAULT_DEPTH, &SHALLOW_STACKS},
        {depth <= 0 || depth > DEFAULT_DEPTH, &DEEP_STACKS},
        {perfdata_number(counters, "java.threads.live") > MANY_THREADS &&
             !memory->can_sample_running,
         &MANY},
        {jvm_info_option(info, "-XX:+PrintClassHistogram") && !candidate->facts.is_listening,
         &SIGNAL_HISTOGRAM},
        {jvm_info_option(info, "-Xrs") || jvm_info_option(info, "-XX:+ReduceSignalUsage"),
         &NO_REPAIR},
        {candidate->facts.memory_headroom < LITTLE_MEMORY, &TIGHT_MEMORY},
        {candidate->facts.cgroups_are_hidden, &HIDDEN_CGROUPS},
        {service->virtual_threads && !memory->can_read &&
             strtol(info->java_version ?: "", NULL, 10) >= 21 &&
             !can_dump_virtual_threads(info->java_version),
         &UNSAFE_JDK},
    };
    GPtrArray *found = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        if (checks[i].applies)
            g_ptr_array_add(found, (gpointer)checks[i].advice);
    }
    return found;
}
