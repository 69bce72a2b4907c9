#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/options.h"
#include "cli/output/table.h"
#include "control/control.h"
#include "control/status.h"
#include "util/error.h"
#include "util/units.h"

static const Column JVM_COLUMNS[] = {
    {"service", "SERVICE", CELL_PLAIN},
    {"pid", "PID", CELL_PLAIN},
    {"state", "STATE", CELL_PLAIN},
    {"threads", "THREADS", CELL_PLAIN},
    {"dumps", "DUMPS", CELL_PLAIN},
    {"missed_dumps", "MISSED", CELL_PLAIN},
    {"interval_ms", NULL, CELL_DURATION_MS},
    {"actual_interval_ms", "EVERY", CELL_DURATION_MS},
    {"last_pause_us", "LAST PAUSE", CELL_DURATION_US},
    {"max_pause_us", "LONGEST", CELL_DURATION_US},
    {"pause_share", "PAUSED", CELL_SHARE},
    {"pause_budget", "BUDGET", CELL_SHARE},
    {"open_findings", "FINDINGS", CELL_PLAIN},
    {"reason", NULL, CELL_PLAIN},
    {"source", "SOURCE", CELL_PLAIN},
    {"unread_threads", "UNREAD", CELL_PLAIN},
    {"source_reason", NULL, CELL_PLAIN},
    {0},
};

static const Column HISTORY_COLUMNS[] = {
    {"service", "SERVICE", CELL_PLAIN},
    {"samples_from_ms", "SAMPLES FROM", CELL_TIME_MS},
    {"rollups_from_ms", "ROLLUPS FROM", CELL_TIME_MS},
    {"size_bytes", "SIZE", CELL_BYTES},
    {"evictions", "EVICTIONS", CELL_PLAIN},
    {0},
};

static gint64 number(const json_t *json, const char *key) {
    return json_integer_value(json_object_get(json, key));
}

static const char *text(const json_t *json, const char *key) {
    return json_string_value(json_object_get(json, key));
}

static void print_daemon(const json_t *status) {
    const json_t *daemon = json_object_get(status, "daemon");
    if (json_is_object(daemon))
        print_text_line("jstrata %s is running as pid %d, since %s.", text(status, "version"),
                        (int)number(daemon, "pid"), format_time(number(daemon, "started_ms")).text);
    else
        print_text_line("jstrata is not running on this store; jstrata run starts it.");
    if (text(status, "trouble"))
        print_text_line("Nothing is being stored: %s", text(status, "trouble"));
    if (json_is_object(daemon) && !json_array_size(json_object_get(status, "jvms")))
        print_text_line("It has no JVM to sample; jstrata list shows those on this host.");

    size_t i;
    const json_t *pause;
    json_array_foreach (json_object_get(status, "pauses"), i, pause) {
        gint64 until_ms = number(pause, "until_ms");
        print_text_line("%s is %s, until %s.", text(pause, "service") ?: "Every service",
                        text(pause, "reason"),
                        until_ms ? format_time(until_ms).text : "jstrata resume");
    }
}

static void print_note(const json_t *jvm, const char *key) {
    if (text(jvm, key))
        print_text_line("  %s (pid %d): %s", text(jvm, "service"), (int)number(jvm, "pid"),
                        text(jvm, key));
}

static void print_jvms(const json_t *jvms) {
    if (!json_array_size(jvms))
        return;
    (void)putchar('\n');
    table_print_rows(TABLE_TEXT, JVM_COLUMNS, jvms);
    size_t i;
    const json_t *jvm;
    json_array_foreach (jvms, i, jvm) {
        if (g_strcmp0(text(jvm, "state"), "paused") == 0)
            continue;
        print_note(jvm, "reason");
        print_note(jvm, "source_reason");
        print_note(jvm, "waits_note");
        print_note(jvm, "virtual_threads_note");
        if (number(jvm, "virtual_interval_ms"))
            print_text_line("  %s (pid %d): its virtual threads are sampled about every %s",
                            text(jvm, "service"), (int)number(jvm, "pid"),
                            format_duration((double)number(jvm, "virtual_interval_ms")).text);
    }
}

static void print_store(const json_t *store) {
    g_autoptr(GString) size = g_string_new(format_size(number(store, "size_bytes")).text);
    if (number(store, "max_size_bytes"))
        g_string_append_printf(size, " of %s", format_size(number(store, "max_size_bytes")).text);
    (void)putchar('\n');
    print_text_line("%s takes %s.", text(store, "path"), size->str);
    if (number(store, "fits_ms"))
        print_text_line("At %s a day, %s of history fit.",
                        format_size(number(store, "bytes_per_day")).text,
                        format_duration((double)number(store, "fits_ms")).text);
    else
        print_text_line("How much history fits can be told after ten minutes of sampling.");
    if (text(store, "damage"))
        print_text_line("%s", text(store, "damage"));
    const json_t *services = json_object_get(store, "services");
    if (json_array_size(services))
        (void)putchar('\n');
    table_print_rows(TABLE_TEXT, HISTORY_COLUMNS, services);
    size_t i;
    const json_t *service;
    json_array_foreach (services, i, service) {
        if (text(service, "eviction"))
            print_text_line("  %s, at %s: %s", text(service, "service"),
                            format_time(number(service, "evicted_ms")).text,
                            text(service, "eviction"));
    }
}

static void print_forwarding(const json_t *forwarding) {
    if (!json_is_object(forwarding))
        return;
    (void)putchar('\n');
    if (number(forwarding, "lag_ms"))
        print_text_line("ClickHouse is %s behind.",
                        format_duration((double)number(forwarding, "lag_ms")).text);
    else
        print_text_line("No finished segment is waiting for ClickHouse.");
    if (number(forwarding, "lost_segments"))
        print_text_line("%d segments of up to 60 dumps expired before they reached it.",
                        (int)number(forwarding, "lost_segments"));
}

static void keep_report(json_t *report, gpointer data) {
    json_t **status = data;
    json_decref(*status);
    *status = json_incref(report);
}

static json_t *read_without_daemon(const char *path, GError **error) {
    g_autoptr(Db) db = db_open_reader(path, error);
    g_autoptr(Settings) defaults = db ? settings_load("/dev/null", error) : NULL;
    if (!defaults)
        return NULL;
    g_autoptr(json_t) status = status_report(db, path, defaults, NULL);
    return db_ok(db, error) ? g_steal_pointer(&status) : NULL;
}

static json_t *read_status(const char *path, GError **error) {
    g_autoptr(json_t) status = NULL;
    g_autoptr(GError) cause = NULL;
    ControlCall call = {
        .store_path = path, .action = "status", .on_report = keep_report, .data = &status};
    if (control_ask_daemon(&call, &cause))
        return g_steal_pointer(&status);
    if (g_error_matches(cause, JSTRATA_ERROR, ERROR_NOT_FOUND))
        return read_without_daemon(path, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

gboolean command_status(int argc, char **argv, GError **error) {
    g_autofree char *db_flag = NULL, *format_flag = NULL;
    const GOptionEntry entries[] = {OPTION_DB(&db_flag), OPTION_FORMAT(&format_flag), {0}};
    const Usage usage = {
        .summary = "Shows what is sampled, at what cost, and how much history fits.",
        .entries = {entries},
    };
    TableFormat format;
    if (!options_parse(&usage, &argc, &argv, error) ||
        !table_parse_format(format_flag, &format, error))
        return FALSE;
    g_autofree char *path = options_any_store(db_flag);
    g_autoptr(json_t) status = read_status(path, error);
    if (!status)
        return FALSE;

    if (format == TABLE_JSON) {
        print_json(status);
    } else if (format == TABLE_CSV) {
        table_print_rows(format, JVM_COLUMNS, json_object_get(status, "jvms"));
    } else {
        print_daemon(status);
        print_jvms(json_object_get(status, "jvms"));
        print_store(json_object_get(status, "store"));
        print_forwarding(json_object_get(status, "forwarding"));
    }
    return TRUE;
}
