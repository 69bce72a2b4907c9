/* A dump in a format that does not resemble HotSpot's. Its reader lists the threads here, and
 * writes each one's frames and locks as the lines of a HotSpot dump, so that threads/body.c gives
 * them their meaning. */
#pragma once

#include "parse/logs/preamble.h"
#include "parse/threads/body.h"

typedef struct {
    ThreadHeader header;
    GString *name, *lines;
    guint frames;
    guint64 owner_key; /* of the thread that holds the lock that it waits for, or 0 */
    gboolean is_left_out;
} ToolThread;

typedef struct {
    DumpOrigin origin;
    GPtrArray *threads; /* of ToolThread */
    ToolThread *thread; /* the one that is being read, or NULL */
    GHashTable *by_key;
    gpointer state; /* the format's own; it starts at zero */
} ToolDump;

typedef enum {
    TOOL_LINE_READ,
    TOOL_LINE_OTHER,     /* it is no part of the dump */
    TOOL_LINE_NEXT_DUMP, /* it is read again, as the first line of a new dump */
} ToolLine;

typedef struct {
    const char *name;
    /* Where the format begins in a line that may have a log's prefix, or NULL. */
    const char *(*find_opening)(Span line);
    /* The line is trimmed, is not empty, and has no prefix. */
    ToolLine (*read_line)(ToolDump *dump, Span line);
    /* Called after the last line. It frees what the state points to. */
    void (*finish)(ToolDump *dump);
    gsize state_size;
    gboolean logs_time_of_day; /* its log has no dates */
} ToolFormat;

extern const ToolFormat HADOOP_STACKS, PAPER_WATCHDOG, HOT_THREADS, JAVACORE, IDEA_EXPORT;

ToolDump *tool_dump_new(const ToolFormat *format);
void tool_dump_free(ToolDump *dump);

ToolThread *tool_dump_add_thread(ToolDump *dump, Span name);

/* Identifies the current thread. It replaces an earlier one with the same key. */
void tool_dump_set_key(ToolDump *dump, guint64 key);
ToolThread *tool_dump_find(const ToolDump *dump, guint64 key);

/* Whether the text is a frame as StackTraceElement prints it, without "at". */
gboolean is_bare_frame(Span text);
void tool_thread_add_frame(ToolThread *thread, Span frame);

/* For formats that do not print the state: RUNNABLE, unless the top frame is a wait of the JDK. */
ThreadState tool_thread_state_from_stack(const ToolThread *thread);

/* Fails only on a limit. */
Dump *tool_dump_build(const ToolDump *dump, BodyReader *bodies, GError **error);
