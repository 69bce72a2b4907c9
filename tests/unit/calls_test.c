#include "store/copy/snapshot.h"
#include "store/read/shape_totals.h"
#include "store/recovery/rebuild.h"
#include "store_fixture.h"

#define DATABASE "10.0.3.7:5432"
#define OWN_ADDRESS "127.0.0.1:8080"

static Dump *dump_at(gint64 time_ms) {
    Dump *dump = dump_new();
    dump->time_ms = time_ms;
    dump->weight_ms = SECOND_MS;
    dump->network = 7;
    g_ptr_array_add(dump->listens_on, OWN_ADDRESS);
    return dump;
}

static void add_call(Dump *dump, Call call) {
    Thread *thread = dump_add_thread(dump, "worker-1", -1);
    thread->id = dump->threads->len;
    thread->state = STATE_RUNNABLE;
    thread->stack = make_stack("shop", 5, 1);
    thread->call = call;
}

G_GNUC_PRINTF(2, 3) static const char *text_in(Dump *dump, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert(dump->text, text);
}

/* One thread runs a query, one reads from a client, and one waits for a write lock. */
static void record_calls(Fixture *fixture, const char *service, gint64 from_ms, int dumps) {
    Recording *recording = open_jvm(fixture, service, FALSE);
    for (int i = 0; i < dumps; i++) {
        g_autoptr(Dump) dump = dump_at(from_ms + i * SECOND_MS);
        add_call(dump, (Call){.io = IO_READING,
                              .peer = DATABASE,
                              .local = "10.0.3.1:40000",
                              .statement = text_in(dump, "SELECT ? FROM %s", service),
                              .request = "GET /cart/{id}"});
        add_call(dump, (Call){.io = IO_WRITING, .peer = "127.0.0.1:50000", .local = OWN_ADDRESS});
        add_call(dump, (Call){.path = "/var/log/shop.log"});
        dump_add_lock(
            dump,
            (Lock){.role = LOCK_PARKED, .address = 8, .class_name = "Sync", .readers = i % 2 * 3});
        const PoolLevel levels[] = {{"worker-*", 1, 3, 2, 10, i, FALSE},
                                    {"worker-*", 4, 1, 1, G_MAXINT32, 0, FALSE},
                                    {text_in(dump, "%s-db", service), 0, 5, 5, -1, 0, FALSE}};
        g_array_append_vals(dump->pool_levels, levels, G_N_ELEMENTS(levels));
        recording_add_dump(recording, dump);
    }
    g_assert_true(recording_finish(recording, 0, NULL));
}

static void assert_calls(Db *db, int dumps) {
    assert_sql(db,
               "SELECT count(*) FROM samples WHERE (peer, io, inbound, statement, request) ="
               " ('" DATABASE "', 'reading', 0, 'SELECT ? FROM shop', 'GET /cart/{id}')",
               dumps);
    assert_sql(db,
               "SELECT count(*) FROM samples WHERE (peer, io, inbound) = ('127.0.0.1:50000', "
               "'writing', 1)",
               dumps);
    assert_sql(db,
               "SELECT count(*) FROM samples WHERE path = '/var/log/shop.log' AND coalesce(peer, "
               "io, inbound, statement, request) IS NULL",
               dumps);
    assert_sql(db, "SELECT sum(readers) FROM lock_waits", dumps / 2 * 3);
    assert_sql(db,
               "SELECT count(*) FROM pool_levels WHERE (pool, workers, busy, maximum) = "
               "('worker-*', 4, 3, 2147483647) AND queued = time_ms / 1000 % 100",
               dumps);
    assert_sql(db, "SELECT count(*) FROM pool_levels WHERE pool = 'shop-db' AND maximum IS NULL",
               dumps);
    assert_sql(
        db,
        "SELECT network FROM listeners JOIN jvms USING (jvm_id) WHERE address = '" OWN_ADDRESS
        "' AND until_ms IS NULL",
        7);
}

static gboolean goes_on(G_GNUC_UNUSED gpointer data) {
    return TRUE;
}

TEST(calls, are_in_the_views_of_the_store_a_snapshot_and_a_repair) {
    g_auto(Fixture) fixture = fixture_open();
    record_calls(&fixture, "shop", DAY_MS, 100);
    assert_calls(fixture.db, 100);
    record_calls(&fixture, "secret", DAY_MS, 100);
    g_autofree char *path = g_strconcat(fixture.path, ".snapshot", NULL);
    g_assert_true(store_write_snapshot(fixture.path, path, &(gint64){1}, 1, DAY_MS + 30 * SECOND_MS,
                                       DAY_MS + 70 * SECOND_MS, NULL));
    g_autoptr(Db) snapshot = db_open_reader(path, NULL);
    assert_calls(snapshot, 40);
    assert_sql(snapshot, "SELECT count(*) FROM label WHERE text LIKE '%secret%'", 0);

    g_test_expect_message("jstrata", G_LOG_LEVEL_WARNING, "*Every row could be read*");
    g_assert_true(store_repair(path, (RebuildWatcher){goes_on, NULL}, NULL));
    g_autoptr(Db) repaired = db_open_reader(path, NULL);
    assert_calls(repaired, 40);
}

TEST(calls, go_with_their_jvm_and_no_sooner) {
    g_auto(Fixture) fixture = fixture_open();
    gint64 today_ms = clock_floor(clock_now_ms() - HOUR_MS, 100 * SECOND_MS);
    record_calls(&fixture, "gone", today_ms - 1000 * DAY_MS, 10);
    record_calls(&fixture, "shop", today_ms, 10);
    writer_set_retention(fixture.writer, (Retention){1 << 30, 14 * DAY_MS, 400 * DAY_MS});
    await(&fixture, "SELECT NOT EXISTS (SELECT 1 FROM label WHERE text LIKE '%gone%')");
    assert_calls(fixture.db, 10);
    assert_sql(fixture.db, "SELECT count(*) FROM listener", 1);
}

TEST(calls, values_that_never_repeat_are_limited_and_crowd_out_nothing) {
    g_auto(Fixture) fixture = fixture_open();
    Recording *recording = open_jvm(&fixture, "shop", FALSE);
    for (int i = 0; i < 120; i++) {
        g_autoptr(Dump) dump = dump_at(i * SECOND_MS);
        for (int n = 10 * i; n < 10 * i + 10; n++) {
            add_call(dump, (Call){.peer = text_in(dump, "10.0.0.5:%d", 30000 + n),
                                  .local = "10.0.0.1:8080"});
            add_call(dump, (Call){.path = text_in(dump, "/tmp/upload%d", n),
                                  .statement = text_in(dump, "SELECT c%d", n)});
        }
        if (i >= 100)
            add_call(dump, (Call){.peer = DATABASE, .statement = "SELECT slow()"});
        recording_add_dump(recording, dump);
    }
    g_autoptr(Dump) later = dump_at(2 * HOUR_MS);
    add_call(later, (Call){.statement = "SELECT later()"});
    recording_add_dump(recording, later);
    g_assert_true(recording_finish(recording, 0, NULL));
    Db *db = fixture.db;
    assert_sql(db, "SELECT count(*) FROM samples WHERE peer = '10.0.0.5:*'", 1200 - 20);
    assert_sql(db, "SELECT count(*) FROM samples WHERE path = '/tmp/*'", 1200 - 50);
    assert_sql(db, "SELECT count(*) FROM samples WHERE statement = '(other)'", 1200 - 400 + 4);
    assert_sql(db, "SELECT count(*) FROM samples WHERE peer = '" DATABASE "'", 20);
    assert_sql(db, "SELECT count(*) FROM samples WHERE statement = 'SELECT slow()'", 20 - 4);
    assert_sql(db, "SELECT count(*) FROM samples WHERE statement = 'SELECT later()'", 1);
}

static void add_samples(const Slice *slice, gpointer samples) {
    for (guint i = 0; i < slice->total_count; i++)
        *(gint64 *)samples += slice->totals[i].samples;
}

static gint64 count_samples(Db *db, Fact fact, const char *value, Coverage *coverage) {
    g_autoptr(Selection) selection = selection_new();
    selection->facts[fact] = g_strdup(value);
    g_autoptr(Dictionary) dictionary = dictionary_new(db);
    g_autoptr(Scan) scan = scan_new(dictionary, selection, ACTIVITIES_ALL, NULL);
    gint64 samples = 0;
    g_assert_true(scan_totals(scan, 0, add_samples, &samples, coverage, NULL));
    return samples;
}

TEST(calls, too_many_for_a_rollup_are_folded_and_still_found) {
    g_auto(Fixture) fixture = fixture_open();
    Recording *recording = open_jvm(&fixture, "shop", FALSE);
    gint64 from_ms = clock_floor(clock_now_ms(), DAY_MS) - DAY_MS;
    for (int i = 0; i < 60; i++) {
        g_autoptr(Dump) dump = dump_at(from_ms + i * SECOND_MS);
        for (int n = 0; n < 60; n++)
            add_call(dump, (Call){.peer = DATABASE,
                                  .request = text_in(dump, "GET /%d", n),
                                  .statement = text_in(dump, "SELECT c%d", i)});
        recording_add_dump(recording, dump);
    }
    g_assert_true(recording_finish(recording, 0, NULL));
    assert_sql(fixture.db, "SELECT count(*) FROM bucket WHERE folded AND shapes <= 2000", 3);
    assert_rollups_equal_samples(fixture.db);

    Coverage coverage;
    g_assert_cmpint(count_samples(fixture.db, FACT_STATEMENT, "SELECT c7", &coverage), ==, 60);
    g_assert_false(coverage.folded);
    g_assert_cmpint(count_samples(fixture.db, FACT_PEER, DATABASE, &coverage), ==, 3600);
    g_assert_true(coverage.folded);

    writer_set_retention(fixture.writer, (Retention){1 << 30, HOUR_MS, 400 * DAY_MS});
    await(&fixture, "SELECT NOT EXISTS (SELECT 1 FROM dumps)");
    g_assert_cmpint(count_samples(fixture.db, FACT_PEER, DATABASE, &coverage), ==, 3600);
    g_assert_false(coverage.facts_lost);
    count_samples(fixture.db, FACT_STATEMENT, "SELECT c7", &coverage);
    g_assert_true(coverage.facts_lost);
}
