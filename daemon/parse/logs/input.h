/* A saved file as a stream of bytes: inflated if it is gzip, and UTF-8 if a mark says UTF-16. */
#pragma once

#include "util/span.h"

typedef struct Input Input;

/* Takes over the descriptor, which may be a pipe. */
Input *input_open(int fd);

/* Bytes from elsewhere, such as an archive. They are not inflated. `read` works as read(2). */
typedef gssize (*InputReadFunc)(gpointer data, void *buffer, size_t size, GError **error);
Input *input_open_stream(InputReadFunc read, gpointer data);

void input_close(Input *input);

/* What comes next: at least `wanted` bytes, unless the input ends first. `wanted` is at most twice
 * the limit of a line. The bytes last until the next peek. */
Span input_peek(Input *input, gsize wanted);
void input_skip(Input *input, gsize count);

/* A failure ends the input. This tells of it, once everything before it has been read. */
gboolean input_ok(const Input *input, GError **error);

/* How much of the file itself has been read, or -1 for a pipe or a stream. */
gint64 input_offset(const Input *input);

/* As read(2), for a reader of another format. `input` is an Input. */
gssize input_read(gpointer input, void *buffer, size_t size, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_close)
