#include "parse/java_names.h"

#include "model/limits.h"
#include "util/span.h"

enum { CUT_NAME_BYTES = 4096 };
enum { REPLACEMENT = 0xfffd, HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00 };

/* Modified UTF-8 writes each half of a UTF-16 pair as three bytes. Gives 0 for anything else. */
static gunichar surrogate_at(Span text, gsize offset) {
    const guchar *bytes = (const guchar *)text.at;
    if (text.length < offset + 3 || bytes[offset] != 0xed || (bytes[offset + 1] & 0xe0) != 0xa0 ||
        (bytes[offset + 2] & 0xc0) != 0x80)
        return 0;
    return 0xd000 | (bytes[offset + 1] & 0x3f) << 6 | (bytes[offset + 2] & 0x3f);
}

static gunichar take_irregular(Span *text) {
    gunichar high = surrogate_at(*text, 0);
    gunichar low = surrogate_at(*text, 3);
    if (high && high < LOW_SURROGATES && low >= LOW_SURROGATES) {
        span_advance(text, 6);
        return 0x10000 + ((high - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
    }
    span_advance(text, high ? 3 : span_starts(*text, "\xc0\x80") ? 2 : 1);
    return REPLACEMENT;
}

void java_text_append(GString *out, const char *bytes, gsize length) {
    Span text = {bytes, length};
    while (text.length) {
        const char *valid_end;
        g_utf8_validate_len(text.at, text.length, &valid_end);
        g_string_append_len(out, text.at, valid_end - text.at);
        text = span_from(text, valid_end);
        if (text.length)
            g_string_append_unichar(out, take_irregular(&text));
    }
}

void java_name_cut(GString *name) {
    if (name->len <= CUT_NAME_BYTES)
        return;
    const char *end = g_utf8_prev_char(name->str + CUT_NAME_BYTES + 1);
    g_string_append(g_string_truncate(name, end - name->str), " [cut]");
}

void java_thread_name_assign(GString *out, const char *bytes, gsize length) {
    java_text_append(g_string_truncate(out, 0), bytes, length);
    if (length > LIMIT_LINE_BYTES)
        java_name_cut(out);
}

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define WORD_CHARACTERS DIGITS "_" G_CSET_a_2_z G_CSET_A_2_Z

/* What the JDK and the common bytecode generators put before a counter or a random word. */
static const struct {
    const char *stem, *separator, *characters;
} NUMBERED[] = {
    {"$$Lambda", "$", DIGITS},
    {"$Proxy", "", DIGITS},
    {"jdk.proxy", "", DIGITS},
    {"GeneratedMethodAccessor", "", DIGITS},
    {"ConstructorAccessor", "", DIGITS},
    {"CGLIB", "$$", HEX_DIGITS},
    {"ByGuice", "$$", HEX_DIGITS},
    {"$HibernateProxy", "$", WORD_CHARACTERS},
    {"$ByteBuddy", "$", WORD_CHARACTERS},
    {"$MockitoMock", "$", WORD_CHARACTERS},
    {"$$_jvst", "", HEX_DIGITS "_"},
    {"$$_javassist", "_", DIGITS},
};

static gboolean ends_a_class_name(char c) {
    return c == '\0' || strchr("./+$", c);
}

static gsize numbering_length(const char *text, const char *separator, const char *characters) {
    if (!g_str_has_prefix(text, separator))
        return 0;
    gsize digits = strspn(text + strlen(separator), characters);
    gsize length = strlen(separator) + digits;
    return digits && ends_a_class_name(text[length]) ? length : 0;
}

/* A hidden class's address or hash follows "/" in dumps, and "+" or "." in recordings. */
static gsize hidden_suffix_length(const char *text) {
    if (*text != '/' && *text != '+' && *text != '.')
        return 0;
    gsize length = numbering_length(text + 1, "0x", HEX_DIGITS "ABCDEF");
    /* No name begins with a digit. OpenJ9 prints the address without 0x, and in capitals. */
    if (!length && g_ascii_isdigit(text[1]))
        length = numbering_length(text + 1, "", HEX_DIGITS "ABCDEF");
    return length ? length + 1 : 0;
}

static gsize numbering_after(Span kept, const char *rest) {
    if (!g_ascii_isxdigit(*rest) && *rest != '$' && *rest != '_')
        return hidden_suffix_length(rest);
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERED); i++) {
        if (span_ends(kept, NUMBERED[i].stem))
            return numbering_length(rest, NUMBERED[i].separator, NUMBERED[i].characters);
    }
    return 0;
}

void java_name_normalise(GString *name) {
    if (!strpbrk(name->str, DIGITS "$"))
        return;
    gsize kept = 0;
    for (const char *rest = name->str; *rest;) {
        gsize numbering = numbering_after((Span){name->str, kept}, rest);
        if (numbering)
            rest += numbering;
        else
            name->str[kept++] = *rest++;
    }
    g_string_truncate(name, kept);
}

gboolean java_class_is_lock(const char *name) {
    return (strstr(name, "Lock$") && g_str_has_suffix(name, "Sync")) ||
           g_str_has_suffix(name, ".StampedLock");
}
