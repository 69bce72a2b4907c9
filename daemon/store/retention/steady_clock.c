#include "store/retention/steady_clock.h"

#include <systemd/sd-id128.h>
#include <time.h>

#include "util/clock.h"

/* Less than this is drift. */
#define STEP_MS (2 * SECOND_MS)

gint64 steady_clock_read(Db *db) {
    sd_id128_t boot = SD_ID128_NULL;
    sd_id128_get_boot(&boot);
    char boot_id[SD_ID128_STRING_MAX];
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    return steady_clock_record(db, sd_id128_to_string(boot, boot_id),
                               up.tv_sec * SECOND_MS + up.tv_nsec / 1000000, clock_now_ms());
}

gint64 steady_clock_record(Db *db, const char *boot_id, gint64 boot_ms, gint64 wall_ms) {
    gint64 elapsed_ms = db_int(db, "SELECT value FROM meta WHERE key = 'elapsed_ms'");
    if (db_int(db, "SELECT value = ? FROM meta WHERE key = 'boot_id'", SQL_TEXT(boot_id)))
        elapsed_ms += MAX(0, boot_ms - db_int(db, "SELECT value FROM meta WHERE key = 'boot_ms'"));
    /* A step happened at some time since the last reading: assume the earliest. */
    db_run(db,
           "INSERT OR REPLACE INTO clock_span SELECT"
           " max(coalesce((SELECT value FROM meta WHERE key = 'elapsed_ms'), 0),"
           "     coalesce((SELECT max(elapsed_ms) + 1 FROM clock_span), 0)), ?1"
           " WHERE coalesce(abs(?1 - (SELECT offset_ms FROM clock_span"
           "                          ORDER BY elapsed_ms DESC LIMIT 1)) > ?2, 1)",
           SQL_INT(wall_ms - elapsed_ms), SQL_INT(STEP_MS));
    db_run(db,
           "INSERT OR REPLACE INTO meta VALUES ('elapsed_ms', ?), ('boot_id', ?), ('boot_ms', ?)",
           SQL_INT(elapsed_ms), SQL_TEXT(boot_id), SQL_INT(boot_ms));
    return elapsed_ms;
}

/* The earliest that the wall clock has read in the last keep_ms. The first span reaches back for
 * ever, since nothing is known of steps before it. */
gint64 steady_clock_horizon(Db *db, gint64 elapsed_ms, gint64 keep_ms) {
    return db_int(db,
                  "SELECT min(iif(begins IS NULL, ?1, max(elapsed_ms, ?1)) + offset_ms) FROM"
                  " (SELECT elapsed_ms, offset_ms, lag(elapsed_ms) OVER w AS begins,"
                  "  lead(elapsed_ms) OVER w AS ends FROM clock_span"
                  "  WINDOW w AS (ORDER BY elapsed_ms))"
                  " WHERE ends IS NULL OR ends > ?1",
                  SQL_INT(elapsed_ms - keep_ms));
}
