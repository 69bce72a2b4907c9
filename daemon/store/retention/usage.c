#include "store/retention/usage.h"

#include "store/format/file.h"
#include "store/retention/garbage.h"
#include "util/clock.h"

/* Before this much history the empty tables outweigh it. */
#define ENOUGH_TO_ESTIMATE_MS (10 * MINUTE_MS)
enum { EMPTY_STORE_BYTES = 200 * 1024 };

static json_t *known(gboolean is_known, gint64 value) {
    return is_known ? json_integer(value) : json_null();
}

static json_t *column(Rows *row, int index) {
    return known(!row_is_null(row, index), row_int(row, index));
}

void usage_record(Db *db, const GPtrArray *services) {
    db_run(db, "DELETE FROM service_usage WHERE service NOT IN (SELECT service FROM jvm)");
    for (guint i = 0; i < services->len; i++) {
        const ServiceBytes *service = services->pdata[i];
        db_run(db,
               "INSERT INTO service_usage(service, bytes) VALUES (?, ?2)"
               " ON CONFLICT(service) DO UPDATE SET bytes = ?2",
               SQL_TEXT(service->name), SQL_INT(service_bytes_total(service)));
    }
}

static json_t *usage_of_service(Db *db, const char *service) {
    g_autoptr(Rows) row =
        db_format(db) == 1
            ? NULL
            : db_query(db,
                       "SELECT bytes, evictions, evicted_ms, eviction FROM service_usage"
                       " WHERE service = ?",
                       SQL_TEXT(service));
    if (!row || !db_next(db, row))
        return json_pack("{sn si sn sn}", "size_bytes", "evictions", 0, "evicted_ms", "eviction");
    return json_pack("{so so so ss?}", "size_bytes", column(row, 0), "evictions", column(row, 1),
                     "evicted_ms", column(row, 2), "eviction", row_text(row, 3));
}

json_t *store_usage(Db *db) {
    json_t *services = json_array();
    gint64 first_ms = G_MAXINT64, last_ms = 0;
    g_autoptr(Rows) rows = db_query(
        db, "SELECT service, min(whole), min(coalesce(rolled, whole)),"
            " min(iif(imported, NULL, whole)), max(iif(imported, NULL, latest)) FROM ("
            " SELECT service, imported,"
            "  (SELECT min(time_ms) FROM dump WHERE jvm_id = j.id"
            "   AND time_ms >= coalesce(whole_from_ms, -1 << 62)) AS whole,"
            "  (SELECT max(time_ms) FROM dump WHERE jvm_id = j.id) AS latest,"
            "  (SELECT min(start_ms) FROM bucket WHERE jvm_id = j.id AND level = 1) AS rolled"
            " FROM jvm j) GROUP BY service");
    while (db_next(db, rows)) {
        json_t *service = json_pack("{ss so so}", "service", row_text(rows, 0), "samples_from_ms",
                                    column(rows, 1), "rollups_from_ms", column(rows, 2));
        json_object_update_new(service, usage_of_service(db, row_text(rows, 0)));
        json_array_append_new(services, service);
        if (!row_is_null(rows, 3)) {
            first_ms = MIN(first_ms, row_int(rows, 3));
            last_ms = MAX(last_ms, row_int(rows, 4));
        }
    }

    StoreSize size = store_file_size(db);
    gint64 max_size = db_int(db, "SELECT value FROM meta WHERE key = 'max_size'");
    gboolean estimable =
        last_ms - first_ms >= ENOUGH_TO_ESTIMATE_MS && size.used_bytes > EMPTY_STORE_BYTES;
    double bytes_per_ms =
        estimable ? (double)(size.used_bytes - EMPTY_STORE_BYTES) / (double)(last_ms - first_ms)
                  : 1;
    g_autoptr(Rows) damage = db_query(db,
                                      "SELECT text FROM event WHERE jvm_id IS NULL AND time_ms > ?"
                                      " AND kind = 'damage' ORDER BY time_ms DESC",
                                      SQL_INT(clock_now_ms() - 7 * DAY_MS));
    return json_pack("{ss? sI so so so so}", "damage",
                     db_next(db, damage) ? row_text(damage, 0) : NULL, "size_bytes",
                     (json_int_t)size.main_bytes + size.wal_bytes, "max_size_bytes",
                     known(max_size > 0, max_size), "bytes_per_day",
                     known(estimable, (gint64)(bytes_per_ms * DAY_MS)), "fits_ms",
                     known(estimable && max_size, (gint64)((double)max_size / bytes_per_ms)),
                     "services", services);
}
