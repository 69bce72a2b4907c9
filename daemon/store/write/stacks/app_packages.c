#include "store/write/stacks/app_packages.h"

#include "store/read/recall.h"
#include "store/write/stacks/intern.h"

void app_packages_infer(Store *store, gint64 jvm_id, const JvmInfo *jvm, const Dump *dump) {
    g_autofree char *package = rules_infer_package(store->rules, dump, jvm->main_class);
    if (!db_change(store->db,
                   "UPDATE jvm SET app_package = ?1 WHERE id = ? AND app_package IS NOT ?1",
                   SQL_TEXT(package), SQL_INT(jvm_id)))
        return;
    g_clear_pointer(&store->app_packages, g_ptr_array_unref);
    if (package)
        db_run(store->db,
               "INSERT INTO event(jvm_id, time_ms, kind, text) VALUES (?, ?, 'app_package',"
               " 'jstrata takes ' || ? || ' for the application, because the main class is in it."
               " To change that, set app-packages.')",
               SQL_INT(jvm_id), SQL_INT(dump->time_ms), SQL_TEXT(package));
}

gint64 stack_app_frame(Store *store, const Stack *stack) {
    store->app_packages = store->app_packages ?: recall_app_packages(store->db);
    int depth = store->rules ? rules_app_depth(store->rules, stack, store->app_packages) : -1;
    return depth >= 0 ? intern_frame(store, stack->frames[depth]) : 0;
}
