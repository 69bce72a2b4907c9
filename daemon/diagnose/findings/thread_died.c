/* thread_died */
#include "diagnose/findings/detectors.h"
#include "diagnose/rules/names.h"
#include "diagnose/threads/expectation.h"
#include "util/clock.h"
#include "util/units.h"

enum { MOST_SERVERS = 512, MOST_DEATHS = 32, CRITICAL_WAITERS = 10 };

enum { SOON_AFTER = 10 }; /* times stall-after */

/* A large queue can take this long to fill. */
#define REMEMBERED_MS DAY_MS

/* A thread that has waited for work in a loop of its own. Nothing replaces it, as an executor
 * would. This is a copy of it at rest, which evidence can show after its death. */
typedef struct {
    TrackedThread thread;
    Thread sample;
    Pool pool;
    gint64 first_ms, last_ms; /* on the tracker's clock */
    gint64 seen_ms;           /* last, on the wall clock */
} Server;

struct Deaths {
    GHashTable *living; /* Server, by its thread's id */
    GPtrArray *dead;
    gint64 enrolled_ms;
};

static void server_free(gpointer data) {
    Server *server = data;
    g_free(server->thread.name);
    g_free(server->pool.name);
    stack_unref(server->sample.stack);
    g_free(server);
}

static Server *server_new(const Tracker *tracker, const TrackedThread *thread) {
    Server *server = g_new0(Server, 1);
    server->sample =
        (Thread){.state = thread->sample->state, .stack = stack_ref(thread->sample->stack)};
    server->pool.name = g_strdup(thread->pool->name);
    server->thread = (TrackedThread){.id = thread->id,
                                     .name = g_strdup(thread->name),
                                     .pool = &server->pool,
                                     .shape_hash = thread->shape_hash,
                                     .sample = &server->sample,
                                     .info = thread->info,
                                     .entry = thread->entry};
    server->thread.info.classification.category = NULL; /* it belongs to the rules */
    server->first_ms = tracker->clock_ms;
    return server;
}

void deaths_free(Deaths *deaths) {
    g_hash_table_unref(deaths->living);
    g_ptr_array_unref(deaths->dead);
    g_free(deaths);
}

static gboolean is_server(const TrackedThread *thread) {
    Primitive primitive = thread->info.primitive;
    return thread->entry && thread_is_idle(thread) && !thread->info.is_worker &&
           !thread->sample->is_virtual && !thread_is_main(thread) &&
           (primitive == PRIMITIVE_TAKE || primitive == PRIMITIVE_CONDITION ||
            primitive == PRIMITIVE_SELECT || primitive == PRIMITIVE_SOCKET_READ);
}

static void enrol(Deaths *deaths, const Tracker *tracker) {
    deaths->enrolled_ms = tracker->clock_ms;
    FOR_EACH_THREAD (thread, tracker->threads) {
        if (g_hash_table_size(deaths->living) < MOST_SERVERS && is_server(thread) &&
            !g_hash_table_contains(deaths->living, &thread->id)) {
            Server *server = server_new(tracker, thread);
            g_hash_table_insert(deaths->living, &server->thread.id, server);
        }
    }
}

static void note_deaths(const Diagnosis *diagnosis, Deaths *deaths) {
    const Tracker *tracker = diagnosis->tracker;
    /* Saved dumps are too few to show that a thread has lived long. */
    gint64 long_life_ms = tracker->dump->source == SOURCE_IMPORT ? 0 : diagnosis->stall_after_ms;
    GHashTableIter living;
    g_hash_table_iter_init(&living, deaths->living);
    for (Server *server; g_hash_table_iter_next(&living, NULL, (gpointer *)&server);) {
        if (g_hash_table_contains(tracker->by_id, &server->thread.id)) {
            server->last_ms = tracker->clock_ms;
            server->seen_ms = tracker->dump->time_ms;
        } else if (server->last_ms - server->first_ms < long_life_ms) {
            g_hash_table_iter_remove(&living);
        } else {
            g_hash_table_iter_steal(&living);
            if (deaths->dead->len == MOST_DEATHS)
                g_ptr_array_remove_index(deaths->dead, 0);
            g_ptr_array_add(deaths->dead, server);
        }
    }
}

/* A sibling or a successor does its work. A dump can also lack a thread that the next one has. */
static gboolean is_replaced(const Tracker *tracker, const Server *server) {
    FOR_EACH_THREAD (thread, tracker->threads) {
        if (thread->entry == server->thread.entry)
            return TRUE;
    }
    return FALSE;
}

static gboolean shares_code(const TrackedThread *waiter, const Server *server,
                            Span (*part_of)(const char *method)) {
    const TrackedThread *dead = &server->thread;
    if (waiter->info.caller_depth < 0)
        return FALSE;
    Span own = part_of(thread_method(waiter, waiter->info.caller_depth));
    return span_equal(own, part_of(thread_method(dead, dead->info.entry_depth))) ||
           span_equal(own, part_of(thread_method(dead, dead->info.caller_depth)));
}

/* Whether the thread waits for what the dead one used to give: room in its queue, or a result. */
static gboolean awaits(const Diagnosis *diagnosis, const TrackedThread *thread,
                       const Server *server) {
    Primitive primitive = thread->info.primitive;
    if (thread->owner || episode_is_finding(thread->explained_by) ||
        !thread_should_move(diagnosis->tracker, thread))
        return FALSE;
    if (primitive == PRIMITIVE_PUT)
        return has_stood_still(diagnosis, thread, brief_ms(diagnosis)) &&
               server->thread.info.primitive == PRIMITIVE_TAKE &&
               shares_code(thread, server, name_of_project);
    /* A wait for a result has many other causes, so it needs more time, and a closer link. */
    gint64 after_ms = thread->still.since_ms - server->seen_ms;
    if (after_ms > SOON_AFTER * diagnosis->stall_after_ms)
        return FALSE;
    return (primitive_is_result(primitive) || primitive == PRIMITIVE_CONDITION ||
            primitive == PRIMITIVE_TAKE || primitive == PRIMITIVE_SEMAPHORE) &&
           has_stood_still(diagnosis, thread, diagnosis->stall_after_ms / 2) &&
           shares_code(thread, server, after_ms >= 0 ? name_of_package : name_of_outer_class);
}

static Report *describe_death(const Tracker *tracker, Server *server, const GPtrArray *waiters,
                              gint64 heap_rise) {
    TrackedThread *dead = &server->thread;
    Report *report = report_new(tracker, waiters->len >= CRITICAL_WAITERS ? SEVERITY_CRITICAL
                                                                          : SEVERITY_WARNING);
    say_thread(report, dead);
    say(report, " has ended, and no thread has taken its place. It used to wait for work");
    say_frame(report, " in ", dead, dead->info.caller_depth);
    say(report, ". Its work probably piled up: ");
    if (waiters->len)
        say_most_of(report, waiters);
    else
        say(report, "since then the heap in use has risen steadily, by %s",
            format_size(heap_rise).text);
    say(report, ". Look in the application's log for the exception that ended it.");
    report_blame_frame(report, dead, dead->info.caller_depth);
    report_doubt(report);
    report_show_one(report, "last_seen", dead);
    report_show(report, "waiter", waiters);
    report_fact(report, "last_seen_ms", json_integer(server->seen_ms));
    report_fact(report, "waiters", json_integer(waiters->len));
    return report;
}

static void check_death(Diagnosis *diagnosis, Server *server) {
    const Tracker *tracker = diagnosis->tracker;
    g_autoptr(GPtrArray) waiters = g_ptr_array_new();
    FOR_EACH_THREAD (thread, tracker->busy) {
        if (awaits(diagnosis, thread, server))
            g_ptr_array_add(waiters, thread);
    }
    /* Nobody waits to put work into a queue that has no limit. */
    gint64 heap_rise = !waiters->len && server->thread.info.primitive == PRIMITIVE_TAKE
                           ? heap_rise_since(diagnosis, tracker->clock_ms - server->last_ms)
                           : 0;
    Episode *episode =
        waiters->len || heap_rise
            ? observe_in_dump(diagnosis, KIND_THREAD_DIED, server->thread.entry, 0, server->seen_ms)
            : NULL;
    if (!episode)
        return;
    if (episode_wants_report(episode, waiters->len))
        set_report(diagnosis, episode, describe_death(tracker, server, waiters, heap_rise),
                   waiters->len, NULL);
    group_explain(waiters, episode);
}

void detect_dead_threads(Diagnosis *diagnosis) {
    const Tracker *tracker = diagnosis->tracker;
    Deaths *deaths = diagnosis->deaths;
    if (!deaths) {
        deaths = diagnosis->deaths = g_new(Deaths, 1);
        *deaths = (Deaths){g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, server_free),
                           g_ptr_array_new_with_free_func(server_free), G_MININT32};
    }
    if (tracker->clock_ms - deaths->enrolled_ms >= brief_ms(diagnosis))
        enrol(deaths, tracker);
    note_deaths(diagnosis, deaths);
    for (guint i = deaths->dead->len; i-- > 0;) {
        Server *server = deaths->dead->pdata[i];
        if (tracker->clock_ms - server->last_ms > REMEMBERED_MS || is_replaced(tracker, server))
            g_ptr_array_remove_index(deaths->dead, i);
        else
            check_death(diagnosis, server);
    }
}
