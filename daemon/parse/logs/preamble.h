/* The lines before a dump's first thread, which say when it was taken and of which JVM. */
#pragma once

#include "parse/logs/timestamp.h"
#include "parse/threads/header.h"

#define BANNER_OPENING "Full thread dump "

/* What the text in and around a dump says of it. Empty or 0 where it does not. */
typedef struct {
    guint64 line; /* where it begins */
    HeaderStyle style;
    char vm_name[200];      /* from the banner */
    char java_version[200]; /* up to JDK 8 a banner has HotSpot's own, such as 25.402-b06 */
    int pid;
    guint64 process_key; /* a hash of whatever else tells its process from others */
    char node_name[200];
    Stamp printed; /* on a line of its own */
    Stamp logged;  /* in the prefix of its first line */
    gboolean is_cut;
    guint unread_threads;  /* those whose header or stack has no known form */
    guint64 vm_thread_key; /* a hash of the VM thread's ids, which differ between processes */
    gint64 uptime_ms;
    GHashTable *thread_keys; /* the set of such hashes of every thread; NULL for JSON */
} DumpOrigin;

/* Fills one of its texts with valid UTF-8. */
void origin_copy_text(char *to, gsize size, Span text);

enum { PREAMBLE_LINES = 16, PREAMBLE_LINE_BYTES = 96 };

/* The ends of the latest lines that were no part of a dump. Start it at zero. */
typedef struct {
    guint64 count;
    struct {
        gsize length;
        char text[PREAMBLE_LINE_BYTES];
    } lines[PREAMBLE_LINES];
} Preamble;

void preamble_add(Preamble *preamble, Span line);

static inline void preamble_clear(Preamble *preamble) {
    preamble->count = 0;
}

/* The time that one of the last few lines consists of, or that an HTTP header gives. */
Stamp preamble_stamp(const Preamble *preamble);

/* Each fills in what it knows. */
void preamble_describe(const Preamble *preamble, gboolean before_banner, DumpOrigin *origin);
void banner_describe(Span banner, DumpOrigin *origin);
