/* Feeds a diagnosis what real JVMs cannot be made to do on cue: swap, or run for an hour. */
#pragma once

#include "diagnose/diagnosis.h"
#include "tests/unit/staging.h"
#include "tests/unit/unit.h"
#include "util/clock.h"

#include <string.h>

#define START_MS (1000 * DAY_MS)
#define IN_FUTURE " java.util.concurrent.FutureTask.run" IN_TASK
#define AWAIT_FUTURE PARK "java.util.concurrent.FutureTask.get "

typedef struct {
    Diagnosis *diagnosis;
    GString *log;          /* "+kind" as one opens, "~kind" for a symptom, "-kind" as one closes */
    GHashTable *summaries; /* the latest summary of each kind, but for symptoms */
    guint escalations;     /* but for symptoms */
    gint64 now_ms;
    DumpSource source;
    Dump *dump; /* the next */
} Scenario;

Scenario *scenario_new(void);
void scenario_free(Scenario *scenario);
/* Threads get the ids 1, 2, ... in the order in which they are added to each dump. */
Thread *add_thread(Scenario *scenario, const char *name, ThreadState state, const char *stack);
void add_waiter(Scenario *scenario, const char *name, const char *lock, gint64 owner_id);
void send_dump(Scenario *scenario, gint64 weight_ms);
/* Takes pairs of a metric and its value, up to METRIC_COUNT. */
void send_tick(Scenario *scenario, const gint64 *pairs);
void stage_price_cache(Scenario *scenario, guint waiters);

#define TICK(scenario, ...) send_tick(scenario, (const gint64[]){__VA_ARGS__, METRIC_COUNT})
#define assert_summary(scenario, kind, text)                                                       \
    g_assert_cmpstr(g_hash_table_lookup((scenario)->summaries, kind), ==, text)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scenario, scenario_free)
