#include "scenario.h"

TEST(virtual_threads, virtual_threads_stall_in_requests_until_their_dumps_cease) {
    g_autoptr(Scenario) scenario = scenario_new();
    scenario->source = SOURCE_VIRTUAL;
    for (int i = 0; i < 4; i++) {
        add_thread(scenario, "platform", STATE_NONE, AWAIT_FUTURE "shop.Mail.send" IN_REQUEST)
            ->cpu_us = -1;
        for (int k = 0; k < 5; k++) {
            Thread *thread = add_thread(scenario, "", STATE_NONE,
                                        k < 3 ? AWAIT_FUTURE "shop.Cart.price" IN_REQUEST
                                              : AWAIT_FUTURE "shop.Feed.loop");
            thread->is_virtual = TRUE;
            thread->cpu_us = -1;
        }
        scenario->dump->one_in = 4;
        send_dump(scenario, 20 * SECOND_MS);
    }
    assert_summary(
        scenario, "stall",
        "3 of 5 virtual threads had the same stack in every dump, waiting for a future in "
        "Cart.price (A.java:88). jstrata read only one in 4 virtual threads, so there are more "
        "like "
        "these.");
    scenario->source = SOURCE_ATTACH;
    for (int minute = 0; minute < 7; minute++)
        send_dump(scenario, MINUTE_MS);
    g_assert_cmpstr(scenario->log->str, ==, "+stall -stall");
}

TEST(virtual_threads, notices_hidden_virtual_threads) {
    g_autoptr(Scenario) scenario = scenario_new();
    add_thread(scenario, "ForkJoinPool-1-worker-%u", STATE_WAITING, IDLE_WORKER);
    send_dump(scenario, SECOND_MS);
    g_assert_false(diagnosis_hides_virtual_threads(scenario->diagnosis));
    add_thread(scenario, "ForkJoinPool-1-worker-%u", STATE_NONE, "jdk.internal.vm.Continuation.run")
        ->carried_id = 30;
    send_dump(scenario, SECOND_MS);
    g_assert_true(diagnosis_hides_virtual_threads(scenario->diagnosis));
}
