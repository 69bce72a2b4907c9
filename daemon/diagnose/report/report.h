/* What a finding says: its sentences and its evidence. */
#pragma once

#include "diagnose/threads/groups.h"
#include "util/json.h"

typedef enum { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL } Severity;

typedef struct {
    Severity severity;
    GString *text;
    json_t *evidence;
    gboolean ages;                /* a later dump may have more to say */
    const TrackedThread *culprit; /* or NULL; only until the report is set */
} Report;

/* Its stacks will come from the tracker's dump, if there is one. */
Report *report_new(const Tracker *tracker, Severity severity);
void report_free(Report *report);

/* Evidence (evidence.c) ----------------------------------------------------------------------- */

void report_blame(Report *report, const TrackedThread *culprit);
void report_blame_frame(Report *report, const TrackedThread *culprit, int depth);

/* For a report that rests on an inference, or on too few dumps. */
void report_doubt(Report *report);

void report_show(Report *report, const char *role, const GPtrArray *group);
void report_show_one(Report *report, const char *role, TrackedThread *thread);

/* Takes the value. */
void report_fact(Report *report, const char *key, json_t *value);

/* The latest dump (last_dump.c) --------------------------------------------------------------- */

void show_last_stacks(Report *report, const Tracker *tracker);

/* Also adds a sentence on what the busy threads did. */
void point_to_last_stacks(Report *report, const Tracker *tracker);
void show_running(Report *report, const Tracker *tracker);

/* Phrases (phrases.c). Outside text in them is cut short and made printable. ------------------- */

#define say(report, ...) g_string_append_printf((report)->text, __VA_ARGS__)

void say_name(Report *report, const char *name);

/* "refresh-1", or "virtual thread #31" for one without a name */
void say_thread(Report *report, const TrackedThread *thread);

/* "a pooled connection" or "a pooled Redis connection" */
void say_connection(Report *report, const TrackedThread *waiter);

/* "http-nio-8080-exec" */
void say_pool(Report *report, const Pool *pool);

/* "refresh-1", "187 of 200 http-nio-8080-exec threads", "all 8 worker threads" or "12 threads" */
void say_who(Report *report, const GPtrArray *group);

/* "PriceCache.reload (PriceCache.java:88)", after `before`; nothing for a thread without frames */
void say_frame(Report *report, const char *before, const TrackedThread *thread, int depth);

/* The same for the line to look at, and then ", through Partner.call" if it calls a helper. */
void say_site(Report *report, const char *before, const TrackedThread *thread);

/* "a Redis", "an HTTP" */
void say_with_article(Report *report, const char *word);

/* What follows the package: the last `parts` names. */
const char *without_package(const char *name, int parts);

/* What follows "was": "in a PostgreSQL read called from PriceCache.reload (PriceCache.java:88)" */
void say_occupation(Report *report, const TrackedThread *thread);

/* "187 of 200 worker threads were in ...": the commonest occupation, and who had it */
void say_most_of(Report *report, const GPtrArray *group);

/* "187 were in ..., and 13 were sleeping in ..." */
void say_occupations(Report *report, const GPtrArray *group);

/* The edges of the wait graph (waits.c) ------------------------------------------------------- */

/* "a PriceCache lock", "room in a queue" */
void say_wanted(Report *report, const TrackedThread *waiter);

/* "a PriceCache lock held by refresh-1": what a waiter wants, and who has it */
void say_wait(Report *report, const TrackedThread *waiter);

/* ", which was in ...", or ", which waited for ...": the rest of the waiter's chain */
void say_chain(Report *report, const TrackedThread *waiter);

/* Facts from /proc and from memory (calls.c) ------------------------------------------------- */

/* "10.0.3.7:5432", or "pricing (127.0.0.1:8081)" */
void say_peer(Report *report, const char *peer, const char *service);

/* A sentence on the thread's socket, file, query and request, if any is known. `service` is that of
 * its peer, or NULL. */
void say_call(Report *report, const TrackedThread *thread, const char *service);

/* Sentences on whether a pool of workers can grow, and how much work waits. */
void say_level(Report *report, const PoolLevel *level);

static inline const char *was_or_were(guint count) {
    return count == 1 ? "was" : "were";
}
