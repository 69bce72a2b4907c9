#include "parse/logs/log_records.h"

#include "model/limits.h"
#include "parse/logs/pasted_text.h"
#include "util/json.h"

struct LogRecords {
    GString *unwrapped, *joined, *cleaned;
    GString *parts[2]; /* of standard output and standard error */
};

LogRecords *log_records_new(void) {
    LogRecords *records = g_new(LogRecords, 1);
    records->unwrapped = g_string_new(NULL);
    records->joined = g_string_new(NULL);
    records->cleaned = g_string_new(NULL);
    records->parts[0] = g_string_new(NULL);
    records->parts[1] = g_string_new(NULL);
    return records;
}

void log_records_free(LogRecords *records) {
    g_string_free(records->unwrapped, TRUE);
    g_string_free(records->joined, TRUE);
    g_string_free(records->cleaned, TRUE);
    g_string_free(records->parts[0], TRUE);
    g_string_free(records->parts[1], TRUE);
    g_free(records);
}

/* The value of a member that is a string, with its quotes and escapes, or nothing. To parse whole
 * records would take three times as long as all the rest of an import. */
static Span find_string(Span record, const char *quoted_name) {
    while (span_skip_past(&record, quoted_name)) {
        if (!span_skip_token(&record, ":") || !span_skip_token(&record, "\""))
            continue;
        for (gsize i = 0; i < record.length; i += record.at[i] == '\\' ? 2 : 1) {
            if (record.at[i] == '"')
                return (Span){record.at - 1, i + 2};
        }
        break;
    }
    return span_of("");
}

static void append_string(GString *out, Span quoted) {
    if (span_find(quoted, "\\u")) {
        g_autoptr(json_t) text = json_loadb(quoted.at, quoted.length, JSON_DECODE_ANY, NULL);
        g_string_append(out, text ? json_string_value(text) : "");
    } else if (span_find(quoted, "\\")) { /* JSON's other escapes are those of C */
        g_autofree char *escaped = g_strndup(quoted.at + 1, quoted.length - 2);
        g_autofree char *text = g_strcompress(escaped);
        g_string_append(out, text);
    } else if (quoted.length) {
        g_string_append_len(out, quoted.at + 1, quoted.length - 2);
    }
}

static void unwrap_json(GString *out, Span *line) {
    Span text = find_string(*line, "\"log\"");
    g_string_truncate(out, 0);
    if (text.length) {
        Span time = find_string(*line, "\"time\"");
        append_string(out, time.length ? time : span_of("\"0\""));
        gboolean is_error = span_is(find_string(*line, "\"stream\""), "\"stderr\"");
        g_string_append(out, is_error ? " stderr F " : " stdout F ");
        gsize start = out->len;
        append_string(out, text);
        if (time.length && out->len - start > 8192 && out->str[out->len - 1] != '\n')
            out->str[start - 2] = 'P';
    } else if ((text = find_string(*line, "\"MESSAGE\"")).length) {
        append_string(g_string_append(out, "pid="), find_string(*line, "\"_PID\""));
        append_string(g_string_append_c(out, ' '), text);
    } else {
        return;
    }
    *line = span_of_string(out);
    line->length -= span_ends(*line, "\n");
}

/* Kubernetes writes "TIME stdout P part" until "TIME stdout F rest". */
static gboolean join_parts(LogRecords *records, Span *line) {
    if (!span_starts_with_digit(*line))
        return TRUE;
    Span text = span_from(*line, span_end(span_before(*line, " ")));
    gboolean is_error = span_skip(&text, " stderr ");
    if (!is_error && !span_skip(&text, " stdout "))
        return TRUE;
    GString *parts = records->parts[is_error];
    if (span_skip(&text, "P ")) {
        if (parts->len <= LIMIT_DUMP_BYTES) /* a dump in JSON can be one line */
            g_string_append_len(parts, text.at, text.length);
        return FALSE;
    }
    if (parts->len && span_skip(&text, "F")) {
        GString *joined = g_string_truncate(records->joined, 0);
        g_string_append_len(joined, line->at, text.at - line->at);
        span_skip(&text, " ");
        g_string_append_c(joined, ' ');
        g_string_append_len(joined, parts->str, parts->len);
        *line = span_of_string(g_string_append_len(joined, text.at, text.length));
        g_string_truncate(parts, 0);
    }
    return TRUE;
}

gboolean log_records_unwrap(LogRecords *records, Span *line) {
    if (span_starts(*line, "{"))
        unwrap_json(records->unwrapped, line);
    if (!join_parts(records, line))
        return FALSE;
    if (line->length <= LIMIT_LINE_BYTES)
        pasted_text_clean(records->cleaned, line);
    return TRUE;
}
