#include "parse/logs/saved_file.h"

#include "model/limits.h"
#include "parse/logs/json_extractor.h"
#include "parse/logs/line_prefix.h"
#include "parse/logs/log_records.h"
#include "parse/logs/log_sources.h"
#include "parse/logs/unsupported_formats.h"
#include "parse/threads/json_dump.h"
#include "parse/threads/text_dump.h"
#include "parse/tools/tool_extractor.h"
#include "util/error.h"
#include "util/hash.h"

enum { PROGRESS_BYTES = 1024 * 1024 };

struct SavedReader {
    BodyReader *bodies;
    SavedFunc found;
    void (*progress)(gpointer data);
    gpointer data;
};

/* The reading of one file. */
typedef struct {
    SavedReader *reader;
    Input *input;
    LogSources *sources;
    JsonExtractor *logged_json;
    ToolExtractor *tools;
    LogRecords *records;
    guint64 line, dumps;
    gsize since_progress;
    gboolean has_long_line;
    const char *unsupported_format;
    guint64 unsupported_line, debugger_line;
} FileScan;

SavedReader *saved_reader_new(SavedFunc found, void (*progress)(gpointer data), gpointer data) {
    SavedReader *reader = g_new(SavedReader, 1);
    *reader = (SavedReader){body_reader_new(REFUSE_PAST_LIMITS), found, progress, data};
    return reader;
}

void saved_reader_free(SavedReader *reader) {
    body_reader_free(reader->bodies);
    g_free(reader);
}

/* A thread cannot wait without a frame, so its stack was lost. Stored, it would look idle. One that
 * wants a lock still shows that much. */
static guint drop_threads_without_stacks(Dump *dump) {
    guint kept = 0, count = dump->threads->len;
    for (guint i = 0; i < count; i++) {
        const Thread *thread = dump_thread(dump, i);
        gboolean waits = thread->state == STATE_BLOCKED || thread->state == STATE_WAITING ||
                         thread->state == STATE_TIMED_WAITING;
        if (thread->stack || !waits || thread_wanted_lock(dump, thread))
            *dump_thread(dump, kept++) = *thread;
    }
    g_array_set_size(dump->threads, kept);
    return count - kept;
}

static void emit_dump(FileScan *scan, const DumpOrigin *origin, Span text, Dump *dump,
                      const GError *refusal) {
    gint64 time_ms = origin->printed.kind ? origin->printed.ms : origin->logged.ms;
    DumpOrigin completed = *origin;
    if (dump)
        completed.unread_threads += drop_threads_without_stacks(dump);
    SavedDump saved = {&completed, refusal, dump, hash_bytes(time_ms, text.at, text.length)};
    scan->dumps++;
    scan->reader->found(&saved, scan->reader->data);
}

static void on_text_dump(Span text, const DumpOrigin *origin, const GError *refusal,
                         gpointer data) {
    FileScan *scan = data;
    /* Only a banner shows that a file goes on with a dump of HotSpot's. */
    if (scan->unsupported_format && !*origin->vm_name && origin->line >= scan->unsupported_line)
        return;
    g_autoptr(GError) error = NULL;
    TextFacts facts = {0};
    g_autoptr(Dump) dump =
        refusal ? NULL : thread_text_parse(scan->reader->bodies, text, &facts, &error);
    g_free(facts.leaked_thread);
    emit_dump(scan, origin, text, dump, refusal ? refusal : error);
}

static void on_tool_dump(Dump *dump, const DumpOrigin *origin, guint64 text_hash,
                         const GError *refusal, gpointer data) {
    emit_dump(data, origin, (Span){(const char *)&text_hash, sizeof text_hash}, dump, refusal);
}

static void consume(FileScan *scan, gsize count) {
    input_skip(scan->input, count);
    scan->since_progress += count;
    if (scan->since_progress >= PROGRESS_BYTES) {
        scan->since_progress = 0;
        scan->reader->progress(scan->reader->data);
    }
}

static void take_json(FileScan *scan, GString *document, GError **error) {
    JsonExtent extent = {0};
    gboolean fits = TRUE;
    for (Span next; !extent.has_ended && (next = input_peek(scan->input, 1)).length;) {
        gsize length = json_extent_measure(&extent, next);
        if ((fits = fits && dump_size_fits(document->len + length, error)))
            g_string_append_len(document, next.at, length);
        consume(scan, length);
    }
    scan->line += extent.lines;
}

static void on_json_dump(Span text, const DumpOrigin *around, const GError *refusal,
                         gpointer data) {
    FileScan *scan = data;
    g_autoptr(GError) error = NULL;
    JsonFacts facts = {0};
    g_autoptr(Dump) dump =
        refusal ? NULL : thread_json_parse(scan->reader->bodies, text, &facts, &error);
    DumpOrigin origin = *around;
    origin.style = *facts.time ? STYLE_FILE : STYLE_MXBEAN;
    if (*facts.time)
        origin.printed = stamp_find(span_of(facts.time), NULL);
    origin.pid = facts.pid;
    origin.unread_threads = facts.unread_threads;
    g_autofree char *version = g_utf8_make_valid(facts.java_version, -1);
    g_strlcpy(origin.java_version, version, sizeof origin.java_version);
    emit_dump(scan, &origin, text, dump, refusal ? refusal : error);
}

/* Reads straight from the input, where a line may be of any length. */
static void read_json(FileScan *scan, Span prefix) {
    TextExtractor *plain = log_sources_plain(scan->sources);
    text_extractor_flush(plain);
    DumpOrigin origin = {.line = scan->line,
                         .printed = text_extractor_take_stamp(plain),
                         .logged = stamp_find(prefix, NULL)};
    consume(scan, prefix.length);
    g_autoptr(GString) document = g_string_new(NULL);
    g_autoptr(GError) refusal = NULL;
    take_json(scan, document, &refusal);
    on_json_dump(span_of_string(document), &origin, refusal, scan);
}

static gboolean skip_rest_of_line(FileScan *scan, GError **error) {
    gsize skipped = 0;
    for (Span next; (next = input_peek(scan->input, 1)).length;) {
        gsize length = span_before(next, "\n").length;
        consume(scan, MIN(length + 1, next.length));
        if (length < next.length)
            break;
        if ((skipped += length) > LIMIT_DUMP_BYTES)
            return line_fits((Span){next.at, skipped}, error);
    }
    return TRUE;
}

static void check_for_unsupported_format(FileScan *scan, Span line) {
    if (scan->unsupported_format)
        return;
    line = span_trim_end(line);
    if (is_debugger_attaching(line))
        scan->debugger_line = scan->line;
    gboolean is_debuggers = scan->debugger_line && is_debugger_listing_threads(line);
    scan->unsupported_format = is_debuggers ? DEBUGGER_FORMAT : unsupported_format_of_line(line);
    scan->unsupported_line = is_debuggers ? scan->debugger_line : scan->line;
}

static void add_line(FileScan *scan, Span text, gboolean is_unfinished) {
    while (span_ends(text, "\r"))
        text.length--;
    if (!log_records_unwrap(scan->records, &text))
        return;
    do {
        SourceLine line = {{"", 0}, span_take_line(&text), scan->line, is_unfinished};
        check_for_unsupported_format(scan, line.text);
        if (tool_extractor_add(scan->tools, &line))
            continue;
        json_extractor_add(scan->logged_json, &line);
        log_sources_add(scan->sources, line);
    } while (text.length);
}

/* Files that were joined keep their byte order marks, and a log that was truncated in place begins
 * with NULs. */
static gsize padding_length(Span text) {
    Span rest = text;
    while (span_skip(&rest, "\xef\xbb\xbf") || (rest.length && !*rest.at))
        span_advance(&rest, rest.length && !*rest.at);
    return rest.at - text.at;
}

/* Where a dump in JSON begins, at the line's start or directly after a code block's opening. */
static const char *find_json(Span line, Span onward) {
    Span start = span_trim_start(line);
    if ((span_starts(start, "{") || span_starts(start, "[")) && thread_json_opens(onward))
        return line.at;
    const char *list = span_find((Span){start.at, MIN(start.length, LONGEST_LOG_PREFIX)}, "[");
    gboolean follows_markup = list && list > start.at && strchr("`}>", list[-1]);
    return follows_markup && thread_json_opens(span_from(onward, list)) ? list : NULL;
}

static gboolean read_lines(FileScan *scan, GError **error) {
    const gsize longest = LIMIT_LINE_BYTES + strlen("\r\n");
    gsize padding = 0;
    for (Span next; (next = input_peek(scan->input, longest)).length;) {
        Span line = span_before((Span){next.at, MIN(next.length, longest)}, "\n");
        gsize skippable = padding_length(line);
        if (skippable && (padding += skippable) <= LIMIT_DUMP_BYTES) {
            consume(scan, skippable);
            continue;
        }
        const char *json = find_json(line, next);
        if (!json && line.length == longest)
            json = json_dump_after_prefix(line);
        if (json) {
            read_json(scan, span_between(line.at, json));
            continue;
        }
        add_line(scan, line, line.length == next.length);
        scan->has_long_line |= line.length == longest;
        scan->line++;
        if (line.length < longest)
            consume(scan, MIN(line.length + 1, next.length));
        else if (!skip_rest_of_line(scan, error))
            return FALSE;
    }
    return input_ok(scan->input, error);
}

static gboolean refuse_as_no_dump(const FileScan *scan, GError **error) {
    if (scan->unsupported_format)
        return fail(error, ERROR_NOT_FOUND, "it is %s", scan->unsupported_format);
    if (scan->has_long_line)
        return fail(error, ERROR_NOT_FOUND,
                    "it has no thread dump, apart from lines longer than the limit of %d KiB",
                    LIMIT_LINE_BYTES / 1024);
    return fail(error, ERROR_NOT_FOUND, "it has no thread dump");
}

gboolean saved_reader_read(SavedReader *reader, Input *input, GError **error) {
    FileScan scan = {.reader = reader, .input = input, .line = 1};
    scan.unsupported_format = unsupported_format_of_file(input_peek(input, LIMIT_LINE_BYTES));
    if (scan.unsupported_format)
        return refuse_as_no_dump(&scan, error);

    scan.sources = log_sources_new(on_text_dump, &scan);
    scan.logged_json = json_extractor_new(on_json_dump, &scan);
    scan.tools =
        tool_extractor_new(reader->bodies, log_sources_plain(scan.sources), on_tool_dump, &scan);
    scan.records = log_records_new();
    gboolean is_read = read_lines(&scan, error);
    tool_extractor_flush(scan.tools);
    tool_extractor_free(scan.tools);
    log_sources_flush(scan.sources);
    log_sources_free(scan.sources);
    json_extractor_flush(scan.logged_json);
    json_extractor_free(scan.logged_json);
    log_records_free(scan.records);
    if (is_read && scan.dumps && scan.unsupported_format)
        return fail(error, ERROR_REFUSED,
                    "line %" G_GUINT64_FORMAT " begins %s. It is left out, as are later text "
                    "dumps that have no banner; remove that part to import those",
                    scan.unsupported_line, scan.unsupported_format);
    return is_read && (scan.dumps || refuse_as_no_dump(&scan, error));
}
