#include "export/files/formats.h"
#include "util/json_text.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

static json_t *frame_to_json(const Profile *profile, const Location *location) {
    gboolean has_line = profile->by == BY_LINE && location->line > 0;
    return json_pack("{ss ss* so*}", "name", profile_name(profile, location)->text, "file",
                     profile->by == BY_PACKAGE ? NULL : location->file, "line",
                     has_line ? json_integer(location->line) : NULL);
}

/* Adds each name that it meets to `frames`. */
static void append_stacks(GString *out, const Profile *profile, const GArray *traces,
                          json_t *frames) {
    g_autofree size_t *numbers = g_new0(size_t, locations_name_count(profile->locations) + 1);
    for (guint i = 0; i < traces->len; i++) {
        const Trace *trace = &g_array_index(traces, Trace, i);
        g_string_append(out, i ? ",[" : "[");
        for (guint d = 0; d < trace->depth; d++) {
            size_t *number = &numbers[profile_name(profile, trace->locations[d])->index];
            if (!*number) {
                json_array_append_new(frames, frame_to_json(profile, trace->locations[d]));
                *number = json_array_size(frames);
            }
            g_string_append_printf(out, d ? ",%zu" : "%zu", *number - 1);
        }
        g_string_append_c(out, ']');
    }
}

gboolean speedscope_write(const Profile *profile, GString *out, G_GNUC_UNUSED GError **error) {
    static const char *const UNITS[] = {[UNIT_MS] = "milliseconds",
                                        [UNIT_NS] = "nanoseconds",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_COUNT] = "none"};
    g_autoptr(GArray) traces = profile_join_equal(profile, profile->traces);
    json_t *weights = json_array();
    json_int_t total = 0;
    for (guint i = 0; i < traces->len; i++) {
        json_array_append_new(weights, json_integer(g_array_index(traces, Trace, i).value));
        total += g_array_index(traces, Trace, i).value;
    }
    g_autofree char *title = profile_title(profile);
    g_autoptr(json_t) file =
        json_pack("{ss ss ss}", "$schema", SCHEMA, "name", title, "exporter", PACKAGE_STRING);
    g_autoptr(json_t) sampled =
        json_pack("{ss ss ss si sI so}", "type", "sampled", "name", title, "unit",
                  UNITS[profile->unit], "startValue", 0, "endValue", total, "weights", weights);
    g_autoptr(json_t) frames = json_array();

    json_text_open(out, file);
    g_string_append(out, ",\"profiles\":[");
    json_text_open(out, sampled);
    g_string_append(out, ",\"samples\":[");
    append_stacks(out, profile, traces, frames);
    g_string_append(out, "]}],\"shared\":{\"frames\":");
    json_text_append(out, frames);
    g_string_append(out, "}}\n");
    return TRUE;
}
