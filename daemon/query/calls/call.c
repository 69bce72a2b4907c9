#include "query/calls/call.h"

#include "util/text.h"

static const struct {
    const char *name, *words;
} IO[] = {
    [IO_NONE] = {NULL, "waiting for "},
    [IO_CONNECTING] = {"connecting", "connecting to "},
    [IO_READING] = {"reading", "reading from "},
    [IO_WRITING] = {"writing", "writing to "},
};

json_t *call_to_json(const Shape *shape, const char *peer_service) {
    json_t *call = json_object();
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        json_object_set_new(call, FACT_NAMES[fact], json_string(shape->facts[fact]) ?: json_null());
    json_object_update_new(call, json_pack("{ss? sb ss?}", "io", IO[shape->io].name, "inbound",
                                           shape->inbound, "peer_service", peer_service));
    return call;
}

gboolean call_is_known(const Shape *shape) {
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (shape->facts[fact])
            return TRUE;
    }
    return FALSE;
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void append_part(GString *out, const char *words, const char *value) {
    if (value)
        text_append_printable(g_string_append(g_string_append(out, out->len ? ", " : ""), words),
                              value);
}

char *call_text(const json_t *call) {
    IoKind io = IO_WRITING;
    while (io != IO_NONE && g_strcmp0(IO[io].name, text_of(call, "io")) != 0)
        io--;
    GString *out = g_string_new(NULL);
    append_part(out, IO[io].words, text_of(call, "peer") ?: text_of(call, "path"));
    const char *who =
        json_is_true(json_object_get(call, "inbound")) ? "a client" : text_of(call, "peer_service");
    if (who) {
        text_append_printable(g_string_append(out, " ("), who);
        g_string_append_c(out, ')');
    }
    append_part(out, "running ", text_of(call, "statement"));
    append_part(out, out->len ? "for " : "working on ", text_of(call, "request"));
    return g_string_free(out, !out->len);
}
