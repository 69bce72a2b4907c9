/* carriers_pinned */
#include "diagnose/findings/detectors.h"

typedef struct {
    GPtrArray *pinned; /* virtual threads where the dump has them, and otherwise their carriers */
    guint carriers;
    gboolean is_seen; /* a stack shows it; otherwise only the want of progress does */
} Pinning;

static gboolean is_carrying(const TrackedThread *thread) {
    return thread->sample->carried_id ||
           (!thread->sample->is_virtual &&
            thread_find_frame(thread, "java.lang.VirtualThread.runContinuation") >= 0);
}

/* Before JDK 25, a carrier's stack ends where its virtual thread's begins. */
static gboolean hides_its_thread(const TrackedThread *carrier) {
    return g_str_has_prefix(thread_method(carrier, 0), "jdk.internal.vm.Continuation.");
}

static void find_pinning(const Diagnosis *diagnosis, Pinning *pinning) {
    const Tracker *tracker = diagnosis->tracker;
    gboolean has_virtual_threads = FALSE;
    FOR_EACH_THREAD (thread, tracker->threads) {
        has_virtual_threads |= thread->sample->is_virtual;
        /* A virtual thread that waits for a monitor is pinned too, but the dump may not say so. */
        if (thread->sample->is_virtual &&
            thread_find_frame(thread, "java.lang.VirtualThread.parkOnCarrierThread") >= 0)
            g_ptr_array_add(pinning->pinned, thread);
    }
    pinning->is_seen = pinning->pinned->len > 0;
    FOR_EACH_THREAD (thread, tracker->busy) {
        if (!is_carrying(thread))
            continue;
        pinning->carriers = thread->executor->members;
        if (has_virtual_threads || !has_stood_still(diagnosis, thread, brief_ms(diagnosis)))
            continue;
        if (hides_its_thread(thread) ? thread->sample->cpu_us == 0 || is_lone_dump(diagnosis)
                                     : thread_activity(thread) != ACTIVITY_RUNNING)
            g_ptr_array_add(pinning->pinned, thread);
    }
}

static Report *describe_pinning(const Diagnosis *diagnosis, const Pinning *pinning) {
    const GPtrArray *pinned = pinning->pinned;
    TrackedThread *first = first_of(pinned);
    gboolean are_all = pinned->len >= pinning->carriers;
    gboolean is_hidden = hides_its_thread(first);
    Report *report =
        report_new(diagnosis->tracker, is_hidden && is_lone_dump(diagnosis) ? SEVERITY_INFO
                                       : are_all                            ? SEVERITY_CRITICAL
                                                                            : SEVERITY_WARNING);
    if (are_all)
        say(report, "Every carrier thread (%u) ", pinning->carriers);
    else
        say(report, "%u of %u carrier threads ", pinned->len, pinning->carriers);
    if (is_hidden && is_lone_dump(diagnosis))
        say(report, "had a virtual thread on it. They may be pinned, or only busy");
    else
        say(report, "%s pinned%s", are_all || pinned->len == 1 ? "was" : "were",
            are_all ? ", so no other virtual thread could run" : "");
    if (is_hidden) {
        say(report, ". To see what the virtual threads do, use jcmd PID Thread.dump_to_file, or "
                    "set virtual-threads = true.");
    } else {
        say(report, ": ");
        say_most_of(report, pinned);
        say(report, ".");
    }
    g_autoptr(GPtrArray) most = group_largest(pinned, by_occupation);
    report_blame(report, first_of(most));
    report_show(report, "stalled", pinned);
    report_fact(report, "carriers", json_integer(pinning->carriers));
    report_fact(report, "pinned_carriers", json_integer(MIN(pinned->len, pinning->carriers)));
    return report;
}

void detect_pinned_carriers(Diagnosis *diagnosis) {
    if (!diagnosis->tracker->has_carriers && !diagnosis->tracker->has_virtual_threads)
        return;
    g_autoptr(GPtrArray) pinned = g_ptr_array_new();
    Pinning pinning = {.pinned = pinned};
    find_pinning(diagnosis, &pinning);
    if (!pinning.carriers || pinned->len * 2 <= pinning.carriers)
        return;
    gboolean are_all = pinned->len >= pinning.carriers;
    Episode *episode =
        observe_in_dump(diagnosis, KIND_CARRIERS_PINNED, 1, 0, first_of(pinned)->still.since_ms);
    if (!episode || (!are_all && is_lone_dump(diagnosis)))
        return;
    gint64 duration_ms = are_all ? brief_ms(diagnosis) : diagnosis->stall_after_ms;
    if (pinning.is_seen ? !has_lasted(diagnosis, episode, duration_ms)
                        : !has_stood_still(diagnosis, first_of(pinned), duration_ms))
        return;
    if (episode_wants_report(episode, pinned->len))
        set_report(diagnosis, episode, describe_pinning(diagnosis, &pinning), pinned->len, NULL);
    group_explain(pinned, episode);
    /* The thread that is next for their lock has no carrier to run on. */
    FOR_EACH_THREAD (waiter, diagnosis->tracker->waiters) {
        if (!waiter->owner && !waiter->explained_by &&
            waiter->wait.key == first_of(pinned)->wait.key)
            waiter->explained_by = episode;
    }
}
