#include "model/metric.h"

G_STATIC_ASSERT((int)METRIC_COUNT <= (int)METRIC_CAPACITY);

const MetricInfo METRICS[METRIC_COUNT] = {
    [METRIC_HEAP_USED] = {"heap_used_bytes", FALSE},
    [METRIC_HEAP_COMMITTED] = {"heap_committed_bytes", FALSE},
    [METRIC_HEAP_MAX] = {"heap_max_bytes", FALSE},
    [METRIC_HEAP_AFTER_GC] = {"heap_after_gc_bytes", FALSE},
    [METRIC_EDEN_USED] = {"eden_used_bytes", FALSE},
    [METRIC_SURVIVOR_USED] = {"survivor_used_bytes", FALSE},
    [METRIC_OLD_USED] = {"old_used_bytes", FALSE},
    [METRIC_METASPACE_USED] = {"metaspace_used_bytes", FALSE},
    [METRIC_GCS] = {"gc_count", TRUE},
    [METRIC_GC_PAUSE] = {"gc_pause_us", TRUE},
    [METRIC_FULL_GCS] = {"full_gc_count", TRUE},
    [METRIC_FULL_GC_PAUSE] = {"full_gc_pause_us", TRUE},
    [METRIC_SAFEPOINTS] = {"safepoint_count", TRUE},
    [METRIC_SAFEPOINT_TIME] = {"safepoint_us", TRUE},
    [METRIC_CLASSES] = {"loaded_class_count", FALSE},
    [METRIC_THREADS] = {"thread_count", FALSE},
    [METRIC_THREADS_STARTED] = {"started_thread_count", TRUE},
    [METRIC_CPU] = {"process_cpu_us", TRUE},
    [METRIC_RSS] = {"rss_bytes", FALSE},
    [METRIC_SWAP] = {"swap_bytes", FALSE},
    [METRIC_RUN_QUEUE_WAIT] = {"run_queue_wait_us", TRUE},
    [METRIC_THROTTLED] = {"throttled_us", TRUE},
    [METRIC_CPU_PRESSURE] = {"cpu_pressure_us", TRUE},
    [METRIC_MEMORY_PRESSURE] = {"memory_pressure_us", TRUE},
    [METRIC_IO_PRESSURE] = {"io_pressure_us", TRUE},
    [METRIC_MAJOR_FAULTS] = {"major_fault_count", TRUE},
    [METRIC_DESCRIPTORS] = {"open_descriptor_count", FALSE},
    [METRIC_DUMP_PAUSE] = {"dump_pause_us", TRUE},
    [METRIC_OLD_GCS] = {"old_gc_count", TRUE},
    [METRIC_OLD_MAX] = {"old_max_bytes", FALSE},
    [METRIC_METASPACE_MAX] = {"metaspace_max_bytes", FALSE},
    [METRIC_DIRECT_MAX] = {"direct_max_bytes", FALSE},
    [METRIC_DESCRIPTORS_MAX] = {"descriptor_max_count", FALSE},
    [METRIC_THREADS_MAX] = {"thread_max_count", FALSE},
    [METRIC_CONTAINER_USED] = {"container_used_bytes", FALSE},
    [METRIC_CONTAINER_MAX] = {"container_max_bytes", FALSE},
    [METRIC_HEAP_TOUCHED] = {"heap_touched_bytes", FALSE},
    [METRIC_NATIVE] = {"native_bytes", FALSE},
};

gboolean metric_from_name(const char *name, Metric *metric) {
    for (Metric candidate = 0; candidate < METRIC_COUNT; candidate++) {
        if (g_str_equal(name, METRICS[candidate].name)) {
            *metric = candidate;
            return TRUE;
        }
    }
    return FALSE;
}
