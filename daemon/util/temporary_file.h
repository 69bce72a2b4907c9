/* A file without a name, which ends with the process. It can be made before privileges are dropped
 * and before it is known to be needed: a failure to make it is reported by the first write. */
#pragma once

#include <glib.h>

typedef struct {
    int fd;
    int open_errno;
    char *folder;
} TemporaryFile;

/* TMPDIR, or else /var/tmp, since /tmp is often kept in memory. */
const char *temporary_folder_on_disk(void);

TemporaryFile *temporary_file_new(const char *folder);
void temporary_file_free(TemporaryFile *file);

/* Whether that many bytes could be written now. */
gboolean temporary_file_check_room(const TemporaryFile *file, guint64 bytes, GError **error);

/* Fails before the disk is full, as other programs need it too. */
gboolean temporary_file_write(const TemporaryFile *file, const void *bytes, gsize length,
                              guint64 offset, GError **error);

/* Gives its space back. */
void temporary_file_empty(const TemporaryFile *file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TemporaryFile, temporary_file_free)
