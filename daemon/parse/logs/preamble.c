#include "parse/logs/preamble.h"

enum { NEAR_LINES = 3 };

void preamble_add(Preamble *preamble, Span line) {
    span_advance(&line, line.length - MIN(line.length, PREAMBLE_LINE_BYTES));
    guint slot = preamble->count++ % PREAMBLE_LINES;
    preamble->lines[slot].length = line.length;
    memcpy(preamble->lines[slot].text, line.at, line.length);
}

/* 1 is the last line. */
static Span line_back(const Preamble *preamble, guint back) {
    if (back > preamble->count)
        return span_of("");
    guint slot = (preamble->count - back) % PREAMBLE_LINES;
    return (Span){preamble->lines[slot].text, preamble->lines[slot].length};
}

Stamp preamble_stamp(const Preamble *preamble) {
    Stamp stamp = {0};
    for (guint back = 1; back <= MIN(preamble->count, PREAMBLE_LINES) && !stamp.kind; back++) {
        Span line = line_back(preamble, back);
        if (back <= NEAR_LINES || span_starts(line, "Date: ") || span_starts(line, "date: "))
            stamp = stamp_of_line(line);
    }
    return stamp;
}

/* The JVM's time follows whatever the application has left on its last line. */
static Stamp stamp_at_end(Span line) {
    span_advance(&line, line.length - MIN(line.length, strlen("2026-01-31 23:59:59")));
    return stamp_find(line, NULL);
}

static int pid_of_line(Span line, const char *ending) {
    gint64 pid = span_take_decimal(&line);
    return span_is(line, ending) && pid <= G_MAXINT ? pid : 0;
}

void origin_copy_text(char *to, gsize size, Span text) {
    g_autofree char *valid = g_utf8_make_valid(text.at, MIN(text.length, (size - 1) / 3));
    g_strlcpy(to, valid, size);
}

void preamble_describe(const Preamble *preamble, gboolean before_banner, DumpOrigin *origin) {
    origin->printed = preamble_stamp(preamble);
    if (before_banner) {
        Stamp own = stamp_at_end(line_back(preamble, 1));
        if (own.kind == STAMP_LOCAL)
            origin->printed = own;
        origin->pid = pid_of_line(line_back(preamble, 2), ":"); /* jcmd's */
    } else if (stamp_of_line(line_back(preamble, 2)).kind) {
        /* Thread.dump_to_file begins with the pid, the time and the version. */
        origin->pid = pid_of_line(line_back(preamble, 3), "");
        if (origin->pid)
            origin_copy_text(origin->java_version, sizeof origin->java_version,
                             line_back(preamble, 1));
    }
}

/* "OpenJDK 64-Bit Server VM (17.0.8+7-LTS mixed mode, sharing):". The mode can change in a run. */
void banner_describe(Span banner, DumpOrigin *origin) {
    span_skip(&banner, BANNER_OPENING);
    Span name = span_before(banner, " (");
    origin_copy_text(origin->vm_name, sizeof origin->vm_name, name);
    Span details = span_from(banner, span_end(name));
    if (span_skip(&details, " ("))
        origin_copy_text(origin->java_version, sizeof origin->java_version,
                         span_before(span_take_word(&details), ")"));
}
