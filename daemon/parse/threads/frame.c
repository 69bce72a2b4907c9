#include "parse/threads/frame.h"

#include "model/limits.h"
#include "parse/java_names.h"

/* A class loader and a module end in a slash. So does a hidden class, but a number follows that. */
static Span without_module(Span name) {
    for (gsize i = name.length; i > 1; i--) {
        if (name.at[i - 2] == '/' && !g_ascii_isdigit(name.at[i - 1]))
            return span_from(name, name.at + i - 1);
    }
    return name;
}

/* The SAP JVM prints a method's descriptor: "a.B.c(Ljava/lang/String;)V". */
static Span without_descriptor(Span name) {
    Span bare = span_before(name, "("), descriptor = span_from(name, span_end(bare));
    return span_find(descriptor, ")") && !span_ends(descriptor, ")") && !span_find(descriptor, " ")
               ? bare
               : name;
}

static int take_line_number(Span *place) {
    const char *colon = span_find_last(*place, ':');
    if (!colon)
        return LINE_UNKNOWN;
    Span digits = span_from(*place, colon + 1);
    gboolean is_negative = span_skip(&digits, "-");
    gint64 number = span_take_decimal(&digits);
    if (digits.length)
        return LINE_UNKNOWN;
    *place = span_between(place->at, colon);
    /* To a debugger, a native method is at line -1 of its class's file. */
    if (is_negative)
        return -number == LINE_NATIVE || (number == 1 && span_ends(*place, ".java")) ? LINE_NATIVE
                                                                                     : LINE_UNKNOWN;
    return MIN(number, G_MAXINT);
}

Frame *frame_parse(Span text) {
    const char *open = span_find_last(text, '(');
    Span place = span_between(open + 1, span_end(text) - 1);
    const char *module_end = span_find_last(place, '/');
    if (module_end)
        place = span_from(place, module_end + 1);
    int line = take_line_number(&place);
    if (span_is(place, "Native Method"))
        line = LINE_NATIVE;
    gboolean has_file = line != LINE_NATIVE && place.length && !span_is(place, "Unknown Source");

    g_autoptr(GString) method = g_string_new(NULL), file = g_string_new(NULL);
    Span name = without_module(without_descriptor(span_trim(span_between(text.at, open))));
    java_text_append(method, name.at, name.length);
    java_name_normalise(method);
    java_text_append(file, place.at, place.length);
    if (text.length > LIMIT_LINE_BYTES) {
        java_name_cut(method);
        java_name_cut(file);
    }
    return frame_new(method->str, has_file ? file->str : NULL, line);
}
