/* What the watchdog of the Minecraft servers Spigot and Paper logs:
 *
 *   Current Thread: NAME
 *       PID: 24 | Suspended: false | Native: true | State: RUNNABLE
 *       Stack:
 *           a.B.c(B.java:31)
 *
 * An early warning has only the server's thread. The last report then lists it again, among all.
 * "PID" is the thread's Java id. Locks are printed without their objects, so they are not read. */
#include "parse/tools/tool_dump.h"

#define HEADER "Current Thread: "

typedef struct {
    gboolean lists_all, in_stack;
} Watchdog;

static const char *find_opening(Span line) {
    return span_find(line, HEADER);
}

static ToolLine read_header(ToolDump *dump, Span name) {
    Watchdog *watchdog = dump->state;
    const ToolThread *first = dump->threads->len ? dump->threads->pdata[0] : NULL;
    if (first && !watchdog->lists_all && span_equal(first->header.name, name))
        return TOOL_LINE_NEXT_DUMP;
    /* Until the next line shows that it is a thread. */
    tool_dump_add_thread(dump, name)->is_left_out = TRUE;
    watchdog->in_stack = FALSE;
    return TOOL_LINE_READ;
}

static void read_details(ToolDump *dump, Span line) {
    ThreadHeader *header = &dump->thread->header;
    header->java_id = span_take_decimal(&line);
    if (span_skip_past(&line, "| State: "))
        header->state = thread_state_parse(span_take_word(&line));
    dump->thread->is_left_out = !header->state;
    if (header->state)
        tool_dump_set_key(dump, header->java_id);
}

static ToolLine read_line(ToolDump *dump, Span line) {
    Watchdog *watchdog = dump->state;
    if (span_skip(&line, HEADER) || span_is(line, "Current Thread:"))
        return read_header(dump, span_is(line, "Current Thread:") ? span_of("") : line);
    if (span_starts(line, "-----") || span_starts(line, "Server thread dump")) {
        watchdog->lists_all &= span_starts(line, "-");
        dump->thread = NULL;
    } else if (span_is(line, "Entire Thread Dump:")) {
        watchdog->lists_all = TRUE;
    } else if (dump->thread && span_skip(&line, "PID: ")) {
        read_details(dump, line);
    } else if (dump->thread && span_is(line, "Stack:")) {
        watchdog->in_stack = TRUE;
    } else if (dump->thread && watchdog->in_stack && is_bare_frame(line)) {
        tool_thread_add_frame(dump->thread, line);
    } else if (!span_starts(line, "Locked on:") && !span_starts(line, "Thread is waiting on")) {
        return TOOL_LINE_OTHER;
    }
    return TOOL_LINE_READ;
}

static void finish(ToolDump *dump) {
    for (guint i = 0; i < dump->threads->len; i++)
        dump->origin.unread_threads += !((ToolThread *)dump->threads->pdata[i])->header.state;
}

const ToolFormat PAPER_WATCHDOG = {"paper", find_opening,     read_line,
                                   finish,  sizeof(Watchdog), TRUE};
