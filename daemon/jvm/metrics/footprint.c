#include "jvm/metrics/footprint.h"

/* A page of the heap takes memory from when it is first used, until the JVM gives it back. */
static gint64 touched_heap(Footprint *footprint, const gint64 *values) {
    const Metric spaces[] = {METRIC_EDEN_USED, METRIC_SURVIVOR_USED, METRIC_OLD_USED};
    gint64 touched = 0, committed = values[METRIC_HEAP_COMMITTED];
    for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++) {
        footprint->peaks[i] = MAX(footprint->peaks[i], values[spaces[i]]);
        touched += MIN(footprint->peaks[i], committed - touched);
    }
    return touched;
}

void footprint_estimate(Footprint *footprint, const char *collector, gint64 anonymous_bytes,
                        gint64 values[METRIC_COUNT]) {
    /* Some collectors tell nothing of the heap until they have run. */
    if (values[METRIC_HEAP_COMMITTED] <= 0 || anonymous_bytes < 0 ||
        (values[METRIC_HEAP_USED] < 0 && values[METRIC_GCS] <= 0))
        return;
    /* ZGC's heap is a file in memory, whose pages it takes when it commits them. */
    gboolean is_file = g_strcmp0(collector, "ZGC") == 0;
    gint64 heap = is_file ? values[METRIC_HEAP_COMMITTED] : touched_heap(footprint, values);
    gint64 rest = MAX(anonymous_bytes - (is_file ? 0 : heap), 0);
    values[METRIC_HEAP_TOUCHED] = heap;
    values[METRIC_NATIVE] = MAX(rest - MAX(values[METRIC_METASPACE_USED], 0), 0);
}
