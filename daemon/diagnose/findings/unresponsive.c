/* unresponsive */
#include "diagnose/findings/detectors.h"
#include "util/units.h"

enum { SWAPPING_FAULTS_A_SECOND = 50 };

/* From the least to the most specific. */
typedef enum {
    CAUSE_UNKNOWN,
    CAUSE_STARVED,
    CAUSE_FULL_HEAP,
    CAUSE_SAFEPOINT,
    CAUSE_GC,
    CAUSE_SWAP,
    CAUSE_STOPPED,
    CAUSE_FROZEN
} Cause;

static const char *const CAUSE_NAMES[] = {"unknown", "cpu_starved", "full_heap", "safepoint",
                                          "gc",      "swapping",    "stopped",   "frozen"};

static Cause find_cause(const MissedDump *missed, const Totals *ticks) {
    gint64 faults = ticks->values[METRIC_MAJOR_FAULTS];
    if (missed->frozen || missed->stopped)
        return missed->frozen ? CAUSE_FROZEN : CAUSE_STOPPED;
    if (ticks->values[METRIC_SWAP] > 0 && faults > 0 &&
        faults * 1000 >= SWAPPING_FAULTS_A_SECOND * ticks->weight_ms)
        return CAUSE_SWAP;
    if (missed->in_gc || missed->in_safepoint)
        return missed->in_gc ? CAUSE_GC : CAUSE_SAFEPOINT;
    /* The JVM allocates to take a request. And a collector that never rests looks like starvation.
     */
    if (totals_show_full_heap(ticks))
        return CAUSE_FULL_HEAP;
    return totals_show_starvation(ticks) ? CAUSE_STARVED : CAUSE_UNKNOWN;
}

static Report *describe_unresponsive(const Diagnosis *diagnosis, const MissedDump *missed,
                                     Cause cause) {
    const Totals *ticks = &diagnosis->undumped;
    Report *report = report_new(diagnosis->tracker,
                                cause == CAUSE_UNKNOWN ? SEVERITY_WARNING : SEVERITY_CRITICAL);
    say(report, "The JVM did not answer");
    switch (cause) {
    case CAUSE_FROZEN:
        say(report, ": its cgroup was frozen");
        break;
    case CAUSE_STOPPED:
        say(report, ": it was stopped by a signal or a debugger");
        break;
    case CAUSE_SWAP:
        say(report,
            ": it was swapping, with %s in swap and %" G_GINT64_FORMAT " major faults a second",
            format_size(ticks->values[METRIC_SWAP]).text,
            ticks->values[METRIC_MAJOR_FAULTS] * 1000 / MAX(ticks->weight_ms, 1));
        break;
    case CAUSE_GC:
        say(report, ": it was in a long garbage collection");
        if (missed->in_gc && missed->gc_cause && *missed->gc_cause) {
            say(report, " (");
            say_name(report, missed->gc_cause);
            say(report, ")");
        }
        break;
    case CAUSE_FULL_HEAP:
        say(report, ": it was running out of heap, with %s of %s in use after garbage collection",
            format_size(ticks->values[METRIC_HEAP_AFTER_GC]).text,
            format_size(ticks->values[METRIC_HEAP_MAX]).text);
        break;
    case CAUSE_STARVED:
        say(report, ": it was starved of CPU");
        break;
    case CAUSE_SAFEPOINT:
        say(report, ": it was stuck in a safepoint, or waiting for a thread to reach one");
        if (totals_show_starvation(ticks))
            say(report, ", while it was starved of CPU");
        break;
    case CAUSE_UNKNOWN:
        say(report, ", and neither its counters nor the kernel say why");
        break;
    }
    say(report, ".");
    if (cause == CAUSE_SAFEPOINT && missed->running_thread) {
        say(report, " Thread \"");
        say_name(report, missed->running_thread);
        say(report, "\" kept running, and probably held it up.");
        report_fact(report, "thread", json_string(missed->running_thread));
    }
    /* The last dump is older than whatever holds up a safepoint. */
    if (cause == CAUSE_SAFEPOINT)
        show_last_stacks(report, diagnosis->tracker);
    else
        point_to_last_stacks(report, diagnosis->tracker);
    report_fact(report, "cause", json_string(CAUSE_NAMES[cause]));
    return report;
}

static void add_unsampled_time(Episode *episode, gint64 unsampled_ms) {
    Report *report = episode_revise(episode);
    say(report, " To keep the pause budget, jstrata takes no dump of it for the next %s.",
        format_duration(unsampled_ms).text);
    report_fact(report, "unsampled_ms", json_integer(unsampled_ms));
}

void detect_unresponsive(Diagnosis *diagnosis, const MissedDump *missed) {
    Episodes *episodes = diagnosis->episodes;
    const Episode *open = episodes_find(episodes, KIND_UNRESPONSIVE);
    gint64 step_ms = open ? MAX(missed->time_ms - open->seen_ms, 0) : 0;
    /* The cause can be over by the tick at which the silence is long enough to report. */
    Cause cause = find_cause(missed, &diagnosis->undumped);
    if (!open) {
        cause = diagnosis->early_cause = MAX(cause, (Cause)diagnosis->early_cause);
        if (missed->time_ms - missed->since_ms < brief_ms(diagnosis))
            return;
    }
    Observation observation = {KIND_UNRESPONSIVE, 1, 0, missed->time_ms, step_ms, missed->since_ms};
    Episode *episode = episodes_observe(episodes, observation);
    gboolean is_of_heap = cause == CAUSE_GC || cause == CAUSE_FULL_HEAP;
    const Episode *behind = is_of_heap               ? episodes_find(episodes, KIND_GC_PRESSURE)
                            : cause == CAUSE_STARVED ? episodes_find(episodes, KIND_CPU_STARVED)
                                                     : NULL;
    gint64 score = cause * 2 + (missed->running_thread != NULL);
    if (episode_wants_report(episode, score))
        episodes_set_report(episodes, episode, describe_unresponsive(diagnosis, missed, cause),
                            score, behind);
    if (missed->unsampled_ms)
        add_unsampled_time(episode, missed->unsampled_ms);
    episodes_end_round(episodes, KIND_UNRESPONSIVE, KIND_UNRESPONSIVE, step_ms, 0);
}
