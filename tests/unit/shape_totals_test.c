/* What imports cannot make: virtual dumps, open segments, and samples that have expired. */
#include "store/read/shape_totals.h"
#include "store/retention/expiry.h"
#include "store/write/recording.h"
#include "unit.h"

#define START_MS (20000 * DAY_MS - 3 * HOUR_MS)
#define END_MS (START_MS + 30 * HOUR_MS)
#define FINDING_MS (START_MS + 90 * MINUTE_MS)

typedef struct {
    Writer *writer;
    Recording *recording; /* stays open, like its last segments */
    Db *db;
} History;

static void add_random_dump(Recording *recording, DumpSource source, gint64 time_ms,
                            gint64 weight_ms) {
    g_autoptr(Dump) dump = dump_new();
    dump->source = source;
    dump->time_ms = time_ms;
    dump->weight_ms = weight_ms;
    for (int id = 1; id <= 3; id++) {
        g_autoptr(Frame) frame = frame_new("a.B.run", "B.java", g_test_rand_int_range(1, 5));
        Thread *thread = dump_add_thread(dump, id == 1 ? "main" : "worker", -1);
        thread->id = id + 10 * source;
        thread->state = STATE_RUNNABLE;
        thread->stack = stack_new(&frame, 1, FALSE);
    }
    recording_add_dump(recording, dump);
}

static History history_record(void) {
    g_autoptr(Settings) settings = settings_load("/dev/null", NULL);
    g_autoptr(Rules) rules = rules_load(settings, NULL);
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "test.db", NULL);
    History history = {.writer = writer_open(path, rules, NULL)};
    history.recording = recording_open(history.writer, &(JvmInfo){.identity = "a", .service = "a"});
    gint64 time_ms = START_MS, virtual_ms = START_MS;
    for (int count = 0; time_ms < END_MS; count++) {
        gint64 weight_ms = g_test_rand_int_range(1, 60000);
        add_random_dump(history.recording, SOURCE_ATTACH, time_ms += weight_ms, weight_ms);
        if (count % 5 == 0) {
            add_random_dump(history.recording, SOURCE_VIRTUAL, time_ms, time_ms - virtual_ms);
            virtual_ms = time_ms;
        }
        /* A live recording drops what the writer cannot keep up with. */
        if (count % 100 == 0)
            writer_call(history.writer, NULL, NULL, NULL);
    }
    g_assert_true(writer_call(history.writer, NULL, NULL, NULL));
    history.db = db_open_reader(path, NULL);
    return history;
}

static void history_close(History *history) {
    g_assert_true(db_ok(history->db, NULL));
    db_close(history->db);
    recording_close(history->recording, 0);
    g_assert_true(writer_close(history->writer, NULL));
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_close)

/* Each weight is multiplied by its stack and its step, so that one number tells where it went. */
typedef struct {
    gint64 step_ms;
    gint64 checksum;
    Coverage coverage;
} Result;

static void add_slice(const Slice *slice, gpointer data) {
    Result *result = data;
    gint64 step = result->step_ms ? slice->from_ms / result->step_ms % 97 : 0;
    for (guint i = 0; i < slice->total_count; i++)
        result->checksum += (slice->totals[i].weight_ms + slice->totals[i].samples) *
                            slice->totals[i].shape->stack_id * (step + 1);
}

static Result sum(Db *db, gint64 from_ms, gint64 to_ms, gint64 step_ms, const char *thread) {
    g_autoptr(GRegex) regex = thread ? g_regex_new(thread, 0, 0, NULL) : NULL;
    Selection selection = {.from_ms = from_ms, .to_ms = to_ms, .thread = regex};
    g_autoptr(Dictionary) dictionary = dictionary_new(db);
    g_autoptr(Scan) scan = scan_new(dictionary, &selection, ACTIVITIES_ALL, NULL);
    Result result = {.step_ms = step_ms};
    g_assert_true(scan_totals(scan, step_ms, add_slice, &result, &result.coverage, NULL));
    return result;
}

static gint64 naive_checksum(Db *db, gint64 from_ms, gint64 to_ms, gint64 step_ms,
                             const char *thread) {
    return db_int(db,
                  "SELECT sum((weight_ms + 1) * stack_id * (iif(?3, time_ms / ?3 % 97, 0) + 1))"
                  " FROM samples WHERE time_ms >= ?1 AND time_ms < ?2"
                  " AND thread_name = coalesce(?4, thread_name)",
                  SQL_INT(from_ms), SQL_INT(to_ms), SQL_INT(step_ms), SQL_TEXT(thread));
}

TEST(shape_totals, equal_the_samples_at_any_step) {
    const gint64 steps_ms[] = {0, 1, 7 * MINUTE_MS, 20 * MINUTE_MS, HOUR_MS, DAY_MS};
    g_auto(History) history = history_record();
    Db *db = history.db;
    g_assert_cmpint(db_int(db, "SELECT count(*) FROM segment WHERE closed IS NULL"), ==, 2);
    for (int i = 0; i < 60; i++) {
        gint64 from_ms = START_MS + g_test_rand_int_range(-HOUR_MS, i % 2 ? 4 * HOUR_MS : DAY_MS);
        gint64 to_ms = i % 5 ? from_ms + g_test_rand_int_range(1, 30 * HOUR_MS) : TIME_LATEST;
        gint64 step_ms = steps_ms[i % G_N_ELEMENTS(steps_ms)];
        const char *thread = i % 7 ? NULL : "worker";
        Result result = sum(db, from_ms, to_ms, step_ms, thread);
        g_assert_cmpint(result.checksum, ==, naive_checksum(db, from_ms, to_ms, step_ms, thread));
        g_assert_cmpint(result.coverage.jvm_ms, ==,
                        db_int(db,
                               "SELECT sum(weight_ms) FROM dumps"
                               " WHERE source != 'virtual' AND time_ms >= ? AND time_ms < ?",
                               SQL_INT(from_ms), SQL_INT(to_ms)));
        g_assert_null(coverage_note(&result.coverage));
    }
}

static void expire(Store *store, gpointer until_ms) {
    expire_samples(store_db(store), 1, *(gint64 *)until_ms);
}

TEST(shape_totals, say_when_only_rollups_remain) {
    g_auto(History) history = history_record();
    Db *db = history.db;
    gint64 until_ms = START_MS + 10 * HOUR_MS + 25 * MINUTE_MS;
    gint64 hour_ms = START_MS + 5 * HOUR_MS;
    const struct {
        gint64 from_ms, to_ms;
        gint64 counted_from_ms, counted_to_ms; /* 0 where it is the same */
    } cases[] = {
        {TIME_EARLIEST, TIME_LATEST, 0, 0},
        {hour_ms, until_ms + HOUR_MS, 0, 0},
        {until_ms + 10 * MINUTE_MS, END_MS, 0, 0},
        {FINDING_MS - MINUTE_MS, FINDING_MS + MINUTE_MS, 0, 0},
        {hour_ms + 5 * MINUTE_MS, hour_ms + 6 * MINUTE_MS, hour_ms, hour_ms + HOUR_MS},
        {hour_ms + 30 * MINUTE_MS, END_MS, hour_ms, END_MS},
        {until_ms - 20 * MINUTE_MS, END_MS, clock_floor(until_ms, HOUR_MS), END_MS},
    };
    gint64 expected[G_N_ELEMENTS(cases)];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expected[i] = naive_checksum(db, cases[i].counted_from_ms ?: cases[i].from_ms,
                                     cases[i].counted_to_ms ?: cases[i].to_ms, 0, NULL);

    g_autoptr(json_t) evidence = json_object();
    recording_put_finding(history.recording, &(Finding){"key",
                                                        "stall",
                                                        "warning",
                                                        FINDING_MS,
                                                        FINDING_MS,
                                                        FINDING_MS,
                                                        FALSE,
                                                        "A stall",
                                                        NULL,
                                                        evidence,
                                                        {0},
                                                        NULL});
    g_assert_true(writer_call(history.writer, NULL, NULL, NULL));
    g_assert_true(writer_call(history.writer, expire, &until_ms, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Result result = sum(db, cases[i].from_ms, cases[i].to_ms, 0, NULL);
        g_assert_cmpint(result.checksum, ==, expected[i]);
        g_assert_cmpint(result.coverage.coarse, ==, cases[i].counted_from_ms != 0);
    }
    g_assert_true(sum(db, START_MS, END_MS, MINUTE_MS, NULL).coverage.coarse);
    Result by_name = sum(db, START_MS, END_MS, 0, "main");
    g_assert_true(by_name.coverage.incomplete);
    g_assert_cmpint(by_name.checksum, ==, naive_checksum(db, START_MS, END_MS, 0, "main"));
}
