#include "export/files/export.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "export/files/formats.h"
#include "query/profile/trace_totals.h"
#include "query/threads/instant.h"
#include "store/copy/snapshot.h"
#include "store/read/jvms.h"
#include "util/error.h"

static gboolean export_jstack(Export *export, Query *query, GError **error) {
    g_autoptr(json_t) instant = query_instant(query, error);
    if (!instant)
        return FALSE;
    export->bytes = g_string_new(NULL);
    size_t i;
    const json_t *dump;
    json_array_foreach (json_object_get(instant, "dumps"), i, dump) {
        if (g_strcmp0(json_string_value(json_object_get(dump, "source")), "virtual") != 0)
            jstack_write(dump, export->bytes);
    }
    return export->bytes->len || fail(error, ERROR_NOT_FOUND, INSTANT_NO_DUMP);
}

static gboolean write_snapshot(Export *export, Query *query, const GArray *ids, const char *path,
                               GError **error) {
    if (!store_write_snapshot(db_path(query->db), path, (const gint64 *)ids->data, ids->len,
                              query->selection->from_ms, query->selection->to_ms, error))
        return FALSE;
    export->fd = open(path, O_RDONLY | O_CLOEXEC);
    int cause = errno;
    unlink(path);
    return export->fd >= 0 || fail(error, ERROR_FAILED, "%s: %s", path, g_strerror(cause));
}

static gboolean export_snapshot(Export *export, Query *query, GError **error) {
    const Selection *selection = query->selection;
    /* A snapshot names no JVM that has nothing to show in the range. */
    g_autoptr(GArray) ids =
        jvms_with_history(query->db, query_jvm_ids(query), selection->from_ms, selection->to_ms);
    if (!db_ok(query->db, error))
        return FALSE;
    if (!ids->len)
        return fail(error, ERROR_NOT_FOUND, "the selection is empty: choose another range");
    if (selection->thread || selection->frame || selection->pool || selection->category ||
        selection_has_facts(selection) ||
        (selection->activities && selection->activities != ACTIVITIES_ALL))
        g_ptr_array_add(export->notes,
                        g_strdup("A snapshot has every thread of its JVMs: filters such as thread, "
                                 "frame, pool and peer do not apply."));
    g_autofree char *directory = g_dir_make_tmp("jstrata-XXXXXX", error);
    if (!directory)
        return FALSE;
    g_autofree char *path = g_build_filename(directory, "snapshot.db", NULL);
    gboolean written = write_snapshot(export, query, ids, path, error);
    rmdir(directory);
    return written;
}

typedef struct {
    ExportFormat public;
    /* It has one of the two. */
    gboolean (*of_profile)(const Profile *profile, GString *out, GError **error);
    gboolean (*of_query)(Export *export, Query *query, GError **error);
} Format;

#define TEXT "text/plain; charset=utf-8"
#define BINARY "application/octet-stream"

static const Format FORMATS[] = {
    {{"collapsed", TEXT, "collapsed.txt", FALSE}, collapsed_write, NULL},
    {{"pprof", BINARY, "pb.gz", TRUE}, pprof_write, NULL},
    {{"speedscope", "application/json", "speedscope.json", FALSE}, speedscope_write, NULL},
    {{"jstack", TEXT, "jstack.txt", FALSE}, NULL, export_jstack},
    {{"html", "text/html; charset=utf-8", "html", FALSE}, html_write, NULL},
    {{"snapshot", BINARY, "db", TRUE}, NULL, export_snapshot},
};

const ExportFormat *export_format(GHashTable *parameters, GError **error) {
    const char *name = parameter_text(parameters, "format");
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (g_strcmp0(name, FORMATS[i].public.name) == 0)
            return &FORMATS[i].public;
    }
    return fail_null(error, ERROR_USAGE,
                     "format must be collapsed, pprof, speedscope, jstack, html or snapshot");
}

gboolean export_is_profile(const ExportFormat *format) {
    return ((const Format *)format)->of_profile != NULL;
}

static gboolean refuse_baseline(const Export *export, GError **error) {
    return fail(error, ERROR_USAGE,
                "%s cannot hold a comparison: export each side by itself, or use html",
                export->format->name);
}

static gboolean export_profile(Export *export, const Format *format, Db *db,
                               const Settings *settings, GHashTable *parameters, GError **error) {
    Grouping by = format->of_profile == pprof_write ? BY_LINE : BY_METHOD;
    g_autoptr(Profile) profile = profile_read(db, settings, parameters, by, error);
    if (!profile)
        return FALSE;
    if (profile_compares(profile) && format->of_profile != html_write)
        return refuse_baseline(export, error);
    if (parameter_text(parameters, "search"))
        profile_keep_matches(profile, parameter_text(parameters, "search"));
    profile_add_notes(profile, export->notes);
    export->bytes = g_string_new(NULL);
    return format->of_profile(profile, export->bytes, error);
}

static gboolean export_query(Export *export, const Format *format, Db *db, GHashTable *parameters,
                             GError **error) {
    g_autoptr(Query) query = query_new(db, parameters, error);
    if (!query)
        return FALSE;
    return query->selection->baseline ? refuse_baseline(export, error)
                                      : format->of_query(export, query, error);
}

Export *export_selection(Db *db, const Settings *settings, GHashTable *parameters, GError **error) {
    const Format *format = (const Format *)export_format(parameters, error);
    if (!format)
        return NULL;
    g_autoptr(Export) export = g_new(Export, 1);
    *export = (Export){&format->public, NULL, -1, g_ptr_array_new_with_free_func(g_free)};
    if (format->of_profile ? !export_profile(export, format, db, settings, parameters, error)
                           : !export_query(export, format, db, parameters, error))
        return NULL;
    return g_steal_pointer(&export);
}

void export_free(Export *export) {
    if (export->bytes)
        g_string_free(export->bytes, TRUE);
    if (export->fd >= 0)
        close(export->fd);
    g_ptr_array_unref(export->notes);
    g_free(export);
}
