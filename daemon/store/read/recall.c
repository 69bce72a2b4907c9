#include "store/read/recall.h"

GPtrArray *recall_usual_waits(Db *db, const char *service) {
    GPtrArray *waits = g_ptr_array_new_with_free_func(usual_wait_free);
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT stack_hash, pool, learned, visits, longest_ms FROM jvm j"
                 " CROSS JOIN usual_wait w ON w.jvm_id = j.id WHERE service = ? AND NOT imported"
                 " ORDER BY j.id DESC LIMIT 2000",
                 SQL_TEXT(service));
    while (db_next(db, rows)) {
        UsualWait wait = {row_int(rows, 0),          g_strdup(row_text(rows, 1) ?: ""),
                          (Learned)row_int(rows, 2), row_int(rows, 3),
                          row_int(rows, 4),          NULL};
        g_ptr_array_add(waits, g_memdup2(&wait, sizeof wait));
    }
    return waits;
}

GPtrArray *recall_interrupted_findings(Db *db, const char *identity) {
    GPtrArray *findings = g_ptr_array_new_with_free_func(interrupted_finding_free);
    g_autoptr(Rows) rows =
        db_query(db,
                 "SELECT key, kind, subject, other_subject, started_ms, seen_ms FROM finding"
                 " WHERE jvm_id = (SELECT id FROM jvm WHERE identity = ?)"
                 " AND (unresolved OR ended_ms IS NULL) ORDER BY seen_ms DESC LIMIT 200",
                 SQL_TEXT(identity));
    while (db_next(db, rows)) {
        InterruptedFinding finding = {g_strdup(row_text(rows, 0) ?: ""),
                                      g_strdup(row_text(rows, 1) ?: ""),
                                      {row_int(rows, 2), row_int(rows, 3)},
                                      row_int(rows, 4),
                                      row_int(rows, 5),
                                      0};
        g_ptr_array_insert(findings, 0, g_memdup2(&finding, sizeof finding));
    }
    return findings;
}

StackInfo recall_inspect(Db *db, const Rules *rules, const Stack *stack, ThreadState state,
                         KernelState kernel, const char *pool) {
    StackInfo info = rules_inspect(rules, stack, state, kernel, pool);
    if (stack_info_may_learn(&info) && db_format(db) > 1)
        stack_info_learn(
            &info,
            (Learned)db_int(
                db,
                "SELECT min(learned) FROM usual_wait WHERE stack_hash = ? AND learned AND pool = ?",
                SQL_INT(stack->hash), SQL_TEXT(pool)));
    return info;
}

GPtrArray *recall_app_packages(Db *db) {
    GPtrArray *packages = g_ptr_array_new_with_free_func(g_free);
    if (db_format(db) == 1)
        return packages;
    g_autoptr(Rows) rows =
        db_query(db, "SELECT DISTINCT app_package FROM jvm WHERE app_package NOT NULL");
    while (db_next(db, rows))
        g_ptr_array_add(packages, g_strdup(row_text(rows, 0)));
    return packages;
}
