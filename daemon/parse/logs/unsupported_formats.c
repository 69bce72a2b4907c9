#include "parse/logs/unsupported_formats.h"

const char *unsupported_format_of_file(Span start) {
    static const struct {
        gsize offset;
        const char *magic, *what;
    } FORMATS[] = {
        {0, "7z\xbc\xaf", "a 7z archive; unpack it, and import the folder"},
        {0, "LPKSHHRH", "a binary journal; pipe it through journalctl --file"},
        {0, "JAVA PROFILE", "an HPROF heap dump, not a thread dump; jstrata heap analyze reads it"},
        {0, "SQLite format 3", "an SQLite database; to see a snapshot, use jstrata serve --db"},
        {0, "\177ELF", "a program or a core file, not a thread dump"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (start.length > FORMATS[i].offset &&
            span_starts(span_from(start, start.at + FORMATS[i].offset), FORMATS[i].magic))
            return FORMATS[i].what;
    }
    Span first_line = span_before(start, "\n"), text = span_trim(start);
    if (span_find(first_line, "\rFull thread dump ") ||
        (span_find(text, "\r") && !span_find(text, "\n")))
        return "text whose lines end in CR alone; pipe it through tr '\\r' '\\n'";
    return NULL;
}

/* A log may have put a prefix before the mark. The ending spares most lines the search. */
static gboolean has_mark(Span line, const char *mark, const char *ending) {
    return span_ends(line, ending) && span_find(line, mark);
}

/* "main" id=1 idx=0x4 tid=27878 prio=5 alive */
static gboolean is_jrockit_header(Span line) {
    const char *quote = span_find_last(line, '"');
    Span fields = span_from(line, quote ? quote : span_end(line));
    return span_skip(&fields, "\" id=") && span_take_decimal(&fields) &&
           span_starts(fields, " idx=0x");
}

/* Thread 4711: (state = BLOCKED) */
static gboolean is_debugger_header(Span line) {
    if (!has_mark(line, ": (state = ", ")") || !span_skip_past(&line, "Thread "))
        return FALSE;
    return span_take_decimal(&line) && span_starts(line, ": (state = ");
}

const char *unsupported_format_of_line(Span line) {
    if (is_jrockit_header(line))
        return "a JRockit thread dump; jstrata-import(7) lists the formats that are read";
    if (has_mark(line, "DALVIK THREADS", ":"))
        return "an Android thread dump; jstrata-import(7) lists the formats that are read";
    return is_debugger_header(line) ? DEBUGGER_FORMAT : NULL;
}

gboolean is_debugger_attaching(Span line) {
    return has_mark(line, "Attaching to process ID ", "...") ||
           has_mark(line, "Attaching to core ", "...");
}

gboolean is_debugger_listing_threads(Span line) {
    return span_ends(line, "Deadlock Detection:");
}
