/* What "Export Threads" of IntelliJ's debugger saves:
 *
 *   NAME@900 daemon, prio=5, in group 'main', status: 'MONITOR'
 *        blocks OTHER@901
 *        waiting for OTHER@902
 *         at a.B.c(B.java:31)
 *
 * The numbers are the debugger's ids of the thread objects. */
#include "parse/tools/tool_dump.h"

#define STATUS ", status: '"

/* Nothing tells a log's prefix from the start of a name, but Markdown's quote is likely none. */
static const char *find_opening(Span line) {
    span_skip(&line, "> ");
    return span_ends(line, "'") && span_find(line, STATUS) && span_find(line, ", prio=") ? line.at
                                                                                         : NULL;
}

static ThreadState parse_status(Span line) {
    static const struct {
        const char *ending;
        ThreadState state;
    } STATES[] = {
        {"'RUNNING'", STATE_RUNNABLE},  {"'MONITOR'", STATE_BLOCKED},
        {"'WAIT'", STATE_WAITING},      {"'SLEEPING'", STATE_TIMED_WAITING},
        {"'ZOMBIE'", STATE_TERMINATED}, {"'NOT_STARTED'", STATE_NEW},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(STATES); i++) {
        if (span_ends(line, STATES[i].ending))
            return STATES[i].state;
    }
    return STATE_NONE;
}

static ToolLine read_header(ToolDump *dump, Span line) {
    Span name = span_before(line, ", prio=");
    gboolean is_daemon = span_ends(name, " daemon");
    name.length -= is_daemon ? strlen(" daemon") : 0;
    gint64 id = debugger_take_object_id(&name);
    if (id && tool_dump_find(dump, id))
        return TOOL_LINE_NEXT_DUMP;
    ToolThread *thread = tool_dump_add_thread(dump, name);
    thread->header.java_id = id;
    thread->header.is_daemon = is_daemon;
    thread->header.state = parse_status(line);
    if (id)
        tool_dump_set_key(dump, id);
    return TOOL_LINE_READ;
}

static void add_line(ToolThread *thread, Span line) {
    g_string_append_c(g_string_append_len(thread->lines, line.at, (gssize)line.length), '\n');
}

/* Only later versions go on with " to release lock on OBJECT". */
static void read_wait(ToolThread *thread, Span line) {
    Span owner = span_before(line, " to release lock on ");
    if (owner.length < line.length)
        add_line(thread, line);
    else if (thread->header.state == STATE_BLOCKED)
        add_line(thread, span_of("- waiting to lock <no object reference available>"));
    thread->header.owner_id = debugger_take_object_id(&owner);
}

static ToolLine read_line(ToolDump *dump, Span line) {
    if (find_opening(line))
        return read_header(dump, line);
    Span rest = line;
    LineKind kind = body_line_kind(&rest);
    if (!dump->thread)
        return TOOL_LINE_OTHER;
    if (span_starts(line, "waiting for ")) {
        read_wait(dump->thread, line);
    } else if (kind == LINE_FRAME) {
        tool_thread_add_frame(dump->thread, rest);
    } else if (kind == LINE_LOCK || kind == LINE_MORE_FRAMES) {
        add_line(dump->thread, line);
    } else if (kind != LINE_REMARK) {
        /* The frames after it are not this thread's. */
        dump->thread->is_left_out = !dump->thread->frames;
        dump->thread = NULL;
        return TOOL_LINE_OTHER;
    }
    return TOOL_LINE_READ;
}

static void finish(ToolDump *dump) {
    for (guint i = 0; i < dump->threads->len; i++) {
        ToolThread *thread = dump->threads->pdata[i];
        if (!thread->header.state)
            thread->header.state = tool_thread_state_from_stack(thread);
        dump->origin.unread_threads += thread->is_left_out;
    }
}

const ToolFormat IDEA_EXPORT = {"idea", find_opening, read_line, finish, 0, FALSE};
