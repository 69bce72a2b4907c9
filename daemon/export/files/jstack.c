/* The store keeps no addresses, so those of threads and locks are made from their ids. */
#include "export/files/formats.h"
#include "query/calls/call.h"
#include "query/threads/instant.h"
#include "util/text.h"
#include "util/units.h"

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static gint64 number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static gboolean has_text(const json_t *object, const char *key, const char *text) {
    return g_strcmp0(text_of(object, key), text) == 0;
}

static void append_lock(GString *out, const char *verb, const json_t *lock) {
    g_string_append_printf(out, "\t- %s", verb);
    if (!number_of(lock, "lock_id")) {
        g_string_append(out, "<no object reference available>\n");
        return;
    }
    g_string_append_printf(out, "<0x%016" G_GINT64_MODIFIER "x> (a ", number_of(lock, "lock_id"));
    text_append_printable(out, text_of(lock, "lock_class") ?: "java.lang.Object");
    g_string_append(out, ")\n");
}

static void append_wait(GString *out, const json_t *wait) {
    if (has_text(wait, "lock_kind", "monitor")) {
        append_lock(out, "waiting to lock ", wait);
    } else if (has_text(wait, "lock_kind", "synchronizer")) {
        append_lock(out, "parking to wait for  ", wait);
    } else if (has_text(wait, "lock_kind", "class_init")) {
        g_string_append(out, "\t- waiting on the Class initialization monitor for ");
        text_append_printable(out, text_of(wait, "lock_class") ?: "");
        g_string_append_c(out, '\n');
    }
}

/* Where the frame that took a monitor is not known, it goes under the outermost. */
static void append_monitors(GString *out, const json_t *thread, gint64 depth, gboolean outermost) {
    size_t i;
    const json_t *lock;
    json_array_foreach (json_object_get(thread, "holds"), i, lock) {
        gboolean placed = json_is_integer(json_object_get(lock, "depth"));
        if (has_text(lock, "lock_kind", "monitor") &&
            (placed ? number_of(lock, "depth") == depth : outermost))
            append_lock(out, "locked ", lock);
    }
}

static void append_synchronizers(GString *out, const json_t *thread) {
    const char *heading = "\n   Locked ownable synchronizers:\n";
    size_t i;
    const json_t *lock;
    json_array_foreach (json_object_get(thread, "holds"), i, lock) {
        if (!has_text(lock, "lock_kind", "synchronizer"))
            continue;
        g_string_append(out, heading);
        heading = "";
        append_lock(out, "", lock);
    }
}

/* After an empty line, where readers of dumps expect text that they do not know. */
static void append_call(GString *out, const json_t *thread) {
    g_autofree char *call = call_text(thread);
    if (call)
        g_string_append_printf(out, "\n   Call: %s\n", call);
}

static const char *status_words(const json_t *group) {
    if (!text_of(group, "state"))
        return "";
    if (has_text(group, "state", "BLOCKED"))
        return "waiting for monitor entry";
    if (!has_text(group, "state", "WAITING") && !has_text(group, "state", "TIMED_WAITING"))
        return "runnable";
    const char *top = text_of(json_array_get(json_object_get(group, "frames"), 0), "method");
    return top && g_str_has_prefix(top, "java.lang.Object.wait") ? "in Object.wait()"
                                                                 : "waiting on condition";
}

static void append_header(GString *out, const json_t *dump, const json_t *group,
                          const json_t *thread) {
    gint64 id = number_of(thread, "thread_id");
    g_string_append_c(out, '"');
    text_append_printable(out, text_of(thread, "name"));
    g_string_append_c(out, '"');
    if (id > 0)
        g_string_append_printf(out, " #%" G_GINT64_FORMAT, id);
    if (json_is_true(json_object_get(thread, "daemon")))
        g_string_append(out, " daemon");
    g_string_append_printf(out, " tid=0x%08x%08x nid=0x%x %s\n", (guint)number_of(dump, "jvm_id"),
                           (guint)id, (guint)number_of(thread, "os_tid"), status_words(group));
    if (text_of(group, "state"))
        g_string_append_printf(out, "   java.lang.Thread.State: %s\n", text_of(group, "state"));
}

static void append_frames(GString *out, const json_t *group, const json_t *thread) {
    const json_t *frames = json_object_get(group, "frames"), *frame;
    size_t depth;
    json_array_foreach (frames, depth, frame) {
        g_string_append(out, "\tat ");
        instant_append_frame(out, frame);
        g_string_append_c(out, '\n');
        if (depth == 0)
            append_wait(out, json_object_get(thread, "waits_for"));
        append_monitors(out, thread, (gint64)depth, depth + 1 == json_array_size(frames));
    }
    if (json_is_true(json_object_get(group, "truncated")))
        g_string_append(out, "\t...\n");
}

void jstack_write(const json_t *dump, GString *out) {
    g_string_append_printf(out, "%s\nFull thread dump ",
                           format_time(number_of(dump, "time_ms")).text);
    text_append_printable(out, text_of(dump, "vm_name") ?: "Java VM");
    g_string_append(out, " (");
    text_append_printable(out, text_of(dump, "java_version") ?: "unknown");
    g_string_append(out, " mixed mode):\n\n");
    size_t g, t;
    const json_t *group, *thread;
    json_array_foreach (json_object_get(dump, "groups"), g, group) {
        json_array_foreach (json_object_get(group, "threads"), t, thread) {
            append_header(out, dump, group, thread);
            append_frames(out, group, thread);
            append_synchronizers(out, thread);
            append_call(out, thread);
            g_string_append_c(out, '\n');
        }
    }
    /* Readers take this line for the end of a whole dump. */
    g_string_append(out, "JNI global references: 0\n\n");
}
