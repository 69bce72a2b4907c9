#include "scenario.h"

TEST(whole_jvm, gc_pressure_that_outlives_a_long_collection_alerts) {
    g_autoptr(Scenario) scenario = scenario_new();
    MissedDump missed = {.since_ms = scenario->now_ms, .in_gc = TRUE};
    for (int second = 0; second < 60; second++) {
        TICK(scenario, METRIC_GC_PAUSE, second < 6 ? 0 : 900000, METRIC_GCS, 1);
        missed.time_ms = scenario->now_ms;
        if (second < 20)
            diagnosis_add_missed_dump(scenario->diagnosis, &missed);
        else
            send_dump(scenario, 1);
    }
    g_assert_cmpstr(scenario->log->str, ==,
                    "+unresponsive ~gc_pressure -unresponsive +gc_pressure -gc_pressure");
}

TEST(whole_jvm, a_full_heap_is_not_measured_by_its_short_pauses) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 20; second++)
        TICK(scenario, METRIC_GC_PAUSE, 200, METRIC_GCS, 9, METRIC_HEAP_AFTER_GC, 62 << 20,
             METRIC_HEAP_MAX, 64 << 20);
    assert_summary(scenario, "gc_pressure",
                   "The JVM was running out of heap: garbage collection ran again and again, and "
                   "left 62 MiB of the 64 MiB heap in use.");
}

static char *summary_of_missed_dumps(MissedDump missed, Metric metric, gint64 value) {
    g_autoptr(Scenario) scenario = scenario_new();
    add_thread(scenario, "indexer", STATE_RUNNABLE, "shop.Index.build");
    send_dump(scenario, SECOND_MS);
    missed.since_ms = scenario->now_ms;
    for (int second = 0; second < 8; second++) {
        TICK(scenario, METRIC_SWAP, 1 << 30, METRIC_CPU, 1000, metric, value);
        missed.time_ms = scenario->now_ms;
        diagnosis_add_missed_dump(scenario->diagnosis, &missed);
    }
    send_dump(scenario, SECOND_MS);
    g_assert_cmpstr(scenario->log->str, ==, "+unresponsive -unresponsive");
    return g_strdup(g_hash_table_lookup(scenario->summaries, "unresponsive"));
}

TEST(whole_jvm, an_unresponsive_jvm_gets_its_cause) {
    g_autofree char *gc = summary_of_missed_dumps(
        (MissedDump){.in_gc = TRUE, .in_safepoint = TRUE, .gc_cause = "System.gc()"}, METRIC_GCS,
        0);
    g_assert_cmpstr(gc, ==,
                    "The JVM did not answer: it was in a long garbage collection (System.gc()). In "
                    "its last dump indexer was running in Index.build (A.java:88).");
    g_autofree char *swap =
        summary_of_missed_dumps((MissedDump){.in_gc = TRUE}, METRIC_MAJOR_FAULTS, 400);
    g_assert_nonnull(strstr(swap, "swapping, with 1 GiB in swap and 400 major faults a second"));
    g_autofree char *frozen = summary_of_missed_dumps((MissedDump){.frozen = TRUE}, METRIC_GCS, 0);
    g_assert_nonnull(strstr(frozen, "frozen"));
    g_autofree char *starved = summary_of_missed_dumps((MissedDump){0}, METRIC_THROTTLED, 900000);
    g_assert_nonnull(strstr(starved, "it was starved of CPU."));
    g_autofree char *unknown = summary_of_missed_dumps((MissedDump){0}, METRIC_MAJOR_FAULTS, 1);
    g_assert_nonnull(strstr(unknown, "neither its counters nor the kernel say why"));
}

TEST(whole_jvm, a_cause_that_ends_just_before_the_finding_opens_is_still_named) {
    g_autoptr(Scenario) scenario = scenario_new();
    MissedDump missed = {.since_ms = scenario->now_ms};
    for (int second = 0; second < 8; second++) {
        TICK(scenario, METRIC_GCS, 0);
        missed.time_ms = scenario->now_ms;
        missed.stopped = second < 2;
        diagnosis_add_missed_dump(scenario->diagnosis, &missed);
    }
    assert_summary(scenario, "unresponsive",
                   "The JVM did not answer: it was stopped by a signal or a debugger. It had given "
                   "no dump before.");
}

TEST(whole_jvm, a_full_heap_outranks_the_starvation_that_it_causes) {
    g_autoptr(Scenario) scenario = scenario_new();
    MissedDump missed = {.since_ms = scenario->now_ms};
    for (int second = 0; second < 8; second++) {
        TICK(scenario, METRIC_THROTTLED, 900000, METRIC_HEAP_AFTER_GC, 62 << 20, METRIC_HEAP_MAX,
             64 << 20);
        missed.time_ms = scenario->now_ms;
        diagnosis_add_missed_dump(scenario->diagnosis, &missed);
    }
    assert_summary(scenario, "unresponsive",
                   "The JVM did not answer: it was running out of heap, with 62 MiB of 64 MiB in "
                   "use after garbage collection. It had given no dump before.");
}

TEST(whole_jvm, an_oom_kill_ends_gc_pressure) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 70; second++)
        TICK(scenario, METRIC_GC_PAUSE, second < 60 ? 100000 : 700000, METRIC_GCS, 2, METRIC_RSS,
             1 << 30);
    diagnosis_add_exit(scenario->diagnosis,
                       &(JvmExit){.time_ms = scenario->now_ms, .abrupt = TRUE, .oom_killed = TRUE});
    g_assert_cmpstr(scenario->log->str, ==, "+gc_pressure +jvm_died -gc_pressure -jvm_died");
    assert_summary(scenario, "gc_pressure",
                   "Garbage collection stopped the JVM for 70% of the time, in 20 pauses.");
    assert_summary(
        scenario, "jvm_died",
        "The kernel killed the JVM for lack of memory; it last had 1 GiB resident. It had "
        "given no dump before.");
}

TEST(whole_jvm, a_busy_jvm_is_not_starved_but_a_throttled_one_is) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 60; second++)
        TICK(scenario, METRIC_CPU, 1800000, METRIC_RUN_QUEUE_WAIT, 20000000);
    g_assert_cmpstr(scenario->log->str, ==, "");
    for (int second = 0; second < 20; second++)
        TICK(scenario, METRIC_CPU, 500000, METRIC_THROTTLED, 800000);
    assert_summary(
        scenario, "cpu_starved",
        "The CPU limit of its cgroup held the JVM back for 800 ms in each second, and it "
        "got 50% of a CPU.");
}

TEST(whole_jvm, a_late_safepoint_names_its_thread_and_the_time_unsampled) {
    g_autoptr(Scenario) scenario = scenario_new();
    add_thread(scenario, "worker", STATE_WAITING, IDLE_WORKER);
    send_dump(scenario, SECOND_MS);
    MissedDump missed = {.time_ms = scenario->now_ms + 6 * SECOND_MS,
                         .since_ms = scenario->now_ms,
                         .in_safepoint = TRUE,
                         .running_thread = "cruncher"};
    diagnosis_add_missed_dump(scenario->diagnosis, &missed);
    diagnosis_add_missed_dump(scenario->diagnosis, &(MissedDump){missed.time_ms, missed.since_ms,
                                                                 .unsampled_ms = 10 * MINUTE_MS});
    send_dump(scenario, 7 * SECOND_MS);
    assert_summary(scenario, "unresponsive",
                   "The JVM did not answer: it was stuck in a safepoint, or waiting for a thread "
                   "to reach one. Thread \"cruncher\" kept running, and probably held it up. To "
                   "keep the pause budget, jstrata takes no dump of it for the next 10 min.");
}
