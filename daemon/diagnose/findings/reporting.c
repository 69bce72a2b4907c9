/* What every finding about threads adds to its own sentences. */
#include "diagnose/findings/detectors.h"
#include "util/units.h"

static Chain tell_call(const Diagnosis *diagnosis, Report *report) {
    const TrackedThread *culprit = report->culprit;
    Chain chain = {0};
    if (!culprit)
        return chain;
    if (diagnosis->chains)
        chain = chains_follow(diagnosis->chains, diagnosis->tracker, culprit);
    say_call(report, culprit, chain.length ? chain.hops[0].neighbour->service : NULL);
    chain_tell(&chain, report);
    if (diagnosis->chains)
        chains_tell_callers(diagnosis->chains, culprit, report);
    report->ages = diagnosis->chains != NULL;
    return chain;
}

/* One trouble is one finding, in the JVM that has its root. FALSE while that JVM has yet to report
 * it, which takes a few dumps. */
static gboolean find_remote_cause(Diagnosis *diagnosis, Episode *episode, const Chain *chain) {
    const Serving *serving = chain->hops[0].serving;
    if (!serving || chains_is_own(diagnosis->chains, chain->hops[0].neighbour->identity))
        return TRUE;
    if (serving->cause_key) {
        if (!chains_is_own(diagnosis->chains, serving->cause_jvm))
            episode_set_cause(episode, serving->cause_jvm, serving->cause_key);
        return TRUE;
    }
    chains_ask_for_cause(diagnosis->chains, chain);
    episode->held_back_ms += diagnosis->tracker->step_ms;
    return episode->held_back_ms > MAX(2 * brief_ms(diagnosis), 5 * diagnosis->tracker->step_ms);
}

static void say_caveat(const Diagnosis *diagnosis, Report *report) {
    const Tracker *tracker = diagnosis->tracker;
    report_doubt(report);
    if (is_lone_dump(diagnosis))
        say(report, " One dump cannot show how long this lasted.");
    else
        say(report, " There are only %u dumps, over %s.", tracker->dumps_in_a_row,
            format_duration((double)tracker->watched_ms).text);
}

void set_report(Diagnosis *diagnosis, Episode *episode, Report *report, gint64 score,
                const Episode *cause) {
    /* The culprit's call, and who waits for it from outside, belong to the cause. */
    Chain chain = episode_is_finding(cause) ? (Chain){0} : tell_call(diagnosis, report);
    if (!episode_is_finding(episode) && !episode_is_finding(cause) &&
        episode->kind != KIND_DEADLOCK && !find_remote_cause(diagnosis, episode, &chain)) {
        report_free(report);
        return;
    }
    guint one_in = diagnosis->tracker->dump->one_in;
    if (one_in > 1)
        say(report, " jstrata read only one in %u virtual threads, so there are more like these.",
            one_in);
    if (diagnosis->is_short_import && !episode_is_finding(cause))
        say_caveat(diagnosis, report);
    if (is_lone_dump(diagnosis))
        report->severity = MIN(report->severity, SEVERITY_WARNING);
    episodes_set_report(diagnosis->episodes, episode, report, score, cause);
}
