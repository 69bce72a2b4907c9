#include "parse/threads/header.h"

/* JDK 8 formats the quoted name in a buffer of 2,000 bytes. */
enum { SHORTEST_CUT_NAME = 1900 };

ThreadState thread_state_parse(Span word) {
    for (ThreadState state = STATE_NEW; state <= STATE_TERMINATED; state++) {
        if (span_is(word, thread_state_name(state)))
            return state;
    }
    return STATE_NONE;
}

ThreadHeader thread_header_new(HeaderStyle style, Span name) {
    return (ThreadHeader){.style = style,
                          .name = name,
                          .cpu_us = -1,
                          .cpu_us_per_second = -1,
                          .status = {"", 0},
                          .lock = {"", 0}};
}

static void read_hotspot_field(Span word, ThreadHeader *header) {
    if (span_skip(&word, "#")) {
        header->java_id = span_take_decimal(&word);
    } else if (span_skip(&word, "[")) {
        header->os_tid = span_take_decimal(&word);
    } else if (span_is(word, "daemon")) {
        header->is_daemon = TRUE;
    } else if (span_skip(&word, "cpu=")) {
        header->cpu_clock_failed = span_starts(word, "-");
        header->cpu_us = header->cpu_clock_failed ? -1 : span_take_thousandths(&word);
    } else if (span_skip(&word, "elapsed=")) {
        header->elapsed_ms = span_take_thousandths(&word);
    }
}

gint64 debugger_take_object_id(Span *name) {
    const char *at = span_find_last(*name, '@');
    Span digits = at ? span_from(*name, at + 1) : span_of("");
    gint64 id = span_take_decimal(&digits);
    if (!id || digits.length)
        return 0;
    *name = span_between(name->at, at);
    return id;
}

/* IntelliJ's debugger prints the Java id as tid=, and may add the object's id to the name. */
static void adapt_to_debugger(ThreadHeader *header) {
    header->is_from_debugger = TRUE;
    header->java_id = (gint64)(header->address & G_MAXINT64);
    header->is_virtual = span_find(header->status, "virtual") != NULL;
    debugger_take_object_id(&header->name);
}

/* In the SAP JVM's header it can begin a line. */
static const char *find_tid(Span fields) {
    const char *space = span_find(fields, " tid=") ?: span_find(fields, "\ntid=");
    return space ? space + 1 : NULL;
}

static gboolean parse_hotspot_fields(Span fields, ThreadHeader *header) {
    const char *tid = find_tid(fields);
    if (!tid)
        return FALSE;
    Span before = span_between(fields.at, tid - 1), rest = span_from(fields, tid + strlen("tid="));
    gboolean is_address = span_starts(rest, "0x");
    guint64 address = span_take_hex(&rest);
    gboolean has_nid = span_skip(&rest, " nid=");
    if (!is_address && !has_nid)
        return FALSE; /* Android and JRockit have a tid= too */

    while (before.length)
        read_hotspot_field(span_take_word(&before), header);
    if (has_nid && span_starts(rest, "0x"))
        header->os_tid = (gint64)(span_take_hex(&rest) & G_MAXINT64 >> 2);
    else if (has_nid)
        header->os_tid = span_take_decimal(&rest);
    header->style = STYLE_HOTSPOT;
    header->address = address;
    gboolean is_from_debugger = has_nid && span_skip(&rest, "NA");
    header->status = span_trim_start(rest);
    if (is_from_debugger)
        adapt_to_debugger(header);
    return TRUE;
}

static gboolean begins_hotspot_fields(Span fields) {
    return span_starts(fields, " #") || span_starts(fields, " daemon ") ||
           span_starts(fields, " prio=") || span_starts(fields, " os_prio=") ||
           span_starts(fields, " cpu=") || span_starts(fields, " tid=");
}

/* The SAP JVM's fields span lines, and hold quotes: user="batch". It writes "cpu=12.00 ms" or
 * "cpu=12.00 [reset 12.00] ms", where HotSpot has no space. */
static gboolean begins_sap_fields(Span fields) {
    if (span_starts(fields, " user=\""))
        return TRUE;
    Span unquoted = span_before(fields, "\"");
    if (!begins_hotspot_fields(unquoted))
        return FALSE;
    if (span_ends(unquoted, " user="))
        return TRUE;
    if (!span_skip_past(&unquoted, " cpu="))
        return FALSE;
    span_take_thousandths(&unquoted);
    return span_starts(unquoted, " [reset ") || span_starts(unquoted, " ms ");
}

static gboolean parse_sap(Span name_onward, Span last_line, ThreadHeader *header) {
    enum { MOST_QUOTES = 32 };
    if (!span_find(last_line, "tid="))
        return FALSE;
    Span fields = name_onward;
    for (int i = 0; i < MOST_QUOTES && span_skip_past(&fields, "\""); i++) {
        if (!begins_sap_fields(fields))
            continue;
        header->name = span_between(name_onward.at, fields.at - 1);
        if (!parse_hotspot_fields(fields, header))
            return FALSE;
        /* nid=0x1011 / 4113 pthread-id=1400 runnable */
        if (span_skip(&header->status, "/"))
            span_take_word(&header->status);
        if (span_skip_token(&header->status, "pthread-id="))
            span_take_word(&header->status);
        header->status = span_trim_start(header->status);
        return TRUE;
    }
    return FALSE;
}

/* A name may hold anything, but the fields hold no quote, so this reads from the right. */
static gboolean parse_hotspot(Span name_onward, Span last_line, ThreadHeader *header) {
    const char *quote = span_find_last(last_line, '"');
    if (quote && begins_hotspot_fields(span_from(last_line, quote + 1))) {
        header->name = span_between(name_onward.at, quote);
        return parse_hotspot_fields(span_from(last_line, quote + 1), header);
    }
    const char *id = span_find_last(last_line, '#');
    if (!id || id - name_onward.at < SHORTEST_CUT_NAME)
        return FALSE;
    header->name = span_between(name_onward.at, id);
    return parse_hotspot_fields(span_from(last_line, id), header);
}

void lock_owner_parse(Span text, gint64 *id, Span *name) {
    *name = span_of("");
    const char *open = span_find(text, "\""), *close = span_find_last(text, '"');
    if (open != close) {
        *name = span_between(open + 1, close);
        text = span_from(text, close);
    }
    const char *mark = span_find_last(text, '=') ?: span_find_last(text, '@');
    Span digits = span_from(text, mark ? mark + 1 : span_end(text));
    *id = span_take_decimal(&digits);
}

/* Tools that format a ThreadInfo by themselves each add fields of their own. */
static gboolean parse_mxbean_fields(Span fields, ThreadHeader *header) {
    if (span_skip(&fields, "- Thread t@")) {
        header->java_id = span_take_decimal(&fields);
        return TRUE;
    }
    header->is_daemon = span_skip(&fields, "daemon ");
    if (span_skip(&fields, "prio="))
        span_take_word(&fields);
    fields = span_trim_start(fields);
    if (!span_skip(&fields, "Id=") && !span_skip(&fields, "id="))
        return FALSE;
    header->java_id = span_take_decimal(&fields);

    Span own = span_before(fields, " owned by ");
    lock_owner_parse(span_from(fields, span_end(own)), &header->owner_id, &header->owner_name);
    gboolean state_follows = span_starts(own, " cpu=");
    while (own.length && !header->state) {
        Span word = span_take_word(&own);
        span_skip(&word, "state=");
        header->state = thread_state_parse(word);
    }
    if (span_skip(&own, " on ")) {
        span_skip(&own, "lock=");
        header->lock = span_take_word(&own);
    }
    return header->state || state_follows;
}

/* The owner's name can follow, so this reads from the left. */
static gboolean parse_mxbean(Span name_onward, Span last_line, ThreadHeader *header) {
    for (int tries = 0; tries < NAME_LINES && span_skip_past(&last_line, "\" "); tries++) {
        if (parse_mxbean_fields(last_line, header)) {
            header->style = STYLE_MXBEAN;
            header->name = span_between(name_onward.at, last_line.at - 2);
            return TRUE;
        }
    }
    return FALSE;
}

static gboolean parse_file_style(Span name_onward, Span last_line, ThreadHeader *header) {
    const char *quote = span_find_last(last_line, '"');
    if (!quote)
        return FALSE;
    Span fields = span_from(last_line, quote + 1);
    header->style = STYLE_FILE;
    header->name = span_between(name_onward.at, quote);
    header->is_virtual = span_skip(&fields, " virtual");
    header->state = thread_state_parse(span_take_word(&fields));
    header->needs_proof = span_end(last_line) == quote + 1;
    return header->state || header->is_virtual || header->needs_proof;
}

/* A name alone, or with some of HotSpot's fields but no ids. */
static gboolean parse_bare(Span name_onward, ThreadHeader *header) {
    const char *quote = span_find_last(name_onward, '"');
    if (!quote)
        return FALSE;
    Span fields = span_trim_start(span_from(name_onward, quote + 1));
    header->is_daemon = span_skip(&fields, "daemon ");
    if (fields.length && !span_skip_token(&fields, "prio="))
        return FALSE;
    header->style = STYLE_BARE;
    header->needs_proof = TRUE;
    header->name = span_between(name_onward.at, quote);
    header->is_from_debugger = fields.length && debugger_take_object_id(&header->name);
    return TRUE;
}

static gboolean skip_opening(Span *text, gint64 *java_id) {
    if (!span_skip(text, "#"))
        return span_skip(text, "\"");
    *java_id = span_take_decimal(text);
    return *java_id && span_skip(text, " \"");
}

gboolean thread_header_opens(Span line) {
    return skip_opening(&line, &(gint64){0});
}

gboolean thread_header_parse(Span text, ThreadHeader *header) {
    const ThreadHeader blank = thread_header_new(STYLE_HOTSPOT, span_of(""));
    *header = blank;
    text = span_trim_end(text);
    if (!skip_opening(&text, &header->java_id))
        return FALSE;
    const char *line_feed = span_find_last(text, '\n');
    Span last_line = line_feed ? span_from(text, line_feed + 1) : text;
    if (header->java_id)
        return parse_file_style(text, last_line, header);
    if (parse_sap(text, last_line, header) || parse_hotspot(text, last_line, header) ||
        parse_mxbean(text, last_line, header))
        return TRUE;

    *header = blank;
    return !line_feed && parse_bare(text, header);
}
