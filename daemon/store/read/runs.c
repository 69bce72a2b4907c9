#include "store/read/runs.h"

#include "store/format/layout.h"
#include "store/format/packed.h"

static void read_format_1(Db *db, gint64 segment_id, GArray *runs) {
    g_autoptr(Rows) rows = db_query(
        db, "SELECT thread_id, shape_id, mask, coalesce(cpu_us, -1) FROM run WHERE segment_id = ?",
        SQL_INT(segment_id));
    while (db_next(db, rows)) {
        StoredRun run = {row_int(rows, 0), row_int(rows, 1), (guint64)row_int(rows, 2),
                         row_int(rows, 3)};
        g_array_append_val(runs, run);
    }
}

enum { THREAD_ID, ABSENT, SHAPE_ID, CPU_US, PLACES, SHAPE_DIGITS, CPU_DIGITS, OTHERS };
enum { MOST_DIGITS = 19 };

/* FALSE if the row makes no sense. */
static gboolean unpack_row(Rows *row, guint dumps, GArray *runs) {
    guint64 usual = segment_mask(dumps) & ~(guint64)row_int(row, ABSENT);
    guint64 shape_digits = row_int(row, SHAPE_DIGITS), cpu_digits = row_int(row, CPU_DIGITS);
    const char *places = row_text(row, PLACES);
    gsize count = places ? strlen(places) : dumps, width = shape_digits + cpu_digits;
    Blob others = row_blob(row, OTHERS);
    if (shape_digits > MOST_DIGITS || cpu_digits > MOST_DIGITS || count > dumps ||
        count * width > 2 * others.length)
        return FALSE;
    StoredRun unpacked[SEGMENT_DUMPS + 1], *next = unpacked;
    gint64 thread_id = row_int(row, THREAD_ID);
    for (gsize i = 0; i < count; i++) {
        gsize place = places ? (gsize)places[i] - FIRST_PLACE_LETTER : i;
        if (place >= dumps)
            return FALSE;
        *next = (StoredRun){thread_id, (gint64)decimal_at(others, i * width, shape_digits),
                            G_GUINT64_CONSTANT(1) << place,
                            (gint64)decimal_at(others, i * width + shape_digits, cpu_digits) - 1};
        usual &= ~next++->mask;
    }
    if (usual)
        *next++ = (StoredRun){thread_id, row_int(row, SHAPE_ID), usual,
                              row_is_null(row, CPU_US) ? -1
                                                       : (gint64)((guint64)row_int(row, CPU_US) *
                                                                  __builtin_popcountll(usual))};
    g_array_append_vals(runs, unpacked, next - unpacked);
    return TRUE;
}

void runs_read(Db *db, gint64 segment_id, GArray *runs) {
    g_array_set_size(runs, 0);
    if (db_format(db) == 1) {
        read_format_1(db, segment_id, runs);
        return;
    }
    guint dumps = db_int(db, "SELECT dumps FROM segment WHERE id = ?", SQL_INT(segment_id));
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT thread_id, absent, shape_id, cpu_us, places, shape_digits, cpu_digits, others"
        " FROM run WHERE segment_id = ?",
        SQL_INT(segment_id));
    while (db_next(db, rows)) {
        if (dumps > SEGMENT_DUMPS || !unpack_row(rows, dumps, runs))
            db_fail_damaged(db, "segment", segment_id);
    }
}

gint64 run_cpu_us(const StoredRun *run, guint64 part) {
    if (run->cpu_us < 0 || part == run->mask)
        return run->cpu_us;
    gint64 samples = __builtin_popcountll(run->mask);
    return run->cpu_us / samples * __builtin_popcountll(part) +
           (part & run->mask & -run->mask ? run->cpu_us % samples : 0);
}

GArray *runs_read_lock_waits(Db *db, gint64 segment_id) {
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(LockWait));
#define WAITS(readers)                                                                             \
    "SELECT java_id, lock, class_id, role, owner_id, owner_depth, mask, " readers                  \
    " FROM lock_run WHERE segment_id = ?"
    g_autoptr(Rows) rows =
        db_query(db, db_format(db) == 1 ? WAITS("0") : WAITS("readers"), SQL_INT(segment_id));
    while (db_next(db, rows)) {
        LockWait wait = {row_int(rows, 0),           row_int(rows, 1), row_int(rows, 2),
                         (LockRole)row_int(rows, 3), row_int(rows, 4), row_int(rows, 5),
                         (guint64)row_int(rows, 6),  row_int(rows, 7)};
        g_array_append_val(waits, wait);
    }
    return waits;
}

GArray *runs_read_levels(Db *db, gint64 segment_id) {
    GArray *levels = g_array_new(FALSE, FALSE, sizeof(LevelRun));
    if (db_format(db) == 1)
        return levels;
    g_autoptr(Rows) rows = db_query(
        db,
        "SELECT pool_id, workers, busy, maximum, queued, mask FROM level_run WHERE segment_id = ?",
        SQL_INT(segment_id));
    while (db_next(db, rows)) {
        LevelRun level = {row_int(rows, 0),
                          {row_int(rows, 1), row_int(rows, 2), row_int(rows, 3), row_int(rows, 4)},
                          (guint64)row_int(rows, 5)};
        g_array_append_val(levels, level);
    }
    return levels;
}
