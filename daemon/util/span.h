/* A piece of text that belongs to someone else, and need not end in NUL. */
#pragma once

#include <glib.h>
#include <string.h>

typedef struct {
    const char *at;
    gsize length;
} Span;

static inline Span span_between(const char *from, const char *to) {
    return (Span){from, to - from};
}

static inline Span span_of(const char *text) {
    return (Span){text, strlen(text)};
}

static inline Span span_of_string(const GString *text) {
    return (Span){text->str, text->len};
}

static inline const char *span_end(Span span) {
    return span.at + span.length;
}

static inline Span span_from(Span span, const char *from) {
    return span_between(from, span_end(span));
}

static inline void span_advance(Span *span, gsize count) {
    span->at += count;
    span->length -= count;
}

static inline gboolean span_equal(Span a, Span b) {
    return a.length == b.length && memcmp(a.at, b.at, a.length) == 0;
}

static inline gboolean span_is(Span span, const char *text) {
    return span_equal(span, span_of(text));
}

static inline gboolean span_starts(Span span, const char *text) {
    return span.length >= strlen(text) && memcmp(span.at, text, strlen(text)) == 0;
}

static inline gboolean span_ends(Span span, const char *text) {
    gsize length = strlen(text);
    return span.length >= length && memcmp(span_end(span) - length, text, length) == 0;
}

static inline gboolean span_starts_with_digit(Span span) {
    return span.length && g_ascii_isdigit(*span.at);
}

static inline const char *span_find(Span span, const char *text) {
    return strlen(text) == 1 ? memchr(span.at, *text, span.length)
                             : memmem(span.at, span.length, text, strlen(text));
}

static inline const char *span_find_last(Span span, char c) {
    return memrchr(span.at, c, span.length);
}

/* Drops `text` from the start, if it is there. */
static inline gboolean span_skip(Span *span, const char *text) {
    if (!span_starts(*span, text))
        return FALSE;
    span_advance(span, strlen(text));
    return TRUE;
}

/* Drops everything up to the end of the first `text`, if there is one. */
static inline gboolean span_skip_past(Span *span, const char *text) {
    const char *found = span_find(*span, text);
    if (found)
        *span = span_from(*span, found + strlen(text));
    return found != NULL;
}

/* What comes before the first `text`, or all of it. */
static inline Span span_before(Span span, const char *text) {
    const char *found = span_find(span, text);
    return found ? span_between(span.at, found) : span;
}

static inline Span span_trim_start(Span span) {
    while (span.length && g_ascii_isspace(*span.at))
        span_advance(&span, 1);
    return span;
}

static inline Span span_trim_end(Span span) {
    while (span.length && g_ascii_isspace(span.at[span.length - 1]))
        span.length--;
    return span;
}

static inline Span span_trim(Span span) {
    return span_trim_end(span_trim_start(span));
}

/* Drops white space from the start, and then `text`, if it is there. */
static inline gboolean span_skip_token(Span *span, const char *text) {
    *span = span_trim_start(*span);
    return span_skip(span, text);
}

/* Each span_take_ function removes what it returns from the start. */

static inline Span span_take_line(Span *text) {
    Span line = span_before(*text, "\n");
    span_advance(text, MIN(line.length + 1, text->length));
    return line;
}

static inline Span span_take_word(Span *text) {
    *text = span_trim_start(*text);
    const char *start = text->at;
    while (text->length && !g_ascii_isspace(*text->at))
        span_advance(text, 1);
    return span_between(start, text->at);
}

/* 0 without digits. Too many digits give a small enough number that callers may scale it. */
static inline gint64 span_take_decimal(Span *text) {
    const gint64 ceiling = G_GINT64_CONSTANT(1000000000000000);
    gint64 value = 0;
    for (; span_starts_with_digit(*text); span_advance(text, 1))
        value = MIN(value * 10 + (*text->at - '0'), ceiling);
    return value;
}

/* "12.34" in thousandths. A JVM prints it in its own locale, with any decimal separator. */
static inline gint64 span_take_thousandths(Span *text) {
    gint64 value = span_take_decimal(text) * 1000;
    while (text->length && !g_ascii_isalnum(*text->at) && !strchr(" %", *text->at))
        span_advance(text, 1);
    for (int scale = 100; span_starts_with_digit(*text); scale /= 10) {
        value += (gint64)(*text->at - '0') * scale;
        span_advance(text, 1);
    }
    return value;
}

/* With or without 0x. */
static inline guint64 span_take_hex(Span *text) {
    guint64 value = 0;
    span_skip(text, "0x");
    for (; text->length && g_ascii_isxdigit(*text->at); span_advance(text, 1))
        value = value << 4 | g_ascii_xdigit_value(*text->at);
    return value;
}
