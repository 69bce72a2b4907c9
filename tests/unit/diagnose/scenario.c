#include "scenario.h"

static void record(const Finding *finding, FindingChange change, gpointer data) {
    Scenario *scenario = data;
    g_assert_cmpint(finding->seen_ms, >=, finding->started_ms);
    g_assert_cmpint(finding->ended_ms != 0, ==, change == FINDING_CLOSED);
    g_assert_true(g_utf8_validate(finding->summary, -1, NULL));
    scenario->escalations += change == FINDING_ESCALATED && !finding->cause_key;
    if (change == FINDING_OPENED || change == FINDING_CLOSED)
        g_string_append_printf(scenario->log, "%s%c%s", scenario->log->len ? " " : "",
                               change == FINDING_CLOSED ? '-'
                               : finding->cause_key     ? '~'
                                                        : '+',
                               finding->kind);
    if (!finding->cause_key)
        g_hash_table_insert(scenario->summaries, g_strdup(finding->kind),
                            g_strdup(finding->summary));
}

Scenario *scenario_new(void) {
    Scenario *scenario = g_new0(Scenario, 1);
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    ServiceSettings service = {.stall_after_ms = 30 * SECOND_MS};
    *scenario =
        (Scenario){.diagnosis = diagnosis_new(rules, &service, record, scenario),
                   .log = g_string_new(NULL),
                   .summaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                   .now_ms = START_MS,
                   .dump = dump_new()};
    return scenario;
}

void scenario_free(Scenario *scenario) {
    diagnosis_free(scenario->diagnosis);
    g_string_free(scenario->log, TRUE);
    g_hash_table_unref(scenario->summaries);
    dump_unref(scenario->dump);
    g_free(scenario);
}

Thread *add_thread(Scenario *scenario, const char *name, ThreadState state, const char *stack) {
    g_autofree char *numbered = g_strdup_printf(name, scenario->dump->threads->len + 1);
    Thread *thread = dump_add_thread(scenario->dump, numbered, -1);
    thread->id = scenario->dump->threads->len;
    thread->state = state;
    thread->stack = stage_stack(stack);
    thread->cpu_us = 0;
    return thread;
}

void add_waiter(Scenario *scenario, const char *name, const char *lock, gint64 owner_id) {
    add_thread(scenario, name, STATE_BLOCKED, "shop.PriceCache.get" IN_REQUEST);
    /* The address changes from dump to dump, as if each followed a collection. */
    dump_add_lock(scenario->dump,
                  (Lock){LOCK_ENTERING, scenario->now_ms + owner_id, lock, 0, owner_id, 0});
}

void send_dump(Scenario *scenario, gint64 weight_ms) {
    scenario->dump->time_ms = scenario->now_ms += weight_ms;
    scenario->dump->weight_ms = weight_ms;
    scenario->dump->source = scenario->source;
    diagnosis_add_dump(scenario->diagnosis, scenario->dump);
    dump_unref(scenario->dump);
    scenario->dump = dump_new();
}

void send_tick(Scenario *scenario, const gint64 *pairs) {
    Tick tick = {.time_ms = scenario->now_ms += SECOND_MS, .weight_ms = SECOND_MS};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        tick.values[metric] = METRIC_UNKNOWN;
    for (; *pairs != METRIC_COUNT; pairs += 2)
        tick.values[pairs[0]] = pairs[1];
    diagnosis_add_tick(scenario->diagnosis, &tick);
}

void stage_price_cache(Scenario *scenario, guint waiters) {
    add_thread(scenario, "refresh-1", STATE_RUNNABLE,
               SOCKET_READ "org.postgresql.core.PGStream.receiveChar shop.PriceCache.reload");
    for (guint i = 0; i < 200; i++) {
        if (i < waiters)
            add_waiter(scenario, "http-nio-8080-exec-%u", "shop.PriceCache", 1);
        else
            add_thread(scenario, "http-nio-8080-exec-%u", STATE_WAITING, IDLE_WORKER);
    }
}
