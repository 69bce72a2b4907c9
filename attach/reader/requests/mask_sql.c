/* Keeps words and operators, and nothing else. Each function that takes a token gives where the
 * next one starts, or NULL if the database might read the text in another way. */
#include "attach/reader/requests/mask.h"

/* Values in these are always literals. */
#define WHOLE_STATEMENTS                                                                           \
    "select insert update delete with merge upsert replace call values lock truncate commit "      \
    "rollback begin"
/* These can hold a value without quotes, such as a password, so only their first word is kept. */
#define OTHER_STATEMENTS                                                                           \
    "alter analyze backup check checkpoint close cluster comment copy create deallocate declare "  \
    "describe discard do drop end exec execute explain fetch flush grant kill listen load notify " \
    "optimize prepare refresh reindex release rename repair reset revoke runscript savepoint "     \
    "script set show start table unlock use vacuum xa"

#define BACKSLASH "'\\'"

enum { UUID_LENGTH = 36 };

typedef struct {
    GString *out;
    Dialect dialect;
    bool is_cut;
    bool expects_verb, is_shortened;
} Masker;

Dialect mask_dialect_of(const char *method) {
    if (g_str_has_prefix(method, "com.mysql.") || g_str_has_prefix(method, "org.mariadb."))
        return DIALECT_MYSQL;
    if (g_str_has_prefix(method, "org.postgresql."))
        return DIALECT_POSTGRESQL;
    return g_str_has_prefix(method, "org.h2.") ? DIALECT_H2 : DIALECT_UNKNOWN;
}

static bool is_standard(const Masker *masker) {
    return masker->dialect == DIALECT_POSTGRESQL || masker->dialect == DIALECT_H2;
}

static const char *end_of_word(const char *at) {
    while (g_ascii_isalnum(*at) || *at == '_' ||
           (*at & 0x80 && g_unichar_isalpha(g_utf8_get_char_validated(at, -1))))
        at = g_utf8_next_char(at);
    return at;
}

/* For a string or a comment that does not end. */
static const char *end_of_text(const Masker *masker, const char *at) {
    return masker->is_cut ? at + strlen(at) : NULL;
}

static const char *add_placeholder(Masker *masker, const char *next) {
    g_string_append_c(masker->out, '?');
    return next;
}

/* Whether a backslash escapes is a setting of PostgreSQL and MySQL. It matters only before a quote.
 */
static const char *skip_quoted(const Masker *masker, const char *at, bool surely_escapes) {
    char quote = *at++;
    for (; *at; at++) {
        if (*at == '\\' && masker->dialect != DIALECT_H2 && at[1]) {
            if (*++at == quote && !surely_escapes)
                return NULL;
        } else if (*at == quote && *++at != quote) {
            /* A word there is the rest of a value whose quote was not escaped, as in 'O'Brien'. */
            return end_of_word(at) == at ? at : NULL;
        }
    }
    return end_of_text(masker, at);
}

/* Double quotes make a string in MySQL, and a name in the others. */
static const char *add_quoted_name(Masker *masker, const char *at) {
    const char *end = skip_quoted(masker, at, false);
    bool is_name = *at == '"' ? is_standard(masker)
                              : masker->dialect == DIALECT_MYSQL || masker->dialect == DIALECT_H2;
    if (!end || !is_name || end[-1] != *at || end_of_word(at + 1) != end - 1 ||
        g_ascii_isdigit(at[1]))
        return add_placeholder(masker, end);
    g_string_append_len(masker->out, at, end - at);
    return end;
}

static const char *skip_number(const char *at) {
    while (end_of_word(at) != at || *at == '.')
        at = MAX(end_of_word(at), at + 1);
    return at;
}

static const char *add_dollar(Masker *masker, const char *at) {
    if (g_ascii_isdigit(at[1]))
        return add_placeholder(masker, skip_number(at + 1));
    const char *last = end_of_word(at + 1);
    if (*last != '$' || !is_standard(masker) || (masker->dialect == DIALECT_H2 && last != at + 1))
        return *last ? NULL : end_of_text(masker, at);
    g_autofree char *tag = g_strndup(at, last + 1 - at);
    const char *end = strstr(last + 1, tag);
    return add_placeholder(masker, end ? end + strlen(tag) : end_of_text(masker, at));
}

static const char *add_verb(Masker *masker, const char *at, const char *end) {
    masker->expects_verb = false;
    masker->is_shortened = mask_is_among(at, end - at, OTHER_STATEMENTS);
    g_string_append_len(masker->out, at, end - at);
    return masker->is_shortened || mask_is_among(at, end - at, WHOLE_STATEMENTS) ? end : NULL;
}

/* Spring Data writes LIKE ? ESCAPE '\'. That string has one character, so it must end there. */
static const char *add_escape(Masker *masker, const char *at) {
    const char *string = at + strspn(at, " ");
    if (!g_str_has_prefix(string, BACKSLASH) || string[strlen(BACKSLASH)] == '\'')
        return at;
    g_string_append_c(masker->out, ' ');
    return add_placeholder(masker, string + strlen(BACKSLASH));
}

static const char *add_word(Masker *masker, const char *at) {
    const char *end = end_of_word(at);
    size_t length = end - at;
    if (masker->expects_verb)
        return add_verb(masker, at, end);
    /* As in v$session. A second one might begin a dollar quote. */
    if (*end == '$' && *(end = end_of_word(end + 1)) == '$')
        return NULL;
    if (*end == '\'' && mask_is_among(at, length, "q nq")) /* Oracle's own quotes */
        return NULL;
    if (*end == '\'' && (length == 1 || *at == '_')) {
        bool escapes = masker->dialect == DIALECT_POSTGRESQL && g_ascii_tolower(*at) == 'e';
        return add_placeholder(masker, skip_quoted(masker, end, escapes));
    }
    if (mask_is_among(at, end - at, "true false"))
        return add_placeholder(masker, end);
    g_string_append_len(masker->out, at, end - at);
    return mask_is_among(at, end - at, "escape") ? add_escape(masker, end) : end;
}

/* PostgreSQL and H2 nest them. MySQL does not, and runs those that begin with ! or +. */
static const char *skip_block_comment(const Masker *masker, const char *at) {
    bool may_be_code = !is_standard(masker) && at[2] && strchr("!+M", at[2]);
    at += 2;
    for (int depth = 1; *at; at++) {
        if (at[0] == '*' && at[1] == '/') {
            at++;
            if (!--depth)
                return at + 1;
        } else if (at[0] == '/' && at[1] == '*') {
            if (!is_standard(masker))
                return NULL;
            at++;
            depth++;
        } else if (may_be_code && strchr("'\"`#", *at)) {
            return NULL;
        }
    }
    return end_of_text(masker, at);
}

/* Databases disagree on whether a carriage return alone ends it. */
static const char *skip_line_comment(const char *at) {
    at += strcspn(at, "\r\n");
    return *at == '\r' && at[1] != '\n' ? NULL : at;
}

/* Gives `at` if there is no space or comment. */
static const char *skip_space(const Masker *masker, const char *at) {
    Dialect dialect = masker->dialect;
    if (g_str_has_prefix(at, "/*"))
        return skip_block_comment(masker, at);
    if (g_str_has_prefix(at, "--"))
        return is_standard(masker) || g_ascii_isspace(at[2]) ? skip_line_comment(at) : NULL;
    if (g_str_has_prefix(at, "//"))
        return dialect == DIALECT_H2 ? skip_line_comment(at) : NULL;
    if (*at == '#' && dialect != DIALECT_POSTGRESQL)
        return dialect == DIALECT_MYSQL ? skip_line_comment(at) : NULL;
    return g_ascii_isspace(*at) ? at + 1 : at;
}

static gsize before_spaces(const GString *out, gsize end) {
    return end && out->str[end - 1] == ' ' ? end - 1 : end;
}

/* So that the length of a list after IN, or the number of rows, makes no new statement. */
static void fold_list(GString *out) {
    const char *list = strrchr(out->str, '(');
    if (!list || !strchr(list, '?') || strlen(list) != strspn(list + 1, "?, -") + 2)
        return;
    gsize start = list - out->str, length = out->len - start, before = before_spaces(out, start);
    if (before >= 3 && g_ascii_strncasecmp(out->str + before - 3, " in", 3) == 0)
        g_string_append(g_string_truncate(out, start), "(?)");
    else if (before > length && out->str[before - 1] == ',' &&
             memcmp(out->str + before - 1 - length, list, length) == 0)
        g_string_truncate(out, before - 1);
}

static const char *add_operator(Masker *masker, const char *at) {
    /* A statement may begin as "(SELECT" or as "{? = call". */
    if (!strchr(masker->expects_verb ? "({?=" : "(),.*=<>!+-/%|&:@[]{}~^#?;", *at))
        return NULL;
    g_string_append_c(masker->out, *at);
    masker->expects_verb |= *at == ';';
    if (*at == ')')
        fold_list(masker->out);
    return at + 1;
}

/* Cassandra writes one without quotes. */
static bool is_uuid(const char *at) {
    char text[UUID_LENGTH + 1] = "";
    memcpy(text, at, strnlen(at, UUID_LENGTH));
    return g_uuid_string_is_valid(text);
}

static const char *add_token(Masker *masker, const char *at) {
    const char *next = skip_space(masker, at);
    if (next != at) {
        if (masker->out->len && masker->out->str[masker->out->len - 1] != ' ')
            g_string_append_c(masker->out, ' ');
        return next;
    }
    if (!masker->expects_verb && is_uuid(at))
        return add_placeholder(masker, at + UUID_LENGTH);
    if (end_of_word(at) != at && !g_ascii_isdigit(*at))
        return add_word(masker, at);
    if (masker->expects_verb)
        return add_operator(masker, at);
    if (*at == '\'')
        return add_placeholder(masker, skip_quoted(masker, at, false));
    if (*at == '"' || *at == '`')
        return add_quoted_name(masker, at);
    if (g_ascii_isdigit(*at))
        return add_placeholder(masker, skip_number(at));
    /* In SQL Server, brackets are quotes. */
    if (*at == '[' && masker->dialect != DIALECT_POSTGRESQL && at[strcspn(at, "]'\"")] != ']')
        return NULL;
    return *at == '$' ? add_dollar(masker, at) : add_operator(masker, at);
}

char *mask_sql(const char *sql, bool is_cut, Dialect dialect) {
    g_autoptr(GString) out = g_string_new(NULL);
    Masker masker = {out, dialect, is_cut, .expects_verb = true};
    bool has_verb = false;
    while (sql && *sql && !masker.is_shortened && out->len <= MASKED_SQL_BYTES) {
        sql = add_token(&masker, sql);
        has_verb |= !masker.expects_verb;
    }
    if (!sql || !has_verb)
        return NULL;
    is_cut |= *sql || out->len > MASKED_SQL_BYTES;
    if (out->len > MASKED_SQL_BYTES)
        *g_utf8_find_prev_char(out->str, out->str + MASKED_SQL_BYTES + 1) = '\0';
    return g_strconcat(g_strchomp(out->str), is_cut ? " ..." : "", NULL);
}
