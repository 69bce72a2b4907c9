#include "parse/hprof/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "parse/hprof/records.h"
#include "util/descriptor.h"
#include "util/error.h"
#include "util/span.h"

#define MAGIC "JAVA PROFILE 1.0."
#define YEAR_10000_MS G_GINT64_CONSTANT(253402300800000)

enum { ID_SIZE_AT = 19, TIME_AT = 23, UNPACK_BYTES = 256 << 10 };

/* A whole dump ends in at most this many zeros: those of its last record, or of gzip's trailer. */
enum { MOST_FINAL_ZEROS = 8 };

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gzFile, gzclose, NULL)

gboolean hprof_is_at(const char *path) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return FALSE;
    g_auto(gzFile) stream = gzopen(path, "rbe");
    char start[sizeof MAGIC] = "";
    return stream && gzread(stream, start, sizeof start - 1) > 0 && g_str_equal(start, MAGIC);
}

static const char *other_format(Span start) {
    static const struct {
        const char *magic, *what;
    } FORMATS[] = {
        {"PK\3\4", "a zip archive; unpack it first"},
        {"\xfd\x37zXZ", "compressed with xz; pipe it through xzcat, and give - as the file"},
        {"\x28\xb5\x2f\xfd",
         "compressed with zstd; pipe it through zstdcat, and give - as the file"},
        {"BZh", "compressed with bzip2; pipe it through bzcat, and give - as the file"},
        {"\177ELF",
         "a core file or a program; jhsdb jmap --binaryheap gets a heap dump from a core"},
        {"FLR", "a Flight Recorder file, not a heap dump; jstrata open reads it"},
        {MAGIC "3", "an Android heap dump; convert it with hprof-conv"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (span_starts(start, FORMATS[i].magic))
            return FORMATS[i].what;
    }
    if (span_find(start, "portable heap dump"))
        return "an OpenJ9 heap dump; only HotSpot's HPROF format is read";
    return start.length ? "not an HPROF heap dump; jstrata heap dump PID -o FILE takes one"
                        : "empty";
}

static gboolean read_header(HprofFile *file, const guint8 *bytes, gsize length, GError **error) {
    Span start = {(const char *)bytes, length};
    if (length && length < HPROF_HEADER_SIZE && !memcmp(bytes, MAGIC, MIN(length, strlen(MAGIC))))
        return fail(error, ERROR_REFUSED, "it ends inside its header; copy it again");
    if (!span_starts(start, MAGIC "1") && !span_starts(start, MAGIC "2"))
        return fail(error, ERROR_REFUSED, "it is %s", other_format(start));
    file->id_size = hprof_u32(bytes + ID_SIZE_AT);
    file->time_ms = (gint64)(hprof_u64(bytes + TIME_AT) & G_MAXINT64);
    return ((file->id_size == 4 || file->id_size == 8) && file->time_ms < YEAR_10000_MS) ||
           fail(error, ERROR_REFUSED, "its header is damaged; copy it again, in binary mode");
}

/* A file system can leave zeros where a writer did not get to. This is the size without them. */
static guint64 written_size(int fd, guint64 size) {
    g_autofree guint8 *buffer = g_malloc(HPROF_READ_ALL);
    guint64 end = size;
    for (gsize left = 0; end > 0 && !left;) {
        left = MIN(end, HPROF_READ_ALL);
        if (pread(fd, buffer, left, (off_t)(end - left)) != (ssize_t)left)
            return size;
        for (; left > 0 && !buffer[left - 1]; left--)
            end--;
    }
    return size - end > MOST_FINAL_ZEROS ? MAX(end, MIN(size, HPROF_HEADER_SIZE)) : size;
}

static void drop_zeros(HprofFile *file) {
    guint64 written = written_size(file->fd, file->size);
    file->had_zeros = written < file->size;
    file->size = written;
}

/* gzip would unpack such zeros as if they were data. It ignores them after a whole member. */
static gboolean has_unpacked_zeros(gzFile stream, int length, gint64 written, gint64 packed_size) {
    int code;
    gzerror(stream, &code);
    return written < packed_size && gzoffset(stream) > written &&
           (length == UNPACK_BYTES || code != Z_OK);
}

static gboolean check_stream(HprofFile *file, gzFile stream, GError **error) {
    int code;
    gzerror(stream, &code);
    file->was_cut = code == Z_BUF_ERROR;
    if (code == Z_ERRNO)
        return fail(error, ERROR_FAILED, "cannot read it: %s", g_strerror(errno));
    return code == Z_OK || file->was_cut ||
           fail(error, ERROR_REFUSED, "its gzip data is damaged; copy it again");
}

/* zlib passes plain bytes through, and joins the members of the JVM's own gzip. */
static gboolean unpack(HprofFile *file, gint64 packed_size, const TemporaryFile *spare,
                       HprofProgress progress, gpointer data, GError **error) {
    gint64 written = (gint64)written_size(file->fd, packed_size);
    g_auto(gzFile) stream = gzdopen(steal_fd(&file->fd), "rb");
    g_autofree guint8 *buffer = g_malloc(UNPACK_BYTES);
    gzbuffer(stream, UNPACK_BYTES / 2);
    int length = gzread(stream, buffer, UNPACK_BYTES);
    if (has_unpacked_zeros(stream, length, written, packed_size))
        return fail(error, ERROR_REFUSED, "it ends in zeros soon after its start; take another");
    if (!check_stream(file, stream, error) || !read_header(file, buffer, MAX(length, 0), error))
        return FALSE;
    temporary_file_empty(spare);
    file->fd = fcntl(spare->fd, F_DUPFD_CLOEXEC, 0);
    while (length > 0) {
        if (!temporary_file_write(spare, buffer, length, file->size, error))
            return FALSE;
        file->size += length;
        progress(data, "unpacking", packed_size ? (double)gzoffset(stream) / packed_size : 0);
        length = gzread(stream, buffer, UNPACK_BYTES);
        file->was_cut = has_unpacked_zeros(stream, length, written, packed_size);
        if (file->was_cut)
            break;
    }
    drop_zeros(file);
    return file->was_cut || check_stream(file, stream, error);
}

gboolean hprof_file_open(HprofFile *file, int fd, const TemporaryFile *spare,
                         HprofProgress progress, gpointer data, GError **error) {
    *file = (HprofFile){.fd = fd};
    struct stat status = {0};
    guint8 start[HPROF_HEADER_SIZE];
    fstat(fd, &status);
    ssize_t length = S_ISREG(status.st_mode) ? pread(fd, start, sizeof start, 0) : -1;
    if (length < 0 || span_starts((Span){(const char *)start, length}, "\x1f\x8b"))
        return unpack(file, status.st_size, spare, progress, data, error);
    file->size = status.st_size;
    drop_zeros(file);
    return read_header(file, start, length, error);
}

void hprof_file_close(HprofFile *file) {
    if (file->fd >= 0)
        close(steal_fd(&file->fd));
}
