#include "attach/reader/requests/mask.h"
#include "unit.h"

enum { ROUNDS = 4000, SEED = 17 };

static void check_sql(Dialect dialect, const char *sql, const char *expected) {
    g_autofree char *masked = mask_sql(sql, false, dialect);
    g_assert_cmpstr(masked, ==, expected);
}

static void check_request(const char *target, const char *expected) {
    g_autofree char *masked = mask_request("GET", target);
    g_assert_cmpstr(masked, ==, expected);
}

TEST(masks, literals_go_and_names_stay) {
    check_sql(DIALECT_POSTGRESQL,
              "/* app */ SELECT \"a\".b2\n  FROM größe WHERE c = $1 AND d #> 'x'",
              "SELECT \"a\".b2 FROM größe WHERE c = ? AND d #> ?");
    check_sql(DIALECT_POSTGRESQL, "select 1.5e3, x'1f', E'\\'', U&'a', true, null, a[2]::text",
              "select ?, ?, ?, U&?, ?, null, a[?]::text");
    check_sql(DIALECT_MYSQL, "UPDATE `t` SET a = \"x\", b = _utf8'y', c = 0xff, d = 'C:\\\\' # z",
              "UPDATE `t` SET a = ?, b = ?, c = ?, d = ?");
    check_sql(DIALECT_UNKNOWN, "{? = call f(\"x\", :1)}", "{? = call f(?, :?)}");
    check_sql(DIALECT_H2, "(select 'a\\' from v$session); commit",
              "(select ? from v$session); commit");
}

TEST(masks, a_backslash_may_be_the_escape_of_like) {
    for (Dialect dialect = DIALECT_UNKNOWN; dialect <= DIALECT_H2; dialect++) {
        check_sql(dialect, "select a where b like ? escape '\\' or c like 'x' ESCAPE '\\'",
                  "select a where b like ? escape ? or c like ? ESCAPE ?");
        check_sql(dialect, "select a like ? escape '\\\\', 'x'", "select a like ? escape ?, ?");
    }
    check_sql(DIALECT_MYSQL, "select a like ? escape '\\'', ' word ', '\\''", NULL);
    check_sql(DIALECT_MYSQL, "select escape = '\\' word '", NULL);
}

TEST(masks, a_uuid_without_quotes_is_a_value) {
    check_sql(DIALECT_UNKNOWN,
              "select a-b where c=e7ae5cf3-d358-4d99-b900-f5902fda9bb0"
              " or c=17AE5CF3-D358-4D99-B900-F5902FDA9BB0",
              "select a-b where c=? or c=?");
}

TEST(masks, the_length_of_a_list_makes_no_new_statement) {
    check_sql(DIALECT_H2, "select f(1, 2) where a in (1, -2,?)", "select f(?, ?) where a in (?)");
    check_sql(DIALECT_H2, "insert into t values (1, 'a'), (2, 'b'),(3, 'c')",
              "insert into t values (?, ?)");
}

TEST(masks, other_statements_keep_only_their_first_word) {
    check_sql(DIALECT_UNKNOWN, "ALTER USER a IDENTIFIED BY word", "ALTER ...");
    check_sql(DIALECT_MYSQL, "FLUSH TABLES WITH READ LOCK", "FLUSH ...");
    check_sql(DIALECT_POSTGRESQL, "CHECKPOINT", "CHECKPOINT");
    check_sql(DIALECT_MYSQL, "select 1; set @a = word", "select ?; set ...");
}

TEST(masks, doubtful_text_is_dropped) {
    const char *anywhere[] = {"",           "hunter2",          "Dear John, select one",
                              "(",          "select 'open",     "select 'O'Brien and D'Arcy'",
                              "select /*a", "select q'[a'b']'", "select ‘word’",
                              "select \\a", "select a$b$ c$b$", "select 1 -- a\rb"};
    for (Dialect dialect = DIALECT_UNKNOWN; dialect <= DIALECT_H2; dialect++) {
        for (size_t i = 0; i < G_N_ELEMENTS(anywhere); i++)
            check_sql(dialect, anywhere[i], NULL);
    }
    check_sql(DIALECT_POSTGRESQL, "select 'a\\', ' word ', '\\'", NULL);
    check_sql(DIALECT_MYSQL, "select 1--'\n word --'", NULL);
    check_sql(DIALECT_MYSQL, "select /*! '*/ word /*' */", NULL);
    check_sql(DIALECT_UNKNOWN, "select $$ word $$", NULL);
}

#define PICK(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

/* How a dialect, in one of its modes, writes a string or a comment. */
typedef struct {
    Dialect dialect;
    const char *open, *close;
    const char *escaped_close; /* NULL if there is none */
    bool escapes_backslashes;
} Quoting;

static const Quoting QUOTINGS[] = {
    {DIALECT_POSTGRESQL, "'", "'", "''", false},
    {DIALECT_POSTGRESQL, "'", "'", "\\'", true},
    {DIALECT_POSTGRESQL, "E'", "'", "\\'", true},
    {DIALECT_POSTGRESQL, "U&'", "'", "''", true},
    {DIALECT_POSTGRESQL, "$$", " $$", NULL, false},
    {DIALECT_POSTGRESQL, "$tág$", "$tág$", NULL, false},
    {DIALECT_POSTGRESQL, "/* /* */ ", " */", NULL, false},
    {DIALECT_POSTGRESQL, "--", "\n", NULL, false},
    {DIALECT_MYSQL, "'", "'", "\\'", true},
    {DIALECT_MYSQL, "N'", "'", "''", false},
    {DIALECT_MYSQL, "_utf8mb4'", "'", "''", true},
    {DIALECT_MYSQL, "\"", "\"", "\\\"", true},
    {DIALECT_MYSQL, "\"", "\"", "\"\"", false},
    {DIALECT_MYSQL, "/* ", " */", NULL, false},
    {DIALECT_MYSQL, "#", "\n", NULL, false},
    {DIALECT_MYSQL, "-- ", "\r\n", NULL, false},
    {DIALECT_H2, "'", "'", "''", false},
    {DIALECT_H2, "$$", " $$", NULL, false},
    {DIALECT_H2, "/* /* */ ", " */", NULL, false},
    {DIALECT_H2, "//", "\n", NULL, false},
};

static void append_quoted(GString *sql, const Quoting *quoting, GRand *random) {
    static const char *const PIECES[] = {
        "zq7secret", " zq7secret ", "'",  "\"", "\\", "`",  " $$ ", "-- ",
        "#",         " */ ",        "\n", ";",  "世", ", ", "]",    "\xed\xa0\xbd\xed\xb8\x80"};
    g_string_append(sql, quoting->open);
    for (int left = g_rand_int_range(random, 0, 8); left > 0; left--) {
        const char *piece = PICK(random, PIECES);
        if (*piece == '\\' && quoting->escapes_backslashes)
            piece = "\\\\";
        else if (strstr(piece, quoting->close) || (*piece == '\n' && strchr(quoting->close, '\n')))
            piece = quoting->escaped_close ?: "";
        g_string_append(sql, piece);
    }
    g_string_append(sql, quoting->close);
}

static char *random_statement(GRand *random, Dialect dialect) {
    static const char *const BETWEEN[] = {", ", " = ", "||",        " AND name IN (",
                                          ") ", "\n",  " + 0x77 + "};
    GString *sql = g_string_new("SELECT ");
    for (int left = g_rand_int_range(random, 1, 5); left > 0;) {
        const Quoting *quoting = &PICK(random, QUOTINGS);
        if (quoting->dialect == dialect) {
            append_quoted(sql, quoting, random);
            g_string_append(sql, PICK(random, BETWEEN));
            left--;
        }
    }
    return g_string_free(sql, FALSE);
}

/* Also if the text is cut anywhere, and if a user's rule has found it, so the dialect is unknown.
 */
TEST(masks, no_value_of_a_random_statement_is_left) {
    GRand *random = g_rand_new_with_seed(SEED);
    int kept = 0;
    for (int i = 0; i < ROUNDS; i++) {
        Dialect dialect = DIALECT_POSTGRESQL + i % 3;
        g_autofree char *sql = random_statement(random, dialect);
        g_autofree char *cut = g_strndup(sql, g_rand_int_range(random, 0, (int)strlen(sql)));
        char *masked[] = {mask_sql(sql, false, dialect), mask_sql(cut, true, dialect),
                          mask_sql(sql, false, DIALECT_UNKNOWN),
                          mask_sql(cut, true, DIALECT_UNKNOWN)};
        kept += masked[0] != NULL;
        for (size_t k = 0; k < G_N_ELEMENTS(masked); k++) {
            if (masked[k] && (strpbrk(masked[k], "z7'") || strstr(masked[k], "世")))
                g_error("%s\ngave, in form %zu,\n%s", sql, k, masked[k]);
            g_free(masked[k]);
        }
    }
    g_assert_cmpint(kept, >, ROUNDS / 2);
    g_rand_free(random);
}

TEST(masks, long_text_is_cut_between_characters) {
    g_autoptr(GString) sql = g_string_new("select  ");
    g_autoptr(GString) path = g_string_new(NULL);
    for (int i = 0; i < MASKED_SQL_BYTES; i++) {
        g_string_append(sql, "ö");
        g_string_append(path, "/cart");
    }
    g_autofree char *statement = mask_sql(sql->str, false, DIALECT_H2);
    g_autofree char *request = mask_request("GET", path->str);
    g_assert_true(g_utf8_validate(statement, -1, NULL) && g_str_has_suffix(statement, "ö ..."));
    g_assert_cmpuint(strlen(statement), <=, MASKED_SQL_BYTES + 4);
    g_assert_true(g_str_has_suffix(request, "/cart ..."));
    g_assert_cmpuint(strlen(request), <=, MASKED_REQUEST_BYTES + 4);
}

TEST(masks, paths_keep_their_words) {
    check_request("", "GET /");
    check_request("/api/v2/price-list/getOrderById/_search/index.html?a=b",
                  "GET /api/v2/price-list/getOrderById/_search/index.html");
    check_request("https://me:pw@[::1]:8443/cart/42/#top", "GET /cart/{id}/");
    check_request("/a/john.doe/a@b/a%40b/deadbeefcafe/ABC/jürgen/b;jsessionid=x/y",
                  "GET /a/{id}/{id}/{id}/{id}/{id}/{id}/b");
    check_request("/healthcheck/oauth2/.well-known/v10/v1.0/v1beta1",
                  "GET /healthcheck/oauth2/.well-known/v10/v1.0/v1beta1");
    check_request("/v123/v1.23/v1x/v/john-smith-passport.pdf/ann.jpg",
                  "GET /{id}/{id}/{id}/v/{id}/{id}");
    check_request("http://me:pass/word@host/", NULL);
    check_request("password", NULL);
    g_assert_null(mask_request("hunter2", "/"));
}

TEST(masks, no_random_token_is_left_in_a_url) {
    static const char *const ALPHABETS[] = {
        "0123456789", "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz",
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"};
    static const char *const FORMS[][2] = {
        {"/reset/", ""},          {"/files/", ".pdf"},     {"/cart;jsessionid=", "/a"},
        {"/cart?key=/", ""},      {"/cart#/", ""},         {"http://me:", "@host:80/cart"},
        {"/to/", "@example.org"}, {"//me:", "@host/cart"}, {"https://", ".example.org/"}};
    GRand *random = g_rand_new_with_seed(SEED);
    for (int i = 0; i < ROUNDS; i++) {
        const char *alphabet = PICK(random, ALPHABETS), *const *form = PICK(random, FORMS);
        char token[41] = "";
        for (int k = 0, length = g_rand_int_range(random, 16, sizeof token); k < length; k++)
            token[k] = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
        g_autofree char *url = g_strconcat(form[0], token, form[1], NULL);
        g_autofree char *masked = mask_request("POST", url);
        token[8] = '\0';
        if (!masked || strstr(masked, token))
            g_error("%s gave %s", url, masked);
    }
    g_rand_free(random);
}
