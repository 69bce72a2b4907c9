#include "scenario.h"

TEST(episodes, one_cause_is_one_finding) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 20; second++) {
        stage_price_cache(scenario, second == 12 ? 0 : 187);
        send_dump(scenario, SECOND_MS);
    }
    g_assert_cmpstr(scenario->log->str, ==, "+lock_convoy");
    assert_summary(scenario, "lock_convoy",
                   "187 of 200 http-nio-8080-exec threads waited for a PriceCache lock held by "
                   "refresh-1, which was in a PostgreSQL read called from PriceCache.reload "
                   "(A.java:88).");
    g_assert_cmpuint(diagnosis_take_requests(scenario->diagnosis), ==, WANT_BURST);

    for (int second = 0; second < 40; second++) {
        stage_price_cache(scenario, 200);
        send_dump(scenario, SECOND_MS);
    }
    diagnosis_finish(scenario->diagnosis);
    g_assert_cmpstr(scenario->log->str, ==,
                    "+lock_convoy ~pool_exhausted -lock_convoy -pool_exhausted");
}

TEST(episodes, a_finding_that_becomes_critical_is_escalated_once) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 60; second++) {
        stage_price_cache(scenario, second < 20 ? 6 : 100 + second);
        send_dump(scenario, SECOND_MS);
        if (second == 19)
            g_assert_cmpstr(scenario->log->str, ==, "+lock_convoy");
        g_assert_cmpuint(scenario->escalations, ==, second >= 20);
    }
}

static void note_start(const Finding *finding, FindingChange change, gpointer starts) {
    if (change == FINDING_OPENED && g_str_equal(finding->kind, "lock_convoy"))
        g_string_append_printf(starts, "%d ", (int)((finding->started_ms - START_MS) / SECOND_MS));
}

/* The second at which each opening of a convoy says that it began. */
static char *starts_around_a_break(gint64 break_ms, int quiet_seconds) {
    g_autoptr(Scenario) scenario = scenario_new();
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    GString *starts = g_string_new(NULL);
    diagnosis_free(scenario->diagnosis);
    scenario->diagnosis = diagnosis_new(rules, &(ServiceSettings){.stall_after_ms = 30 * SECOND_MS},
                                        note_start, starts);
    for (int second = 0; second < 20 + quiet_seconds; second++) {
        if (second == 10) {
            diagnosis_suspend(scenario->diagnosis);
            scenario->now_ms += break_ms;
        }
        stage_price_cache(scenario, second >= 10 && second < 10 + quiet_seconds ? 0 : 20);
        send_dump(scenario, SECOND_MS);
    }
    return g_string_free(starts, FALSE);
}

TEST(episodes, what_still_holds_after_a_short_break_is_the_same_finding) {
    g_autofree char *still_true = starts_around_a_break(MINUTE_MS, 0);
    g_assert_cmpstr(still_true, ==, "1 1 ");
    g_autofree char *true_again = starts_around_a_break(MINUTE_MS, 30);
    g_assert_cmpstr(true_again, ==, "1 101 ");
    g_autofree char *much_later = starts_around_a_break(HOUR_MS, 0);
    g_assert_cmpstr(much_later, ==, "1 3611 ");
}

static void stage_last_waiter(Scenario *scenario, gboolean has_drained) {
    if (!has_drained) {
        stage_price_cache(scenario, 20);
        return;
    }
    add_thread(scenario, "refresh-1", STATE_WAITING, IDLE_WORKER);
    add_waiter(scenario, "http-nio-8080-exec-%u", "shop.PriceCache", 3);
    add_thread(scenario, "http-nio-8080-exec-%u", STATE_RUNNABLE, "shop.PriceCache.get" IN_REQUEST);
}

/* A thread that has just been given the monitor is still BLOCKED. */
static void stage_new_owner(Scenario *scenario, gboolean has_drained) {
    if (!has_drained) {
        stage_price_cache(scenario, 20);
        return;
    }
    add_thread(scenario, "refresh-1", STATE_WAITING, IDLE_WORKER);
    add_thread(scenario, "http-nio-8080-exec-%u", STATE_BLOCKED, "shop.PriceCache.get" IN_REQUEST);
}

static void stage_draining_pool(Scenario *scenario, gboolean has_drained, int remaining_worker) {
    for (int i = 0; i < 8; i++) {
        gboolean is_idle = has_drained && i != remaining_worker;
        add_thread(scenario, "web-%u", STATE_WAITING,
                   is_idle ? IDLE_WORKER : AWAIT_FUTURE "shop.Cart.price" IN_REQUEST);
    }
}

static void stage_last_worker(Scenario *scenario, gboolean has_drained) {
    stage_draining_pool(scenario, has_drained, 5);
}

static void stage_oldest_worker(Scenario *scenario, gboolean has_drained) {
    stage_draining_pool(scenario, has_drained, 0);
}

static void stage_holder(Scenario *scenario, gboolean has_drained) {
    stage_price_cache(scenario, has_drained ? 0 : 20);
}

/* The pool stays full, but no longer for the convoy's sake. */
static void stage_next_obstacle(Scenario *scenario, gboolean has_drained) {
    if (!has_drained) {
        stage_price_cache(scenario, 200);
        return;
    }
    add_thread(scenario, "refresh-1", STATE_WAITING, IDLE_WORKER);
    for (int i = 0; i < 200; i++)
        add_thread(scenario, "http-nio-8080-exec-%u", STATE_WAITING,
                   AWAIT_FUTURE "shop.Cart.price" IN_REQUEST);
}

/* What is found in so many seconds after all threads of a long incident but one have got on. */
static char *after_draining(void (*stage)(Scenario *, gboolean), int seconds) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 40 + seconds; second++) {
        if (second == 40)
            g_string_truncate(scenario->log, 0);
        stage(scenario, second >= 40);
        send_dump(scenario, SECOND_MS);
    }
    return g_strdup(scenario->log->str);
}

static void assert_one_late_stall(void (*stage)(Scenario *, gboolean), int quiet_seconds,
                                  int stalled_seconds) {
    g_autofree char *early = after_draining(stage, quiet_seconds);
    g_autofree char *late = after_draining(stage, stalled_seconds);
    g_assert_cmpstr(early, ==, "");
    const char *stall = strstr(late, "+stall");
    g_assert_nonnull(stall);
    g_assert_null(strstr(stall + 1, "+"));
}

TEST(episodes, the_last_thread_of_an_incident_stalls_only_if_it_stays) {
    assert_one_late_stall(stage_last_waiter, 1, 10);
    assert_one_late_stall(stage_last_worker, 1, 10);
    assert_one_late_stall(stage_new_owner, 1, 10);
}

TEST(episodes, a_stall_that_outlives_its_cause_is_a_finding_of_its_own) {
    assert_one_late_stall(stage_oldest_worker, 4, 60);
    assert_one_late_stall(stage_holder, 4, 60);
}

TEST(episodes, a_full_pool_that_outlives_its_cause_alerts) {
    g_autofree char *log = after_draining(stage_next_obstacle, 60);
    g_assert_cmpstr(log, ==, "-lock_convoy -pool_exhausted +pool_exhausted ~stall");
}

TEST(episodes, a_thread_still_stuck_minutes_after_an_incident_is_stalled) {
    g_autoptr(Scenario) scenario = scenario_new();
    scenario->source = SOURCE_IMPORT;
    for (int dump = 0; dump < 4; dump++) {
        stage_last_worker(scenario, dump == 3);
        send_dump(scenario, 10 * MINUTE_MS);
    }
    g_assert_cmpstr(scenario->log->str, ==, "+pool_exhausted ~stall +stall");
}

TEST(episodes, nothing_lasts_between_dumps_saved_hours_apart) {
    g_autoptr(Scenario) scenario = scenario_new();
    scenario->source = SOURCE_IMPORT;
    for (int day = 0; day < 2; day++) {
        stage_price_cache(scenario, 20);
        send_dump(scenario, DAY_MS);
    }
    diagnosis_finish(scenario->diagnosis);
    g_assert_cmpstr(scenario->log->str, ==, "+lock_convoy -lock_convoy +lock_convoy -lock_convoy");
}

TEST(episodes, hourly_dumps_may_be_late) {
    g_autoptr(Scenario) scenario = scenario_new();
    scenario->source = SOURCE_IMPORT;
    for (int hour = 0; hour < 3; hour++) {
        stage_price_cache(scenario, 20);
        send_dump(scenario, HOUR_MS + MINUTE_MS);
    }
    g_assert_null(strstr(scenario->log->str, "-lock_convoy"));
    g_assert_nonnull(strstr(scenario->log->str, "+lock_convoy"));
}
