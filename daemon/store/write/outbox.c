#include "store/write/outbox.h"

/* A few megabytes of text. */
enum { BATCH_ROWS = 10000, BATCH_FINDINGS = 100 };

void outbox_mark_changed(Db *db, gint64 jvm_id, gint64 time_ms) {
    db_run(db, "UPDATE jvm SET unsent_ms = ?2 WHERE id = ?1 AND coalesce(unsent_ms > ?2, 1)",
           SQL_INT(jvm_id), SQL_INT(time_ms));
}

static gint64 last_segment_of_batch(Db *db, gint64 after, gint64 newest) {
    g_autoptr(Rows) rows = db_query(
        db, "SELECT closed, size FROM segment WHERE closed > ? ORDER BY closed", SQL_INT(after));
    for (gint64 size = 0; db_next(db, rows);) {
        size += row_int(rows, 1);
        if (size >= BATCH_ROWS)
            return row_int(rows, 0);
    }
    return newest;
}

gboolean outbox_is_claimed(Db *db, gint64 closed) {
    gint64 sent = db_meta(db, "forwarded_segments");
    return closed > sent && db_int(db, "SELECT count(*) FROM outgoing") &&
           closed <= last_segment_of_batch(db, sent, G_MAXINT64);
}

Claim outbox_claim(Db *db) {
    gint64 newest_segment = db_meta(db, "closed_segments");
    gint64 newest_revision = db_meta(db, "finding_revision");
    /* What had expired when forwarding was first turned on is no loss. */
    db_run(db,
           "INSERT OR IGNORE INTO meta SELECT 'forwarding_forgiven', ? - (SELECT count(closed)"
           " FROM segment) WHERE NOT EXISTS (SELECT 1 FROM meta WHERE key = 'forwarding_forgiven')",
           SQL_INT(newest_segment));
    Claim claim = {.after_segment = db_meta(db, "forwarded_segments"),
                   .after_revision = db_meta(db, "forwarded_revision")};
    claim.last_segment = last_segment_of_batch(db, claim.after_segment, newest_segment);
    claim.last_revision =
        db_int(db,
               "SELECT coalesce((SELECT revision FROM finding WHERE revision > ?"
               " ORDER BY revision LIMIT 1 OFFSET ?), ?)",
               SQL_INT(claim.after_revision), SQL_INT(BATCH_FINDINGS), SQL_INT(newest_revision));
    claim.has_more = claim.last_segment < newest_segment || claim.last_revision < newest_revision;

    db_run(db,
           "INSERT INTO outgoing SELECT id, service, unsent_ms FROM jvm WHERE unsent_ms IS NOT NULL"
           " OR id IN (SELECT jvm_id FROM segment WHERE closed > ? AND closed <= ?)"
           " OR id IN (SELECT jvm_id FROM finding WHERE revision > ? AND revision <= ?)"
           " ON CONFLICT(jvm_id) DO UPDATE SET ticks_from_ms = coalesce("
           " min(ticks_from_ms, excluded.ticks_from_ms), ticks_from_ms, excluded.ticks_from_ms)",
           SQL_INT(claim.after_segment), SQL_INT(claim.last_segment), SQL_INT(claim.after_revision),
           SQL_INT(claim.last_revision));
    db_run(db, "UPDATE jvm SET unsent_ms = NULL WHERE unsent_ms IS NOT NULL");
    claim.is_empty =
        !db_int(db, "SELECT count(*) FROM outgoing") && claim.last_segment == claim.after_segment;
    return claim;
}

gint64 outbox_acknowledge(Db *db, const Claim *claim, const GArray *tick_positions,
                          gint64 missing_segments) {
    gint64 lost_before = outbox_status(db).lost_segments;
    db_run(db,
           "INSERT OR REPLACE INTO meta VALUES ('forwarded_segments', ?),"
           " ('forwarded_revision', ?), ('forwarding_missing', ?)",
           SQL_INT(claim->last_segment), SQL_INT(claim->last_revision),
           SQL_INT(db_meta(db, "forwarding_missing") + missing_segments));
    db_run(db, "DELETE FROM outgoing");
    for (guint i = 0; i < tick_positions->len; i++) {
        const TickPosition *position = &g_array_index(tick_positions, TickPosition, i);
        outbox_mark_changed(db, position->jvm_id, position->next_tick_ms);
    }
    return outbox_status(db).lost_segments - lost_before;
}
