#include "parse/logs/pasted_text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static gboolean skip_colour(Span *text) {
    Span rest = *text;
    if (!span_skip(&rest, "\033["))
        return FALSE;
    while (span_starts_with_digit(rest) || span_starts(rest, ";"))
        span_advance(&rest, 1);
    if (!span_skip(&rest, "m"))
        return FALSE;
    *text = rest;
    return TRUE;
}

/* Those at the line's ends, which can be inside a name that spans lines. */
static void drop_colours(Span *line) {
    while (skip_colour(line))
        continue;
    for (const char *escape; span_ends(*line, "m") && (escape = span_find_last(*line, '\033'));) {
        Span tail = span_from(*line, escape);
        if (!skip_colour(&tail) || tail.length)
            break;
        *line = span_between(line->at, escape);
    }
}

/* Code blocks and emphasis of Markdown, Jira and HTML, which may touch the dump's own text. */
static void drop_markup_at_ends(Span *line) {
    static const char *const MARKS[] = {"{code}", "{noformat}", "<pre>", "</pre>",
                                        "<code>", "</code>",    "<br>",  "<br/>",
                                        "<br />", "<b>",        "</b>",  "*"};
    Span text = span_trim(*line);
    if (!text.length || (!strchr("{<*_", *text.at) && !strchr("}>*", span_end(text)[-1])))
        return;
    gsize length = text.length;
    if (span_starts(text, "{code:"))
        span_skip_past(&text, "}");
    if (length > 2 && span_ends(text, "_") && span_skip(&text, "_"))
        text.length -= text.length > 0;
    for (gsize before = 0; before != text.length;) {
        before = text.length;
        for (size_t i = 0; i < G_N_ELEMENTS(MARKS); i++) {
            span_skip(&text, MARKS[i]);
            text.length -= span_ends(text, MARKS[i]) ? strlen(MARKS[i]) : 0;
        }
    }
    if (text.length < length)
        *line = text;
}

/* Gives FALSE if the text does not begin with such a thing. */
static gboolean replace_markup(GString *out, Span *text) {
    static const char *const REPLACEMENTS[][2] = {
        {NO_BREAK_SPACE, " "}, {"&nbsp;", " "}, {"&lt;", "<"},   {"&gt;", ">"}, {"&quot;", "\""},
        {"&amp;", "&"},        {"&#39;", "'"},  {"&#x27;", "'"}, {"**", ""},    {"`", ""},
    };
    if (skip_colour(text))
        return TRUE;
    for (size_t i = 0; i < G_N_ELEMENTS(REPLACEMENTS); i++) {
        if (span_skip(text, REPLACEMENTS[i][0])) {
            g_string_append(out, REPLACEMENTS[i][1]);
            return TRUE;
        }
    }
    if (text->length < 2 || *text->at != '\\' || !text->at[1] ||
        !strchr("<>_$#[]()-.", text->at[1]))
        return FALSE;
    span_advance(text, 1);
    return TRUE;
}

static gboolean may_have_markup(Span line) {
    return span_find(line, "\xc2") || span_find(line, "`") || span_find(line, "*") ||
           span_find(line, "&") || span_find(line, "\\") || span_find(line, "\033");
}

void pasted_text_clean(GString *scratch, Span *line) {
    drop_colours(line);
    drop_markup_at_ends(line);
    if (!may_have_markup(*line))
        return;
    /* A second name, that of a lock's owner, can follow. */
    const char *name = span_find(*line, "\"");
    const char *name_end = name ? span_find(span_from(*line, name + 1), "\"" NO_BREAK_SPACE) : NULL;
    if (name && !name_end)
        name_end = span_find(span_from(*line, name + 1), "\"** ");
    name_end = name_end ? name_end : span_find_last(*line, '"');
    /* A lone quote at the start opens a name that spans lines. */
    if (name && name == name_end && name == span_trim_start(*line).at)
        name_end = span_end(*line);
    g_string_truncate(scratch, 0);
    for (Span rest = *line; rest.length;) {
        gboolean is_in_name = name && rest.at > name && rest.at < name_end;
        if (is_in_name || !replace_markup(scratch, &rest)) {
            g_string_append_c(scratch, *rest.at);
            span_advance(&rest, 1);
        }
    }
    *line = span_of_string(scratch);
}
