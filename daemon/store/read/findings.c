#include "store/read/findings.h"

#include "store/format/json_rows.h"

/* Some findings quote the last dump before they began, which is no moment of theirs. */
static const char FINDINGS[] =
    "SELECT f.id AS finding_id, f.jvm_id, j.service, j.pid, f.kind, f.severity, f.started_ms,"
    " f.seen_ms, f.ended_ms, f.summary,"
    " (SELECT at_ms FROM (SELECT json_extract(f.evidence, '$.time_ms') AS at_ms WHERE "
    "json_valid(f.evidence))"
    "  WHERE at_ms >= f.started_ms AND f.kind != 'unresponsive') AS worst_ms,"
    " (SELECT cause_id FROM findings WHERE finding_id = f.id) AS cause_id,"
    " iif(?6, f.evidence, NULL) AS evidence "
    "FROM jvm j JOIN finding f ON f.jvm_id = j.id "
    "WHERE j.id IN (SELECT value FROM json_each(?1))"
    " AND f.started_ms < ?3 AND coalesce(f.ended_ms, ?2) >= ?2 AND ?4 IN (0, f.id, cause_id)"
    " AND (?7 IS NULL OR instr(',' || ?7 || ',', ',' || f.kind || ','))"
    " AND (?8 IS NULL OR instr(',' || ?8 || ',', ',' || f.severity || ',')) "
    "ORDER BY f.ended_ms IS NOT NULL, f.started_ms DESC, f.id LIMIT ?5";

json_t *findings_read(Db *db, const GArray *jvm_ids, gint64 from_ms, gint64 to_ms,
                      FindingFilter filter) {
    g_autoptr(Rows) rows =
        db_query(db, FINDINGS, SQL_IDS(jvm_ids), SQL_INT(from_ms), SQL_INT(to_ms),
                 SQL_INT(filter.id), SQL_INT(filter.limit), SQL_INT(filter.with_evidence),
                 SQL_TEXT(filter.kinds), SQL_TEXT(filter.severities));
    json_t *findings = value_of_rows(db, rows), *finding;
    size_t i;
    json_array_foreach (findings, i, finding) {
        const char *evidence = json_string_value(json_object_get(finding, "evidence"));
        if (evidence)
            json_object_set_new(finding, "evidence", json_loads(evidence, 0, NULL) ?: json_null());
        else
            json_object_del(finding, "evidence");
    }
    return findings;
}
