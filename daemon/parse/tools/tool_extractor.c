#include "parse/tools/tool_extractor.h"

#include "model/limits.h"
#include "parse/logs/line_prefix.h"
#include "parse/threads/text_dump.h"
#include "parse/tools/tool_dump.h"
#include "util/hash.h"

enum { MOST_OTHER_LINES = 20 }; /* after which a dump has ended */

static const ToolFormat *const FORMATS[] = {&HADOOP_STACKS, &PAPER_WATCHDOG, &HOT_THREADS,
                                            &JAVACORE, &IDEA_EXPORT};

struct ToolExtractor {
    BodyReader *bodies;
    TextExtractor *plain;
    ToolDumpFunc found;
    gpointer data;
    GString *prefix;

    /* Of the dump that is being read, if there is one. */
    const ToolFormat *format;
    ToolDump *dump;
    GError *refusal;
    guint64 text_hash;
    gsize bytes;
    guint other_lines;
};

ToolExtractor *tool_extractor_new(BodyReader *bodies, TextExtractor *plain, ToolDumpFunc found,
                                  gpointer data) {
    ToolExtractor *extractor = g_new(ToolExtractor, 1);
    *extractor = (ToolExtractor){bodies, plain, found, data, .prefix = g_string_new(NULL)};
    return extractor;
}

void tool_extractor_free(ToolExtractor *extractor) {
    g_assert(!extractor->dump);
    g_string_free(extractor->prefix, TRUE);
    g_free(extractor);
}

static gboolean has_threads(const ToolDump *dump) {
    for (guint i = 0; i < dump->threads->len; i++) {
        if (!((const ToolThread *)dump->threads->pdata[i])->is_left_out)
            return TRUE;
    }
    return FALSE;
}

void tool_extractor_flush(ToolExtractor *extractor) {
    if (!extractor->dump)
        return;
    extractor->format->finish(extractor->dump);
    if (has_threads(extractor->dump)) {
        g_autoptr(Dump) dump =
            extractor->refusal
                ? NULL
                : tool_dump_build(extractor->dump, extractor->bodies, &extractor->refusal);
        extractor->found(dump, &extractor->dump->origin, extractor->text_hash, extractor->refusal,
                         extractor->data);
    }
    g_clear_error(&extractor->refusal);
    g_clear_pointer(&extractor->dump, tool_dump_free);
}

static void count_line(ToolExtractor *extractor, Span text) {
    extractor->other_lines = 0;
    extractor->text_hash = hash_bytes(extractor->text_hash, text.at, text.length);
    extractor->bytes += text.length;
    if (!dump_size_fits(extractor->bytes, extractor->refusal ? NULL : &extractor->refusal))
        tool_extractor_flush(extractor);
}

static void begin_dump(ToolExtractor *extractor, const ToolFormat *format, const SourceLine *line,
                       Span text) {
    tool_extractor_flush(extractor);
    Span prefix = span_between(line->text.at, text.at);
    g_string_append_len(g_string_truncate(extractor->prefix, 0), prefix.at,
                        span_trim(prefix).length ? (gssize)prefix.length : 0);
    extractor->format = format;
    extractor->dump = tool_dump_new(format);
    extractor->text_hash = extractor->bytes = 0;

    DumpOrigin *origin = &extractor->dump->origin;
    origin->line = line->number;
    origin->printed = text_extractor_peek_stamp(extractor->plain);
    origin->logged = stamp_find(prefix, NULL);
    if (!origin->logged.kind && format->logs_time_of_day)
        origin->logged = stamp_find_time_of_day(prefix);
    format->read_line(extractor->dump, text);
    count_line(extractor, text);
}

/* A logger may prefix only the first line of a message, so the prefix can be missing. */
static gboolean continue_dump(ToolExtractor *extractor, const SourceLine *line) {
    Span text = line->text;
    if (extractor->prefix->len)
        log_prefix_skip(extractor->prefix, &text);
    text = span_trim(text);
    if (!text.length)
        return FALSE;
    if (line->text.length > LIMIT_LINE_BYTES && extractor->dump->thread && !extractor->refusal)
        line_fits(line->text, &extractor->refusal);

    ToolLine result = extractor->format->read_line(extractor->dump, text);
    if (result == TOOL_LINE_NEXT_DUMP)
        begin_dump(extractor, extractor->format, line, text);
    else if (result == TOOL_LINE_READ)
        count_line(extractor, text);
    else if (++extractor->other_lines > MOST_OTHER_LINES)
        tool_extractor_flush(extractor);
    return result != TOOL_LINE_OTHER;
}

gboolean tool_extractor_add(ToolExtractor *extractor, const SourceLine *line) {
    if (extractor->dump && continue_dump(extractor, line))
        return TRUE;
    Span text = span_trim(line->text);
    /* Most lines of a large file are those of HotSpot's threads. */
    if (span_starts(text, "at ") || span_starts(text, "- ") || span_starts(text, "\"") ||
        text.length > LIMIT_LINE_BYTES)
        return FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        const char *opening = FORMATS[i]->find_opening(text);
        if (opening && opening - line->text.at <= LONGEST_LOG_PREFIX) {
            begin_dump(extractor, FORMATS[i], line, span_from(text, opening));
            return TRUE;
        }
    }
    return FALSE;
}
