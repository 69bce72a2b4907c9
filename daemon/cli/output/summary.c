#include "cli/output/summary.h"

#include "query/threads/summary.h"
#include "util/text.h"
#include "util/units.h"

void summary_print_lines(FILE *out, const json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines); i++)
        (void)fprintf(out, "  %s\n", json_string_value(json_array_get(lines, i)));
}

static void print_one(FILE *out, const json_t *summary) {
    json_int_t jvm_id = 0, time_ms = 0, dumps = 0;
    const char *service = "";
    json_t *shows = NULL, *limits = NULL;
    json_unpack((json_t *)summary, "{sI ss sI sI so so}", "jvm_id", &jvm_id, "service", &service,
                "time_ms", &time_ms, "dumps", &dumps, "shows", &shows, "limits", &limits);
    g_autoptr(GString) heading = g_string_new(dumps == 1 ? "The dump of " : "The last dump of ");
    text_append_printable(heading, service);
    (void)fprintf(out, "\n%s (JVM %" JSON_INTEGER_FORMAT "), at %s, shows:\n", heading->str, jvm_id,
                  format_time(time_ms).text);
    summary_print_lines(out, shows);
    if (json_array_size(limits))
        (void)fputs("What jstrata cannot see:\n", out);
    summary_print_lines(out, limits);
}

void summary_print(FILE *out, const Query *query, gboolean only_short) {
    g_autoptr(json_t) summaries = summary_read(query);
    (void)fflush(stdout);
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const json_t *summary = json_array_get(summaries, i);
        if (!only_short || json_is_true(json_object_get(summary, "short")))
            print_one(out, summary);
    }
}
