#include "import/dump_spooler.h"

#include "import/saved_jvms.h"
#include "util/clock.h"
#include "util/hash.h"
#include "util/units.h"

enum { WARNINGS_PER_FILE = 10, HELD_DUMPS = 8 };

typedef struct {
    SavedFile saved;
    gint64 previous_ms;
    gint64 previous_local_ms; /* of a time that had no date, or 0 */
    guint undated, without_day;
    guint warnings, refusals; /* limited apart, so that warnings hide no refusal */
} File;

/* A cut dump waits for a while, in case a whole one of its JVM follows. */
typedef struct {
    SpoolEntry entry;
    DumpOrigin origin;
    Dump *dump;
    char *path;
} HeldDump;

struct DumpSpooler {
    SpoolWriter *spool;
    GTimeZone *zone;
    const ImportListener *listener;
    SavedJvms *jvms;
    GQueue held;
    guint64 dumps;
    guint files, refusals, left_out;
    File file;
    GHashTable *unknown_zones; /* those that the user was told of, in this file */
};

DumpSpooler *dump_spooler_new(SpoolWriter *spool, const char *service, GTimeZone *zone,
                              const ImportListener *listener) {
    DumpSpooler *spooler = g_new(DumpSpooler, 1);
    *spooler = (DumpSpooler){spool, zone, listener, saved_jvms_new(spool, service),
                             .unknown_zones =
                                 g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return spooler;
}

static void held_dump_free(gpointer data) {
    HeldDump *held = data;
    g_hash_table_unref(held->origin.thread_keys);
    dump_unref(held->dump);
    g_free(held->path);
    g_free(held);
}

void dump_spooler_free(DumpSpooler *spooler) {
    g_queue_clear_full(&spooler->held, held_dump_free);
    saved_jvms_free(spooler->jvms);
    g_hash_table_unref(spooler->unknown_zones);
    g_free(spooler);
}

guint64 dump_spooler_dumps(const DumpSpooler *spooler) {
    return spooler->dumps;
}

guint dump_spooler_refusals(const DumpSpooler *spooler) {
    return spooler->refusals;
}

G_GNUC_PRINTF(3, 4)
static void warn(DumpSpooler *spooler, const SavedDump *saved, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    File *file = &spooler->file;
    guint *count = saved->refusal ? &file->refusals : &file->warnings;
    if ((*count)++ < WARNINGS_PER_FILE)
        import_tell(spooler->listener, IMPORT_WARNING, "%s:%" G_GUINT64_FORMAT ": %s",
                    file->saved.name, saved->origin->line, text);
}

/* IntelliJ names the dumps of a freeze like threadDump-20260304-091500.txt. */
static Stamp stamp_of_file_name(const char *path) {
    g_autofree char *base = g_path_get_basename(path ? path : "");
    Span name = span_of(base);
    if (!span_skip(&name, "threadDump-") || name.length < strlen("20260304-091500"))
        return (Stamp){0};
    const char *at = name.at;
    g_autofree char *iso = g_strdup_printf("%.4s-%.2s-%.2s %.2s:%.2s:%.2s", at, at + 4, at + 6,
                                           at + 9, at + 11, at + 13);
    return stamp_find(span_of(iso), NULL);
}

/* A file's first such time is the latest one before the file was modified. The others follow it. */
static Stamp with_day(File *file, Stamp stamp, GTimeZone *zone) {
    gint64 modified_ms = file->saved.modified_ms;
    int interval = g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, modified_ms / SECOND_MS);
    gint64 earliest_ms = file->previous_local_ms
                             ?: modified_ms + g_time_zone_get_offset(zone, interval) * SECOND_MS -
                                    DAY_MS + MINUTE_MS;
    stamp.ms += clock_floor(earliest_ms, DAY_MS);
    stamp.ms += stamp.ms < earliest_ms ? DAY_MS : 0;
    file->previous_local_ms = stamp.ms;
    file->without_day++;
    return stamp;
}

static void set_time(DumpSpooler *spooler, const DumpOrigin *origin, SpoolEntry *entry) {
    File *file = &spooler->file;
    gboolean log_is_better =
        !origin->printed.kind || (origin->printed.lacks_seconds && origin->logged.kind);
    Stamp stamp = log_is_better ? origin->logged : origin->printed;
    /* A frozen program's dumps can be equal but for their names. */
    if (!stamp.kind && (stamp = stamp_of_file_name(file->saved.path)).kind)
        entry->digest = hash_number(entry->digest, stamp.ms);
    if (!spooler->zone)
        stamp = stamp_with_zone_of(stamp, origin->logged);
    entry->is_dated = stamp.kind != STAMP_NONE;
    if (!entry->is_dated) {
        file->undated++;
        entry->printed_ms = file->saved.modified_ms;
        return;
    }
    g_autoptr(GTimeZone) zone =
        spooler->zone ? g_time_zone_ref(spooler->zone) : g_time_zone_new_local();
    if (stamp.lacks_date)
        stamp = with_day(file, stamp, zone);
    stamp = stamp_with_named_zone(stamp, zone);
    if (*stamp.zone_name && g_hash_table_size(spooler->unknown_zones) < WARNINGS_PER_FILE &&
        g_hash_table_add(spooler->unknown_zones, g_strdup(stamp.zone_name)))
        import_tell(
            spooler->listener, IMPORT_WARNING,
            "%s: the zone %s is ambiguous or unknown, so times are read in %s; if that is "
            "wrong, import into a new store with --timezone and a name such as Asia/Shanghai",
            file->saved.name, stamp.zone_name,
            spooler->zone ? "that of --timezone" : "the local one");
    entry->printed_ms = file->previous_ms = stamp_to_ms(stamp, zone, file->previous_ms);
}

static void put_dump(DumpSpooler *spooler, SpoolEntry entry, const SavedDump *saved,
                     const char *path) {
    entry.jvm = saved_jvms_find(spooler->jvms, saved, path, entry.printed_ms);
    spool_put_dump(spooler->spool, entry, saved->dump);
    spooler->dumps++;
}

/* The threads that a cut dump lacks would look as if they had ended, so it is kept only if its JVM
 * has no whole dump. */
static void release_oldest(DumpSpooler *spooler) {
    HeldDump *held = g_queue_pop_head(&spooler->held);
    if (saved_jvms_have_whole(spooler->jvms, &held->origin))
        spooler->left_out++;
    else
        put_dump(spooler, held->entry, &(SavedDump){&held->origin, .dump = held->dump}, held->path);
    held_dump_free(held);
}

static void hold(DumpSpooler *spooler, SpoolEntry entry, const SavedDump *saved) {
    HeldDump held = {entry, *saved->origin, dump_ref(saved->dump),
                     g_strdup(spooler->file.saved.path)};
    g_hash_table_ref(held.origin.thread_keys);
    g_queue_push_tail(&spooler->held, g_memdup2(&held, sizeof held));
    if (spooler->held.length > HELD_DUMPS)
        release_oldest(spooler);
}

void dump_spooler_flush(DumpSpooler *spooler) {
    while (spooler->held.length)
        release_oldest(spooler);
    if (spooler->left_out)
        import_tell(spooler->listener, IMPORT_NOTE,
                    "cut-off dumps left out, because their JVMs have whole ones: %u",
                    spooler->left_out);
}

void dump_spooler_begin_file(DumpSpooler *spooler, SavedFile file) {
    spooler->files++;
    spooler->file = (File){.saved = file, .previous_ms = G_MININT64};
    g_hash_table_remove_all(spooler->unknown_zones);
}

void dump_spooler_add(DumpSpooler *spooler, const SavedDump *saved) {
    if (saved->refusal) {
        spooler->refusals++;
        warn(spooler, saved, "%s", saved->refusal->message);
        return;
    }
    guint threads = saved->dump->threads->len;
    if (saved->origin->is_cut)
        warn(spooler, saved, "the dump is cut off after %u thread%s", threads,
             threads == 1 ? "" : "s");
    if (saved->origin->unread_threads)
        warn(spooler, saved, "threads left out, because their headers or stacks cannot be read: %u",
             saved->origin->unread_threads);
    if (!threads)
        return;
    SpoolEntry entry = {
        .digest = saved->digest, .file = spooler->files, .is_cut = saved->origin->is_cut};
    set_time(spooler, saved->origin, &entry);
    /* One that reaches the VM thread has all Java threads. */
    if (entry.is_cut && !saved->origin->vm_thread_key)
        hold(spooler, entry, saved);
    else
        put_dump(spooler, entry, saved, spooler->file.saved.path);
}

void dump_spooler_end_file(DumpSpooler *spooler) {
    const File *file = &spooler->file;
    const char *name = file->saved.name;
    if (file->warnings > WARNINGS_PER_FILE)
        import_tell(spooler->listener, IMPORT_WARNING, "%s: %u more such warnings", name,
                    file->warnings - WARNINGS_PER_FILE);
    if (file->refusals > WARNINGS_PER_FILE)
        import_tell(spooler->listener, IMPORT_WARNING, "%s: %u more dumps refused", name,
                    file->refusals - WARNINGS_PER_FILE);
    if (file->without_day)
        import_tell(spooler->listener, IMPORT_NOTE,
                    "%s: its times have no date; putting them in the 24 hours before the file's "
                    "modification time, %s",
                    name, format_time(file->saved.modified_ms).text);
    if (file->undated)
        import_tell(spooler->listener, IMPORT_NOTE,
                    "%s: %u dump%s no timestamp; using the file's modification time, %s", name,
                    file->undated, file->undated == 1 ? " has" : "s have",
                    format_time(file->saved.modified_ms).text);
}
