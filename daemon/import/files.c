#include "import/files.h"

#include "import/dump_spooler.h"
#include "parse/jfr/jfr.h"
#include "parse/logs/archive.h"
#include "util/clock.h"
#include "util/descriptor.h"
#include "util/error.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LISTED_SKIPS = 10 }; /* of one archive */

typedef struct {
    char *name;
    char *path;
    int copy; /* of one that cannot be opened again, or -1 */
} SavedRecording;

struct ImportFiles {
    ImportListener listener;
    char *service;
    GTimeZone *zone;
    SpoolWriter *spool;
    DumpSpooler *spooler;
    SavedReader *reader;
    GArray *recordings; /* of SavedRecording */
    guint next_recording;
    guint count, refusals;
    Input *input; /* of the file that is being read */
    gint64 size;  /* and its size, or 0 */
    ArchiveUsage unpacked;
    guint skipped_members;
};

static int open_temporary(GError **error) {
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("jstrata-import-XXXXXX", &path, error);
    if (fd >= 0)
        unlink(path);
    return fd;
}

static void tell_progress(gpointer data) {
    ImportFiles *files = data;
    char share[32] = "";
    if (files->size)
        g_snprintf(share, sizeof share, " (%.0f%%)",
                   100.0 * (double)input_offset(files->input) / (double)files->size);
    import_tell(&files->listener, IMPORT_PROGRESS,
                "reading file %u%s: %" G_GUINT64_FORMAT " dumps so far", files->count, share,
                import_files_dumps(files));
}

static void on_dump(const SavedDump *saved, gpointer data) {
    ImportFiles *files = data;
    dump_spooler_add(files->spooler, saved);
}

static void refuse(ImportFiles *files, const char *name, const char *why) {
    files->refusals++;
    import_tell(&files->listener, IMPORT_WARNING, "%s: %s", name, why);
}

static void skip(ImportFiles *files, const char *name, const char *why) {
    import_tell(&files->listener, IMPORT_NOTE, "skipped %s: %s", name, why);
}

static gboolean read_dumps(ImportFiles *files, Input *input, SavedFile file, GError **error) {
    dump_spooler_begin_file(files->spooler, file);
    gboolean is_read = saved_reader_read(files->reader, input, error);
    dump_spooler_end_file(files->spooler);
    return is_read;
}

static gboolean copy_input(Input *input, int fd, GError **error) {
    for (Span next; (next = input_peek(input, 1)).length;) {
        ssize_t count = write(fd, next.at, next.length);
        if (count < 0)
            return fail(error, ERROR_FAILED, "cannot copy it to %s: %s", g_get_tmp_dir(),
                        g_strerror(errno));
        input_skip(input, count);
    }
    lseek(fd, 0, SEEK_SET);
    return input_ok(input, error);
}

static gboolean keep_recording(ImportFiles *files, Input *input, SavedFile file, GError **error) {
    int copy = -1;
    if (!file.path || !files->size || input != files->input) {
        if ((copy = open_temporary(error)) < 0)
            return FALSE;
        if (!copy_input(input, copy, error)) {
            close(copy);
            return FALSE;
        }
    }
    SavedRecording recording = {g_strdup(file.name), g_strdup(file.path), copy};
    g_array_append_val(files->recordings, recording);
    return TRUE;
}

static gboolean read_content(ImportFiles *files, Input *input, SavedFile file, GError **error);

/* Gives FALSE if the member has no dump. */
static gboolean read_member(ImportFiles *files, const ArchiveMember *member, SavedFile archive) {
    g_autofree char *shown = g_filename_display_name(member->path);
    g_autofree char *name = g_strdup_printf("%s/%s", archive.name, shown);
    SavedFile file = {name, member->path, member->modified_ms ?: archive.modified_ms};
    g_autoptr(GError) error = NULL, damage = NULL;
    read_content(files, member->input, file, &error);
    gboolean is_other = g_error_matches(error, JSTRATA_ERROR, ERROR_NOT_FOUND);
    if (error && !is_other)
        refuse(files, name, error->message);
    else if (!input_ok(member->input, &damage))
        refuse(files, name, damage->message);
    else if (error && files->skipped_members++ < LISTED_SKIPS)
        skip(files, name, error->message);
    return !is_other || damage;
}

/* An archive is read as a folder is. */
static gboolean read_archive(ImportFiles *files, Input *input, SavedFile file, GError **error) {
    g_autoptr(Archive) archive = archive_open(input, &files->unpacked, error);
    if (!archive)
        return FALSE;
    GError *damage = NULL;
    gboolean has_dumps = FALSE;
    for (const ArchiveMember *member; (member = archive_next(archive, &damage));) {
        if (!member->path)
            return read_content(files, member->input, file, error);
        has_dumps |= read_member(files, member, file);
    }
    if (!damage)
        return has_dumps || fail(error, ERROR_NOT_FOUND, "it has no thread dump");
    g_propagate_error(error, damage);
    return FALSE;
}

static gboolean read_content(ImportFiles *files, Input *input, SavedFile file, GError **error) {
    if (archive_has_magic(input))
        return read_archive(files, input, file, error);
    files->count++;
    tell_progress(files);
    Span start = input_peek(input, 16);
    return jfr_has_magic(start.at, start.length) ? keep_recording(files, input, file, error)
                                                 : read_dumps(files, input, file, error);
}

/* Takes over the descriptor, which may be the -1 of a call that has just failed. */
static gboolean read_file(ImportFiles *files, int fd, SavedFile file, GError **error) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return fail(error, ERROR_FAILED, "%s", g_strerror(errno));
    gboolean is_regular = S_ISREG(status.st_mode);
    file.modified_ms = is_regular
                           ? status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000
                           : clock_now_ms();
    g_autoptr(Input) input = files->input = input_open(fd);
    files->size = is_regular ? status.st_size : 0;
    files->unpacked = (ArchiveUsage){0};
    files->skipped_members = 0;
    gboolean is_read = read_content(files, input, file, error);
    if (files->skipped_members > LISTED_SKIPS)
        import_tell(&files->listener, IMPORT_NOTE, "skipped %u more files in %s",
                    files->skipped_members - LISTED_SKIPS, file.name);
    return is_read;
}

/* A file without a dump is an error only if the user named it. */
static void add_file(ImportFiles *files, const char *path, gboolean is_named) {
    g_autofree char *name = g_filename_display_name(path);
    g_autoptr(GError) error = NULL;
    if (read_file(files, open(path, O_RDONLY | O_CLOEXEC), (SavedFile){name, path, 0}, &error))
        return;
    if (is_named || !g_error_matches(error, JSTRATA_ERROR, ERROR_NOT_FOUND))
        refuse(files, name, error->message);
    else
        skip(files, name, error->message);
}

/* So that dump9 comes before dump10 where their times are equal. */
static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static void add_folder(ImportFiles *files, const char *path) {
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_COMFOLLOW | FTS_PHYSICAL | FTS_NOCHDIR,
                         compare_names);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && entry->fts_level && *entry->fts_name == '.') {
            skip(files, entry->fts_path, "it is a hidden folder");
            fts_set(walk, entry, FTS_SKIP);
        } else if (entry->fts_errno) {
            refuse(files, entry->fts_path, g_strerror(entry->fts_errno));
        } else if (g_file_test(entry->fts_path, G_FILE_TEST_IS_REGULAR)) {
            add_file(files, entry->fts_path, FALSE);
        } else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP) {
            skip(files, entry->fts_path, "it is no regular file");
        }
    }
    if (walk)
        fts_close(walk);
}

void import_files_add_path(ImportFiles *files, const char *path) {
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        add_folder(files, path);
    else
        add_file(files, path, TRUE);
}

void import_files_add_stream(ImportFiles *files, int fd, const char *name) {
    g_autoptr(GError) error = NULL;
    if (!read_file(files, dup(fd), (SavedFile){.name = name}, &error))
        refuse(files, name, error->message);
}

int import_files_finish(ImportFiles *files, GError **error) {
    dump_spooler_flush(files->spooler);
    if (import_files_dumps(files) || files->recordings->len)
        return spool_writer_flush(files->spool, error);
    g_set_error(error, JSTRATA_ERROR, ERROR_NOT_FOUND, "no thread dump to import");
    return -1;
}

int import_files_next_recording(ImportFiles *files, const char **name) {
    while (files->next_recording < files->recordings->len) {
        SavedRecording *next =
            &g_array_index(files->recordings, SavedRecording, files->next_recording++);
        int fd = next->copy >= 0 ? steal_fd(&next->copy) : open(next->path, O_RDONLY | O_CLOEXEC);
        *name = next->name;
        if (fd >= 0)
            return fd;
        refuse(files, next->name, g_strerror(errno));
    }
    return -1;
}

void import_files_report_recording(ImportFiles *files, const json_t *result) {
    const char *name = json_string_value(json_object_get(result, "name"));
    const char *failure = json_string_value(json_object_get(result, "error"));
    long long events = json_integer_value(json_object_get(result, "events"));
    gboolean has_repeats = json_integer_value(json_object_get(result, "repeated")) > 0;
    if (failure)
        refuse(files, name, failure);
    if (!failure || events)
        import_tell(&files->listener, IMPORT_NOTE, "%s: added %lld Flight Recorder events%s", name,
                    events, has_repeats ? "; the store had the rest already" : "");
}

guint64 import_files_dumps(const ImportFiles *files) {
    return dump_spooler_dumps(files->spooler);
}

guint import_files_refusals(const ImportFiles *files) {
    return files->refusals + dump_spooler_refusals(files->spooler);
}

static void recording_clear(gpointer data) {
    SavedRecording *recording = data;
    g_free(recording->name);
    g_free(recording->path);
    if (recording->copy >= 0)
        close(recording->copy);
}

ImportFiles *import_files_new(const char *service, const char *timezone, ImportListener listener,
                              GError **error) {
    if (service && (!*service || !g_utf8_validate(service, -1, NULL)))
        return fail_null(error, ERROR_USAGE, "--service needs a name, in UTF-8");
    g_autoptr(GTimeZone) zone = timezone ? g_time_zone_new_identifier(timezone) : NULL;
    /* As a POSIX rule, which is how GLib reads it, "UTC+2" is two hours west. */
    if (timezone && (!zone || g_regex_match_simple("^[A-Za-z]+[-+]\\d", timezone, 0, 0)))
        return fail_null(error, ERROR_USAGE,
                         "--timezone %s is unknown or ambiguous; write UTC, Europe/Paris or +02:00",
                         timezone);
    int fd = open_temporary(error);
    if (fd < 0)
        return NULL;

    ImportFiles *files = g_new(ImportFiles, 1);
    *files = (ImportFiles){listener, g_strdup(service), g_steal_pointer(&zone),
                           .spool = spool_writer_new(fd)};
    files->spooler = dump_spooler_new(files->spool, files->service, files->zone, &files->listener);
    files->reader = saved_reader_new(on_dump, tell_progress, files);
    files->recordings = g_array_new(FALSE, FALSE, sizeof(SavedRecording));
    g_array_set_clear_func(files->recordings, recording_clear);
    return files;
}

void import_files_free(ImportFiles *files) {
    g_array_unref(files->recordings);
    saved_reader_free(files->reader);
    dump_spooler_free(files->spooler);
    spool_writer_free(files->spool);
    g_clear_pointer(&files->zone, g_time_zone_unref);
    g_free(files->service);
    g_free(files);
}
