/* pool_exhausted, of connections */
#include "diagnose/findings/detectors.h"
#include "diagnose/rules/names.h"
#include "diagnose/threads/wait_graph.h"
#include "util/hash.h"

enum { CRITICAL_WAITERS = 10, LONE_DUMP_WAITERS = 3 };

/* No dump says who holds a connection. It shows who is using one, and what the other busy threads
 * of the waiters' executor do. */
typedef struct {
    const GPtrArray *waiters;
    GPtrArray *users, *others;
} Shortage;

static gboolean is_for_database(const StackInfo *info) {
    return info->pools_connections && !info->pooled_for;
}

static Span project_of_pool(const TrackedThread *waiter) {
    return name_of_project(thread_method(waiter, waiter->info.pool_depth));
}

static guint64 by_wanted_connection(const TrackedThread *thread) {
    if (thread->wait.kind != WAIT_POOLED || thread->is_context || thread->cycle)
        return 0;
    Span project = project_of_pool(thread);
    return hash_text(hash_bytes(1, project.at, project.length), thread->info.pooled_for);
}

/* Two clients of one category, such as two for HTTP, have pools of their own. */
static gboolean uses_connection(const TrackedThread *thread, const TrackedThread *waiter) {
    const char *category = thread->info.classification.category;
    if (thread->wait.kind == WAIT_POOLED)
        return FALSE;
    if (!waiter->info.pooled_for)
        return (is_for_database(&waiter->info) && category && g_str_has_prefix(category, "JDBC")) ||
               (!waiter->info.in_call && is_past_borrow(thread, waiter));
    if (g_strcmp0(category, waiter->info.pooled_for) != 0)
        return FALSE;
    for (guint depth = 0; depth < thread->sample->stack->depth; depth++) {
        if (span_equal(name_of_project(thread_method(thread, depth)), project_of_pool(waiter)))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_other_client(const TrackedThread *thread, const TrackedThread *waiter) {
    return waiter->info.pooled_for &&
           g_strcmp0(thread->info.classification.category, waiter->info.pooled_for) == 0;
}

static void find_suspects(const Tracker *tracker, Shortage *shortage) {
    g_autoptr(GPtrArray) most = group_largest(shortage->waiters, by_executor);
    const Pool *executor = ((TrackedThread *)most->pdata[0])->executor;
    FOR_EACH_THREAD (thread, tracker->busy) {
        if (uses_connection(thread, first_of(most)))
            g_ptr_array_add(shortage->users, thread);
        else if (thread->executor == executor && thread->wait.kind != WAIT_POOLED &&
                 !is_other_client(thread, first_of(most)))
            g_ptr_array_add(shortage->others, thread);
    }
}

static const GPtrArray *likelier_holders(const Shortage *shortage) {
    return shortage->users->len >= shortage->others->len ? shortage->users : shortage->others;
}

static guint64 by_second_request(const TrackedThread *waiter) {
    return has_borrowed_before(waiter) ? by_occupation(waiter) : 0;
}

static void say_users(Report *report, const Tracker *tracker, const Shortage *shortage) {
    const char *use =
        is_for_database(&first_of(shortage->waiters)->info) ? "in the database" : "using one";
    guint users = shortage->users->len;
    if (users > 0) {
        say(report, ", while %u %s %s: ", users, was_or_were(users), use);
        say_most_of(report, shortage->users);
    } else if (tracker->has_carriers && tracker->dump->source == SOURCE_ATTACH) {
        say(report, ". No thread in the dump was %s, but it leaves out virtual threads", use);
    } else {
        say(report, ". No thread was %s, so the %s were held elsewhere or leaked", use,
            first_of(shortage->waiters)->info.pools_connections ? "connections" : "objects");
    }
}

/* The level of the only pool of connections that has waiters, if there is one. */
static void say_connections(Report *report, const Dump *dump) {
    const PoolLevel *drained = NULL;
    for (guint i = 0; i < dump->pool_levels->len; i++) {
        const PoolLevel *level = &g_array_index(dump->pool_levels, PoolLevel, i);
        if (level->thread_id || level->queued <= 0)
            continue;
        if (drained)
            return;
        drained = level;
    }
    if (!drained || drained->maximum < 0 || drained->busy < 0)
        return;
    say(report, " ");
    say_name(report, drained->pool);
    say(report, " had lent out %d connections, of at most %d.", drained->busy, drained->maximum);
    report_fact(report, "maximum", json_integer(drained->maximum));
}

static Report *describe_shortage(const Tracker *tracker, const Shortage *shortage) {
    const GPtrArray *waiters = shortage->waiters;
    Report *report = report_new(tracker, waiters->len >= CRITICAL_WAITERS ? SEVERITY_CRITICAL
                                                                          : SEVERITY_WARNING);
    g_autoptr(GPtrArray) most = group_largest(waiters, by_occupation);
    say_who(report, waiters);
    say(report, " waited for ");
    say_connection(report, waiters->pdata[0]);
    say_site(report, most->len == waiters->len ? " in " : ", many of them in ", most->pdata[0]);
    g_autoptr(GPtrArray) likeliest = group_largest(waiters, by_second_request);
    if (likeliest->len > shortage->users->len) {
        say(report, ". %u of them probably held one already, and asked for a second",
            likeliest->len);
        say_site(report, " in ", first_of(likeliest));
        report_doubt(report);
    } else {
        say_users(report, tracker, shortage);
        if (likelier_holders(shortage) == shortage->others) {
            say(report, shortage->users->len > 0 ? ". Elsewhere, " : "; ");
            say_most_of(report, shortage->others);
        }
        g_ptr_array_unref(likeliest);
        likeliest = group_largest(likelier_holders(shortage), by_occupation);
    }
    say(report, ".");
    if (is_for_database(&first_of(waiters)->info))
        say_connections(report, tracker->dump);
    if (likeliest->len > 0)
        report_blame(report, likeliest->pdata[0]);
    report_show(report, "using_connection", shortage->users);
    report_show(report, "waiter", waiters);
    report_show(report, "worker", shortage->others);
    report_fact(report, "pool", json_string(CATEGORY_CONNECTION_POOL));
    report_fact(report, "waiters", json_integer(waiters->len));
    report_fact(report, "threads_using_connection", json_integer(shortage->users->len));
    return report;
}

/* A pool that only its names suggest may be a throttle, whose waiters come and go. */
static gboolean is_shortage(const Diagnosis *diagnosis, const Shortage *shortage) {
    const TrackedThread *first = first_of(shortage->waiters);
    if (is_lone_dump(diagnosis))
        return shortage->waiters->len >= LONE_DUMP_WAITERS ||
               (first->info.pools_connections && shortage->users->len == 0 &&
                shortage->others->len == 0);
    return first->info.pools_connections || first->info.in_request ||
           has_stood_still(diagnosis, first, brief_ms(diagnosis));
}

static void observe_shortage(Diagnosis *diagnosis, const GPtrArray *waiters) {
    const TrackedThread *first = waiters->pdata[0];
    Episode *episode =
        observe_in_dump(diagnosis, KIND_POOL_EXHAUSTED, by_wanted_connection(first), 0, 0);
    if (!episode)
        return;
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    Shortage shortage = {waiters, users, others};
    find_suspects(diagnosis->tracker, &shortage);
    if (has_lasted(diagnosis, episode, brief_ms(diagnosis)) && is_shortage(diagnosis, &shortage) &&
        episode_wants_report(episode, waiters->len))
        set_report(diagnosis, episode, describe_shortage(diagnosis->tracker, &shortage),
                   waiters->len, group_cause(likelier_holders(&shortage)));
    group_explain(waiters, episode);
    FOR_EACH_THREAD (user, users)
        user->is_culprit |= !user->explained_by;
    group_explain(users, episode);
}

void detect_connection_pools(Diagnosis *diagnosis) {
    g_autoptr(GPtrArray) pools = group_split(diagnosis->tracker->busy, by_wanted_connection);
    for (guint i = 0; i < pools->len; i++)
        observe_shortage(diagnosis, pools->pdata[i]);
}
