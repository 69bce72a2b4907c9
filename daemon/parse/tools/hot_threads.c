/* The hot threads of Elasticsearch and OpenSearch. Each node is a dump of its own JVM:
 *
 *   ::: {NODE}{ID}{ID OF THIS RUN}...
 *      Hot threads at 2026-05-12T10:00:00.000Z, interval=500ms, ...
 *      99.6% [cpu=99.6%, other=0.0%] (498ms out of 500ms) cpu usage by thread 'NAME'
 *        7/10 snapshots sharing following 4 elements
 *          a.B.c(B.java:31)
 *        unique snapshot
 *
 * A thread gets the stack that most of its snapshots share. */
#include "parse/tools/tool_dump.h"
#include "util/hash.h"

#define NODE "::: "
#define TITLE "Hot threads at "
#define BY_THREAD " by thread '"

typedef struct {
    gint64 most_snapshots; /* of the current thread's stacks */
    gboolean takes_frames;
} HotThreads;

static gboolean is_header(Span line) {
    return span_starts_with_digit(line) && span_ends(line, "'") &&
           (span_find(line, " usage" BY_THREAD) || span_find(line, " allocated" BY_THREAD));
}

static const char *find_opening(Span line) {
    if (is_header(line))
        return line.at;
    if (span_ends(line, "}") || span_ends(line, "]"))
        return span_find(line, NODE "{") ?: span_find(line, NODE "["); /* version 1 */
    return span_ends(line, ":") ? span_find(line, TITLE) : NULL;
}

static void read_node(DumpOrigin *origin, Span line) {
    origin->process_key = hash_bytes(origin->process_key, line.at, line.length);
    const char *bracket = span_starts(line, NODE "{") ? "}" : "]";
    span_advance(&line, strlen(NODE "{"));
    origin_copy_text(origin->node_name, sizeof origin->node_name, span_before(line, bracket));
}

/* Old versions have no [cpu=...]. In them the first figure is the CPU's. */
static gint64 cpu_us_per_second(Span figures) {
    if (!span_skip_past(&figures, "[cpu=") && !span_ends(figures, " cpu usage"))
        return -1;
    gint64 thousandths = span_take_thousandths(&figures);
    return MIN(thousandths, G_USEC_PER_SEC / 10) * 10;
}

static ToolLine read_header(ToolDump *dump, Span line) {
    Span figures = span_before(line, BY_THREAD), name = line;
    span_skip_past(&name, BY_THREAD);
    name.length -= name.length > 0;
    ToolThread *thread = tool_dump_add_thread(dump, name);
    thread->header.cpu_us_per_second = cpu_us_per_second(figures);
    *(HotThreads *)dump->state = (HotThreads){0};
    if (span_ends(figures, " block usage") && span_take_decimal(&figures) >= 50)
        thread->header.state = STATE_BLOCKED;
    return TOOL_LINE_READ;
}

static void begin_stack(HotThreads *hot, ToolThread *thread, gint64 snapshots) {
    hot->takes_frames = snapshots > hot->most_snapshots;
    if (!hot->takes_frames)
        return;
    hot->most_snapshots = snapshots;
    g_string_truncate(thread->lines, 0);
    thread->frames = 0;
}

static ToolLine read_line(ToolDump *dump, Span line) {
    HotThreads *hot = dump->state;
    if (span_starts(line, NODE "{") || span_starts(line, NODE "[")) {
        if (dump->threads->len || *dump->origin.node_name)
            return TOOL_LINE_NEXT_DUMP;
        read_node(&dump->origin, line);
    } else if (span_starts(line, TITLE)) {
        if (dump->threads->len)
            return TOOL_LINE_NEXT_DUMP;
        dump->origin.printed = stamp_find(line, NULL);
        if (dump->origin.printed.kind)
            dump->origin.printed.kind = STAMP_ZONED; /* it is in UTC, with or without a Z */
    } else if (is_header(line)) {
        return read_header(dump, line);
    } else if (dump->thread && span_is(line, "unique snapshot")) {
        begin_stack(hot, dump->thread, 1);
    } else if (dump->thread && span_find(line, " snapshots sharing following ")) {
        begin_stack(hot, dump->thread, span_take_decimal(&line));
    } else if (!dump->thread || !is_bare_frame(line)) {
        return TOOL_LINE_OTHER;
    } else if (hot->takes_frames) {
        tool_thread_add_frame(dump->thread, line);
    }
    return TOOL_LINE_READ;
}

static void finish(ToolDump *dump) {
    for (guint i = 0; i < dump->threads->len; i++) {
        ToolThread *thread = dump->threads->pdata[i];
        if (!thread->header.state)
            thread->header.state = tool_thread_state_from_stack(thread);
        /* A thread that is hot, but has no stack, would look idle. */
        thread->is_left_out = !thread->frames;
        dump->origin.unread_threads += thread->is_left_out;
    }
}

const ToolFormat HOT_THREADS = {"hot threads", find_opening,       read_line,
                                finish,        sizeof(HotThreads), FALSE};
