#include "store/write/usual_waits.h"

#include "store/write/stacks/reclassify.h"

/* A JVM that generates code could add places for months. */
enum { MOST_FOR_A_JVM = 1000 };

void usual_waits_put(Store *store, gint64 jvm_id, const GPtrArray *usual_waits) {
    Db *db = store->db;
    if (db_int(db, "SELECT count(*) FROM usual_wait WHERE jvm_id = ?", SQL_INT(jvm_id)) >=
            MOST_FOR_A_JVM &&
        !db_change(db, "DELETE FROM usual_wait WHERE jvm_id = ? AND NOT learned", SQL_INT(jvm_id)))
        return;
    for (guint i = 0; i < usual_waits->len; i++) {
        const UsualWait *wait = usual_waits->pdata[i];
        db_run(db, "REPLACE INTO usual_wait VALUES (?, ?, ?, ?, ?, ?)", SQL_INT(jvm_id),
               SQL_INT(wait->stack_hash), SQL_TEXT(wait->pool), SQL_INT(wait->learned),
               SQL_INT(wait->visits), SQL_INT(wait->longest_ms));
        if (wait->stack)
            reclassify_stack(store, store_stack(store, wait->stack));
    }
}
