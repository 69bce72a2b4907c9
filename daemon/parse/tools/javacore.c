/* The javacore of OpenJ9 and of IBM's JVMs. Each line begins with a tag, such as 3XMTHREADINFO,
 * whose digit is its level. Before Java 7 only the section LOCKS says who holds and wants a lock.
 */
#include "parse/tools/tool_dump.h"
#include "util/hash.h"

typedef struct {
    gboolean has_title, has_environment, in_threads, threads_have_locks;
    GString *monitor;       /* of the section LOCKS: the one that it is listing */
    GHashTable *lock_lines; /* what that section says, by a thread's pointer */
} Javacore;

static const char *find_opening(Span line) {
    if (span_ends(line, "TITLE subcomponent dump routine"))
        return span_find(line, "0SECTION ");
    return span_find(line, "3XMTHREADINFO ");
}

static gboolean is_tag(Span word) {
    if (span_is(word, "NULL"))
        return TRUE;
    gboolean is_upper =
        word.length >= 4 && g_ascii_isdigit(*word.at) && g_ascii_isupper(word.at[1]);
    for (gsize i = 2; is_upper && i < word.length; i++)
        is_upper = g_ascii_isupper(word.at[i]) || g_ascii_isdigit(word.at[i]) || word.at[i] == '_';
    return is_upper;
}

static guint64 hex_after(Span text, const char *label) {
    return span_skip_past(&text, label) ? span_take_hex(&text) : 0;
}

static void append_dotted(GString *out, Span text) {
    gsize start = out->len;
    g_strdelimit(g_string_append_len(out, text.at, (gssize)text.length)->str + start, "/", '.');
}

/* From "a/B@0x1F", which old versions follow with a second address: "a/B@1F/27". */
static void append_lock(GString *lines, const char *phrase, Span object) {
    Span class_name = span_before(object, "@");
    if (class_name.length == object.length)
        return; /* <unknown> */
    g_string_append_printf(lines, "- %s <0x%" G_GINT64_MODIFIER "x> (a ", phrase,
                           hex_after(object, "@"));
    append_dotted(lines, class_name);
    g_string_append(lines, ")\n");
}

/* "Date: 2026/05/12 at 10:00:00:000", in which old versions have no milliseconds. */
static Stamp parse_time(Span text, const char *zone) {
    span_skip_token(&text, "Date:");
    Span day = span_take_word(&text);
    span_skip_token(&text, "at");
    Span time = span_take_word(&text);
    g_autofree char *iso =
        g_strdup_printf("%.*sT%.*s%s", (int)day.length, day.at, (int)time.length, time.at, zone);
    g_strdelimit(iso, "/", '-');
    const gsize fraction = strlen("2026-05-12T10:00:00");
    if (strlen(iso) > fraction && iso[fraction] == ':')
        iso[fraction] = '.';
    return stamp_find(span_of(iso), NULL);
}

static void read_process_line(ToolDump *dump, Span tag, Span text) {
    DumpOrigin *origin = &dump->origin;
    if (span_is(tag, "1TIDATETIMEUTC")) {
        origin->printed = parse_time(text, "Z");
    } else if (span_is(tag, "1TIDATETIME") && origin->printed.kind != STAMP_ZONED) {
        origin->printed = parse_time(text, "");
    } else if (span_is(tag, "1CIPROCESSID") && span_skip_past(&text, ": ")) {
        gint64 pid = span_take_decimal(&text);
        origin->pid = (int)MIN(pid, G_MAXINT);
    } else if (span_is(tag, "1CISTARTTIME")) {
        origin->process_key = hash_bytes(origin->process_key, text.at, text.length);
    } else if (span_is(tag, "1CIJAVAVERSION")) {
        span_take_word(&text); /* JRE */
        origin_copy_text(origin->java_version, sizeof origin->java_version, span_take_word(&text));
    }
}

static void free_lines(gpointer lines) {
    g_string_free(lines, TRUE);
}

/* `text` ends in a thread, as "name" (0x1F) or "name" (J9VMThread:0x1F). */
static void note_monitor_use(Javacore *javacore, const char *phrase, Span text) {
    const char *quote = span_find_last(text, '"');
    gpointer thread = GSIZE_TO_POINTER(quote ? hex_after(span_from(text, quote), "0x") : 0);
    if (!thread || !javacore->monitor)
        return;
    if (!javacore->lock_lines)
        javacore->lock_lines = g_hash_table_new_full(NULL, NULL, NULL, free_lines);
    GString *lines = g_hash_table_lookup(javacore->lock_lines, thread);
    if (!lines)
        g_hash_table_insert(javacore->lock_lines, thread, lines = g_string_new(NULL));
    append_lock(lines, phrase, span_of_string(javacore->monitor));
}

static void read_monitor_line(Javacore *javacore, Span tag, Span text) {
    if (span_is(tag, "3LKWAITER")) {
        note_monitor_use(javacore, "waiting to lock", text);
    } else if (span_is(tag, "3LKWAITNOTIFY")) {
        note_monitor_use(javacore, "waiting on", text);
    } else if (span_is(tag, "3LKMONOBJECT") || *tag.at < '3') {
        g_clear_pointer(&javacore->monitor, free_lines);
        Span object = span_before(text, ": ");
        if (*tag.at == '3' && object.length < 1024)
            javacore->monitor = g_string_new_len(object.at, (gssize)object.length);
        note_monitor_use(javacore, "locked", text);
    }
}

/* Old versions print CW for a thread that ran Java code, since the dump itself stopped it. So the
 * stack decides between running and waiting. */
static ThreadState parse_state(Span fields) {
    if (!span_skip_past(&fields, "state:"))
        return STATE_NONE;
    Span code = span_before(fields, ",");
    if (span_is(code, "B") || span_is(code, "MW"))
        return STATE_BLOCKED;
    return span_is(code, "Z") ? STATE_TERMINATED : STATE_NONE;
}

static void read_header(ToolDump *dump, Span text, gboolean is_virtual) {
    dump->thread = NULL;
    const char *quote = span_find_last(text, '"');
    if (!span_starts(text, "\"") || quote == text.at) {
        dump->origin.unread_threads += !span_starts(text, "Anonymous native thread");
        return;
    }
    Span fields = span_from(text, quote);
    ThreadHeader *header = &tool_dump_add_thread(dump, span_between(text.at + 1, quote))->header;
    header->is_virtual = is_virtual;
    header->state = parse_state(fields);
    header->address = hex_after(fields, "sys_thread_t:") ?: hex_after(fields, "0x");
    header->os_tid = (gint64)(hex_after(fields, "native ID:") & G_MAXINT32);
    /* The thread that wrote the file can be listed twice. */
    if (header->address)
        tool_dump_set_key(dump, header->address);
}

/* "a/B.c(B.java:31(Compiled Code))", "a/B.c(Bytecode PC:7)" or "a/B.c(Native Method)". */
static void read_frame(ToolThread *thread, Span text) {
    Span method = span_before(text, "("), place = span_from(text, span_end(method));
    span_skip(&place, "(");
    place = span_before(span_before(place, "("), ")");
    if (span_starts(place, "Bytecode PC") || span_starts(place, "Compiled Code"))
        place = span_of("Unknown Source");
    g_autoptr(GString) frame = g_string_new(NULL);
    append_dotted(frame, method);
    g_string_append_printf(frame, "(%.*s)", (int)place.length, place.at);
    tool_thread_add_frame(thread, span_of_string(frame));
}

/* "Blocked on: a/B@0x1F Owned by: "name" (J9VMThread:0x2F, java/lang/Thread:0x3F)" */
static void read_wait(ToolThread *thread, Span text) {
    const char *phrase = span_starts(text, "Blocked") ? "waiting to lock" : "waiting on";
    if (!span_skip_past(&text, " on: "))
        return;
    append_lock(thread->lines, phrase, span_before(text, " Owned by:"));
    const char *quote = span_find_last(text, '"');
    if (quote)
        thread->owner_key = hex_after(span_from(text, quote), "J9VMThread:");
}

static void read_thread_line(Javacore *javacore, ToolThread *thread, Span tag, Span text) {
    ThreadHeader *header = &thread->header;
    if (span_is(tag, "4XESTACKTRACE") && span_skip(&text, "at ")) {
        read_frame(thread, text);
    } else if (span_is(tag, "5XESTACKTRACE") && span_skip(&text, "(entered lock: ")) {
        append_lock(thread->lines, "locked", text);
        javacore->threads_have_locks = TRUE;
    } else if (span_is(tag, "3XMTHREADBLOCK")) {
        read_wait(thread, text);
    } else if (span_is(tag, "3XMJAVALTHREAD") || span_is(tag, "3XMVTHDINFO1")) {
        header->java_id = (gint64)(hex_after(text, "getId:") & G_MAXINT64);
        header->is_daemon = span_find(text, "isDaemon:true") != NULL;
        header->is_virtual &= !span_find(text, "Type: Carrier");
    } else if (span_is(tag, "3XMTHREADINFO1")) {
        header->os_tid = (gint64)(hex_after(text, "native thread ID:") & G_MAXINT32);
    } else if (span_is(tag, "3XMCPUTIME") && span_skip_past(&text, "total: ")) {
        gint64 ms = span_take_thousandths(&text);
        header->cpu_us = MIN(ms, G_MAXINT64 / 2000) * 1000;
    }
}

static ToolLine read_line(ToolDump *dump, Span line) {
    Javacore *javacore = dump->state;
    Span tag = span_take_word(&line), text = span_trim_start(line);
    if (!is_tag(tag))
        return TOOL_LINE_OTHER;
    if (*tag.at < '3')
        dump->thread = NULL;
    if (span_is(tag, "0SECTION")) {
        if (span_starts(text, "TITLE") && (javacore->has_title || dump->threads->len))
            return TOOL_LINE_NEXT_DUMP;
        javacore->has_title |= span_starts(text, "TITLE");
        javacore->in_threads = span_starts(text, "THREADS") || span_starts(text, "XM ");
    } else if (span_starts(tag, "1TI") || span_starts(tag, "1CI")) {
        javacore->has_environment |= span_starts(tag, "1CI");
        read_process_line(dump, tag, text);
    } else if (span_starts(span_from(tag, tag.at + 1), "LK")) {
        read_monitor_line(javacore, tag, text);
    } else if (span_is(tag, "3XMTHREADINFO") || span_is(tag, "3XMVTHDINFO")) {
        read_header(dump, text, span_is(tag, "3XMVTHDINFO"));
    } else if (dump->thread) {
        read_thread_line(javacore, dump->thread, tag, text);
    }
    return TOOL_LINE_READ;
}

static void finish(ToolDump *dump) {
    Javacore *javacore = dump->state;
    g_strlcpy(dump->origin.vm_name, "IBM or OpenJ9 VM", sizeof dump->origin.vm_name);
    /* A whole file has further sections, and an excerpt lacks the first ones. */
    dump->origin.is_cut = javacore->has_environment && javacore->in_threads;
    for (guint i = 0; i < dump->threads->len; i++) {
        ToolThread *thread = dump->threads->pdata[i];
        ThreadHeader *header = &thread->header;
        if (!header->state)
            header->state = tool_thread_state_from_stack(thread);
        const ToolThread *owner = tool_dump_find(dump, thread->owner_key);
        if (owner)
            header->owner_id = owner->header.java_id;
        const GString *locks =
            javacore->lock_lines && !javacore->threads_have_locks
                ? g_hash_table_lookup(javacore->lock_lines, GSIZE_TO_POINTER(header->address))
                : NULL;
        if (locks)
            g_string_prepend(thread->lines, locks->str);
    }
    g_clear_pointer(&javacore->monitor, free_lines);
    g_clear_pointer(&javacore->lock_lines, g_hash_table_unref);
}

const ToolFormat JAVACORE = {"javacore", find_opening, read_line, finish, sizeof(Javacore), FALSE};
