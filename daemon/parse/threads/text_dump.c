#include "parse/threads/text_dump.h"

#include "model/limits.h"
#include "parse/java_names.h"
#include "parse/threads/dump_builder.h"
#include "util/error.h"

gboolean dump_size_fits(gsize bytes, GError **error) {
    return bytes <= LIMIT_DUMP_BYTES ||
           fail(error, ERROR_REFUSED, "the dump is larger than the limit of %d MiB",
                LIMIT_DUMP_BYTES >> 20);
}

/* Takes the text up to the next line that opens a header. Frames hardly ever hold a quote, so this
 * passes over a whole stack in one search. */
static Span take_body(Span *text) {
    Span body = *text;
    for (Span rest = *text; span_skip_past(&rest, "\""); span_take_line(&rest)) {
        const char *line_feed = span_find_last(span_between(text->at, rest.at), '\n');
        const char *line = line_feed ? line_feed + 1 : text->at;
        if (thread_header_opens(span_from(*text, line))) {
            body = span_between(text->at, line);
            break;
        }
    }
    span_advance(text, body.length);
    return body;
}

gboolean line_proves_header(const ThreadHeader *header, Span next) {
    next = span_trim(next);
    if (header->style == STYLE_BARE)
        return body_line_kind(&next) == LINE_STATE;
    return !next.length || (*next.at == '#' && thread_header_opens(next)) ||
           body_line_kind(&next) == LINE_FRAME;
}

static gboolean take_header(Span *text, gboolean is_limited, ThreadHeader *header, GError **error) {
    const char *start = text->at;
    for (int lines = 0; (lines < NAME_LINES || !is_limited) && text->length; lines++) {
        Span line = span_take_line(text), so_far = span_between(start, span_end(line));
        if (is_limited && !line_fits(so_far, error))
            return FALSE;
        if (span_trim(line).length && thread_header_parse(so_far, header) &&
            (!header->needs_proof || line_proves_header(header, span_before(*text, "\n"))))
            return TRUE;
    }
    if (!text->length)
        return fail(error, ERROR_REFUSED, "the dump is cut off in a thread's header");
    return fail(error, ERROR_REFUSED, "a thread's name has more than the limit of %d lines",
                NAME_LINES);
}

/* A name can forge the end of the threads, but not the lack of a real end further on. */
static gboolean lists_more_threads(Span text) {
    return span_find(text, "\nJNI global ref") != NULL;
}

static char *copy_name(const ThreadHeader *header) {
    GString *name = g_string_new(NULL);
    java_thread_name_assign(name, header->name.at, header->name.length);
    return g_string_free(name, FALSE);
}

/* Leaves in `text` the report of deadlocks, if there is one. */
static gboolean read_threads(BodyReader *bodies, DumpBuilder *builder, Span *text, TextFacts *facts,
                             GError **error) {
    take_body(text); /* the banner */
    while (text->length) {
        ThreadHeader header;
        if (!take_header(text, !body_reader_cuts(bodies), &header, error))
            return FALSE;
        Span lines = take_body(text);
        const ThreadBody *body = body_reader_read(bodies, lines, error);
        if (header.cpu_clock_failed && !facts->leaked_thread)
            facts->leaked_thread = copy_name(&header);
        if (!body || !dump_builder_add(builder, &header, body, error))
            return FALSE;

        span_advance(&lines, body->length);
        facts->has_end = span_starts(lines, "JNI global ref");
        if (span_find(lines, "Found one Java-level deadlock") && !lists_more_threads(*text)) {
            *text = span_from(*text, lines.at);
            break;
        }
    }
    return TRUE;
}

Dump *thread_text_parse(BodyReader *bodies, Span text, TextFacts *facts, GError **error) {
    *facts = (TextFacts){0};
    g_autoptr(DumpBuilder) builder = dump_builder_new();
    gboolean is_read =
        dump_size_fits(text.length, error) && read_threads(bodies, builder, &text, facts, error);
    body_reader_end_dump(bodies);
    return is_read ? dump_builder_finish(builder, text) : NULL;
}
