#include "diagnose/rules/rule_file.h"

#include "util/error.h"
#include "util/text.h"

#define SPACES " \t"

typedef struct {
    GArray *rules;
    GStringChunk *strings;
    TextPlaces *places;
    guint most_places;
    gboolean in_section;
    Rule heading; /* what the present section gives each of its rules */
} Reader;

/* Cuts the next word off `*rest`. Gives NULL at the end of the line. */
static char *next_word(char **rest) {
    char *word = *rest + strspn(*rest, SPACES);
    *rest = word + strcspn(word, SPACES);
    if (**rest)
        *(*rest)++ = '\0';
    return *word ? word : NULL;
}

static gboolean find_section(const char *word, Rule *heading) {
    static const char *const NAMES[] = {
        [SECTION_QUEUE] = "queue",
        [SECTION_CATEGORY] = "category",
        [SECTION_DATABASE] = "database",
        [SECTION_JDK] = "jdk",
        [SECTION_LIBRARY] = "library",
        [SECTION_APPLICATION] = "application",
        [SECTION_REQUEST] = "request",
        [SECTION_TASK] = "task",
        [SECTION_RESERVED] = "reserved",
        [SECTION_RESULT] = "result",
        [SECTION_PERIODIC] = "periodic",
        [SECTION_EVENT_LOOP] = "event-loop",
        [SECTION_CALLBACK] = "callback",
        [SECTION_LAUNCHER] = "launcher",
        [SECTION_SQL] = "sql",
        [SECTION_HTTP_SERVER] = "http-server",
        [SECTION_HTTP_CLIENT] = "http-client",
        [SECTION_NO_LIBRARY_RULES] = "no-library-rules",
    };
    for (Section section = 0; section < G_N_ELEMENTS(NAMES); section++) {
        if (g_strcmp0(word, NAMES[section]) == 0) {
            *heading = (Rule){.section = section};
            return TRUE;
        }
    }
    *heading = (Rule){.section = SECTION_ACTIVITY};
    return activity_from_name(word, &heading->activity);
}

static gboolean read_heading(Reader *reader, char *line, GError **error) {
    if (!g_str_has_suffix(line, "]"))
        return fail(error, ERROR_REFUSED, "a section's heading ends with ]");
    line[strlen(line) - 1] = '\0';
    char *rest = line + 1;
    const char *word = next_word(&rest);
    if (!word || !find_section(word, &reader->heading))
        return fail(error, ERROR_REFUSED,
                    "no such section; use an activity such as [idle], [category NAME], or another "
                    "section of jstrata-rules(5)");
    const char *name = g_strstrip(rest);
    Section section = reader->heading.section;
    gboolean needs_name = section == SECTION_CATEGORY || section == SECTION_DATABASE;
    if (needs_name && !*name)
        return fail(error, ERROR_REFUSED, "the section needs a name, as in [%s Billing]", word);
    if (!needs_name && *name)
        return fail(error, ERROR_REFUSED, "[%s] takes no name", word);
    reader->heading.category = needs_name ? g_string_chunk_insert(reader->strings, name) : NULL;
    reader->in_section = section != SECTION_NO_LIBRARY_RULES;
    if (!reader->in_section)
        g_array_append_val(reader->rules, reader->heading);
    return TRUE;
}

/* What could never match is refused, so that a rule does not fail in silence. */
static gboolean read_method(Reader *reader, const char *word, const char **pattern,
                            GError **error) {
    if (*pattern)
        return fail(error, ERROR_REFUSED, "write one pattern a line, and each condition once");
    if (!word || !strpbrk(word, ".*") || strpbrk(word, "()/\\=,;:\"'#|?[]") ||
        g_str_has_suffix(word, "."))
        return fail(error, ERROR_REFUSED,
                    "expected a method such as com.acme.Queue.take, or a pattern such as "
                    "com.acme.*, without arguments, file or quotes");
    *pattern = g_string_chunk_insert(reader->strings, word);
    return TRUE;
}

static gboolean read_place(Reader *reader, const char *line, GError **error) {
    TextPlaces *places = reader->places;
    if (places->count == reader->most_places)
        return fail(error, ERROR_REFUSED,
                    "at most %u rules may be under [sql], [http-server] and [http-client] together",
                    reader->most_places);
    return text_place_parse(line, (TextKind)(reader->heading.section - SECTION_SQL),
                            &places->places[places->count++], error);
}

static gboolean read_rule(Reader *reader, char *rest, GError **error) {
    Rule rule = reader->heading;
    if (!reader->in_section)
        return fail(error, ERROR_REFUSED, "a rule needs a section above it, such as [idle]");
    if (rule.section >= SECTION_SQL && rule.section <= SECTION_HTTP_CLIENT)
        return read_place(reader, rest, error);
    for (const char *word; (word = next_word(&rest));) {
        /* A pool's name may hold spaces, so it is the rest of the line. */
        if (g_str_equal(word, "pool") && *g_strstrip(rest)) {
            rule.pool = g_string_chunk_insert(reader->strings, rest);
            break;
        }
        const char **pattern = g_str_equal(word, "from")     ? &rule.from
                               : g_str_equal(word, "within") ? &rule.within
                                                             : &rule.method;
        if (!read_method(reader, pattern == &rule.method ? word : next_word(&rest), pattern, error))
            return FALSE;
    }
    if (rule.from && !rule.method && !rule.within)
        return fail(error, ERROR_REFUSED, "`from` needs a method before it");
    if (rule.section > SECTION_QUEUE && (rule.from || rule.within || rule.pool))
        return fail(error, ERROR_REFUSED, "only a rule for an activity takes from, within or pool");
    g_array_append_val(reader->rules, rule);
    return TRUE;
}

/* A comment begins the line or is set off by spaces: "GC Thread#*" is a pool. */
static char *without_comment(char *line) {
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || (g_ascii_isspace(mark[-1]) && mark[1] != '*')) {
            *mark = '\0';
            break;
        }
    }
    return g_strstrip(line);
}

gboolean rule_file_parse(const char *name, const char *text, gsize length, GArray *rules,
                         GStringChunk *strings, TextPlaces *places, guint most_places,
                         GError **error) {
    if (!g_utf8_validate_len(text, length, NULL))
        return fail(error, ERROR_REFUSED, "%s is not UTF-8 text; save it as UTF-8", name);
    Reader reader = {
        .rules = rules, .strings = strings, .places = places, .most_places = most_places};
    const char *start = g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
    /* Unless it is raw, GRegex checks the rest of the text again for each line. */
    g_auto(GStrv) lines = g_regex_split_simple("\r\n?|\n", start, G_REGEX_RAW, 0);
    for (guint i = 0; lines[i]; i++) {
        g_autofree char *copy = g_strdup(lines[i]);
        char *line = without_comment(copy);
        if (!*line || (*line == '[' ? read_heading : read_rule)(&reader, line, error))
            continue;
        g_autoptr(GString) shown = g_string_new(NULL);
        text_append_printable(shown, g_strstrip(lines[i]));
        g_prefix_error(error, "%s:%u: %s: ", name, i + 1, shown->str);
        return FALSE;
    }
    return TRUE;
}
