#include "fake_jvm.h"

#include <unistd.h>

#include "store/copy/snapshot.h"
#include "store/format/file.h"

enum { WORKERS = 12 };

static gint64 read_monotonic(const Clock *clock) {
    return ((const FakeClock *)clock)->now_us;
}

static gint64 read_unix(const Clock *clock) {
    return read_monotonic(clock) + ((const FakeClock *)clock)->unix_offset_us;
}

FakeClock fake_clock(void) {
    return (FakeClock){{read_monotonic, read_unix}, 1000 * SECOND, 1700000000 * SECOND};
}

static Stack *stack_in(const char *method) {
    g_autoptr(Frame) inner = frame_new(method, "Shop.java", 7);
    g_autoptr(Frame) outer = frame_new("com.example.Shop.serve", "Shop.java", 3);
    return stack_new((Frame *[]){inner, outer}, 2, FALSE);
}

static Dump *make_dump(const FakeSource *fake) {
    Dump *dump = dump_new();
    dump->source = fake->kind;
    dump->taken_by = fake->taken_by;
    for (int id = 1; id <= (fake->has_convoy ? WORKERS : 1); id++) {
        Thread *thread = dump_add_thread(dump, "worker", -1);
        thread->id = id;
        thread->is_virtual = fake->kind == SOURCE_VIRTUAL;
        thread->state = fake->has_convoy ? STATE_WAITING : STATE_TIMED_WAITING;
        thread->stack = stack_in(fake->has_convoy ? "java.util.concurrent.locks.ReentrantLock.lock"
                                                  : "java.util.TimerThread.mainLoop");
        if (fake->has_convoy)
            dump_add_lock(dump, (Lock){.role = LOCK_PARKED,
                                       .address = 0x10,
                                       .class_name = "java.util.concurrent.locks.ReentrantLock"});
    }
    return dump;
}

static void take(Source *source, const SourceRequest *request, SourceResult *result) {
    FakeSource *fake = (FakeSource *)source;
    gint64 *now_us = &fake->clock->now_us, sent_us = *now_us;
    fake->asked++;
    fake->asked_for_lock_owners += request->with_lock_owners;
    if (fake->obstacle) {
        result->outcome = SAMPLE_FAILED;
        result->failure = (SourceFailure){
            fake->obstacle, g_strdup(OBSTACLES[fake->obstacle].reason), .is_unresponsive = TRUE};
        return;
    }
    while (*now_us < sent_us + fake->delay_us) {
        *now_us += CHECK_EVERY_US;
        request->tick(request->data);
        if (*now_us - sent_us >= OVERDUE_US)
            request->overdue(&(SourceFailure){OBSTACLE_NO_ANSWER, "it did not answer", TRUE},
                             sent_us, request->data);
    }
    *now_us += fake->pause_us;
    result->was_sent = fake->taken_by == TAKEN_BY_DUMP;
    result->ended_us = *now_us;
    result->elapsed_us = *now_us - sent_us;
    result->pause_us = fake->pause_us;
    result->dump = make_dump(fake);
    if (fake->kind == SOURCE_VIRTUAL)
        result->whole_dump = dump_ref(result->dump);
}

static const char *why_unavailable(Source *source) {
    const FakeSource *fake = (FakeSource *)source;
    return fake->is_unavailable_at_random && g_test_rand_bit() ? "it is busy" : fake->unavailable;
}

static FakeSource fake_source(FakeClock *clock, DumpSource kind) {
    return (FakeSource){.source = {.take = take, .why_unavailable = why_unavailable},
                        .clock = clock,
                        .kind = kind,
                        .pause_us = MS};
}

static FakeSource fake_memory(FakeClock *clock, DumpSource kind) {
    FakeSource fake = fake_source(clock, kind);
    fake.taken_by = TAKEN_BY_MEMORY;
    fake.pause_us = 0;
    fake.unavailable = "its memory is not read";
    return fake;
}

static void keep_log(G_GNUC_UNUSED const char *domain, GLogLevelFlags level, const char *message,
                     gpointer log) {
    g_string_append_printf(log, "%s%s\n", level & G_LOG_LEVEL_WARNING ? "warning: " : "", message);
}

static void ignore_alert(G_GNUC_UNUSED const Finding *finding, G_GNUC_UNUSED FindingChange change,
                         G_GNUC_UNUSED gpointer data) {
}

static Settings *load_settings(const char *config) {
    g_autoptr(GError) error = NULL;
    g_autofree char *path = g_build_filename(g_get_user_data_dir(), "jstrata.conf", NULL);
    g_autofree char *text = g_strconcat("[defaults]\n", config, "\n", NULL);
    g_mkdir_with_parents(g_get_user_data_dir(), 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    Settings *settings = settings_load(path, &error);
    g_assert_no_error(error);
    return settings;
}

/* The metrics are those of this very process. */
FakeJvm *fake_jvm_new(const char *config) {
    FakeJvm *jvm = g_new0(FakeJvm, 1);
    const Clock *clock = &jvm->clock.clock;
    jvm->clock = fake_clock();
    jvm->dumps = fake_source(&jvm->clock, SOURCE_ATTACH);
    jvm->virtual_threads = fake_source(&jvm->clock, SOURCE_VIRTUAL);
    jvm->memory = fake_memory(&jvm->clock, SOURCE_ATTACH);
    jvm->virtual_memory = fake_memory(&jvm->clock, SOURCE_VIRTUAL);
    jvm->settings = load_settings(config);
    jvm->log = g_string_new(NULL);
    g_log_set_default_handler(keep_log, jvm->log);

    g_autoptr(Rules) rules = rules_load(jvm->settings, NULL);
    jvm->path = g_build_filename(g_get_user_data_dir(), "test.db", NULL);
    jvm->writer = writer_open(jvm->path, rules, NULL);
    jvm->info = (JvmInfo){.identity = (char *)"fake",
                          .service = (char *)"shop",
                          .pid = getpid(),
                          .started_ms = unix_ms(clock) - HOUR_MS};
    jvm->candidate = (Candidate){.info = &jvm->info, .counters_fd = -1, .descriptors_fd = -1};
    ProcText file;
    ProcStat stat;
    g_assert_true(procfs_read_at(-1, "/proc/self/stat", &file));
    g_assert_true(procfs_parse_stat(file.text, &stat));
    jvm->candidate.facts.start_ticks = stat.start_ticks;

    const ServiceSettings *service = &jvm->settings->defaults;
    jvm->meter = meter_new(clock, &jvm->candidate);
    jvm->history =
        live_history_new(clock, jvm->writer, &jvm->info, rules, service, ignore_alert, NULL);
    LoopParts parts = {.jvm = &jvm->info,
                       .history = jvm->history,
                       .meter = jvm->meter,
                       .thread_dumps = &jvm->dumps.source,
                       .memory = &jvm->memory.source,
                       .fallback = &jvm->memory.source,
                       .virtual_memory = &jvm->virtual_memory.source,
                       .virtual_file = &jvm->virtual_threads.source,
                       .status = &jvm->status,
                       .permits = PERMIT_VIRTUAL_THREADS};
    jvm->loop = loop_new(&parts, service);
    return jvm;
}

void fake_jvm_run(FakeJvm *jvm, gint64 span_us) {
    gint64 *now_us = &jvm->clock.now_us, end_us = *now_us + span_us;
    while (*now_us < end_us) {
        gint64 next_us = loop_step(jvm->loop);
        *now_us = MAX(*now_us, MIN(next_us, end_us));
    }
    /* The writer drops work that it is too far behind with. */
    g_assert_true(writer_call(jvm->writer, NULL, NULL, NULL));
}

const JvmStatus *fake_jvm_status(FakeJvm *jvm) {
    return jvm->status.latest;
}

static void end_sampling(FakeJvm *jvm) {
    if (!jvm->loop)
        return;
    loop_stop(jvm->loop);
    g_clear_pointer(&jvm->loop, loop_free);
    live_history_close(jvm->history, 0);
    g_assert_true(writer_close(jvm->writer, NULL));
}

gint64 fake_jvm_query(FakeJvm *jvm, const char *sql) {
    end_sampling(jvm);
    g_autoptr(GError) error = NULL;
    g_autoptr(Db) db = db_open_reader(jvm->path, &error);
    g_assert_no_error(error);
    gint64 value = db_int(db, sql);
    db_ok(db, &error);
    g_assert_no_error(error);
    return value;
}

guint fake_jvm_logged(FakeJvm *jvm, const char *text) {
    g_auto(GStrv) parts = g_strsplit(jvm->log->str, text, -1);
    return MAX(g_strv_length(parts), 1) - 1;
}

void fake_jvm_free(FakeJvm *jvm) {
    end_sampling(jvm);
    g_log_set_default_handler(g_log_default_handler, NULL);
    meter_free(jvm->meter);
    jvm_status_free(jvm->status.latest);
    settings_unref(jvm->settings);
    g_string_free(jvm->log, TRUE);
    g_free(jvm->path);
    g_free(jvm);
}
