/* deadlock, whose cycle leads through sockets */
#include "diagnose/findings/detectors.h"
#include "diagnose/threads/wait_graph.h"
#include "util/hash.h"

static gboolean stands_still(const Diagnosis *diagnosis, const TrackedThread *root,
                             const Chain *chain) {
    for (guint i = 0; i < chain->length; i++) {
        const Serving *serving = chain->hops[i].serving;
        if (serving->newest_ms < brief_ms(diagnosis) / 2 && !chain->hops[i].is_certain &&
            !serving->fill_pool)
            return FALSE;
    }
    return has_stood_still(diagnosis, root, brief_ms(diagnosis));
}

static Report *describe_cycle(const Tracker *tracker, const GPtrArray *waiters,
                              const Chain *chain) {
    TrackedThread *root = thread_root(first_of(waiters));
    Report *report = report_new(tracker, SEVERITY_CRITICAL);
    gboolean is_certain = TRUE;
    for (guint i = 0; i < chain->length; i++)
        is_certain &= chain->hops[i].is_certain;
    if (chain->length == 1)
        say(report,
            "The JVM is %sdeadlocked through a call to itself: ", is_certain ? "" : "probably ");
    else
        say(report, "%u JVMs %sdeadlocked through their sockets: ", chain->length,
            is_certain ? "" : "probably ");
    say_thread(report, root);
    say(report, " was ");
    say_occupation(report, root);
    say(report, ".");
    report_blame(report, root);
    report_show_one(report, "deadlocked", root);
    g_autoptr(GPtrArray) behind = g_ptr_array_copy((GPtrArray *)waiters, NULL, NULL);
    g_ptr_array_remove(behind, root);
    report_show(report, "waiter", behind);
    report_fact(report, "jvms", json_integer(chain->length));
    report_fact(report, "waiters", json_integer(behind->len));
    return report;
}

void detect_deadlocks_across_jvms(Diagnosis *diagnosis) {
    const GPtrArray *groups = diagnosis->chains ? chains_waiters(diagnosis->chains) : NULL;
    for (guint i = 0; groups && i < groups->len; i++) {
        const GPtrArray *waiters = groups->pdata[i];
        const TrackedThread *root = thread_root(first_of(waiters));
        Chain chain = chains_follow(diagnosis->chains, diagnosis->tracker, root);
        /* The other JVMs' findings become symptoms of this one. */
        if (!chain.is_cycle || !chains_leads_cycle(diagnosis->chains, &chain))
            continue;
        Episode *episode =
            observe_in_dump(diagnosis, KIND_DEADLOCK, hash_text(0, root->sample->call.peer), 0,
                            root->still.since_ms);
        if (!episode)
            continue;
        if (episode_is_finding(episode) || episode->lasted_ms < diagnosis->stall_after_ms)
            group_explain(waiters, episode);
        if (has_lasted(diagnosis, episode, 0) && stands_still(diagnosis, root, &chain) &&
            episode_wants_report(episode, waiters->len))
            set_report(diagnosis, episode, describe_cycle(diagnosis->tracker, waiters, &chain),
                       waiters->len, NULL);
    }
}
