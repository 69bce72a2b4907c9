#include "util/temporary_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "util/error.h"
#include "util/units.h"

enum { SPARE_BYTES = 256 << 20, SPARE_PARTS = 20, CHECK_EVERY_BYTES = 4 << 20 };

const char *temporary_folder_on_disk(void) {
    const char *folder = g_getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

TemporaryFile *temporary_file_new(const char *folder) {
    g_autofree char *path = g_build_filename(folder, ".jstrata-XXXXXX", NULL);
    TemporaryFile *file = g_new(TemporaryFile, 1);
    file->folder = g_strdup(folder);
    file->fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    file->open_errno = errno;
    if (file->fd >= 0)
        unlink(path);
    return file;
}

void temporary_file_free(TemporaryFile *file) {
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->folder);
    g_free(file);
}

static gboolean has_room(int fd, guint64 bytes) {
    struct statvfs disk;
    return fstatvfs(fd, &disk) != 0 || !disk.f_blocks ||
           disk.f_bavail >= bytes / disk.f_frsize +
                                MIN(SPARE_BYTES / disk.f_frsize, disk.f_blocks / SPARE_PARTS);
}

static gboolean refuse(const TemporaryFile *file, const char *reason, GError **error) {
    return fail(error, ERROR_FAILED,
                "cannot write a temporary file in %s: %s; make room there, or set TMPDIR to "
                "another folder",
                file->folder, file->fd < 0 ? g_strerror(file->open_errno) : reason);
}

gboolean temporary_file_check_room(const TemporaryFile *file, guint64 bytes, GError **error) {
    if (file->fd >= 0 && has_room(file->fd, bytes))
        return TRUE;
    g_autofree char *reason = g_strdup_printf("it needs about %s", format_size((gint64)bytes).text);
    return refuse(file, reason, error);
}

gboolean temporary_file_write(const TemporaryFile *file, const void *bytes, gsize length,
                              guint64 offset, GError **error) {
    /* A short write sets no errno, and means that the disk is full. */
    errno = ENOSPC;
    return (file->fd >= 0 && (offset % CHECK_EVERY_BYTES >= length || has_room(file->fd, 0)) &&
            pwrite(file->fd, bytes, length, (off_t)offset) == (ssize_t)length) ||
           refuse(file, g_strerror(errno), error);
}

void temporary_file_empty(const TemporaryFile *file) {
    if (file->fd >= 0 && ftruncate(file->fd, 0) != 0)
        g_debug("cannot empty a temporary file: %s", g_strerror(errno));
}
