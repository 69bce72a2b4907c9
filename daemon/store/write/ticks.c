#include "store/write/ticks.h"

#include "store/write/outbox.h"
#include "util/clock.h"

typedef struct {
    gint64 ticks, weight_ms, lowest, highest;
    double total;
} Summary;

static gpointer insert_statement(G_GNUC_UNUSED gpointer data) {
    g_autoptr(GString) columns = g_string_new("jvm_id, time_ms, weight_ms");
    g_autoptr(GString) places = g_string_new("?, ?, ?");
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        g_string_append_printf(columns, ", v%d", metric);
        g_string_append(places, ", ?");
    }
    return g_strdup_printf("INSERT OR IGNORE INTO tick(%s) VALUES (%s)", columns->str, places->str);
}

/* FALSE when the clock has been stepped back on to an earlier tick's millisecond. */
static gboolean insert(Db *db, const char *statement, gint64 jvm_id, const Tick *tick) {
    SqlValue values[3 + METRIC_COUNT + 1] = {SQL_INT(jvm_id), SQL_INT(tick->time_ms),
                                             SQL_INT(tick->weight_ms)};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        values[3 + metric] = SQL_INT_IF(tick->values[metric] >= 0, tick->values[metric]);
    db_int_values(db, statement, values);
    return sqlite3_changes(db_connection(db)) > 0;
}

static void summarise(Summary *summaries, const Tick *tick) {
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        Summary *summary = &summaries[metric];
        gint64 value = tick->values[metric];
        if (value < 0)
            continue;
        summary->lowest = summary->ticks++ ? MIN(summary->lowest, value) : value;
        summary->highest = MAX(summary->highest, value);
        summary->weight_ms += tick->weight_ms;
        summary->total += (double)value * (METRICS[metric].is_counter ? 1 : tick->weight_ms);
    }
}

static void write_summaries(Db *db, gint64 jvm_id, gint64 hour_ms, const Summary *summaries) {
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        const Summary *summary = &summaries[metric];
        if (summary->ticks)
            db_run(db,
                   "INSERT INTO tick_rollup VALUES (?, ?, ?, ?4, ?5, ?6, ?7, ?8)"
                   " ON CONFLICT(jvm_id, start_ms, metric_id) DO UPDATE"
                   " SET ticks = ticks + ?4, weight_ms = weight_ms + ?5, total = total + ?6,"
                   " lowest = min(lowest, ?7), highest = max(highest, ?8)",
                   SQL_INT(jvm_id), SQL_INT(hour_ms), SQL_INT(metric), SQL_INT(summary->ticks),
                   SQL_INT(summary->weight_ms), SQL_REAL(summary->total), SQL_INT(summary->lowest),
                   SQL_INT(summary->highest));
    }
}

void ticks_write(Db *db, gint64 jvm_id, const Tick *ticks, guint count) {
    static GOnce made = G_ONCE_INIT;
    const char *statement = g_once(&made, insert_statement, NULL);
    for (guint i = 0; i < count;) {
        gint64 hour_ms = clock_floor(ticks[i].time_ms, HOUR_MS);
        Summary summaries[METRIC_COUNT] = {0};
        for (; i < count && clock_floor(ticks[i].time_ms, HOUR_MS) == hour_ms; i++) {
            if (insert(db, statement, jvm_id, &ticks[i]))
                summarise(summaries, &ticks[i]);
            outbox_mark_changed(db, jvm_id, ticks[i].time_ms);
        }
        write_summaries(db, jvm_id, hour_ms, summaries);
    }
}
