/* running_out */
#include "diagnose/findings/detectors.h"
#include "diagnose/findings/running_out/forecast.h"
#include "util/clock.h"
#include "util/units.h"

#include <math.h>

enum { ROUNDS = 3 };           /* in a row, before it is a finding */
enum { CRITICAL_STALLS = 30 }; /* 15 minutes by default */
#define FULL_SHARE 0.95

/* A finding outlasts a lull in its rise, and the standstill at the limit. */
typedef struct {
    gint64 until_ms, down_to;
    gint64 full_from;
} Hold;

struct RunningOut {
    ResourceUse use;
    Hold holds[RESOURCE_COUNT];
};

static const struct {
    const char *key, *what, *limit;
} RESOURCES[RESOURCE_COUNT] = {
    {"descriptors", "Open files and sockets", "the limit of open files"},
    {"threads", "Threads", "the limit of tasks"},
    {"metaspace", "Metaspace", "its limit"},
    {"heap", "The heap in use after collections", "the most that it can hold"},
    {"direct_memory", "Memory outside the heap", "their limit"},
    {"container_memory", "The memory of the JVM's container", "its limit"},
};

static ShortText format_amount(Resource resource, double amount) {
    if (resource > RESOURCE_THREADS)
        return format_size((gint64)amount);
    ShortText out;
    g_snprintf(out.text, sizeof out.text, amount < 10 ? "%.2g" : "%.0f", amount);
    return out;
}

/* A forecast is not good to the second. */
static ShortText format_roughly(gint64 ms) {
    gint64 unit = ms < 2 * MINUTE_MS ? SECOND_MS : ms < 2 * HOUR_MS ? MINUTE_MS : HOUR_MS;
    return format_duration((double)MAX(clock_floor(ms + unit / 2, unit), SECOND_MS));
}

static void say_rise(Report *report, Resource resource, const Rise *rise) {
    gint64 lasted_ms = rise->to.time_ms - rise->from.time_ms;
    say(report, "%s rose steadily ", RESOURCES[resource].what);
    if (resource == RESOURCE_DIRECT_MEMORY)
        say(report, "by ");
    else
        say(report, "from %s to ", format_amount(resource, (double)rise->from.value).text);
    gboolean is_slow = lasted_ms > HOUR_MS;
    say(report, "%s in %s, and lately by %s %s.",
        format_amount(resource, (double)rise->to.value).text, format_roughly(lasted_ms).text,
        format_amount(resource, rise->per_ms * (double)(is_slow ? HOUR_MS : MINUTE_MS)).text,
        is_slow ? "an hour" : "a minute");
}

static void say_largest_pool(Report *report, const Tracker *tracker) {
    const Pool *largest = NULL;
    FOR_EACH_THREAD (thread, tracker->threads) {
        if (!largest || thread->pool->threads > largest->threads)
            largest = thread->pool;
    }
    if (!largest || largest->threads < 2)
        return;
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    FOR_EACH_THREAD (thread, tracker->threads) {
        if (thread->pool == largest)
            g_ptr_array_add(threads, thread);
    }
    say(report, " The largest pool was ");
    say_pool(report, largest);
    say(report, ", with %u threads.", largest->threads);
    report_show(report, "leaked", threads);
    report_fact(report, "pool", json_string(largest->name));
}

static void say_what_grows(Report *report, const Tracker *tracker, Resource resource,
                           const Forecast *forecast) {
    static const char *const DRIVERS[RESOURCE_COUNT] = {
        [RESOURCE_THREADS] = "the stacks of new threads",
        [RESOURCE_METASPACE] = "metaspace",
        [RESOURCE_HEAP] = "the heap, whose maximum does not fit in the container",
        [RESOURCE_DIRECT_MEMORY] = "direct buffers or other native memory of the JVM",
        [RESOURCE_CONTAINER] = "outside the JVM: another process, or files in memory",
    };
    if (resource == RESOURCE_CONTAINER) {
        say(report, " What grew was probably %s.", DRIVERS[forecast->driver]);
        report_fact(
            report, "grows",
            json_string(forecast->driver == resource ? "other" : RESOURCES[forecast->driver].key));
    }
    if (forecast->driver == RESOURCE_THREADS)
        say_largest_pool(report, tracker);
    else if (forecast->driver == RESOURCE_HEAP)
        say(report, " jstrata heap histogram shows what fills it.");
    else if (resource == RESOURCE_DIRECT_MEMORY && !forecast->rise.survived_collection)
        say(report, " No garbage collection has run meanwhile, and one may still free them.");
}

static Report *describe(const Diagnosis *diagnosis, Resource resource, const Forecast *forecast,
                        gint64 time_ms) {
    gboolean is_guess = resource == RESOURCE_DIRECT_MEMORY;
    gboolean is_near = forecast->left_ms < CRITICAL_STALLS * diagnosis->stall_after_ms;
    Report *report =
        report_new(diagnosis->tracker, is_near && !is_guess ? SEVERITY_CRITICAL : SEVERITY_WARNING);
    say_rise(report, resource, &forecast->rise);
    say(report,
        is_guess ? " If that is direct buffers, %s, %s, was at most %s away."
                 : " At that rate %s, %s, was about %s away.",
        RESOURCES[resource].limit, format_amount(resource, (double)forecast->limit).text,
        format_roughly(forecast->left_ms).text);
    say_what_grows(report, diagnosis->tracker, resource, forecast);
    if (is_guess)
        report_doubt(report);

    report_fact(report, "resource", json_string(RESOURCES[resource].key));
    report_fact(report, "unit", json_string(resource > RESOURCE_THREADS ? "bytes" : "count"));
    report_fact(report, "used", json_integer(forecast->used));
    report_fact(report, "limit", json_integer(forecast->limit));
    report_fact(report, "rise_per_hour", json_integer(llround(forecast->rise.per_ms * HOUR_MS)));
    report_fact(report, "left_ms", json_integer(forecast->left_ms));
    report_fact(report, "limit_at_ms", json_integer(time_ms + forecast->left_ms));
    return report;
}

/* One that was under way at the end of the warm-up was so from the start. That lets it continue a
 * finding which a restart of jstrata has interrupted. */
static gint64 age_ms(const Diagnosis *diagnosis, const Rise *rise) {
    gint64 from_ms = rise->from.time_ms;
    return diagnosis->running_out->use.clock_ms -
           (from_ms <= 3 * diagnosis->stall_after_ms ? 0 : from_ms);
}

static void check(Diagnosis *diagnosis, Resource resource, gint64 time_ms, gint64 step_ms) {
    const ResourceUse *use = &diagnosis->running_out->use;
    Hold *hold = &diagnosis->running_out->holds[resource];
    gint64 latest = use->trends[resource].latest.value;
    Forecast forecast;
    gboolean rises = resource_use_forecast(use, resource, diagnosis->stall_after_ms, &forecast);
    if (!rises && !(hold->until_ms && latest >= hold->down_to &&
                    (use->clock_ms < hold->until_ms || latest >= hold->full_from))) {
        *hold = (Hold){0};
        return;
    }
    Observation observation = {
        KIND_RUNNING_OUT, resource + 1, 0,
        time_ms,          step_ms,      rises ? time_ms - age_ms(diagnosis, &forecast.rise) : 0};
    Episode *episode = episodes_observe(diagnosis->episodes, observation);
    if (!rises || !episode || episode->observations < ROUNDS)
        return;
    const Rise *rise = &forecast.rise;
    gint64 base = latest - forecast.used;
    *hold =
        (Hold){use->clock_ms + (rise->to.time_ms - rise->from.time_ms) / 2,
               base + rise->from.value + (rise->to.value - rise->from.value) / 2,
               resource == RESOURCE_DIRECT_MEMORY ? G_MAXINT64
                                                  : (gint64)(FULL_SHARE * (double)forecast.limit)};
    gint64 score = (gint64)(200.0 * (double)rise->to.value / (double)forecast.limit);
    if (episode_wants_report(episode, score))
        episodes_set_report(diagnosis->episodes, episode,
                            describe(diagnosis, resource, &forecast, time_ms), score, NULL);
}

void follow_resources(Diagnosis *diagnosis, const Tick *tick) {
    if (!diagnosis->running_out)
        diagnosis->running_out = g_new0(RunningOut, 1);
    resource_use_add_tick(&diagnosis->running_out->use, tick, diagnosis->stall_after_ms);
}

void detect_running_out(Diagnosis *diagnosis, gint64 time_ms, gint64 step_ms) {
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        check(diagnosis, resource, time_ms, step_ms);
}

gint64 heap_rise_since(const Diagnosis *diagnosis, gint64 ago_ms) {
    enum { LEAST_PART_OF_HEAP = 10 };
    const ResourceUse *use = diagnosis->running_out ? &diagnosis->running_out->use : NULL;
    Rise rise;
    if (!use || !trend_find_rise(&use->trends[RESOURCE_HEAP], 2 * diagnosis->stall_after_ms, &rise))
        return 0;
    gint64 risen = rise.to.value - rise.from.value, age_ms = use->clock_ms - rise.from.time_ms;
    gboolean began_then = ABS(age_ms - ago_ms) <= MAX(diagnosis->stall_after_ms, ago_ms / 4);
    return began_then && risen > use->values[METRIC_OLD_MAX] / LEAST_PART_OF_HEAP ? risen : 0;
}
