#include "parse/logs/archive.h"

#include "model/limits.h"
#include "util/clock.h"
#include "util/error.h"

#include <archive.h>
#include <archive_entry.h>

#define UNPACK_IT "; unpack the files that you need, and import those"

enum { TAR_MAGIC_OFFSET = 257, TAR_BLOCK_BYTES = 512 };

struct Archive {
    struct archive *reader;
    ArchiveUsage *usage;
    ArchiveMember member;
    gint64 paid_bytes; /* of the member: counted from its header, and not read yet */
    gboolean has_failed;
};

gboolean archive_has_magic(Input *input) {
    static const struct {
        gsize offset;
        const char *magic;
    } FORMATS[] = {
        {0, "PK\3\4"},      {TAR_MAGIC_OFFSET, "ustar"}, {0, "\x1f\x8b\x08"},
        {0, "\xfd\x37zXZ"}, {0, "\x28\xb5\x2f\xfd"},     {4, "1AY&SY"},
    };
    Span start = input_peek(input, TAR_BLOCK_BYTES);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (start.length > FORMATS[i].offset &&
            span_starts(span_from(start, start.at + FORMATS[i].offset), FORMATS[i].magic))
            /* Text can say "mustard" at that place, but a tar header also has NULs. */
            return FORMATS[i].offset != TAR_MAGIC_OFFSET || memchr(start.at, 0, TAR_MAGIC_OFFSET);
    }
    return FALSE;
}

static la_ssize_t read_packed(struct archive *reader, void *data, const void **block) {
    Input *input = data;
    Span next = input_peek(input, 1);
    g_autoptr(GError) error = NULL;
    if (!next.length && !input_ok(input, &error)) {
        archive_set_error(reader, -1, "%s", error->message);
        return -1;
    }
    input_skip(input, next.length);
    *block = next.at;
    return (la_ssize_t)next.length;
}

static gboolean fail_as_damaged(Archive *archive, GError **error) {
    archive->has_failed = TRUE;
    g_autofree char *cause =
        g_utf8_make_valid(archive_error_string(archive->reader) ?: "it ends too early", -1);
    return fail(error, ERROR_REFUSED, "the archive is cut off or damaged: %s", g_strchomp(cause));
}

static gboolean count_bytes(ArchiveUsage *usage, gint64 bytes, GError **error) {
    const gint64 limit = (gint64)LIMIT_ARCHIVE_GIB << 30;
    if (bytes <= limit - usage->bytes) {
        usage->bytes += bytes;
        return TRUE;
    }
    usage->is_past_limit = TRUE;
    return fail(error, ERROR_REFUSED,
                "the archive unpacks to more than the limit of %d GiB" UNPACK_IT,
                LIMIT_ARCHIVE_GIB);
}

/* A header need not give the size, and may give a false one. */
static gssize read_member(gpointer data, void *buffer, size_t size, GError **error) {
    Archive *archive = data;
    la_ssize_t count = archive_read_data(archive->reader, buffer, size);
    if (count < 0) {
        fail_as_damaged(archive, error);
        return -1;
    }
    gint64 paid = MIN(count, archive->paid_bytes);
    archive->paid_bytes -= paid;
    return count_bytes(archive->usage, count - paid, error) ? count : -1;
}

Archive *archive_open(Input *input, ArchiveUsage *usage, GError **error) {
    if (usage->depth == LIMIT_ARCHIVE_DEPTH)
        return fail_null(error, ERROR_REFUSED,
                         "archives are nested deeper than the limit of %d" UNPACK_IT,
                         LIMIT_ARCHIVE_DEPTH);
    g_autoptr(Archive) archive = g_new(Archive, 1);
    *archive = (Archive){archive_read_new(), usage, .paid_bytes = 0};
    usage->depth++;
    archive_read_support_filter_gzip(archive->reader);
    archive_read_support_filter_xz(archive->reader);
    archive_read_support_filter_zstd(archive->reader);
    archive_read_support_filter_bzip2(archive->reader);
    archive_read_support_format_zip_streamable(archive->reader);
    archive_read_support_format_tar(archive->reader);
    archive_read_support_format_raw(archive->reader);
    if (archive_read_open(archive->reader, input, NULL, read_packed, NULL) == ARCHIVE_OK)
        return g_steal_pointer(&archive);
    fail_as_damaged(archive, error);
    return NULL;
}

void archive_close(Archive *archive) {
    g_clear_pointer(&archive->member.input, input_close);
    archive_read_free(archive->reader);
    archive->usage->depth--;
    g_free(archive);
}

/* The library would unpack the rest too, to find the next header, but without a limit. */
static gboolean finish_member(Archive *archive, GError **error) {
    g_clear_pointer(&archive->member.input, input_close);
    char block[16 * 1024];
    gssize count = 1;
    while (count > 0)
        count = read_member(archive, block, sizeof block, error);
    return count == 0;
}

static gboolean admit(Archive *archive, struct archive_entry *entry, GError **error) {
    if (archive_entry_is_encrypted(entry))
        return fail(error, ERROR_REFUSED, "the archive needs a password" UNPACK_IT);
    archive->paid_bytes = MAX(archive_entry_size(entry), 0);
    if (++archive->usage->members <= LIMIT_ARCHIVE_MEMBERS)
        return count_bytes(archive->usage, archive->paid_bytes, error);
    archive->usage->is_past_limit = TRUE;
    return fail(error, ERROR_REFUSED, "the archive has more than the limit of %d files" UNPACK_IT,
                LIMIT_ARCHIVE_MEMBERS);
}

static const ArchiveMember *open_member(Archive *archive, struct archive_entry *entry) {
    gboolean is_raw = archive_format(archive->reader) == ARCHIVE_FORMAT_RAW;
    archive->member = (ArchiveMember){
        .path = is_raw ? NULL : archive_entry_pathname(entry) ?: "?",
        .modified_ms = CLAMP(archive_entry_mtime(entry), 0, G_MAXUINT32) * SECOND_MS,
        .input = input_open_stream(read_member, archive),
    };
    return &archive->member;
}

const ArchiveMember *archive_next(Archive *archive, GError **error) {
    if (archive->has_failed || archive->usage->is_past_limit)
        return NULL;
    for (gboolean is_in_member = archive->member.input != NULL;; is_in_member = TRUE) {
        if (is_in_member && !finish_member(archive, error))
            return NULL;
        struct archive_entry *entry;
        int status = archive_read_next_header(archive->reader, &entry);
        if (status == ARCHIVE_EOF)
            return NULL;
        /* A warning is about a name's encoding, or an attribute. */
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
            fail_as_damaged(archive, error);
            return NULL;
        }
        if (!admit(archive, entry, error))
            return NULL;
        if (archive_entry_filetype(entry) == AE_IFREG)
            return open_member(archive, entry);
    }
}
