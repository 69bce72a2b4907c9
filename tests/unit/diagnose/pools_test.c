#include "scenario.h"

static Scenario *stage_two_full_pools(const char *partner_stack) {
    Scenario *scenario = scenario_new();
    for (int second = 0; second < 20; second++) {
        for (int i = 0; i < 6; i++)
            add_thread(scenario, "partner-%u", STATE_RUNNABLE, partner_stack);
        for (int i = 0; i < 4; i++)
            add_thread(scenario, "web-%u", STATE_WAITING,
                       AWAIT_FUTURE "shop.Cart.price" IN_REQUEST);
        send_dump(scenario, SECOND_MS);
    }
    return scenario;
}

TEST(pools, a_pool_that_waits_for_another_is_its_symptom) {
    g_autoptr(Scenario) scenario = stage_two_full_pools(SOCKET_READ "shop.Partner.quote" IN_FUTURE);
    g_assert_cmpstr(scenario->log->str, ==, "+pool_exhausted ~pool_exhausted");
    assert_summary(scenario, "pool_exhausted",
                   "All 6 partner workers were busy: all were in a network read called from "
                   "Partner.quote (A.java:88).");
}

/* These tasks complete no FutureTask. */
TEST(pools, pools_that_are_only_stuck_together_are_not_related) {
    g_autoptr(Scenario) scenario = stage_two_full_pools(SOCKET_READ "shop.Partner.quote" IN_TASK);
    g_assert_cmpstr(scenario->log->str, ==, "+pool_exhausted +pool_exhausted");
}

TEST(pools, a_clients_pool_is_not_taken_for_a_databases) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 8; second++) {
        add_thread(scenario, "report", STATE_RUNNABLE,
                   SOCKET_READ "org.postgresql.core.PGStream.receiveChar");
        add_thread(scenario, "sync", STATE_RUNNABLE,
                   SOCKET_READ "redis.clients.jedis.Jedis.keys shop.Sync.all");
        add_thread(scenario, "web", STATE_WAITING,
                   PARK "redis.clients.jedis.util.Pool.getResource shop.Cart.get");
        send_dump(scenario, SECOND_MS);
    }
    assert_summary(
        scenario, "pool_exhausted",
        "web waited for a pooled Redis connection in Cart.get (A.java:88), while 1 was using "
        "one: sync was in a Redis read called from Sync.all (A.java:88).");
}

#define BORROW PARK "com.zaxxer.hikari.pool.HikariPool.getConnection "
#define SPRING(method) "org.springframework." method " "

TEST(pools, a_second_connection_is_no_leak) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 8; second++) {
        for (int i = 0; i < 3; i++)
            add_thread(scenario, "web-%u", STATE_TIMED_WAITING,
                       BORROW SPRING("JdbcTemplate.execute:10") SPRING("Clients.find")
                           SPRING("Grants.mapRow") SPRING("Rows.extract")
                               SPRING("JdbcTemplate.execute:15")
                                   SPRING("Grants.find") "java.lang.Thread.run");
        send_dump(scenario, SECOND_MS);
    }
    assert_summary(
        scenario, "pool_exhausted",
        "All 3 web threads waited for a pooled connection in Clients.find (A.java:88). 3 of them "
        "probably held one already, and asked for a second in Clients.find (A.java:88).");
}

TEST(pools, a_slow_leak_is_found_and_a_surge_is_none) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int minute = 0; minute <= 50; minute++) {
        g_assert_cmpstr(scenario->log->str, ==, "");
        for (int i = 0; i < 100; i++)
            add_thread(scenario, i < 5 || minute >= 10 ? "surge-%u" : "other", STATE_TIMED_WAITING,
                       SLEEP "shop.A.b");
        for (int i = 0; i <= minute; i++)
            add_thread(scenario, "Timer-%u", STATE_WAITING,
                       "!java.lang.Object.wait java.util.TimerThread.mainLoop");
        send_dump(scenario, MINUTE_MS);
    }
    g_assert_cmpstr(scenario->log->str, ==, "+thread_leak");
    assert_summary(scenario, "thread_leak",
                   "The number of Timer threads kept growing, from 1 to 51: all were idle in "
                   "TimerThread.mainLoop (A.java:88).");
}

TEST(pools, one_that_may_wait_for_itself_is_no_symptom_of_another) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 20; second++) {
        for (int i = 0; i < 4; i++) {
            add_thread(scenario, "partner-%u", STATE_RUNNABLE,
                       SOCKET_READ "shop.Partner.quote" IN_FUTURE);
            add_thread(scenario, "roast-%u", STATE_WAITING,
                       AWAIT_FUTURE "shop.Roast.blend" IN_FUTURE);
        }
        send_dump(scenario, SECOND_MS);
    }
    g_assert_cmpstr(scenario->log->str, ==, "+pool_exhausted +pool_exhausted");
}
