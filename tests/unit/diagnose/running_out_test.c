#include "scenario.h"

#include <math.h>

#define MIB G_GINT64_CONSTANT(1048576)

typedef double (*Curve)(double second, double scale);

static double line(double second, double scale) {
    return 100 + 900 * second / scale;
}

static double warm_up(double second, double scale) {
    return 100 + 750 * (1 - exp(-second / scale));
}

static double step(double second, double scale) {
    return second < 3 * scale ? 100 : 800;
}

static double saw_tooth(double second, double scale) {
    return 100 + 700 * fmod(second, scale) / scale;
}

static double rising_saw_tooth(double second, double scale) {
    return line(second, scale) + 8 * fmod(second, 20);
}

/* Feeds descriptors with a limit of 1,000. Gives the second at which a finding opened, or 0. */
static int play(Scenario *scenario, Curve curve, double scale, int from, int to) {
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    int opened = 0;
    for (int second = from; second < to; second++) {
        gint64 open = (gint64)curve(second, scale) + g_rand_int_range(random, 0, 6);
        TICK(scenario, METRIC_DESCRIPTORS, MIN(open, 1000), METRIC_DESCRIPTORS_MAX, 1000);
        opened = !opened && scenario->log->len ? second : opened;
    }
    return opened;
}

TEST(running_out, a_leak_of_any_speed_is_one_finding_long_before_the_limit) {
    for (int seconds = 300; seconds < 100000; seconds *= 5) {
        g_autoptr(Scenario) scenario = scenario_new();
        int opened = play(scenario, line, seconds, 0, seconds * 3 / 2);
        g_assert_cmpstr(scenario->log->str, ==, "+running_out");
        g_assert_cmpint(opened, <, seconds * 0.4);
    }
}

TEST(running_out, it_says_how_fast_and_how_long_and_ends_when_the_leak_is_freed) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (int second = 0; second < 1800; second++)
        TICK(scenario, METRIC_DESCRIPTORS, 100 + second, METRIC_DESCRIPTORS_MAX, 4096);
    const char *summary = g_hash_table_lookup(scenario->summaries, "running_out");
    g_assert_true(g_regex_match_simple(
        "^Open files and sockets rose steadily from 100 to \\d+ in \\d+ min, and lately by 60 a "
        "minute. At that rate the limit of open files, 4096, was about 3[7-9] min away.$",
        summary, 0, 0));
    for (int second = 0; second < 60; second++)
        TICK(scenario, METRIC_DESCRIPTORS, 100);
    g_assert_cmpstr(scenario->log->str, ==, "+running_out -running_out");
}

static void note_key(const Finding *finding, FindingChange change G_GNUC_UNUSED, gpointer keys) {
    g_hash_table_add(keys, g_strdup(finding->key));
}

TEST(running_out, it_is_the_same_finding_after_a_pause) {
    g_autoptr(Scenario) scenario = scenario_new();
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Rules) rules = stage_rules(NULL, NULL, NULL);
    diagnosis_free(scenario->diagnosis);
    scenario->diagnosis =
        diagnosis_new(rules, &(ServiceSettings){.stall_after_ms = 30 * SECOND_MS}, note_key, keys);
    for (int second = 0; second < 900; second++) {
        TICK(scenario, METRIC_HEAP_AFTER_GC, second * MIB, METRIC_OLD_MAX, 1024 * MIB,
             METRIC_OLD_GCS, 1);
        if (second != 500)
            continue;
        g_assert_cmpuint(g_hash_table_size(keys), ==, 1);
        diagnosis_suspend(scenario->diagnosis);
    }
    g_assert_cmpuint(g_hash_table_size(keys), ==, 1);
}

TEST(running_out, a_leak_shows_under_a_saw_tooth) {
    g_autoptr(Scenario) scenario = scenario_new();
    play(scenario, rising_saw_tooth, 3600, 0, 1800);
    g_assert_cmpstr(scenario->log->str, ==, "+running_out");
}

TEST(running_out, a_warm_up_or_a_step_is_none) {
    for (int seconds = 10; seconds < 2000; seconds *= 3) {
        g_autoptr(Scenario) warming = scenario_new(), stepping = scenario_new();
        g_assert_cmpint(play(warming, warm_up, seconds, 0, 6 * seconds), ==, 0);
        g_assert_cmpint(play(stepping, step, seconds, 0, 6 * seconds), ==, 0);
    }
}

/* Nothing tells the first of long teeth from a leak. */
TEST(running_out, a_saw_tooth_is_none_once_it_has_fallen) {
    for (int seconds = 7; seconds < 3000; seconds *= 3) {
        g_autoptr(Scenario) scenario = scenario_new();
        g_assert_cmpint(play(scenario, saw_tooth, seconds, 0, seconds + 60) > 0, ==, seconds > 70);
        g_string_truncate(scenario->log, 0);
        g_assert_cmpint(play(scenario, saw_tooth, seconds, seconds + 60, 12 * seconds), ==, 0);
    }
}

TEST(running_out, the_heap_leaks_only_if_old_collections_free_nothing) {
    for (int leaks = 0; leaks < 2; leaks++) {
        g_autoptr(Scenario) scenario = scenario_new();
        for (int second = 1; second < 9000; second++) {
            gint64 kept = leaks ? second / 12 : second % 3000 / 4;
            TICK(scenario, METRIC_HEAP_AFTER_GC, (200 + kept) * MIB, METRIC_OLD_MAX, 1024 * MIB,
                 METRIC_OLD_GCS, second % 3000 == 0 || second == 5);
        }
        g_assert_cmpstr(scenario->log->str, ==, leaks ? "+running_out" : "");
    }
}

/* The heap has a maximum of 1 GiB. `native` and `heap` grow by so many KiB a second. */
static char *fill_container(gint64 limit, gint64 native, gint64 heap, gboolean collects) {
    g_autoptr(Scenario) scenario = scenario_new();
    for (gint64 second = 0; second < 900; second++) {
        gint64 old = 100 * MIB + heap * 1024 * second;
        gint64 used = old + 100 * MIB + native * 1024 * second;
        TICK(scenario, METRIC_HEAP_MAX, 1024 * MIB, METRIC_HEAP_TOUCHED, old, METRIC_HEAP_AFTER_GC,
             old, METRIC_OLD_GCS, collects, METRIC_NATIVE, used - old, METRIC_CONTAINER_USED, used,
             METRIC_CONTAINER_MAX, limit * MIB);
    }
    return g_strdup(g_hash_table_lookup(scenario->summaries, "running_out"));
}

TEST(running_out, a_container_names_what_fills_it) {
    g_autofree char *native = fill_container(1500, 512, 0, FALSE);
    g_assert_nonnull(
        strstr(native, "30 MiB a minute. At that rate its limit, 1.46 GiB, was about"));
    g_assert_nonnull(strstr(native, "direct buffers or other native memory"));
    g_autofree char *heap = fill_container(900, 0, 512, TRUE);
    g_assert_nonnull(strstr(heap, "the heap, whose maximum does not fit"));
    g_assert_null(fill_container(1500, 0, 512, TRUE)); /* the heap's own limit comes first */
    g_assert_null(fill_container(900, 0, 512, FALSE)); /* it may be garbage */
}
