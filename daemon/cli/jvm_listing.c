#include "cli/jvm_listing.h"

#include <unistd.h>

#include "model/limits.h"
#include "store/read/pauses.h"
#include "util/clock.h"

/* A host that has never run jstrata has no store, and that is no reason to fail. */
static GPtrArray *read_pauses(const char *db_flag) {
    g_autofree char *path = options_any_store(db_flag);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(Db) db = db_open_reader(path, &error);
    if (!db)
        g_warning("cannot tell which services are paused: %s", error->message);
    return db ? pauses_read(db) : NULL;
}

gboolean jvm_listing_begin(JvmListing *listing, GError **error) {
    if (!table_parse_format(listing->format_flag, &listing->format, error) ||
        !(listing->settings = settings_load(listing->config_flag, error)))
        return FALSE;
    listing->pauses = read_pauses(listing->db_flag);
    listing->broker = broker_start(listing->permits, (RunAs){0}, error);
    return listing->broker != NULL;
}

GPtrArray *jvm_listing_find_all(const JvmListing *listing) {
    GPtrArray *candidates = discovery_list(listing->broker, listing->settings);
    if (!candidates->len)
        g_message("no JVM is running%s", geteuid() == 0 ? "" : " that this user can see");
    if (candidates->len > LIMIT_JVMS)
        g_warning("run samples at most %d JVMs at a time, and there are %u; choose with include or "
                  "exclude in jstrata.conf",
                  LIMIT_JVMS, candidates->len);
    return candidates;
}

static void explain(json_t *row, const char *cause, const char *reason, const char *fix) {
    json_object_set_new(row, "sampled", json_false());
    json_object_set_new(row, "cause", json_string(cause));
    json_object_set_new(row, "reason", json_string(reason));
    json_object_set_new(row, "fix", fix ? json_string(fix) : json_null());
}

static void explain_obstacle(json_t *row, const Candidate *candidate) {
    const ObstacleInfo *obstacle = &OBSTACLES[candidate->obstacle];
    g_autofree char *reason =
        candidate->error_number
            ? g_strdup_printf("%s (%s)", obstacle->reason, g_strerror(candidate->error_number))
            : g_strdup(obstacle->reason);
    explain(row, obstacle->name, reason, obstacle->fix);
}

json_t *jvm_listing_describe(const JvmListing *listing, const Candidate *candidate) {
    const JvmInfo *info = candidate->info;
    json_t *row = json_pack(
        "{s:i, s:s, s:s?, s:o, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:s?, s:b, s:n, s:n, s:n}",
        "pid", info->pid, "service", info->service, "user", info->user, "started_ms",
        candidate->facts.start_ticks ? json_integer(info->started_ms) : json_null(), "java_version",
        info->java_version, "collector", info->collector, "main_class", info->main_class, "unit",
        info->unit, "container", info->container, "pod", info->pod, "flags", info->flags, "command",
        info->command, "sampled", TRUE, "cause", "reason", "fix");
    const Pause *pause =
        listing->pauses ? pauses_find(listing->pauses, info->service, clock_now_ms()) : NULL;
    if (candidate->obstacle) {
        explain_obstacle(row, candidate);
    } else if (candidate->excluded_by) {
        g_autofree char *reason = g_strdup_printf("the setting \"%s\" in %s leaves it out",
                                                  candidate->excluded_by, listing->settings->path);
        g_autofree char *valid = g_utf8_make_valid(reason, -1);
        explain(row, "excluded", valid, "change that setting, and reload jstrata");
    } else if (pause) {
        explain(row, "paused", pause->reason, "run jstrata resume");
    }
    return row;
}

void jvm_listing_clear(JvmListing *listing) {
    g_clear_pointer(&listing->broker, broker_stop);
    g_clear_pointer(&listing->pauses, g_ptr_array_unref);
    g_clear_pointer(&listing->settings, settings_unref);
    g_free(listing->format_flag);
    g_free(listing->config_flag);
    g_free(listing->db_flag);
}
