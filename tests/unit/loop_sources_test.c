/* The sampling loop with two sources: which one is asked, and that weights still add up. */
#include "fake_jvm.h"
#include "unit.h"

#define assert_query(jvm, sql, cmp, value) g_assert_cmpint(fake_jvm_query(jvm, sql), cmp, value)

#define LOST_MS "SELECT 1000 + max(time_ms) - min(time_ms) - sum(weight_ms) FROM dumps"
#define EVENTS "SELECT count(*) FROM events WHERE kind <> 'start'"

static FakeJvm *readable_jvm(const char *config) {
    FakeJvm *jvm = fake_jvm_new(config);
    jvm->memory.unavailable = NULL;
    return jvm;
}

TEST(sources, cheap_dumps_need_no_memory) {
    g_autoptr(FakeJvm) jvm = readable_jvm("interval = 1s");
    fake_jvm_run(jvm, MINUTE);
    g_assert_cmpuint(jvm->memory.asked, ==, 0);
    g_assert_cmpint(fake_jvm_status(jvm)->source, ==, IN_USE_DUMP);
}

TEST(sources, memory_keeps_the_interval_that_the_budget_would_stretch) {
    g_autoptr(FakeJvm) jvm = readable_jvm("interval = 1s");
    jvm->dumps.pause_us = 100 * MS;
    fake_jvm_run(jvm, 2 * MINUTE);
    g_assert_cmpint(fake_jvm_status(jvm)->source, ==, IN_USE_BOTH);
    assert_query(jvm, "SELECT count(*) BETWEEN 110 AND 130 FROM dumps", ==, TRUE);
    assert_query(jvm, "SELECT sum(taken_by = 'dump') BETWEEN 9 AND 12 FROM dumps", ==, TRUE);
    assert_query(jvm, LOST_MS, ==, 0);
    assert_query(jvm, EVENTS, ==, 0);
}

TEST(sources, memory_that_comes_and_goes_causes_no_dump_before_it_is_paid_for) {
    g_autoptr(FakeJvm) jvm = readable_jvm("interval = 1s");
    jvm->dumps.pause_us = 100 * MS;
    jvm->memory.is_unavailable_at_random = TRUE;
    fake_jvm_run(jvm, 2 * MINUTE);
    g_assert_cmpuint(jvm->dumps.asked, <=, 13);
    g_assert_cmpuint(jvm->memory.asked, >, 0);
}

TEST(sources, a_failed_read_between_dumps_is_no_gap) {
    g_autoptr(FakeJvm) jvm = readable_jvm("interval = 1s");
    jvm->dumps.pause_us = 100 * MS;
    jvm->memory.obstacle = OBSTACLE_SYSTEM;
    fake_jvm_run(jvm, MINUTE);
    g_assert_cmpuint(jvm->memory.asked, >, 40);
    assert_query(jvm, LOST_MS, ==, 0);
    assert_query(jvm, EVENTS, ==, 0);
}

TEST(sources, memory_covers_the_wait_for_a_late_dump) {
    g_autoptr(FakeJvm) jvm = readable_jvm("interval = 1s");
    fake_jvm_run(jvm, 5 * SECOND);
    jvm->dumps.delay_us = 20 * SECOND;
    fake_jvm_run(jvm, 2 * SECOND);
    assert_query(jvm, "SELECT count(*) FROM dumps WHERE taken_by = 'memory'", >=, 17);
    assert_query(jvm, LOST_MS, ==, 0);
    assert_query(jvm, EVENTS " AND text LIKE '%read from memory meanwhile'", ==, 1);
    assert_query(jvm, "SELECT count(*) FROM findings WHERE kind = 'unresponsive'", ==, 1);
}

TEST(sources, time_in_which_we_did_not_run_has_no_weight_during_a_gap_either) {
    for (int has_recovered = 0; has_recovered <= 1; has_recovered++) {
        g_autoptr(FakeJvm) jvm = readable_jvm("interval = 1s");
        jvm->dumps.obstacle = OBSTACLE_STOPPED;
        fake_jvm_run(jvm, 5 * SECOND);
        jvm->clock.now_us += 5 * SECOND;
        jvm->dumps.obstacle = has_recovered ? OBSTACLE_NONE : OBSTACLE_STOPPED;
        fake_jvm_run(jvm, 5 * SECOND);
        assert_query(jvm, "SELECT max(weight_ms) FROM dumps", <=, 1201);
    }
}

TEST(sources, a_jvm_that_must_not_be_dumped_is_read_with_source_memory) {
    g_autoptr(FakeJvm) forced = readable_jvm("interval = 1s\nsource = memory");
    loop_mark_unsafe(forced->loop, "it would crash");
    fake_jvm_run(forced, 10 * SECOND);
    g_assert_cmpuint(forced->dumps.asked, ==, 0);
    g_assert_cmpuint(forced->memory.asked, >=, 8);
}
