#include "parse/tools/tool_dump.h"

#include "parse/threads/dump_builder.h"
#include "util/hash.h"

static void thread_free(gpointer data) {
    ToolThread *thread = data;
    g_string_free(thread->name, TRUE);
    g_string_free(thread->lines, TRUE);
    g_free(thread);
}

ToolDump *tool_dump_new(const ToolFormat *format) {
    ToolDump *dump = g_new0(ToolDump, 1);
    dump->threads = g_ptr_array_new_with_free_func(thread_free);
    dump->by_key = g_hash_table_new(NULL, NULL);
    dump->state = g_malloc0(format->state_size);
    dump->origin.style = STYLE_TOOL;
    dump->origin.process_key = hash_text(0, format->name);
    dump->origin.thread_keys = dump->by_key;
    return dump;
}

void tool_dump_free(ToolDump *dump) {
    g_ptr_array_unref(dump->threads);
    g_hash_table_unref(dump->by_key);
    g_free(dump->state);
    g_free(dump);
}

ToolThread *tool_dump_add_thread(ToolDump *dump, Span name) {
    ToolThread *thread = g_new0(ToolThread, 1);
    thread->name = g_string_new_len(name.at, (gssize)name.length);
    thread->lines = g_string_new(NULL);
    thread->header = thread_header_new(STYLE_TOOL, span_of_string(thread->name));
    g_ptr_array_add(dump->threads, thread);
    return dump->thread = thread;
}

ToolThread *tool_dump_find(const ToolDump *dump, guint64 key) {
    return g_hash_table_lookup(dump->by_key, GSIZE_TO_POINTER(key));
}

void tool_dump_set_key(ToolDump *dump, guint64 key) {
    ToolThread *earlier = tool_dump_find(dump, key);
    if (earlier && earlier != dump->thread)
        earlier->is_left_out = TRUE;
    g_hash_table_insert(dump->by_key, GSIZE_TO_POINTER(key), dump->thread);
}

/* A class loader's name and a Kotlin method's can hold spaces, but no colon with one after it. */
gboolean is_bare_frame(Span text) {
    const char *open = span_find_last(text, '(');
    if (!open || open == text.at || span_starts(text, "at ") || open[-1] == ' ' ||
        !span_ends(text, ")"))
        return FALSE;
    Span name = span_between(text.at, open), place = span_from(text, open);
    return span_find(name, ".") && !span_find(name, ": ") &&
           (!span_find(place, " ") || span_ends(place, "Native Method)") ||
            span_ends(place, "Unknown Source)"));
}

void tool_thread_add_frame(ToolThread *thread, Span frame) {
    g_string_append_len(g_string_append(thread->lines, "at "), frame.at, (gssize)frame.length);
    g_string_append_c(thread->lines, '\n');
    thread->frames++;
}

static Span top_frame(const ToolThread *thread) {
    for (Span lines = span_of_string(thread->lines); lines.length;) {
        Span line = span_take_line(&lines);
        if (span_skip(&line, "at "))
            return line;
    }
    return span_of("");
}

ThreadState tool_thread_state_from_stack(const ToolThread *thread) {
    Span top = top_frame(thread);
    if (span_find(top, "java.lang.Thread.sleep"))
        return STATE_TIMED_WAITING;
    if (span_find(top, ".misc.Unsafe.park"))
        return strstr(thread->lines->str, "LockSupport.parkNanos(") ? STATE_TIMED_WAITING
                                                                    : STATE_WAITING;
    return span_find(top, "java.lang.Object.wait") ? STATE_WAITING : STATE_RUNNABLE;
}

Dump *tool_dump_build(const ToolDump *dump, BodyReader *bodies, GError **error) {
    g_autoptr(DumpBuilder) builder = dump_builder_new();
    gboolean fits = TRUE;
    for (guint i = 0; fits && i < dump->threads->len; i++) {
        const ToolThread *thread = dump->threads->pdata[i];
        if (thread->is_left_out)
            continue;
        const ThreadBody *body = body_reader_read(bodies, span_of_string(thread->lines), error);
        fits = body && dump_builder_add(builder, &thread->header, body, error);
    }
    body_reader_end_dump(bodies);
    return fits ? dump_builder_finish(builder, span_of("")) : NULL;
}
