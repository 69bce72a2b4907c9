#include "store/write/heap_summaries.h"
#include "store_fixture.h"

static void add_summary(Fixture *fixture, char *service, gint64 age_days) {
    g_autoptr(json_t) report =
        json_pack("{sI si si si sb s[{ss}]}", "time_ms",
                  (json_int_t)(clock_now_ms() - age_days * DAY_MS), "objects", 1, "bytes", 16,
                  "unreachable_bytes", 0, "truncated", FALSE, "suspects", "class", service);
    const JvmInfo jvm = {.identity = service, .service = service};
    g_assert_cmpint(heap_summaries_store(fixture->writer, &jvm, report, NULL), >, 0);
}

TEST(heap_summaries, are_kept_as_long_as_findings) {
    g_auto(Fixture) fixture = fixture_open();
    add_summary(&fixture, "kept", 100);
    add_summary(&fixture, "gone", 1000);
    writer_set_retention(fixture.writer, (Retention){1 << 30, 14 * DAY_MS, 400 * DAY_MS});
    await(&fixture, "SELECT NOT EXISTS (SELECT 1 FROM jvm WHERE service = 'gone')");
    assert_sql(fixture.db, "SELECT count(*) FROM heap_summary", 1);
    assert_sql(fixture.db, "SELECT count(*) FROM heap_suspect", 1);
    assert_sql(fixture.db, "SELECT count(*) FROM heap_suspects WHERE service = 'kept'", 1);
}
