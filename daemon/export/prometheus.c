#include "export/prometheus.h"

#include "store/format/file.h"
#include "store/read/outbox.h"
#include "store/read/scan.h"
#include "store/read/watermark.h"
#include "store/retention/usage.h"

/* Pool names come from outside, and about 20 are HotSpot's own. Services are bounded by the limit
 * on JVMs. */
enum { MOST_POOLS = 50 };

/* Older than this, a dump no longer says what a JVM's threads are doing. */
#define STALE_MS (5 * MINUTE_MS)

void prometheus_family(GString *out, const char *name, const char *type, const char *help) {
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void append_label(GString *out, const char *name, const char *value) {
    g_string_append_printf(out, "%s=\"", name);
    for (const char *c = value; *c; c++) {
        if (strchr("\\\"\n", *c))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c == '\n' ? 'n' : *c);
    }
    g_string_append_c(out, '"');
}

void prometheus_sample(GString *out, const char *name, double value, ...) {
    g_string_append(out, name);
    va_list labels;
    va_start(labels, value);
    int count = 0;
    for (const char *label; (label = va_arg(labels, const char *)); count++)
        append_label(g_string_append_c(out, count ? ',' : '{'), label,
                     va_arg(labels, const char *));
    va_end(labels);
    g_string_append_printf(out, "%s %.15g\n", count ? "}" : "", value);
}

/* In these, ?1 is a JSON array of the running JVMs' ids. */
#define RUNNING " jvm_id IN (SELECT value FROM json_each(?1))"

static void append_threads(GString *out, Db *db, const GArray *jvm_ids) {
    prometheus_family(out, "jstrata_threads", "gauge", "Threads in each JVM's latest dump.");
    g_autoptr(Rows) rows = db_query(
        db,
        "WITH latest AS" MATERIALIZED "(SELECT (SELECT dump_id FROM dumps WHERE jvm_id = j.value"
        "  AND time_ms > ?2 AND source = kind ORDER BY time_ms DESC LIMIT 1) AS id"
        "  FROM json_each(?1) j, (SELECT 'attach' AS kind UNION ALL SELECT 'virtual')),"
        " counted AS (SELECT service, pool, activity, count(*) AS threads,"
        "  sum(count(*)) OVER (PARTITION BY service, pool) AS size"
        "  FROM latest CROSS JOIN samples ON dump_id = latest.id GROUP BY 1, 2, 3),"
        " ranked AS (SELECT *, dense_rank() OVER (PARTITION BY service ORDER BY size DESC, pool)"
        "  AS place FROM counted)"
        " SELECT service, iif(place <= ?3, pool, '(other)'), activity, sum(threads) FROM ranked"
        " GROUP BY 1, 2, 3",
        SQL_IDS(jvm_ids), SQL_INT(clock_now_ms() - STALE_MS), SQL_INT(MOST_POOLS));
    while (db_next(db, rows))
        prometheus_sample(out, "jstrata_threads", row_real(rows, 3), "service", row_text(rows, 0),
                          "pool", row_text(rows, 1), "activity", row_text(rows, 2), NULL);
}

static void append_pool_levels(GString *out, Db *db, const GArray *jvm_ids) {
    static const char *const HELP[GAUGE_COUNT] = {
        [GAUGE_WORKERS] = "A pool's threads, or its connections.",
        [GAUGE_BUSY] = "Those that run a task, or are borrowed.",
        [GAUGE_MAXIMUM] = "How far the pool may grow.",
        [GAUGE_QUEUED] = "The tasks or threads that wait for the pool.",
    };
    for (PoolGauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
        g_autofree char *name = g_strconcat("jstrata_pool_", GAUGE_NAMES[gauge], NULL);
        prometheus_family(out, name, "gauge", HELP[gauge]);
        g_autoptr(Rows) rows = db_query(
            db,
            "WITH latest AS" MATERIALIZED
            "(SELECT (SELECT dump_id FROM dumps WHERE jvm_id = j.value"
            "  AND time_ms > ?2 AND source = 'attach' ORDER BY time_ms DESC LIMIT 1) AS id FROM "
            "json_each(?1) j)"
            " SELECT service, pool, sum(workers), sum(busy), sum(maximum), sum(queued)"
            " FROM latest CROSS JOIN pool_levels ON dump_id = latest.id GROUP BY 1, 2",
            SQL_IDS(jvm_ids), SQL_INT(clock_now_ms() - STALE_MS));
        while (db_next(db, rows)) {
            if (!row_is_null(rows, 2 + (int)gauge))
                prometheus_sample(out, name, row_real(rows, 2 + (int)gauge), "service",
                                  row_text(rows, 0), "pool", row_text(rows, 1) ?: "", NULL);
        }
    }
}

static void append_findings(GString *out, Db *db, const GArray *jvm_ids) {
    prometheus_family(out, "jstrata_open_findings", "gauge", "Findings that are open.");
    g_autoptr(Rows) open = db_query(db,
                                    "SELECT service, kind, count(*) FROM findings"
                                    " WHERE ended_ms IS NULL AND" RUNNING " GROUP BY 1, 2",
                                    SQL_IDS(jvm_ids));
    while (db_next(db, open))
        prometheus_sample(out, "jstrata_open_findings", row_real(open, 2), "service",
                          row_text(open, 0), "kind", row_text(open, 1), NULL);

    prometheus_family(out, "jstrata_longest_stall_seconds", "gauge",
                      "The age of the oldest open stall, or 0.");
    g_autoptr(Rows) stalls =
        db_query(db,
                 "SELECT service, max(coalesce((SELECT ?2 - min(f.started_ms) FROM findings f"
                 "  WHERE f.jvm_id = j.jvm_id AND kind = 'stall' AND f.ended_ms IS NULL), 0))"
                 " FROM jvms j WHERE" RUNNING " GROUP BY 1",
                 SQL_IDS(jvm_ids), SQL_INT(clock_now_ms()));
    while (db_next(db, stalls))
        prometheus_sample(out, "jstrata_longest_stall_seconds", row_real(stalls, 1) / SECOND_MS,
                          "service", row_text(stalls, 0), NULL);
}

/* The milliseconds by service and category, for the running services only. */
static json_t *running_services(const json_t *earlier, Db *db, const GArray *jvm_ids) {
    json_t *services = json_object();
    g_autoptr(Rows) rows =
        db_query(db, "SELECT DISTINCT service FROM jvms WHERE" RUNNING, SQL_IDS(jvm_ids));
    while (db_next(db, rows)) {
        const char *name = row_text(rows, 0);
        json_object_set_new(services, name,
                            json_incref(json_object_get(earlier, name)) ?: json_object());
    }
    return services;
}

static void count_segment(const Segment *segment, gpointer services) {
    json_t *totals = json_object_get(services, segment->jvm->service);
    for (guint i = 0; totals && i < segment->run_count; i++) {
        const char *category = segment->runs[i].shape->category;
        if (!category)
            continue;
        json_int_t ms = json_integer_value(json_object_get(totals, category));
        json_object_set_new(
            totals, category,
            json_integer(ms + segment->one_in * segment_weight_ms(segment, segment->runs[i].mask)));
    }
}

static gboolean count_new_dumps(json_t *counters, json_t *services, Db *db, GError **error) {
    g_autoptr(Watermark) counted = watermark_from_json(json_object_get(counters, "counted"));
    g_autoptr(Watermark) latest = watermark_take(db);
    json_object_set_new(counters, "counted", watermark_to_json(latest));
    if (!counted)
        return TRUE;
    Selection selection = {.from_ms = watermark_earliest_ms(counted),
                           .to_ms = TIME_LATEST,
                           .at_ms = TIME_LATEST,
                           .since = counted};
    g_autoptr(Dictionary) dictionary = dictionary_new(db);
    g_autoptr(Scan) scan = scan_new(dictionary, &selection, ACTIVITIES_BUSY, error);
    return scan && scan_segments(scan, count_segment, services, error);
}

static void append_categories(GString *out, json_t *services) {
    prometheus_family(out, "jstrata_category_seconds_total", "counter",
                      "Thread time in each category of call, without idle threads.");
    const char *service, *category;
    json_t *totals, *ms;
    json_object_foreach (services, service, totals) {
        json_object_foreach (totals, category, ms)
            prometheus_sample(out, "jstrata_category_seconds_total",
                              json_number_value(ms) / SECOND_MS, "service", service, "category",
                              category, NULL);
    }
}

void prometheus_single(GString *out, const char *name, const char *type, const char *help,
                       double value) {
    prometheus_family(out, name, type, help);
    prometheus_sample(out, name, value, NULL);
}

static void append_forwarding(GString *out, Db *db) {
    OutboxStatus status = outbox_status(db);
    prometheus_single(out, "jstrata_forwarding_lag_seconds", "gauge",
                      "How long the oldest finished segment has waited for ClickHouse.",
                      (double)status.lag_ms / SECOND_MS);
    prometheus_single(out, "jstrata_forwarding_lost_segments_total", "counter",
                      "Segments of up to 60 dumps that expired before they were forwarded.",
                      (double)status.lost_segments);
}

static void append_usage(GString *out, Db *db) {
    static const struct {
        const char *key, *name, *type, *help;
    } FAMILIES[] = {
        {"size_bytes", "jstrata_store_service_bytes", "gauge",
         "What the service took up in the store when that was last counted."},
        {"evictions", "jstrata_store_evictions_total", "counter",
         "How often the service has lost data to max-size."},
    };
    g_autoptr(json_t) usage = store_usage(db);
    const json_t *services = json_object_get(usage, "services");
    for (size_t i = 0; i < G_N_ELEMENTS(FAMILIES); i++) {
        prometheus_family(out, FAMILIES[i].name, FAMILIES[i].type, FAMILIES[i].help);
        for (size_t k = 0; k < json_array_size(services); k++) {
            const json_t *service = json_array_get(services, k);
            const json_t *value = json_object_get(service, FAMILIES[i].key);
            if (json_is_number(value))
                prometheus_sample(out, FAMILIES[i].name, json_number_value(value), "service",
                                  json_string_value(json_object_get(service, "service")), NULL);
        }
    }
}

gboolean prometheus_from_store(json_t *counters, Db *db, const GArray *jvm_ids,
                               gboolean is_forwarding, GString *out, GError **error) {
    json_t *services = running_services(json_object_get(counters, "services"), db, jvm_ids);
    json_object_set_new(counters, "services", services);
    if (!count_new_dumps(counters, services, db, error))
        return FALSE;
    append_threads(out, db, jvm_ids);
    if (db_format(db) > 1)
        append_pool_levels(out, db, jvm_ids);
    append_categories(out, services);
    append_findings(out, db, jvm_ids);
    StoreSize size = store_file_size(db);
    prometheus_single(out, "jstrata_store_size_bytes", "gauge", "The store's size, with its WAL.",
                      (double)(size.main_bytes + size.wal_bytes));
    append_usage(out, db);
    if (is_forwarding)
        append_forwarding(out, db);
    return db_ok(db, error);
}
