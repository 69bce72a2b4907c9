#include "parse/logs/log_sources.h"

#include "model/limits.h"
#include "parse/logs/deadlock_report.h"
#include "parse/logs/line_prefix.h"
#include "parse/threads/body.h"

enum { HISTORY_LINES = 32 };

typedef struct {
    GString *prefix;
    TextExtractor *extractor;
} Source;

struct LogSources {
    DumpTextFunc found;
    gpointer data;
    TextExtractor *plain;
    GPtrArray *prefixed;
    /* A logger prefixes only the first line of a message. `opener` has had the last line, with
     * which a thread or a dump began; if the next is a dump's but has no prefix, it becomes
     * `continued`. */
    TextExtractor *opener, *continued;
    /* A dump's time comes before the line that shows its prefix. */
    GString *history[HISTORY_LINES];
    guint64 history_count;
};

static void source_free(gpointer data) {
    Source *source = data;
    g_string_free(source->prefix, TRUE);
    text_extractor_free(source->extractor);
    g_free(source);
}

LogSources *log_sources_new(DumpTextFunc found, gpointer data) {
    LogSources *sources = g_new0(LogSources, 1);
    sources->found = found;
    sources->data = data;
    sources->plain = text_extractor_new(found, data);
    sources->prefixed = g_ptr_array_new_with_free_func(source_free);
    for (int i = 0; i < HISTORY_LINES; i++)
        sources->history[i] = g_string_new(NULL);
    return sources;
}

void log_sources_free(LogSources *sources) {
    text_extractor_free(sources->plain);
    g_ptr_array_unref(sources->prefixed);
    for (int i = 0; i < HISTORY_LINES; i++)
        g_string_free(sources->history[i], TRUE);
    g_free(sources);
}

TextExtractor *log_sources_plain(LogSources *sources) {
    return sources->plain;
}

void log_sources_flush(LogSources *sources) {
    text_extractor_flush(sources->plain);
    for (guint i = 0; i < sources->prefixed->len; i++)
        text_extractor_flush(((Source *)sources->prefixed->pdata[i])->extractor);
}

/* Divides the line after the longest prefix that matches. */
static TextExtractor *match_prefix(LogSources *sources, SourceLine *line) {
    TextExtractor *best = NULL;
    Span whole = line->text;
    for (guint i = 0; i < sources->prefixed->len; i++) {
        Source *source = sources->prefixed->pdata[i];
        Span text = whole;
        if (log_prefix_skip(source->prefix, &text) && (!best || text.at > line->text.at)) {
            best = source->extractor;
            line->text = text;
        }
    }
    line->prefix = span_between(whole.at, line->text.at);
    return best;
}

static gboolean opens_something(Span text) {
    return thread_header_opens(text) || span_starts(text, BANNER_OPENING);
}

/* Where a banner, a header or a report of deadlocks begins further along the line, or NULL. */
static const char *find_opening(Span text) {
    Span start = {text.at, MIN(text.length, LONGEST_LOG_PREFIX)};
    const char *banner = span_find(start, BANNER_OPENING);
    const char *quote = span_find(start, "\"");
    if (banner && (!quote || banner < quote))
        return span_find(span_from(text, banner), " (") ? banner : NULL;
    const char *report = span_ends(text, ":") ? span_find(start, DEADLOCK_OPENING) : NULL;
    if (report)
        return report > text.at ? report : NULL;
    ThreadHeader header;
    gboolean is_header = quote && quote > text.at && strchr(" \t:|]>", quote[-1]) &&
                         thread_header_parse(span_from(text, quote), &header);
    return is_header && !header.needs_proof ? quote : NULL;
}

static void drop_idle_sources(LogSources *sources) {
    for (guint i = sources->prefixed->len; i-- > 0;) {
        Source *source = sources->prefixed->pdata[i];
        if (text_extractor_is_in_dump(source->extractor) &&
            (i || sources->prefixed->len < LIMIT_JVMS))
            continue;
        text_extractor_flush(source->extractor);
        g_ptr_array_remove_index(sources->prefixed, i);
    }
    sources->continued = NULL;
}

static TextExtractor *add_source(LogSources *sources, Span prefix) {
    drop_idle_sources(sources);
    Source *source = g_new(Source, 1);
    source->prefix = g_string_new_len(prefix.at, prefix.length);
    source->extractor = text_extractor_new(sources->found, sources->data);
    g_ptr_array_add(sources->prefixed, source);

    for (int i = 0; i < HISTORY_LINES; i++) {
        GString *history = sources->history[(sources->history_count + i) % HISTORY_LINES];
        SourceLine line = {.prefix = {"", 0}, .text = span_of_string(history)};
        if (line.text.length && log_prefix_skip(source->prefix, &line.text))
            text_extractor_add(source->extractor, &line);
    }
    return source->extractor;
}

static void add_to_history(LogSources *sources, Span line) {
    GString *slot = sources->history[sources->history_count++ % HISTORY_LINES];
    g_string_append_len(g_string_truncate(slot, 0), line.at, line.length);
}

static TextExtractor *extractor_without_prefix(LogSources *sources, Span text) {
    Span rest = text;
    if (sources->opener &&
        (thread_header_opens(text) || body_line_kind(&rest) != LINE_OTHER ||
         span_starts(text, "Threads class SMR info:") || span_starts(text, "=====")))
        sources->continued = sources->opener;
    return sources->continued ? sources->continued : sources->plain;
}

void log_sources_add(LogSources *sources, SourceLine line) {
    Span whole = line.text;
    TextExtractor *extractor = match_prefix(sources, &line);
    Span text = span_trim(line.text);
    if (!extractor)
        extractor = extractor_without_prefix(sources, text);

    gboolean opens = opens_something(text);
    if (!opens && !span_starts(text, "at ") && !text_extractor_is_in_name(extractor)) {
        const char *opening = find_opening(text);
        if (opening) {
            line.prefix = span_between(whole.at, opening);
            line.text = span_from(whole, opening);
            extractor = add_source(sources, line.prefix);
            opens = TRUE;
        } else if (whole.length <= LONGEST_LOG_PREFIX) {
            add_to_history(sources, whole);
        }
    }
    if (text.length)
        sources->opener = opens && line.prefix.length ? extractor : NULL;
    text_extractor_add(extractor, &line);
}
