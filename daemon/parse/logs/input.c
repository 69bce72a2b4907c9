#include "parse/logs/input.h"

#include "model/limits.h"
#include "util/error.h"

#include <errno.h>
#include <zlib.h>

enum { BLOCK_BYTES = 128 * 1024, MOST_WANTED = 2 * LIMIT_LINE_BYTES };

struct Input {
    InputReadFunc read;
    gpointer source;
    gzFile file; /* the source, unless that is a stream */
    gboolean is_utf16, has_ended;
    GIConv from_utf16;
    char *failure;
    gsize start, end, undecoded;
    char bytes[MOST_WANTED + 2 * BLOCK_BYTES];
    char utf16[BLOCK_BYTES];
};

static gssize read_file(gpointer file, void *buffer, size_t size, GError **error) {
    int count = gzread(file, buffer, size), code = Z_OK;
    if (count <= 0)
        gzerror(file, &code);
    if (code == Z_OK)
        return count;
    g_set_error_literal(error, JSTRATA_ERROR, ERROR_REFUSED,
                        code == Z_ERRNO       ? g_strerror(errno)
                        : code == Z_BUF_ERROR ? "the gzip data is cut off"
                                              : "the gzip data is damaged");
    return -1;
}

static gsize read_block(Input *input, char *into, gsize size) {
    g_autoptr(GError) error = NULL;
    gssize count = input->read(input->source, into, size, &error);
    if (count > 0)
        return count;
    input->has_ended = TRUE;
    if (error)
        input->failure = g_strdup(error->message);
    return 0;
}

static void decode(Input *input) {
    char *from = input->utf16, *to = input->bytes + input->end;
    gsize room = sizeof input->bytes - input->end;
    /* A pair that the block's end divides stays for the next block. */
    if (g_iconv(input->from_utf16, &from, &input->undecoded, &to, &room) == (gsize)-1 &&
        errno != EINVAL) {
        input->has_ended = TRUE;
        input->failure = g_strdup("the UTF-16 text is damaged");
    }
    memmove(input->utf16, from, input->undecoded);
    input->end = to - input->bytes;
}

static void refill(Input *input) {
    input->end -= input->start;
    memmove(input->bytes, input->bytes + input->start, input->end);
    input->start = 0;
    if (!input->is_utf16) {
        input->end += read_block(input, input->bytes + input->end, BLOCK_BYTES);
        return;
    }
    input->undecoded +=
        read_block(input, input->utf16 + input->undecoded, BLOCK_BYTES - input->undecoded);
    decode(input);
}

Input *input_open_stream(InputReadFunc read, gpointer data) {
    Input *input = g_malloc(sizeof *input);
    memset(input, 0, G_STRUCT_OFFSET(Input, bytes));
    input->read = read;
    input->source = data;
    refill(input);

    Span first = {input->bytes, input->end};
    if (span_starts(first, "\xff\xfe") || span_starts(first, "\xfe\xff")) {
        input->is_utf16 = TRUE;
        input->from_utf16 = g_iconv_open("UTF-8", "UTF-16");
        memcpy(input->utf16, first.at, first.length);
        input->undecoded = first.length;
        input->end = 0;
        decode(input);
    }
    return input;
}

Input *input_open(int fd) {
    gzFile file = gzdopen(fd, "r");
    gzbuffer(file, BLOCK_BYTES / 2);
    Input *input = input_open_stream(read_file, file);
    input->file = file;
    return input;
}

void input_close(Input *input) {
    if (input->file)
        gzclose(input->file);
    if (input->is_utf16)
        g_iconv_close(input->from_utf16);
    g_free(input->failure);
    g_free(input);
}

Span input_peek(Input *input, gsize wanted) {
    g_assert(wanted <= MOST_WANTED);
    while (input->end - input->start < wanted && !input->has_ended)
        refill(input);
    return (Span){input->bytes + input->start, input->end - input->start};
}

void input_skip(Input *input, gsize count) {
    input->start += count;
}

gboolean input_ok(const Input *input, GError **error) {
    return !input->failure || fail(error, ERROR_REFUSED, "%s", input->failure);
}

gint64 input_offset(const Input *input) {
    return input->file ? gzoffset(input->file) : -1;
}

gssize input_read(gpointer input, void *buffer, size_t size, GError **error) {
    Span next = input_peek(input, 1);
    if (!next.length && !input_ok(input, error))
        return -1;
    size = MIN(size, next.length);
    memcpy(buffer, next.at, size);
    input_skip(input, size);
    return (gssize)size;
}
