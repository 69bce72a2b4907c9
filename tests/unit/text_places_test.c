#include "diagnose/rules/rule_file.h"
#include "unit.h"

enum { ROOM = 2 };

/* Gives the error's message, or NULL. */
static char *parse(const char *text, TextPlaces *places) {
    g_autoptr(GArray) rules = g_array_new(FALSE, FALSE, sizeof(Rule));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(64);
    g_autoptr(GError) error = NULL;
    places->count = 0;
    rule_file_parse("rules", text, strlen(text), rules, strings, places, ROOM, &error);
    g_assert_cmpuint(rules->len, ==, 0);
    return error ? g_strdup(error->message) : NULL;
}

TEST(text_places, are_read_as_users_write_them) {
    g_autofree TextPlaces *read = g_new(TextPlaces, 1);
    g_assert_null(parse("[sql]\r\n a.B$C.run\targ15[].sql # why\r\n[http-client]\r\n"
                        "a.B.send this.verb arg2 since-millis this.a.b within a.B.call\r\n",
                        read));
    const TextPlace *sql = &read->places[0], *http = &read->places[1];
    g_assert_true(read->count == 2 && sql->kind == TEXT_SQL && sql->text.argument == 15);
    g_assert_cmpstr(sql->text.fields, ==, "[].sql");
    g_assert_true(http->kind == TEXT_MADE && http->text.argument == 2 && !*http->text.fields);
    g_assert_true(http->since_clock == SINCE_MILLIS && !http->verb.argument);
    g_assert_cmpstr(http->since.fields, ==, "a.b");
    g_assert_cmpstr(http->within, ==, "a.B.call");
}

TEST(text_places, mistakes_are_named) {
    g_autofree char *name = g_strnfill(PLACE_METHOD_BYTES, 'a');
    g_autofree char *long_method = g_strconcat("[sql]\na.", name, " arg1", NULL);
    g_autofree char *long_path = g_strconcat("[sql]\na.b this.", name, NULL);
    const char *const CASES[][2] = {
        {"[sql]\na.B.run", "rules:2: a.B.run: expected a method and the path"},
        {"[http-server]\na.B.run arg1", "its HTTP method and its URL"},
        {"[sql]\na.*.run arg1", "without *"},
        {"[sql]\na.B.run arg0", "arg1 to arg15"},
        {"[sql]\na.B.run arg16", "arg1 to arg15"},
        {"[sql]\na.B.run this.a[].b[]", "at most once"},
        {"[sql]\na.B.run this.getSql()", "expected a path"},
        {"[sql]\na.B.run arg1 since-nanos", "after the paths"},
        {"[sql]\na.B.run arg1 client arg2", "under [http-server]"},
        {"[sql]\na.B.run arg1 arg2", "after the paths"},
        {"[sql]\na.b arg1\na.c arg1\na.d arg1", "at most 2 rules"},
        {long_method, "at most 159 bytes"},
        {long_path, "at most 94 bytes"},
    };
    g_autofree TextPlaces *read = g_new(TextPlaces, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *message = parse(CASES[i][0], read);
        if (!message || !strstr(message, CASES[i][1]))
            g_error("%s\ngave: %s", CASES[i][0], message);
    }
}
