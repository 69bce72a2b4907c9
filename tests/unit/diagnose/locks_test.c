#include "scenario.h"

TEST(locks, a_chain_leads_to_its_root) {
    g_autoptr(Scenario) scenario = scenario_new();
    scenario->source = SOURCE_IMPORT;
    add_thread(scenario, "root\n\033[2J", STATE_TIMED_WAITING, SLEEP "shop.Mail.send");
    add_waiter(scenario, "middle", "java.lang.Class for shop.Mail", 1);
    for (int i = 0; i < 5; i++)
        add_waiter(scenario, "web-%u", "java.lang.Object", 2);
    send_dump(scenario, SECOND_MS);
    diagnosis_finish(scenario->diagnosis);
    assert_summary(scenario, "lock_convoy",
                   "All 5 web threads waited for an Object lock held by middle, which waited in "
                   "PriceCache.get (A.java:88) for the lock of class Mail held by "
                   "root\\n\\u001b[2J, which was "
                   "sleeping in Mail.send (A.java:88). One dump cannot show how long this lasted.");
}

/* Each thread waits for a random one, or for none. A walk of the graph from each counts cycles. */
TEST(locks, every_cycle_is_one_deadlock) {
    enum { THREADS = 24 };
    for (int round = 0; round < 60; round++) {
        g_autoptr(Scenario) scenario = scenario_new();
        int owners[THREADS + 1] = {0}, cycles = 0;
        for (int id = 1; id <= THREADS; id++) {
            int owner = g_test_rand_int_range(-2, THREADS + 1);
            owners[id] = owner < 0 || owner == id ? 0 : owner;
            if (owners[id])
                add_waiter(scenario, "t-%u", "shop.Lock", owners[id]);
            else
                add_thread(scenario, "t-%u", STATE_RUNNABLE, "shop.A.b");
        }
        for (int id = 1; id <= THREADS; id++) {
            int at = owners[id];
            for (int step = 0; step < THREADS && at > id; step++)
                at = owners[at];
            cycles += at == id;
        }
        send_dump(scenario, SECOND_MS);
        g_assert_cmpint(g_string_replace(scenario->log, "+deadlock", "", 0), ==, cycles);
    }
}
