/* Sentences for what /proc and the JVM's memory add to a stack: a peer, a query, a pool's level. */
#include "diagnose/report/report.h"
#include "util/text.h"
#include "util/units.h"

enum { MAX_CHARACTERS = 200 };

static void say_quoted(Report *report, const char *before, const char *text) {
    glong length = g_utf8_strlen(text, -1);
    g_autofree char *cut = g_utf8_substring(text, 0, MIN(length, MAX_CHARACTERS));
    say(report, "%s`", before);
    text_append_printable(report->text, cut);
    say(report, length > MAX_CHARACTERS ? "...`" : "`");
}

void say_peer(Report *report, const char *peer, const char *service) {
    if (service) {
        say_name(report, service);
        say(report, " (");
    }
    say_name(report, peer);
    say(report, "%s", service ? ")" : "");
}

static void say_socket(Report *report, const TrackedThread *thread, const char *service) {
    const Call *call = &thread->sample->call;
    if (thread->still.lasted_ms > 0)
        say(report, " had waited %s for ", format_duration((double)thread->still.lasted_ms).text);
    else
        say(report, " waited for ");
    say_peer(report, call->peer, service);
    if (call->io == IO_CONNECTING)
        say(report, " to accept a connection");
    else if (call->io == IO_WRITING)
        say(report, " to read");
    else
        say(report, " to answer");
    if (call->statement)
        say_quoted(report, call->io == IO_READING ? " " : ", for ", call->statement);
    if (call->unsent_bytes) {
        say(report, ", with %s still unsent", format_size(call->unsent_bytes).text);
        report_fact(report, "unsent_bytes", json_integer(call->unsent_bytes));
    }
    if (call->unread_bytes) {
        say(report, ", while %s from it lay unread", format_size(call->unread_bytes).text);
        report_fact(report, "unread_bytes", json_integer(call->unread_bytes));
    }
}

static void add_fact(Report *report, const char *key, const char *text) {
    if (text)
        report_fact(report, key, json_string(text));
}

void say_call(Report *report, const TrackedThread *thread, const char *service) {
    const Call *call = &thread->sample->call;
    if (!call->peer && !call->path && !call->statement && !call->request)
        return;
    say(report, " ");
    say_thread(report, thread);
    if (call->peer)
        say_socket(report, thread, service);
    else if (call->statement || call->path)
        say_quoted(report, call->statement ? " was running " : " was using ",
                   call->statement ?: call->path);
    if (call->request)
        say_quoted(report,
                   call->peer || call->statement || call->path ? ", for " : " was at work on ",
                   call->request);
    say(report, ".");
    add_fact(report, "peer", call->peer);
    add_fact(report, "peer_service", call->peer ? service : NULL);
    add_fact(report, "path", call->path);
    add_fact(report, "statement", call->statement);
    add_fact(report, "request", call->request);
}

void say_level(Report *report, const PoolLevel *level) {
    if (level->maximum > 0 && level->workers >= level->maximum)
        say(report, " The pool was at its maximum of %d.", level->maximum);
    else if (level->maximum > 0 && level->queued > 0)
        say(report, " The pool had %d of at most %d, and grows only when its queue is full.",
            level->workers, level->maximum);
    if (level->is_scheduler && level->queued > 0)
        say(report, " Its queue had %d task%s, due or not.", level->queued,
            level->queued == 1 ? "" : "s");
    else if (level->queued >= 0)
        say(report, " %d task%s waited in its queue.", level->queued,
            level->queued == 1 ? "" : "s");
    if (level->maximum >= 0)
        report_fact(report, "maximum", json_integer(level->maximum));
    if (level->queued >= 0)
        report_fact(report, "queued", json_integer(level->queued));
}
