#include "query/profile/search.h"

#include "parse/java_names.h"

static void replace(GString *text, const char *pattern, const char *replacement) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *result = g_regex_replace(regex, text->str, -1, 0, replacement, 0, NULL);
    if (result)
        g_string_assign(text, result);
}

char *search_text(const char *typed) {
    g_autofree char *copy = g_strdup(typed);
    GString *text = g_string_new(g_strstrip(copy));
    replace(text, "^at\\s+", "");
    /* The file and line, or the parameters, and the jar that a logger adds. */
    replace(text, "(?s)(?<=\\S)\\(.*", "");
    java_name_normalise(text);
    /* A class loader and a module, as in "app//a.B.c" and "java.base@17/a.B.c". */
    replace(text, "^(?:[^/]*/){1,2}(?=[^/]*\\.[^/]*$)", "");
    replace(text, "(?<=[\\w$])(?:#|::)(?=[\\w$<]|$)", ".");
    return g_string_free(text, FALSE);
}
