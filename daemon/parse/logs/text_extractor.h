/* Extracts dumps from the lines of one source, such as one process in a log, and drops the rest. */
#pragma once

#include "parse/logs/preamble.h"

/* With a `refusal`, the dump has passed a limit. Everything lasts for the call. */
typedef void (*DumpTextFunc)(Span text, const DumpOrigin *origin, const GError *refusal,
                             gpointer data);

typedef struct TextExtractor TextExtractor;

TextExtractor *text_extractor_new(DumpTextFunc found, gpointer data);
void text_extractor_free(TextExtractor *extractor);

typedef struct {
    Span prefix, text;
    guint64 number;
    gboolean is_unfinished; /* the file ends in it */
} SourceLine;

void text_extractor_add(TextExtractor *extractor, const SourceLine *line);

/* The source has ended, or goes on in another format. */
void text_extractor_flush(TextExtractor *extractor);

gboolean text_extractor_is_in_dump(const TextExtractor *extractor);
gboolean text_extractor_is_in_name(const TextExtractor *extractor);

/* The time on a line of its own just before now. Once it is taken, it is forgotten. */
Stamp text_extractor_peek_stamp(const TextExtractor *extractor);
Stamp text_extractor_take_stamp(TextExtractor *extractor);
