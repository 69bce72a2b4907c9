#include "jvm/metrics/counters.h"

#include "jvm/metrics/safepoints.h"

#define EDEN "sun.gc.generation.0.space.0."
#define SURVIVOR_0 "sun.gc.generation.0.space.1."
#define SURVIVOR_1 "sun.gc.generation.0.space.2."
#define OLD "sun.gc.generation.1.space.0."

enum { FULL_COLLECTOR = 1 };

/* Unknown only if both are. Counters are the JVM's to write, so they may be anything. */
static gint64 plus(gint64 a, gint64 b) {
    return a < 0 ? b : a + CLAMP(b, 0, G_MAXINT64 - a);
}

static gint64 sum(const PerfData *counters, const char *first, const char *second) {
    return plus(perfdata_number(counters, first), perfdata_number(counters, second));
}

static gboolean is_concurrent(const char *collector) {
    return g_strcmp0(collector, "ZGC") == 0 || g_strcmp0(collector, "Shenandoah") == 0;
}

static void read_heap(const PerfData *counters, const char *collector, gint64 *values) {
    values[METRIC_EDEN_USED] = perfdata_number(counters, EDEN "used");
    values[METRIC_SURVIVOR_USED] = sum(counters, SURVIVOR_0 "used", SURVIVOR_1 "used");
    values[METRIC_OLD_USED] = perfdata_number(counters, OLD "used");
    values[METRIC_HEAP_USED] =
        plus(plus(values[METRIC_EDEN_USED], values[METRIC_SURVIVOR_USED]), values[METRIC_OLD_USED]);
    values[METRIC_HEAP_COMMITTED] =
        plus(sum(counters, EDEN "capacity", OLD "capacity"),
             sum(counters, SURVIVOR_0 "capacity", SURVIVOR_1 "capacity"));

    /* Where the heap is made of regions, either generation may grow to fill it. */
    gint64 young = perfdata_number(counters, "sun.gc.generation.0.maxCapacity");
    gint64 old = perfdata_number(counters, "sun.gc.generation.1.maxCapacity");
    gboolean has_regions = is_concurrent(collector) || g_strcmp0(collector, "G1") == 0;
    values[METRIC_HEAP_MAX] = has_regions ? MAX(young, old) : plus(young, old);

    /* It reads 0 until the first collection. */
    gint64 metaspace = perfdata_number(counters, "sun.gc.metaspace.used");
    values[METRIC_METASPACE_USED] = metaspace > 0 ? metaspace : METRIC_UNKNOWN;
}

/* ZGC sets its `used` counters only in its pauses. So do Serial and Parallel since JDK-8241678
 * (JDK 25) removed the task that sampled them, and with it the counter sun.os.hrt.ticks. */
static gboolean is_use_set_only_by_gc(const PerfData *counters, const char *collector) {
    gboolean needs_sampling =
        g_strcmp0(collector, "Serial") == 0 || g_strcmp0(collector, "Parallel") == 0;
    return g_strcmp0(collector, "ZGC") == 0 ||
           (needs_sampling && perfdata_number(counters, "sun.os.hrt.ticks") < 0);
}

static void read_collections(const PerfData *counters, const char *collector, gint64 *values) {
    values[METRIC_GCS] = values[METRIC_GC_PAUSE] = METRIC_UNKNOWN;
    for (int i = 0; i < COLLECTOR_COUNT; i++) {
        values[METRIC_GCS] = plus(values[METRIC_GCS], collector_number(counters, i, "invocations"));
        values[METRIC_GC_PAUSE] = plus(values[METRIC_GC_PAUSE], collector_us(counters, i, "time"));
    }
    gboolean has_full = !is_concurrent(collector);
    values[METRIC_FULL_GCS] =
        has_full ? collector_number(counters, FULL_COLLECTOR, "invocations") : METRIC_UNKNOWN;
    values[METRIC_FULL_GC_PAUSE] =
        has_full ? collector_us(counters, FULL_COLLECTOR, "time") : METRIC_UNKNOWN;
    /* In every collector that has generations, the first counter is that of the young one. */
    values[METRIC_OLD_GCS] = METRIC_UNKNOWN;
    for (int i = FULL_COLLECTOR; i < COLLECTOR_COUNT; i++)
        values[METRIC_OLD_GCS] =
            plus(values[METRIC_OLD_GCS], collector_number(counters, i, "invocations"));
}

void jvm_metrics_read(const PerfData *counters, const char *collector,
                      gint64 values[METRIC_COUNT]) {
    read_heap(counters, collector, values);
    read_collections(counters, collector, values);

    Safepoints safepoints = safepoints_read(counters);
    values[METRIC_SAFEPOINTS] = safepoints.count;
    values[METRIC_SAFEPOINT_TIME] = safepoints.count < 0 ? METRIC_UNKNOWN : safepoints.stopped_us;

    gint64 loaded = sum(counters, "java.cls.loadedClasses", "java.cls.sharedLoadedClasses");
    gint64 unloaded = sum(counters, "java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses");
    values[METRIC_CLASSES] = MAX(loaded - MAX(unloaded, 0), METRIC_UNKNOWN);
    values[METRIC_THREADS] = perfdata_number(counters, "java.threads.live");
    values[METRIC_THREADS_STARTED] = perfdata_number(counters, "java.threads.started");
}

void jvm_metrics_forget_stale(const PerfData *counters, const char *collector,
                              gboolean has_collected, gint64 values[METRIC_COUNT]) {
    if (!is_use_set_only_by_gc(counters, collector))
        return;
    /* A collection that stops the world empties eden, so its counter says 0 for ever. */
    if (!has_collected || !is_concurrent(collector))
        values[METRIC_EDEN_USED] = values[METRIC_HEAP_USED] = METRIC_UNKNOWN;
    /* Large arrays go straight to the old space. */
    if (!has_collected)
        values[METRIC_OLD_USED] = METRIC_UNKNOWN;
}

HeapUse jvm_metrics_heap_use(const PerfData *counters, const char *collector,
                             gint64 process_bytes) {
    gint64 values[METRIC_COUNT];
    read_heap(counters, collector, values);
    if (values[METRIC_HEAP_USED] > 0 && !is_use_set_only_by_gc(counters, collector))
        return (HeapUse){values[METRIC_HEAP_USED], FALSE};
    /* ZGC's committed size is as stale as its use. */
    gint64 limit = values[is_concurrent(collector) ? METRIC_HEAP_MAX : METRIC_HEAP_COMMITTED];
    gboolean is_limit_lower = limit > 0 && (limit < process_bytes || process_bytes <= 0);
    return (HeapUse){is_limit_lower ? limit : MAX(process_bytes, 0), TRUE};
}

gint64 jvm_metrics_surviving_bytes(const char *collector, const gint64 values[METRIC_COUNT]) {
    return is_concurrent(collector) ? values[METRIC_HEAP_USED]
                                    : plus(values[METRIC_SURVIVOR_USED], values[METRIC_OLD_USED]);
}

gboolean jvm_metrics_marks_uncounted(const PerfData *counters, const char *collector,
                                     const gint64 values[METRIC_COUNT]) {
    return g_strcmp0(collector, "G1") == 0 &&
           collector_number(counters, FULL_COLLECTOR + 1, "invocations") < 0 &&
           values[METRIC_OLD_USED] > values[METRIC_HEAP_COMMITTED] / 5 * 3;
}

gboolean jvm_metrics_in_gc(const PerfData *counters) {
    for (int i = 0; i < COLLECTOR_COUNT; i++)
        if (collector_number(counters, i, "lastEntryTime") >
            collector_number(counters, i, "lastExitTime"))
            return collector_times_are_pauses(counters);
    return FALSE;
}
