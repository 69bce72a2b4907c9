#include "diagnose/findings/running_out/forecast.h"

/* A rise says nothing of a time that is further ahead than this many times its own length. */
enum { HORIZON = 5 };

/* The compiler and the allocator take as much in any JVM. */
enum { LEAST_NATIVE_BYTES = 32 << 20 };

static const Metric LIMITS[RESOURCE_COUNT] = {
    METRIC_DESCRIPTORS_MAX, METRIC_THREADS_MAX, METRIC_METASPACE_MAX,
    METRIC_OLD_MAX,         METRIC_DIRECT_MAX,  METRIC_CONTAINER_MAX,
};

static void note_values(ResourceUse *use, const Tick *tick) {
    use->clock_ms += MAX(tick->weight_ms, 1);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        /* The JVM writes its counters, so they may be anything. */
        gint64 value = MIN(tick->values[metric], G_GINT64_CONSTANT(1) << 50);
        if (value != METRIC_UNKNOWN)
            use->values[metric] =
                METRICS[metric].is_counter ? use->values[metric] + (value > 0) : value;
    }
}

void resource_use_add_tick(ResourceUse *use, const Tick *tick, gint64 stall_after_ms) {
    note_values(use, tick);
    const gint64 *values = use->values;
    /* A program that starts loads classes and fills caches at a steady rate. */
    gboolean is_warm = use->clock_ms > 2 * stall_after_ms;
    const struct {
        Trend *trend;
        gboolean is_usable;
        Metric metric, collections;
        gint64 less;
    } series[] = {
        {&use->trends[RESOURCE_DESCRIPTORS], TRUE, METRIC_DESCRIPTORS, METRIC_GCS, 0},
        {&use->trends[RESOURCE_THREADS], TRUE, METRIC_THREADS, METRIC_GCS, 0},
        {&use->trends[RESOURCE_METASPACE], is_warm, METRIC_METASPACE_USED, METRIC_OLD_GCS, 0},
        {&use->trends[RESOURCE_HEAP], is_warm, METRIC_HEAP_AFTER_GC, METRIC_OLD_GCS, 0},
        {&use->trends[RESOURCE_DIRECT_MEMORY], is_warm, METRIC_NATIVE, METRIC_GCS, 0},
        {&use->trends[RESOURCE_CONTAINER], is_warm, METRIC_CONTAINER_USED, METRIC_GCS, 0},
        {&use->container_outside_heap, is_warm && values[METRIC_HEAP_TOUCHED],
         METRIC_CONTAINER_USED, METRIC_GCS, values[METRIC_HEAP_TOUCHED]},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        TrendPoint point = {use->clock_ms, values[series[i].metric] - series[i].less,
                            values[series[i].collections]};
        if (series[i].is_usable && values[series[i].metric])
            trend_add(series[i].trend, MAX(stall_after_ms / 6, 1), point);
    }
}

static gint64 amount(const Rise *rise) {
    return rise->to.value - rise->from.value;
}

/* Garbage fills the heap and metaspace steadily too, until the old generation is collected. */
static gboolean leaks(const ResourceUse *use, Resource resource, gint64 shortest_ms, Rise *rise) {
    return trend_find_rise(&use->trends[resource], shortest_ms, rise) &&
           (rise->survived_collection ||
            (resource != RESOURCE_HEAP && resource != RESOURCE_METASPACE));
}

static gboolean explains(const ResourceUse *use, Resource resource, gint64 shortest_ms,
                         const Rise *of_memory) {
    enum { THREAD_BYTES = 256 * 1024 }; /* about the most that a stack has touched */
    Rise rise;
    return leaks(use, resource, shortest_ms, &rise) &&
           rise.per_ms * (resource == RESOURCE_THREADS ? THREAD_BYTES : 1) > of_memory->per_ms / 2;
}

/* A heap that merely grows to its maximum fills the container too, but stops there. So does one
 * that leaks, if its maximum fits. */
static gboolean find_driver(const ResourceUse *use, gint64 shortest_ms, Forecast *forecast) {
    Rise outside;
    if (trend_find_rise(&use->container_outside_heap, shortest_ms, &outside) &&
        outside.per_ms > forecast->rise.per_ms / 2 && amount(&outside) >= LEAST_NATIVE_BYTES) {
        for (forecast->driver = RESOURCE_THREADS; forecast->driver < RESOURCE_CONTAINER;
             forecast->driver++) {
            if (forecast->driver != RESOURCE_HEAP &&
                explains(use, forecast->driver, shortest_ms, &outside))
                break;
        }
        return TRUE;
    }
    forecast->driver = RESOURCE_HEAP;
    gint64 untouched = use->values[METRIC_HEAP_MAX] - use->values[METRIC_HEAP_TOUCHED];
    return forecast->used + untouched >= forecast->limit &&
           explains(use, RESOURCE_HEAP, shortest_ms, &forecast->rise);
}

/* Only what was added in this rise is known to count against the limit. Memory that has grown by
 * more than the limit is no direct buffers. */
static gboolean may_be_direct(const ResourceUse *use, gint64 shortest_ms, Forecast *forecast) {
    Rise *rise = &forecast->rise;
    gint64 base = rise->from.value;
    forecast->used -= base;
    rise->ceiling -= (double)base;
    rise->to.value -= base;
    rise->from.value = 0;
    return amount(rise) >= LEAST_NATIVE_BYTES && forecast->used <= forecast->limit &&
           !explains(use, RESOURCE_THREADS, shortest_ms, rise) &&
           !explains(use, RESOURCE_METASPACE, shortest_ms, rise);
}

gboolean resource_use_forecast(const ResourceUse *use, Resource resource, gint64 stall_after_ms,
                               Forecast *forecast) {
    const gint64 shortest_ms = 2 * stall_after_ms;
    *forecast = (Forecast){.used = use->trends[resource].latest.value,
                           .limit = use->values[LIMITS[resource]],
                           .driver = resource};
    const Rise *rise = &forecast->rise;
    if (!forecast->limit || !leaks(use, resource, shortest_ms, &forecast->rise) ||
        (resource == RESOURCE_DIRECT_MEMORY && !may_be_direct(use, shortest_ms, forecast)) ||
        (resource == RESOURCE_CONTAINER && !find_driver(use, shortest_ms, forecast)))
        return FALSE;
    /* From the lowest values, since the peaks of the heap are garbage. */
    double room = (double)(forecast->limit - rise->to.value);
    double left_ms = room / rise->per_ms - (double)(use->clock_ms - rise->to.time_ms);
    if (rise->ceiling < (double)forecast->limit ||
        left_ms > HORIZON * (double)(rise->to.time_ms - rise->from.time_ms))
        return FALSE;
    forecast->left_ms = (gint64)MAX(left_ms, 0);
    return TRUE;
}
