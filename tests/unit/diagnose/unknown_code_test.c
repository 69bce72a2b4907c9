/* Waits in code that no rule knows, from one saved dump. */
#include "scenario.h"

#define AWAIT_LATCH PARK "java.util.concurrent.CountDownLatch.await "
#define ACQUIRE PARK "java.util.concurrent.Semaphore.acquire "
#define IN_THREAD " java.lang.Thread.run"

static Scenario *import_new(void) {
    Scenario *scenario = scenario_new();
    scenario->source = SOURCE_IMPORT;
    return scenario;
}

/* "" if there is no such finding. */
static const char *summary_of(Scenario *scenario, const char *kind) {
    send_dump(scenario, SECOND_MS);
    diagnosis_finish(scenario->diagnosis);
    return g_hash_table_lookup(scenario->summaries, kind) ?: "";
}

TEST(unknown_code, the_only_thread_of_a_client_cannot_wait_for_that_client) {
    for (int has_sender = 0; has_sender <= 1; has_sender++) {
        g_autoptr(Scenario) scenario = import_new();
        add_thread(scenario, "events", STATE_WAITING,
                   AWAIT_LATCH "org.apache.bus.Client.flush shop.Outbox.onSent "
                               "org.apache.bus.Events.run" IN_THREAD);
        if (has_sender)
            add_thread(scenario, "sender", STATE_RUNNABLE,
                       SELECT "org.apache.bus.Sender.run" IN_THREAD);
        g_assert_cmpint(strstr(summary_of(scenario, "deadlock"), "Outbox.onSent") != NULL, ==,
                        !has_sender);
    }
}

TEST(unknown_code, a_holder_waits_for_the_thread_of_a_toolkit) {
    g_autoptr(Scenario) scenario = import_new();
    add_thread(scenario, "job", STATE_TIMED_WAITING,
               ACQUIRE "org.eclipse.swt.widgets.Display.syncExec shop.Editor.open" IN_THREAD);
    add_thread(scenario, "main", STATE_BLOCKED,
               "shop.Editor.close org.eclipse.swt.widgets.Display.readAndDispatch shop.App.main");
    dump_add_lock(scenario->dump,
                  (Lock){.role = LOCK_ENTERING, .class_name = "shop.Editor", .owner_id = 1});
    g_assert_nonnull(strstr(summary_of(scenario, "deadlock"), "2 threads probably deadlocked"));
}

TEST(unknown_code, a_utility_for_futures_is_not_the_line_to_look_at) {
    g_autoptr(Scenario) scenario = import_new();
    for (int i = 0; i < 8; i++)
        add_thread(scenario, "split-%u", STATE_WAITING,
                   PARK "java.util.concurrent.CompletableFuture.get kit.async.MoreFutures.valueOf "
                        "shop.Splits.generate" IN_TASK);
    g_assert_nonnull(strstr(summary_of(scenario, "pool_exhausted"),
                            "Splits.generate (A.java:88), through MoreFutures.valueOf"));
}

TEST(unknown_code, the_holder_of_a_lock_is_blamed_and_not_its_driver) {
    g_autoptr(Scenario) scenario = import_new();
    add_thread(scenario, "refresh", STATE_RUNNABLE,
               SOCKET_READ "rare.driver.Session.receive shop.PriceCache.refill" IN_THREAD);
    dump_add_lock(scenario->dump,
                  (Lock){.role = LOCK_HELD, .address = 8, .class_name = "shop.Cache", .depth = 3});
    for (int i = 0; i < 6; i++) {
        add_thread(scenario, "web-%u", STATE_BLOCKED, "shop.PriceCache.get" IN_REQUEST);
        dump_add_lock(
            scenario->dump,
            (Lock){.role = LOCK_ENTERING, .address = 8, .class_name = "shop.Cache", .owner_id = 1});
    }
    g_assert_nonnull(strstr(summary_of(scenario, "lock_convoy"),
                            "PriceCache.refill (A.java:88), through Session.receive"));
}
