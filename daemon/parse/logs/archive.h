/* The files in a zip or tar archive, or the one file in a compressed stream. Nothing is unpacked
 * to disk, so a member's name is only ever text. */
#pragma once

#include "parse/logs/input.h"

typedef struct Archive Archive;

typedef struct {
    const char *path;   /* NULL for the content of a compressed stream */
    gint64 modified_ms; /* 0 if the archive does not say */
    Input *input;
} ArchiveMember;

/* What an archive and all those inside it have used of the limits. It starts at zero. */
typedef struct {
    gint64 bytes;
    guint members, depth;
    gboolean is_past_limit;
} ArchiveUsage;

gboolean archive_has_magic(Input *input);

/* Both arguments must outlast the archive. */
Archive *archive_open(Input *input, ArchiveUsage *usage, GError **error);
void archive_close(Archive *archive);

/* The next regular file, which lasts until the next call. NULL without an error is the end. Damage
 * or a limit that a member's input meets is told by that input, and ends the archive. */
const ArchiveMember *archive_next(Archive *archive, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_close)
