#include "store/retention/losses.h"

#include "store/write/events.h"
#include "util/clock.h"

static const char *const TEXTS[LOSS_COUNT] = {
    [LOSS_ROLLUP_DETAIL] = "folded rare stacks in the rollups",
    [LOSS_SAMPLE_DETAIL] = "folded rare stacks in the samples",
    [LOSS_SAMPLES] = "deleted the samples",
    [LOSS_KEPT_SAMPLES] = "deleted the samples around findings",
    [LOSS_ROLLUPS] = "deleted the rollups",
    [LOSS_RECORDS] = "deleted the findings, events and marks",
};

void loss_record(Db *db, const char *service, Loss loss, gint64 until_ms) {
    gint64 now_ms = clock_now_ms();
    g_autoptr(GDateTime) until =
        g_date_time_new_from_unix_utc((MIN(until_ms, now_ms) + 999) / 1000);
    g_autofree char *time = until ? g_date_time_format(until, "%F %T UTC") : NULL;
    g_autofree char *start =
        g_strdup_printf("To stay within max-size, jstrata %s from before ", TEXTS[loss]);
    g_autofree char *text = g_strconcat(start, time, ".", NULL);
    /* The times are written so that the latest sorts last. */
    if (!db_change(db,
                   "UPDATE event SET ended_ms = ?, text = max(text, ?) WHERE jvm_id IS NULL"
                   " AND time_ms BETWEEN ? AND ?1 AND kind = 'eviction' AND service IS ?"
                   " AND instr(text, ?) = 1",
                   SQL_INT(now_ms), SQL_TEXT(text), SQL_INT(clock_floor(now_ms, DAY_MS)),
                   SQL_TEXT(service), SQL_TEXT(start)))
        events_add(db, service, now_ms, now_ms, "eviction", text);
    db_run(db,
           "UPDATE service_usage SET evictions = evictions + 1, evicted_ms = ?, eviction = ?"
           " WHERE service = ?",
           SQL_INT(now_ms), SQL_TEXT(text), SQL_TEXT(service));
}
