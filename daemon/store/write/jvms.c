#include "store/write/jvms.h"

/* The last moment of which anything is known of the JVM `j`. */
#define LAST_SEEN                                                                                  \
    "max(coalesce((SELECT max(time_ms) FROM tick WHERE jvm_id = j.id), 0), "                       \
    "coalesce((SELECT max(time_ms) FROM dump WHERE jvm_id = j.id), 0), "                           \
    "coalesce((SELECT max(ended_ms) FROM event WHERE jvm_id = j.id AND kind = 'gap'), 0))"

void jvms_record_arrival(Store *store, const JvmInfo *jvm, gint64 now_ms) {
    gint64 jvm_id = store_jvm(store, jvm);
    db_run(store_db(store),
           "INSERT INTO event(jvm_id, time_ms, kind, text) "
           "SELECT id, started_ms, 'start', 'it started as pid ' || pid FROM jvm WHERE id = ?1 "
           "AND NOT EXISTS (SELECT 1 FROM event WHERE jvm_id = ?1 AND kind = 'start')",
           SQL_INT(jvm_id));
    db_run(store_db(store),
           "INSERT INTO event(jvm_id, time_ms, ended_ms, kind, text) "
           "SELECT id, last_ms, ?1, 'gap', 'jstrata was not running' "
           "FROM (SELECT id, " LAST_SEEN " + 1 AS last_ms FROM jvm j WHERE id = ?2) "
           "WHERE last_ms > 1 AND last_ms < ?1",
           SQL_INT(now_ms), SQL_INT(jvm_id));
}

void jvms_end_when_last_seen(Store *store, const char *identity, gint64 now_ms) {
    Db *db = store_db(store);
    db_run(db,
           "UPDATE jvm AS j SET ended_ms = max(coalesce(started_ms, 0), " LAST_SEEN ") "
           "WHERE identity = ?",
           SQL_TEXT(identity));
    db_run(db,
           "INSERT INTO event(jvm_id, time_ms, ended_ms, kind, text) "
           "SELECT id, ended_ms, max(ended_ms, ?), 'exit', "
           "'it was last seen here, and exited while jstrata was not running' "
           "FROM jvm WHERE identity = ?",
           SQL_INT(now_ms), SQL_TEXT(identity));
}

void jvms_mark_unsafe(Store *store, const JvmInfo *jvm, const char *reason) {
    gint64 jvm_id = store_jvm(store, jvm);
    db_run(store_db(store), "UPDATE jvm SET unsafe = ? WHERE id = ?", SQL_TEXT(reason),
           SQL_INT(jvm_id));
}
