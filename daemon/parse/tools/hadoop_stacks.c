/* The page /stacks of Hadoop, HBase and Hive, which they also write to their logs:
 *
 *   Process Thread Dump: TITLE
 *   2 active threads
 *   Thread 41 (NAME):
 *     State: BLOCKED
 *     Blocked on a.B@1b6d3586
 *     Blocked by 42 (NAME)
 *     Stack:
 *       a.B.c(B.java:31)
 */
#include "parse/tools/tool_dump.h"

#define TITLE "Process Thread Dump:"

enum { PRINTED_FRAMES = 20 };

typedef struct {
    gint64 announced, listed;
    gboolean in_stack;
} Stacks;

static gboolean parse_header(Span line, gint64 *id, Span *name) {
    if (!span_skip(&line, "Thread ") || !span_ends(line, "):"))
        return FALSE;
    *id = span_take_decimal(&line);
    if (!*id || !span_skip(&line, " ("))
        return FALSE;
    *name = (Span){line.at, line.length - strlen("):")};
    return TRUE;
}

static const char *find_opening(Span line) {
    if (!span_ends(line, "):"))
        return span_find(line, TITLE);
    for (Span rest = line; span_skip_past(&rest, "Thread ");) {
        const char *start = rest.at - strlen("Thread ");
        if (parse_header(span_from(line, start), &(gint64){0}, &(Span){0}))
            return start;
    }
    return span_find(line, TITLE);
}

static ToolLine read_thread_line(Stacks *stacks, ToolThread *thread, Span line) {
    if (stacks->in_stack) {
        if (!is_bare_frame(line))
            return TOOL_LINE_OTHER;
        tool_thread_add_frame(thread, line);
    } else if (span_skip(&line, "State: ")) {
        thread->header.state = thread_state_parse(line);
        thread->is_left_out = !thread->header.state;
    } else if (span_skip(&line, "Waiting on ") || span_skip(&line, "Blocked on ")) {
        if (!span_is(line, "null"))
            g_string_append_printf(thread->lines, "- waiting on <%.*s>\n", (int)line.length,
                                   line.at);
    } else if (span_skip(&line, "Blocked by ")) {
        thread->header.owner_id = span_take_decimal(&line);
    } else if (span_is(line, "Stack:")) {
        stacks->in_stack = TRUE;
    } else if (!span_starts(line, "Blocked ") && !span_starts(line, "Waited ")) {
        return TOOL_LINE_OTHER;
    }
    return TOOL_LINE_READ;
}

static ToolLine read_line(ToolDump *dump, Span line) {
    Stacks *stacks = dump->state;
    gint64 id;
    Span name;
    if (span_starts(line, TITLE))
        return dump->threads->len ? TOOL_LINE_NEXT_DUMP : TOOL_LINE_READ;
    if (parse_header(line, &id, &name)) {
        if (tool_dump_find(dump, id))
            return TOOL_LINE_NEXT_DUMP;
        ToolThread *thread = tool_dump_add_thread(dump, name);
        thread->header.java_id = id;
        thread->is_left_out = TRUE; /* until its state shows that it is a thread */
        tool_dump_set_key(dump, id);
        stacks->in_stack = FALSE;
        stacks->listed++;
    } else if (span_is(line, "Inactive")) {
        stacks->listed++;
    } else if (!dump->thread && span_ends(line, " active threads")) {
        stacks->announced = span_take_decimal(&line);
    } else {
        return dump->thread ? read_thread_line(stacks, dump->thread, line) : TOOL_LINE_OTHER;
    }
    return TOOL_LINE_READ;
}

static void finish(ToolDump *dump) {
    const Stacks *stacks = dump->state;
    dump->origin.style = STYLE_MXBEAN; /* its locks have identity hashes */
    dump->origin.is_cut = stacks->listed < stacks->announced;
    for (guint i = 0; i < dump->threads->len; i++) {
        ToolThread *thread = dump->threads->pdata[i];
        dump->origin.unread_threads += thread->is_left_out;
        if (thread->frames == PRINTED_FRAMES &&
            !strstr(thread->lines->str, "java.lang.Thread.run("))
            g_string_append(thread->lines, "...\n");
    }
}

const ToolFormat HADOOP_STACKS = {"hadoop", find_opening, read_line, finish, sizeof(Stacks), FALSE};
