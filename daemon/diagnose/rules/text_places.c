#include "diagnose/rules/text_places.h"

#include <stdlib.h>

#include "util/error.h"

#define NAME "[\\p{L}_$][\\p{L}\\d_$]*"
#define FIELDS "(\\." NAME ")*"

static gboolean parse_path(const char *word, FieldPath *path, GError **error) {
    if (!g_regex_match_simple("^(this|arg[1-9]|arg1[0-5])" FIELDS "(\\[\\]" FIELDS ")?$", word, 0,
                              0))
        return fail(error, ERROR_REFUSED,
                    "expected a path such as this.request.uri, arg1 or arg2.queries[].sql; it "
                    "starts at this or at arg1 to arg15, and has [] at most once");
    const char *fields = word + strcspn(word, ".[");
    path->argument = *word == 'a' ? strtol(word + strlen("arg"), NULL, 10) : 0;
    return g_strlcpy(path->fields, fields + (*fields == '.'), sizeof path->fields) <
               sizeof path->fields ||
           fail(error, ERROR_REFUSED, "a path's fields may have at most %d bytes",
                PLACE_FIELDS_BYTES - 1);
}

static gboolean parse_method(const char *word, char method[PLACE_METHOD_BYTES], GError **error) {
    if (g_regex_match_simple("^" NAME "(\\." NAME ")+$", word, 0, 0) &&
        g_strlcpy(method, word, PLACE_METHOD_BYTES) < PLACE_METHOD_BYTES)
        return TRUE;
    return fail(error, ERROR_REFUSED,
                "expected one method such as com.acme.Database.query, of at most %d bytes and "
                "without * or arguments",
                PLACE_METHOD_BYTES - 1);
}

static gboolean parse_condition(char **words, TextPlace *place, GError **error) {
    if (g_str_equal(words[0], "within") && words[1] && !*place->within)
        return parse_method(words[1], place->within, error);
    if (g_str_equal(words[0], "client") && words[1] && place->kind == TEXT_SERVED &&
        !place->has_client) {
        place->has_client = TRUE;
        return parse_path(words[1], &place->client, error);
    }
    SinceClock clock = g_str_equal(words[0], "since-nanos")    ? SINCE_NANOS
                       : g_str_equal(words[0], "since-millis") ? SINCE_MILLIS
                                                               : SINCE_UNKNOWN;
    if (!clock || !words[1] || place->since_clock)
        return fail(error, ERROR_REFUSED,
                    "after the paths may come only within METHOD, since-nanos PATH or since-millis "
                    "PATH, and under [http-server] client PATH, each once");
    place->since_clock = clock;
    return parse_path(words[1], &place->since, error);
}

gboolean text_place_parse(const char *line, TextKind kind, TextPlace *place, GError **error) {
    g_auto(GStrv) words = g_regex_split_simple("[ \t]+", line, G_REGEX_RAW, 0);
    guint count = g_strv_length(words), needed = kind == TEXT_SQL ? 2 : 3;
    *place = (TextPlace){.kind = kind};
    if (count < needed)
        return fail(error, ERROR_REFUSED, "expected %s",
                    kind == TEXT_SQL ? "a method and the path to its SQL, such as "
                                       "com.acme.Database.query arg1"
                                     : "a method and the paths to its HTTP method and its URL, "
                                       "such as com.acme.Server.handle arg1.method arg1.url");
    gboolean is_sound = parse_method(words[0], place->method, error) &&
                        (kind == TEXT_SQL || parse_path(words[1], &place->verb, error)) &&
                        parse_path(words[needed - 1], &place->text, error);
    for (guint i = needed; is_sound && i < count; i += 2)
        is_sound = parse_condition(words + i, place, error);
    return is_sound;
}
