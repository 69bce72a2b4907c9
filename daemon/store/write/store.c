#include "store/write/rollup.h"
#include "store/write/state.h"

void store_init(Store *store, Db *db) {
    *store = (Store){
        .db = db,
        .stacks = stack_reader_new(db),
        .next_stack_id = MAX(1, db_meta(db, "next_stack_id")),
        .most_segment_bytes = G_MAXINT64,
    };
}

void store_clear(Store *store) {
    id_map_clear(&store->known);
    stack_reader_free(store->stacks);
    g_clear_pointer(&store->rules, rules_unref);
    g_clear_pointer(&store->app_packages, g_ptr_array_unref);
    db_close(store->db);
}

void store_reconnect(Store *store, Db *db) {
    stack_reader_free(store->stacks);
    db_close(store->db);
    store->db = db;
    store->stacks = stack_reader_new(db);
    store->next_stack_id = MAX(1, db_meta(db, "next_stack_id"));
}

void store_flush(Store *store) {
    if (store->next_stack_id > MAX(1, db_meta(store->db, "next_stack_id")))
        db_run(store->db, "INSERT OR REPLACE INTO meta VALUES ('next_stack_id', ?)",
               SQL_INT(store->next_stack_id));
}

Db *store_db(Store *store) {
    return store->db;
}

gint64 store_last_dump_id(Store *store) {
    return store->last_dump_id;
}

void store_roll_up_again(Store *store, gint64 jvm_id) {
    rollup_rebuild(store, jvm_id);
}

gint64 store_jvm(Store *store, const JvmInfo *info) {
    Db *db = store->db;
    /* An upsert would use up an id each time, and people type these. */
    gint64 id = db_int(db, "SELECT id FROM jvm WHERE identity = ?", SQL_TEXT(info->identity));
    if (!id)
        id = db_insert(db, "INSERT INTO jvm(identity, service, imported) VALUES (?, ?, ?)",
                       SQL_TEXT(info->identity), SQL_TEXT(info->service), SQL_INT(info->imported));
    db_run(db,
           "UPDATE jvm SET service = ?, host = coalesce(?, host),"
           " pid = coalesce(nullif(?, 0), pid), started_ms = coalesce(nullif(?, 0), started_ms),"
           " java_version = coalesce(?, java_version), vm_name = coalesce(?, vm_name),"
           " main_class = coalesce(?, main_class), user = coalesce(?, user),"
           " unit = coalesce(?, unit), container = coalesce(?, container), pod = coalesce(?, pod),"
           " collector = coalesce(?, collector), flags = coalesce(?, flags),"
           " command = coalesce(?, command) WHERE id = ?",
           SQL_TEXT(info->service), SQL_TEXT(info->host), SQL_INT(info->pid),
           SQL_INT(info->started_ms), SQL_TEXT(info->java_version), SQL_TEXT(info->vm_name),
           SQL_TEXT(info->main_class), SQL_TEXT(info->user), SQL_TEXT(info->unit),
           SQL_TEXT(info->container), SQL_TEXT(info->pod), SQL_TEXT(info->collector),
           SQL_TEXT(info->flags), SQL_TEXT(info->command), SQL_INT(id));
    return id;
}
