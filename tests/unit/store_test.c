#include "store/copy/snapshot.h"
#include "store/format/file.h"
#include "store/retention/steady_clock.h"
#include "store_fixture.h"

TEST(store, gives_back_what_was_recorded) {
    g_auto(Fixture) fixture = fixture_open();
    record_jvm(&fixture, "shop", FALSE, DAY_MS - 100 * SECOND_MS, SECOND_MS, 200);
    assert_sql(fixture.db, "SELECT count(*) FROM dumps", 200);
    assert_sql(fixture.db, "SELECT count(*) FROM samples WHERE pool = 'shop request *'", 2000);
    assert_sql(fixture.db, "SELECT sum(cpu_us) FROM samples", 200 * 55);
    assert_sql(fixture.db, "SELECT count(*) FROM stacks", 30);
    assert_sql(fixture.db,
               "SELECT count(*) FROM samples JOIN stack_frames USING (stack_id)"
               " WHERE method = 'shop.C.m' || (3 * thread_id - depth)",
               200 * 3 * 55);
    assert_sql(fixture.db, "SELECT count(*) FROM metrics WHERE name = 'gc_count'", 200);
    assert_rollups_equal_samples(fixture.db);
}

TEST(store, counts_recursion_once_and_names_lock_owners) {
    g_auto(Fixture) fixture = fixture_open();
    Recording *recording = open_jvm(&fixture, "shop", FALSE);
    g_autoptr(Dump) dump = dump_new();
    g_autoptr(Frame) first = frame_new("a.B.walk", "B.java", 1);
    g_autoptr(Frame) second = frame_new("a.B.walk", "B.java", 2);
    Thread *thread = dump_add_thread(dump, "waiter", -1);
    thread->id = 7;
    thread->stack = stack_new((Frame *[]){first, second, second}, 3, FALSE);
    dump_add_lock(dump,
                  (Lock){.role = LOCK_ENTERING, .address = 64, .class_name = "a.B", .owner_id = 9});
    recording_add_dump(recording, dump);
    g_assert_true(recording_finish(recording, 0, NULL));
    assert_sql(fixture.db, "SELECT count(*) FROM stack_methods", 1);
    assert_sql(fixture.db, "SELECT text GLOB 'a.B.walk(B.java:1)?a.B.walk(B.java:2)?*' FROM stacks",
               1);
    assert_sql(fixture.db, "SELECT owner_thread_id FROM lock_waits WHERE thread_id = 7", 9);
}

TEST(store, reclassifies_history_by_new_rules) {
    g_auto(Fixture) fixture = fixture_open();
    record_jvm(&fixture, "shop", FALSE, DAY_MS, SECOND_MS, 3);
    assert_sql(fixture.db, "SELECT count(app_method) FROM stacks", 30);
    g_autoptr(Rules) rules = rules_with("elsewhere");
    writer_set_rules(fixture.writer, rules);
    await(&fixture, "SELECT count(app_method) = 0 FROM stacks");
}

TEST(store, expires_by_age_but_not_imports_or_incidents) {
    g_auto(Fixture) fixture = fixture_open();
    gint64 old_ms = clock_floor(clock_now_ms() - 20 * DAY_MS, DAY_MS);
    Recording *recording = open_jvm(&fixture, "old", FALSE);
    record(&fixture, recording, "old", old_ms, MINUTE_MS, 120);
    gint64 incident_ms = old_ms + HOUR_MS;
    recording_put_finding(recording, &(Finding){"key",
                                                "stall",
                                                "warning",
                                                incident_ms,
                                                incident_ms,
                                                incident_ms,
                                                FALSE,
                                                "It stalled",
                                                NULL,
                                                NULL,
                                                {0},
                                                NULL});
    recording_close(recording, 0);
    record_jvm(&fixture, "imported", TRUE, DAY_MS, MINUTE_MS, 30);
    record_jvm(&fixture, "recent", FALSE, clock_now_ms() - DAY_MS, MINUTE_MS, 30);
    record_jvm(&fixture, "ancient", FALSE, old_ms - 400 * DAY_MS, MINUTE_MS, 30);

    writer_set_retention(fixture.writer, (Retention){1 << 30, 14 * DAY_MS, 400 * DAY_MS});
    await(&fixture, "SELECT count(*) = 0 FROM method WHERE name LIKE 'ancient%'");
    assert_sql(fixture.db, "SELECT count(*) FROM jvms WHERE service = 'ancient'", 0);
    assert_sql(fixture.db, "SELECT count(*) FROM label WHERE text LIKE 'ancient%'", 0);
    assert_sql(fixture.db, "SELECT count(*) FROM dumps WHERE service != 'old'", 60);
    /* The two ten-minute segments that touch five minutes either side. */
    assert_sql(fixture.db, "SELECT count(*) FROM dumps WHERE service = 'old'", 20);
    assert_sql(fixture.db, "SELECT count(DISTINCT time_ms) FROM metrics WHERE service = 'old'", 11);
    assert_sql(fixture.db, "SELECT count(*) FROM thread", 800);
    assert_sql(fixture.db, "SELECT count(thread_name) FROM samples", 800);
    assert_sql(fixture.db, "SELECT sum(dumps) FROM bucket WHERE level = 1", 180);
    assert_sql(fixture.db, "SELECT count(*) FROM stack_frames", 3 * 3 * 3 * 55);
}

TEST(store, a_clock_step_expires_nothing) {
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "test.db", NULL);
    g_mkdir_with_parents(g_get_user_data_dir(), 0700);
    g_autoptr(Db) db = store_file_create(path, NULL);
    const gint64 wall = 1000 * DAY_MS, keep = 14 * DAY_MS;
    g_assert_cmpint(steady_clock_horizon(db, steady_clock_record(db, "a", 0, wall), keep), ==,
                    wall - keep);

    /* A day passes, and the clock jumps a year. */
    gint64 elapsed = steady_clock_record(db, "a", DAY_MS, wall + 366 * DAY_MS);
    g_assert_cmpint(steady_clock_horizon(db, elapsed, keep), ==, wall + DAY_MS - keep);
    /* Nor does a reboot prove that time has passed. */
    elapsed = steady_clock_record(db, "b", 0, wall + 700 * DAY_MS);
    g_assert_cmpint(steady_clock_horizon(db, elapsed, keep), ==, wall + DAY_MS - keep);
    /* Once the steps are older than what is kept, they no longer matter. */
    elapsed = steady_clock_record(db, "b", 20 * DAY_MS, wall + 720 * DAY_MS);
    g_assert_cmpint(steady_clock_horizon(db, elapsed, keep), ==, wall + 706 * DAY_MS);
    /* What is recorded while the clock is behind is young too, even after it is put right. */
    steady_clock_record(db, "b", 20 * DAY_MS + 1, wall);
    elapsed = steady_clock_record(db, "b", 21 * DAY_MS, wall + 721 * DAY_MS);
    g_assert_cmpint(steady_clock_horizon(db, elapsed, keep), <=, wall);
    g_assert_true(db_ok(db, NULL));
}

TEST(store, a_snapshot_holds_its_range_and_nothing_else) {
    g_auto(Fixture) fixture = fixture_open();
    record_jvm(&fixture, "wanted", FALSE, DAY_MS, SECOND_MS, 200);
    record_jvm(&fixture, "secret", FALSE, DAY_MS, SECOND_MS, 200);
    g_autofree char *path = g_strconcat(fixture.path, ".snapshot", NULL);
    g_autoptr(GError) error = NULL;
    store_write_snapshot(fixture.path, path, &(gint64){1}, 1, DAY_MS + 30 * SECOND_MS,
                         DAY_MS + 130 * SECOND_MS, &error);
    g_assert_no_error(error);

    g_autoptr(Db) copy = db_open_reader(path, NULL);
    const char *digest = "SELECT sum(time_ms * thread_id * depth + cpu_us + line"
                         " + length(thread_name)) FROM samples JOIN stack_frames USING (stack_id)"
                         " WHERE jvm_id = 1 AND time_ms BETWEEN 86430000 AND 86529000";
    assert_sql(copy, digest, db_int(fixture.db, digest));
    assert_sql(copy, "SELECT count(*) FROM samples", 1000);
    assert_sql(copy, "SELECT ticks FROM tick_rollup LIMIT 1", 100);
    assert_rollups_equal_samples(copy);
    g_autofree char *bytes = NULL;
    gsize length;
    g_assert_true(g_file_get_contents(path, &bytes, &length, NULL));
    g_assert_null(memmem(bytes, length, "secret", strlen("secret")));
}

TEST(store, a_snapshot_keeps_hours_whose_samples_have_expired) {
    g_auto(Fixture) fixture = fixture_open();
    gint64 old_ms = clock_floor(clock_now_ms() - 20 * DAY_MS, DAY_MS);
    record_jvm(&fixture, "old", FALSE, old_ms, MINUTE_MS, 180);
    writer_set_retention(fixture.writer, (Retention){1 << 30, 14 * DAY_MS, 400 * DAY_MS});
    await(&fixture, "SELECT count(*) = 0 FROM dumps");
    g_autofree char *path = g_strconcat(fixture.path, ".snapshot", NULL);
    g_assert_true(store_write_snapshot(fixture.path, path, &(gint64){1}, 1, old_ms + HOUR_MS,
                                       old_ms + DAY_MS, NULL));
    g_autoptr(Db) copy = db_open_reader(path, NULL);
    g_assert_cmpint(sum_rollups(copy, LEVEL_HOUR).samples, ==, 1200);
    g_assert_cmpint(sum_rollups(copy, LEVEL_DAY).samples, ==, 1200);
    assert_sql(copy, "SELECT dumps FROM bucket WHERE level = 2", 120);
}
