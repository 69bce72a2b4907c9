/* The line that begins a thread, in each of the styles that JVMs and their tools print. */
#pragma once

#include "model/dump.h"
#include "util/span.h"

enum { NAME_LINES = 256 }; /* the most that a thread's name may span */

typedef enum {
    STYLE_HOTSPOT, /* "main" #1 prio=5 tid=0x00007f nid=0xc runnable */
    STYLE_MXBEAN,  /* "main" Id=1 RUNNABLE, or VisualVM's "main" - Thread t@1 */
    STYLE_FILE,    /* #1 "main", from Thread.dump_to_file */
    STYLE_BARE,    /* "main", or "main" prio=5 */
    STYLE_TOOL,    /* one of the formats of parse/tools/ */
} HeaderStyle;

/* Numbers that are not printed are 0, but for those of the CPU. */
typedef struct {
    HeaderStyle style;
    gboolean needs_proof; /* it could be other text, so the next line must be a thread's */
    Span name;
    gint64 java_id;
    gint64 os_tid;
    guint64 address; /* tid= */
    gboolean is_daemon, is_virtual, is_from_debugger;
    gint64 cpu_us;             /* -1 when unknown */
    gint64 cpu_us_per_second;  /* lately, where a format has that instead; otherwise -1 */
    gboolean cpu_clock_failed; /* it is printed as negative */
    gint64 elapsed_ms;
    ThreadState state;
    Span status;     /* HotSpot's words, such as "in Object.wait()" */
    Span lock;       /* ThreadMXBean's "Class@hash" that the thread waits for */
    gint64 owner_id; /* and its holder */
    Span owner_name;
} ThreadHeader;

/* A header that says nothing but the name. */
ThreadHeader thread_header_new(HeaderStyle style, Span name);

/* Reads `owned by "name" Id=17`, `owned by "name" t@17` or `owned by name Id=17`. What the text
 * lacks is 0 or empty. */
void lock_owner_parse(Span text, gint64 *id, Span *name);

/* IntelliJ's debugger names a thread "main@1". Drops that number and gives it, or gives 0. */
gint64 debugger_take_object_id(Span *name);

/* Whether a header could begin like this. */
gboolean thread_header_opens(Span line);

/* `text` has several lines if the name has; it ends before the last one's line feed. */
gboolean thread_header_parse(Span text, ThreadHeader *header);

/* STATE_NONE for a word that is no state. */
ThreadState thread_state_parse(Span word);
