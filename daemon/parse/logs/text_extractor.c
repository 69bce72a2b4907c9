#include "parse/logs/text_extractor.h"

#include "model/limits.h"
#include "parse/logs/deadlock_report.h"
#include "parse/logs/preamble.h"
#include "parse/threads/text_dump.h"
#include "util/hash.h"

enum { MOST_OTHER_LINES = 20 }; /* lines */

typedef enum { OUTSIDE, IN_THREADS, AFTER_THREADS, IN_DEADLOCKS } Section;

/* What is known of the dump that is being read. */
typedef struct {
    DumpOrigin origin;
    GError *refusal;
    guint threads, falling_ids;
    gint64 last_id;
    gboolean has_frames, has_states, has_end, may_have_end;
    gboolean takes_frames; /* no other line has closed the last thread */
    gboolean in_stack;     /* its last line was a frame, or a frame's lock */
    gboolean after_blank, after_header;
    gsize thread_start, threads_end; /* in the text: of the last thread, and of the closing lines */
    gboolean thread_has_frames, thread_has_state, thread_has_unread_frames;
    DeadlockReport *report;
} DumpState;

struct TextExtractor {
    DumpTextFunc found;
    gpointer data;
    Section section;
    DumpState dump;
    GString *text;
    GHashTable *thread_keys, *thread_names; /* sets of hashes */
    guint unread_before_dump;
    Preamble preamble;
    guint other_lines; /* other lines since the dump's last */
    GString *name;     /* the lines so far of what may be a header */
    guint name_lines;
    guint64 lines_before_name; /* in the preamble */
};

TextExtractor *text_extractor_new(DumpTextFunc found, gpointer data) {
    TextExtractor *extractor = g_new0(TextExtractor, 1);
    extractor->found = found;
    extractor->data = data;
    extractor->text = g_string_new(NULL);
    extractor->name = g_string_new(NULL);
    extractor->thread_keys = g_hash_table_new(NULL, NULL);
    extractor->thread_names = g_hash_table_new(NULL, NULL);
    return extractor;
}

void text_extractor_free(TextExtractor *extractor) {
    g_clear_error(&extractor->dump.refusal);
    g_string_free(extractor->text, TRUE);
    g_string_free(extractor->name, TRUE);
    g_hash_table_unref(extractor->thread_keys);
    g_hash_table_unref(extractor->thread_names);
    g_clear_pointer(&extractor->dump.report, deadlock_report_free);
    g_free(extractor);
}

gboolean text_extractor_is_in_dump(const TextExtractor *extractor) {
    return extractor->section != OUTSIDE;
}

gboolean text_extractor_is_in_name(const TextExtractor *extractor) {
    return extractor->name_lines && extractor->section == IN_THREADS;
}

Stamp text_extractor_peek_stamp(const TextExtractor *extractor) {
    return preamble_stamp(&extractor->preamble);
}

Stamp text_extractor_take_stamp(TextExtractor *extractor) {
    Stamp stamp = preamble_stamp(&extractor->preamble);
    preamble_clear(&extractor->preamble);
    return stamp;
}

static void keep(TextExtractor *extractor, Span line) {
    GError **refusal = &extractor->dump.refusal;
    extractor->other_lines = 0;
    extractor->dump.after_blank = extractor->dump.after_header = FALSE;
    preamble_clear(&extractor->preamble);
    if (!*refusal && dump_size_fits(extractor->text->len + line.length, refusal))
        g_string_append_c(g_string_append_len(extractor->text, line.at, line.length), '\n');
}

static void mark_stack_truncated(TextExtractor *extractor) {
    if (extractor->dump.in_stack)
        g_string_append(extractor->text, "...\n");
    extractor->dump.in_stack = extractor->dump.takes_frames = FALSE;
}

static gboolean lacks_its_end(const DumpState *dump) {
    /* JDK 5 prints neither states nor a closing line. */
    gboolean is_whole_jdk5 = !dump->has_states && dump->origin.vm_thread_key;
    return dump->may_have_end && !dump->has_end && !is_whole_jdk5;
}

/* Stored without its frames, a thread would look idle. */
static void end_thread(TextExtractor *extractor) {
    DumpState *dump = &extractor->dump;
    if (dump->thread_has_unread_frames && !dump->thread_has_frames) {
        g_string_truncate(extractor->text, dump->thread_start);
        dump->origin.unread_threads++;
    }
    dump->thread_has_frames = dump->thread_has_state = dump->thread_has_unread_frames = FALSE;
}

/* A dump that reaches the VM thread has all threads already. */
static void add_reported_threads(TextExtractor *extractor) {
    DumpState *dump = &extractor->dump;
    if (!dump->report || dump->origin.vm_thread_key || dump->refusal)
        return;
    g_autoptr(GString) threads = g_string_new(NULL);
    dump->threads += deadlock_report_write_threads(dump->report, extractor->thread_names, threads);
    g_string_insert_len(extractor->text, (gssize)dump->threads_end, threads->str,
                        (gssize)threads->len);
}

void text_extractor_flush(TextExtractor *extractor) {
    DumpState *dump = &extractor->dump;
    end_thread(extractor);
    add_reported_threads(extractor);
    dump->origin.is_cut |= lacks_its_end(dump) || (*dump->origin.vm_name && !dump->threads);
    dump->origin.thread_keys = extractor->thread_keys;
    gboolean is_dump = dump->has_frames || dump->has_states || (dump->has_end && dump->threads) ||
                       (dump->threads && dump->origin.unread_threads) ||
                       (*dump->origin.vm_name && *dump->origin.java_version);
    if (extractor->section != OUTSIDE && is_dump)
        extractor->found(span_of_string(extractor->text), &dump->origin, dump->refusal,
                         extractor->data);

    g_clear_error(&dump->refusal);
    g_clear_pointer(&dump->report, deadlock_report_free);
    *dump = (DumpState){0};
    g_hash_table_remove_all(extractor->thread_names);
    extractor->section = OUTSIDE;
    g_string_truncate(extractor->text, 0);
    g_hash_table_unref(extractor->thread_keys);
    extractor->thread_keys = g_hash_table_new(NULL, NULL);
}

static void begin_dump(TextExtractor *extractor, const SourceLine *line, gboolean has_banner) {
    text_extractor_flush(extractor);
    extractor->section = IN_THREADS;
    extractor->dump.origin.line = line->number;
    extractor->dump.origin.unread_threads = has_banner ? 0 : extractor->unread_before_dump;
    extractor->unread_before_dump = 0;
    extractor->dump.origin.logged = stamp_find(line->prefix, NULL);
    preamble_describe(&extractor->preamble, has_banner, &extractor->dump.origin);
}

static void add_banner(TextExtractor *extractor, const SourceLine *line, Span banner) {
    begin_dump(extractor, line, TRUE);
    keep(extractor, banner);
    banner_describe(banner, &extractor->dump.origin);
}

/* 0 for a thread that nothing tells from another. */
static guint64 thread_key(const ThreadHeader *header) {
    if (header->address)
        return hash_number(header->address, header->os_tid);
    return header->java_id;
}

static gpointer name_key(const ThreadHeader *header) {
    return GSIZE_TO_POINTER(hash_bytes(0, header->name.at, header->name.length));
}

/* IntelliJ's reports have no ids, but begin with the thread of its user interface. */
static gboolean repeats_a_thread(const TextExtractor *extractor, const ThreadHeader *header) {
    if (thread_key(header))
        return g_hash_table_contains(extractor->thread_keys, GSIZE_TO_POINTER(thread_key(header)));
    return span_starts(header->name, "AWT-EventQueue") &&
           g_hash_table_contains(extractor->thread_names, name_key(header));
}

/* Without banners, only the threads themselves show where the next dump begins. */
static gboolean begins_a_dump(const TextExtractor *extractor, const ThreadHeader *header) {
    const DumpState *dump = &extractor->dump;
    if (extractor->section != IN_THREADS)
        return TRUE;
    if (!dump->threads)
        return FALSE;
    if (header->style != dump->origin.style && header->style != STYLE_BARE &&
        dump->origin.style != STYLE_BARE)
        return TRUE;
    if (*dump->origin.vm_name && dump->may_have_end)
        return FALSE;
    /* Up to JDK 8 the newest thread comes first, so a dump may begin with one that is new. */
    gboolean follows_the_oldest = dump->threads > 2 && dump->falling_ids == dump->threads - 1 &&
                                  dump->last_id <= 2 && header->java_id > dump->last_id;
    return follows_the_oldest || extractor->other_lines > MOST_OTHER_LINES ||
           preamble_stamp(&extractor->preamble).kind || repeats_a_thread(extractor, header);
}

static void add_header(TextExtractor *extractor, const SourceLine *line, Span text,
                       const ThreadHeader *header) {
    if (text.at == extractor->name->str)
        extractor->preamble.count = MIN(extractor->preamble.count, extractor->lines_before_name);
    if (begins_a_dump(extractor, header))
        begin_dump(extractor, line, FALSE);
    end_thread(extractor);
    extractor->dump.thread_start = extractor->text->len;
    keep(extractor, text);

    DumpState *dump = &extractor->dump;
    if (!dump->threads++ || dump->origin.style == STYLE_BARE)
        dump->origin.style = header->style;
    dump->falling_ids +=
        header->java_id && header->java_id < dump->last_id && !header->is_from_debugger;
    dump->last_id = header->java_id;
    dump->takes_frames = dump->after_header = TRUE;
    dump->in_stack = FALSE;
    /* Debuggers copy HotSpot's header, without real ids. */
    dump->may_have_end |= header->address && header->os_tid;
    if (thread_key(header) && !dump->refusal)
        g_hash_table_add(extractor->thread_keys, GSIZE_TO_POINTER(thread_key(header)));
    if (!dump->refusal)
        g_hash_table_add(extractor->thread_names, name_key(header));
    if (!header->java_id && header->address && span_is(header->name, "VM Thread")) {
        dump->origin.vm_thread_key = thread_key(header);
        dump->origin.uptime_ms = header->elapsed_ms;
    }
}

static gboolean add_if_header(TextExtractor *extractor, const SourceLine *line, Span text) {
    ThreadHeader header;
    if (!thread_header_parse(text, &header) || header.needs_proof)
        return FALSE;
    add_header(extractor, line, text, &header);
    return TRUE;
}

static gboolean has_open_quote(const GString *text) {
    gboolean is_open = FALSE;
    for (gsize i = 0; i < text->len; i++)
        is_open ^= text->str[i] == '"';
    return is_open;
}

static gboolean add_if_proved(TextExtractor *extractor, const SourceLine *line) {
    Span text = span_trim_end(span_of_string(extractor->name));
    ThreadHeader header;
    Span next = span_trim(line->text);
    if ((!span_ends(text, "\"") && body_line_kind(&next) != LINE_STATE) ||
        !thread_header_parse(text, &header) || !line_proves_header(&header, line->text))
        return FALSE;
    add_header(extractor, line, text, &header);
    return TRUE;
}

/* A thread's lines follow what has not become a header. But a header that names a lock's owner can
 * have a second line, which looks like that. */
static void abandon_name(TextExtractor *extractor, LineKind kind) {
    if (extractor->section == IN_THREADS && !extractor->dump.after_header) {
        extractor->dump.origin.unread_threads += kind != LINE_STATE; /* which counts by itself */
        extractor->dump.takes_frames = extractor->dump.in_stack = FALSE;
    }
}

/* Gives TRUE if the line ends a header that began on an earlier one. */
static gboolean continue_name(TextExtractor *extractor, const SourceLine *line, Span text,
                              LineKind kind) {
    guint lines = extractor->name_lines;
    extractor->name_lines = 0;
    if (add_if_proved(extractor, line))
        return FALSE;
    if (kind == LINE_STATE || kind == LINE_FRAME) {
        abandon_name(extractor, kind);
        return FALSE;
    }
    if (kind == LINE_THREADS_END || lines == NAME_LINES ||
        extractor->name->len + line->text.length >= LIMIT_LINE_BYTES)
        return FALSE;
    if (thread_header_opens(text) &&
        (extractor->section != IN_THREADS || !has_open_quote(extractor->name)))
        return FALSE;

    g_string_append_len(g_string_append_c(extractor->name, '\n'), line->text.at, line->text.length);
    if (add_if_header(extractor, line, span_of_string(extractor->name)))
        return TRUE;
    extractor->name_lines = lines + 1;
    return FALSE;
}

static void begin_name(TextExtractor *extractor, const SourceLine *line) {
    Span text = span_trim_start(line->text);
    g_string_append_len(g_string_truncate(extractor->name, 0), text.at, text.length);
    extractor->name_lines = 1;
    extractor->lines_before_name = extractor->preamble.count;
}

static gboolean announces_an_exception(Span text) {
    return span_find(text, "Exception") || span_find(text, "Error") ||
           span_find(text, "Throwable") || span_starts(text, "Caused by: ");
}

static gboolean resembles_a_frame(Span text, gboolean is_indented) {
    return is_indented && span_find(span_before(text, "("), ".") && span_find(text, "(") &&
           !span_find(text, ": ");
}

/* Another writer's line can land inside a stack, which then goes on. But the frames after an
 * exception, or after a line that follows the thread, are not the thread's. */
static void add_other_line(TextExtractor *extractor, Span text, gboolean is_indented) {
    preamble_add(&extractor->preamble, text);
    if (extractor->section == OUTSIDE && ++extractor->other_lines > LIMIT_FRAMES)
        extractor->unread_before_dump = 0;
    if (extractor->section == OUTSIDE || text_extractor_is_in_name(extractor))
        return;
    if (extractor->dump.takes_frames && !extractor->dump.after_blank &&
        resembles_a_frame(text, is_indented))
        extractor->dump.thread_has_unread_frames = TRUE;
    if (extractor->dump.takes_frames && announces_an_exception(text))
        mark_stack_truncated(extractor);
    if (extractor->dump.after_blank || span_starts(text, "---------- Coroutine dump"))
        extractor->dump.takes_frames = FALSE;
    if (++extractor->other_lines > MOST_OTHER_LINES && extractor->section != IN_THREADS)
        text_extractor_flush(extractor);
}

/* A state that belongs to no thread follows a header of an unknown form. */
static void note_unread_header(TextExtractor *extractor) {
    if (extractor->section == IN_THREADS)
        extractor->dump.origin.unread_threads++;
    else
        extractor->unread_before_dump++;
    extractor->other_lines = 0;
    extractor->dump.takes_frames = extractor->dump.in_stack = FALSE;
}

static gboolean add_if_body_line(TextExtractor *extractor, Span text, LineKind kind) {
    DumpState *dump = &extractor->dump;
    if (kind == LINE_STATE &&
        (!dump->takes_frames || (dump->thread_has_state && dump->thread_has_frames)))
        note_unread_header(extractor);
    if (kind == LINE_OTHER || !dump->takes_frames || extractor->section != IN_THREADS)
        return FALSE;
    if (kind == LINE_FRAME && !span_starts(text, "at ") && dump->origin.style != STYLE_FILE)
        return FALSE;
    keep(extractor, text);
    dump->has_frames |= kind == LINE_FRAME;
    dump->has_states |= kind == LINE_STATE;
    dump->thread_has_frames |= kind == LINE_FRAME;
    dump->thread_has_state |= kind == LINE_STATE;
    dump->in_stack = kind == LINE_FRAME || (dump->in_stack && kind == LINE_LOCK);
    return TRUE;
}

static gboolean add_if_closing_line(TextExtractor *extractor, const SourceLine *line, Span text,
                                    LineKind kind) {
    if (span_starts(text, DEADLOCK_STACKS_OPENING) && extractor->section != IN_DEADLOCKS)
        kind = LINE_DEADLOCK;
    if (kind != LINE_DEADLOCK && (kind != LINE_THREADS_END || extractor->section == OUTSIDE))
        return FALSE;
    if (extractor->section == OUTSIDE)
        begin_dump(extractor, line, FALSE);
    DumpState *dump = &extractor->dump;
    end_thread(extractor);
    if (!dump->has_end)
        dump->threads_end = extractor->text->len;
    if (kind == LINE_DEADLOCK) {
        dump->report = dump->report ?: deadlock_report_new();
        deadlock_report_add(dump->report, text);
    }
    keep(extractor, text);
    extractor->dump.has_end = TRUE;
    extractor->dump.takes_frames = extractor->dump.in_stack = FALSE;
    extractor->section = kind == LINE_DEADLOCK ? IN_DEADLOCKS : AFTER_THREADS;
    return TRUE;
}

/* The stacks that the report repeats are left out of the text. */
static gboolean add_if_deadlock_line(TextExtractor *extractor, Span text, LineKind kind) {
    if (extractor->section != IN_DEADLOCKS)
        return FALSE;
    deadlock_report_add(extractor->dump.report, text);
    if (kind == LINE_FRAME || kind == LINE_LOCK) {
        extractor->other_lines = 0;
    } else if (span_starts(text, "Found ")) {
        keep(extractor, text);
        extractor->section = AFTER_THREADS;
    } else if (span_ends(text, "\":") || span_ends(text, "\"") || span_starts(text, "\"") ||
               span_starts(text, "waiting ") || span_starts(text, "which is held") ||
               span_starts(text, "Java stack information")) {
        keep(extractor, text);
    } else {
        return FALSE;
    }
    return TRUE;
}

/* An application may log lines of any length, but those of a dump have a limit. */
static void add_long_line(TextExtractor *extractor, Span text) {
    if (extractor->section == IN_THREADS && !extractor->dump.refusal &&
        (thread_header_opens(text) || (extractor->dump.takes_frames && span_starts(text, "at "))))
        line_fits((Span){text.at, G_MAXSIZE}, &extractor->dump.refusal);
}

static gboolean add_if_dump_line(TextExtractor *extractor, const SourceLine *line, Span text) {
    Span rest = text;
    LineKind kind = body_line_kind(&rest);
    if (span_starts(text, BANNER_OPENING)) {
        extractor->name_lines = 0;
        add_banner(extractor, line, text);
        return TRUE;
    }
    if (extractor->name_lines && continue_name(extractor, line, text, kind))
        return TRUE;
    if (!text.length) {
        extractor->dump.in_stack = extractor->dump.after_header = FALSE;
        extractor->dump.after_blank = TRUE;
        return TRUE;
    }
    if (extractor->name_lines)
        return FALSE;
    if (thread_header_opens(text) && add_if_header(extractor, line, text))
        return TRUE;
    if (add_if_closing_line(extractor, line, text, kind) ||
        add_if_deadlock_line(extractor, text, kind) || add_if_body_line(extractor, text, kind))
        return TRUE;
    if (thread_header_opens(text))
        begin_name(extractor, line);
    return FALSE;
}

void text_extractor_add(TextExtractor *extractor, const SourceLine *line) {
    Span text = span_trim(line->text);
    if (line->text.length > LIMIT_LINE_BYTES) {
        add_long_line(extractor, text);
        return;
    }
    gboolean is_known = add_if_dump_line(extractor, line, text);
    gboolean stops_short = line->is_unfinished && extractor->section == IN_THREADS &&
                           (extractor->name_lines || (!is_known && extractor->dump.in_stack));
    if (stops_short) {
        extractor->dump.origin.is_cut = TRUE;
        mark_stack_truncated(extractor);
    } else if (!is_known) {
        add_other_line(extractor, text, text.at > line->text.at);
    }
}
