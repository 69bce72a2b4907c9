#include "scenario.h"

TEST(stalls, a_stall_needs_no_cpu_and_a_running_jvm) {
    const char *query = SOCKET_READ "org.postgresql.core.PGStream.receiveChar shop.Dao.find";
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 100; second++) {
        add_thread(scenario, "report", STATE_RUNNABLE, query)->cpu_us = second % 25 == 0 ? 50 : 0;
        if (second == 80)
            diagnosis_add_missed_dump(scenario->diagnosis,
                                      &(MissedDump){.time_ms = 1, .since_ms = 1});
        send_dump(scenario, second == 80 ? HOUR_MS : SECOND_MS);
    }
    g_assert_cmpstr(scenario->log->str, ==, "");
    for (int second = 0; second < 6; second++) {
        add_thread(scenario, "report", STATE_RUNNABLE, query);
        scenario->now_ms -= HOUR_MS; /* the wall clock does not matter */
        send_dump(scenario, SECOND_MS);
    }
    assert_summary(
        scenario, "stall",
        "report made no progress, in a PostgreSQL read called from Dao.find (A.java:88).");
}

TEST(stalls, a_stall_without_cpu_times_claims_less) {
    g_autoptr(Scenario) scenario = scenario_new();
    scenario->source = SOURCE_IMPORT;
    for (int i = 0; i < 3; i++) {
        g_assert_cmpstr(scenario->log->str, ==, "");
        add_thread(scenario, "log", STATE_RUNNABLE,
                   "!java.io.FileOutputStream.writeBytes shop.Audit.note")
            ->cpu_us = -1;
        send_dump(scenario, MINUTE_MS);
    }
    assert_summary(scenario, "stall",
                   "log had the same stack in every dump, in a file write called from Audit.note "
                   "(A.java:88).");
}

#define AWAIT_LATCH PARK "java.util.concurrent.CountDownLatch.await "

/* What a minute of one thread's wait gives, beside a pool that works so many seconds in ten. */
static gboolean stalls(const char *name, ThreadState state, const char *stack, int busy_seconds) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 60; second++) {
        add_thread(scenario, name, state, stack);
        for (int i = 0; i < 4; i++) {
            gboolean busy = second % 10 < busy_seconds;
            add_thread(scenario, "export-%u", busy ? STATE_RUNNABLE : STATE_WAITING,
                       busy ? SOCKET_READ "shop.Export.send" IN_TASK : IDLE_WORKER)
                ->cpu_us = second % 5 == 0 ? 100 : 0;
        }
        send_dump(scenario, SECOND_MS);
    }
    g_assert_cmpstr(scenario->log->str, ==, scenario->log->len ? "+stall" : "");
    return scenario->log->len > 0;
}

TEST(stalls, only_steady_work_excuses_a_wait_for_a_result) {
    const char *load = AWAIT_FUTURE "shop.Shop.load shop.Shop.main";
    g_assert_true(stalls("main", STATE_WAITING, load, 0));
    g_assert_true(stalls("billing", STATE_WAITING, load, 1));
    g_assert_false(stalls("billing", STATE_WAITING, load, 9));
    g_assert_false(stalls("main", STATE_WAITING, load, 10));
}

TEST(stalls, a_latch_may_be_a_stop_signal) {
    const char *latch = AWAIT_LATCH "shop.Shop.settle shop.Shop.start";
    g_assert_false(stalls("main", STATE_WAITING, latch, 0));
    g_assert_false(stalls("ticker", STATE_TIMED_WAITING, latch, 0));
    g_assert_true(stalls("billing", STATE_WAITING, latch, 0));
}

TEST(stalls, a_hand_made_worker_or_a_timers_task_needs_no_history) {
    g_assert_true(
        stalls("grinder", STATE_RUNNABLE, SOCKET_READ "a.Tariff.quote a.Mill.grind a.Mill.run", 0));
    g_assert_true(stalls("Timer-0", STATE_RUNNABLE,
                         SOCKET_READ "a.Tariff.quote a.Job.run java.util.TimerThread.mainLoop", 0));
    g_assert_false(stalls("link", STATE_RUNNABLE, SOCKET_READ "a.Wire.frame a.Link.run", 0));
}

/* The first thread was stuck there from the start, which made that place its home. */
TEST(stalls, a_home_does_not_excuse_a_thread_that_rests_elsewhere) {
    const char *stuck = SOCKET_READ "a.Tariff.quote a.Mill.run";
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 100; second++) {
        Thread *thread;
        if (second < 40 || second >= 50)
            thread = add_thread(scenario, "grinder", STATE_RUNNABLE, stuck);
        else
            thread = add_thread(scenario, "grinder", STATE_WAITING,
                                PARK "java.util.concurrent.LinkedBlockingQueue.take a.Mill.run");
        thread->id = second < 40 ? 1 : 2;
        thread->cpu_us = second >= 40 && second < 50 ? 100 : 0;
        send_dump(scenario, SECOND_MS);
        g_assert_cmpstr(scenario->log->str, ==, second < 80 ? "" : "+stall");
    }
}

TEST(stalls, a_whole_pool_may_spin_on_few_cpus) {
    static const char *const STACKS[] = {"java.util.HashMap.getNode a.Sessions.find" IN_TASK,
                                         "a.FrameDecoder.decode a.Reader.run" IN_TASK,
                                         "a.Matrix.multiply a.Job.run" IN_TASK};
    for (size_t i = 0; i < G_N_ELEMENTS(STACKS); i++) {
        g_autoptr(Scenario) scenario = scenario_new();
        for (int second = 0; second < 40; second++) {
            for (int worker = 0; worker < 200; worker++)
                add_thread(scenario, "web-%u", STATE_RUNNABLE, STACKS[i])->cpu_us = 20000;
            send_dump(scenario, SECOND_MS);
        }
        g_assert_cmpstr(scenario->log->str, ==, i < 2 ? "+busy_loop" : "");
    }
}
