#include "diagnose/rules/names.h"

enum { LONGEST_WORD = 24 };

/* What precedes the last dot. */
static Span parent_of(Span name) {
    return span_between(name.at, span_find_last(name, '.') ?: name.at);
}

static Span last_part(Span name) {
    const char *dot = span_find_last(name, '.');
    return dot ? span_from(name, dot + 1) : name;
}

Span name_of_method(const char *method) {
    return last_part(span_of(method));
}

Span name_of_class(const char *method) {
    return last_part(parent_of(span_of(method)));
}

Span name_of_full_class(const char *method) {
    return span_before(parent_of(span_of(method)), "$$");
}

Span name_of_outer_class(const char *method) {
    return span_before(parent_of(span_of(method)), "$");
}

Span name_of_package(const char *method) {
    return parent_of(parent_of(span_of(method)));
}

static int project_parts(Span package) {
    static const char *const HOSTS[] = {"org.apache.", "org.eclipse.", "com.google.", "com.github.",
                                        "io.github.",  "net.sf.",      "org.jboss."};
    for (size_t i = 0; i < G_N_ELEMENTS(HOSTS); i++) {
        if (span_starts(package, HOSTS[i]))
            return 3;
    }
    Span first = span_before(package, ".");
    return first.length == 2 || word_is_in(first, " com org net edu dev gov ") ? 2 : 1;
}

Span name_of_project(const char *method) {
    Span package = name_of_package(method);
    int parts = project_parts(package);
    for (gsize i = 0; i < package.length; i++) {
        if (package.at[i] == '.' && --parts == 0)
            return (Span){package.at, i};
    }
    return package;
}

gboolean name_is_jdks(const char *name) {
    return g_str_has_prefix(name, "java.") || g_str_has_prefix(name, "javax.") ||
           g_str_has_prefix(name, "jdk.") || g_str_has_prefix(name, "sun.") ||
           g_str_has_prefix(name, "com.sun.");
}

gboolean name_is_of_runtime(const char *method) {
    static const char *const PREFIXES[] = {
        "scala.runtime.",       "scala.util.",        "scala.collection.",  "scala.Function",
        "scala.Option",         "kotlin.concurrent.", "kotlin.coroutines.", "clojure.lang.",
        "org.codehaus.groovy.", "groovy.lang."};
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++) {
        if (g_str_has_prefix(method, PREFIXES[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean name_is_generated(const char *method) {
    if (!strchr(method, '$'))
        return FALSE;
    return strstr(method, "$$Lambda") || strstr(method, "$$super") || strstr(method, ".access$") ||
           strstr(method, "$Proxy") || strstr(method, "CGLIB") ||
           g_str_has_suffix(method, "$default");
}

Span name_take_word(Span *name) {
    while (name->length && !g_ascii_isalpha(*name->at))
        span_advance(name, 1);
    gsize length = 0;
    while (length < name->length && g_ascii_isupper(name->at[length]))
        length++;
    /* The last capital of "RWLock" begins the next word. */
    if (length > 1 && length < name->length && g_ascii_islower(name->at[length])) {
        length--;
    } else {
        while (length < name->length && g_ascii_islower(name->at[length]))
            length++;
    }
    Span word = {name->at, length};
    span_advance(name, length);
    return word;
}

gboolean word_is_in(Span word, const char *list) {
    char padded[LONGEST_WORD + 3] = " ";
    if (word.length == 0 || word.length > LONGEST_WORD)
        return FALSE;
    for (gsize i = 0; i < word.length; i++)
        padded[i + 1] = g_ascii_tolower(word.at[i]);
    padded[word.length + 1] = ' ';
    return strstr(list, padded) != NULL;
}

gboolean name_has_word(Span name, const char *list) {
    while (name.length) {
        if (word_is_in(name_take_word(&name), list))
            return TRUE;
    }
    return FALSE;
}

Span name_last_word(Span name) {
    Span last = {name.at, 0};
    for (Span word; (word = name_take_word(&name)).length;)
        last = word;
    return last;
}
