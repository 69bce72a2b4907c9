#include "parse/logs/timestamp.h"

#include "util/clock.h"

#include <curl/curl.h>

enum { LONGEST_DATE_LINE = 80 };

/* In the pattern 9 is any digit, and _ is a space or a T. */
static gboolean skip_like(Span *text, const char *pattern) {
    gsize length = strlen(pattern);
    if (text->length < length)
        return FALSE;
    for (gsize i = 0; i < length; i++) {
        char c = text->at[i];
        if (pattern[i] == '9'   ? !g_ascii_isdigit(c)
            : pattern[i] == '_' ? c != ' ' && c != 'T'
                                : c != pattern[i])
            return FALSE;
    }
    span_advance(text, length);
    return TRUE;
}

static Stamp take_iso(Span *text) {
    const char *start = text->at;
    if (!skip_like(text, "9999-99-99_99:99:99"))
        return (Stamp){0};
    if (skip_like(text, ".9") || skip_like(text, ",9"))
        span_take_decimal(text);
    gboolean has_zone = skip_like(text, "Z") || skip_like(text, "+99:99") ||
                        skip_like(text, "-99:99") || skip_like(text, "+9999") ||
                        skip_like(text, "-9999");
    g_autofree char *iso = g_strndup(start, text->at - start);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(iso, utc);
    if (!time)
        return (Stamp){0};
    return (Stamp){.kind = has_zone ? STAMP_ZONED : STAMP_LOCAL,
                   .ms = g_date_time_to_unix(time) * SECOND_MS +
                         g_date_time_get_microsecond(time) / 1000};
}

Stamp stamp_find(Span text, Span *where) {
    for (; text.length; span_advance(&text, 1)) {
        Span rest = text;
        Stamp stamp = take_iso(&rest);
        if (stamp.kind && where)
            *where = span_between(text.at, rest.at);
        if (stamp.kind)
            return stamp;
    }
    return (Stamp){0};
}

Stamp stamp_find_time_of_day(Span text) {
    for (; text.length; span_advance(&text, 1)) {
        if (!skip_like(&(Span){text.at, text.length}, "99:99:99"))
            continue;
        g_autofree char *iso = g_strdup_printf("1970-01-01 %.8s", text.at);
        Stamp stamp = stamp_find(span_of(iso), NULL);
        stamp.lacks_date = stamp.kind != STAMP_NONE;
        return stamp;
    }
    return (Stamp){0};
}

/* `zone` is an offset such as +08, -0330 or GMT+08:00, or else an abbreviation. */
static Stamp with_worded_zone(gint64 local_ms, const char *zone) {
    const char *offset = strpbrk(zone, "+-");
    if (offset) {
        g_autoptr(GTimeZone) fixed = g_time_zone_new_identifier(offset);
        return fixed ? (Stamp){.kind = STAMP_ZONED,
                               .ms = local_ms - g_time_zone_get_offset(fixed, 0) * SECOND_MS}
                     : (Stamp){0};
    }
    Stamp stamp = {.kind = STAMP_LOCAL, .ms = local_ms};
    g_strlcpy(stamp.zone_name, zone, sizeof stamp.zone_name);
    return stamp;
}

/* "Wed, 15 Sep 2021 01:03:52 GMT", "Wed Sep 15 03:03:52 PM CEST 2021" and the like. */
static Stamp parse_worded(Span line) {
    enum { DAY = 1, HOUR, MINUTE_AND_SECOND, HALF, ZONE, YEAR };
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern,
                          g_regex_new("^(\\w{3,9},?(?: +\\w+){2,3} +)(\\d\\d?)((?::\\d\\d){1,2}) +"
                                      "(?:([AP])M +)?+([A-Z]{3,5}|ChST|(?:GMT)?[-+][\\d:]+)"
                                      "( +\\d{4}|)$",
                                      G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(pattern, line.at, (gssize)line.length, 0, 0, &match, NULL))
        return (Stamp){0};
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    int hour = (int)g_ascii_strtoll(parts[HOUR], NULL, 10);
    if (*parts[HALF])
        hour = hour % 12 + (*parts[HALF] == 'P' ? 12 : 0);
    g_autofree char *digits =
        g_strdup_printf("%s%02d%s%s", parts[DAY], hour, parts[MINUTE_AND_SECOND], parts[YEAR]);
    time_t seconds = curl_getdate(digits, NULL);
    Stamp stamp = seconds < 0 ? (Stamp){0} : with_worded_zone(seconds * SECOND_MS, parts[ZONE]);
    stamp.lacks_seconds = strlen(parts[MINUTE_AND_SECOND]) == strlen(":59");
    return stamp;
}

static gboolean is_decoration(char c) {
    return c && strchr(" \t=-#*[]", c);
}

Stamp stamp_of_line(Span line) {
    if (line.length > LONGEST_DATE_LINE)
        return (Stamp){0};
    while (line.length && is_decoration(*line.at))
        span_advance(&line, 1);
    while (line.length && is_decoration(span_end(line)[-1]))
        line.length--;
    if (!span_skip(&line, "Date: "))
        span_skip(&line, "date: ");
    Span rest = line;
    Stamp stamp = take_iso(&rest);
    if (stamp.kind)
        return rest.length ? (Stamp){0} : stamp;
    return parse_worded(line);
}

static gint64 read_as(GTimeZone *zone, GTimeType type, gint64 local_ms) {
    gint64 seconds = clock_floor(local_ms, SECOND_MS) / SECOND_MS;
    int interval = g_time_zone_adjust_time(zone, type, &seconds);
    return (seconds - g_time_zone_get_offset(zone, interval)) * SECOND_MS + local_ms -
           clock_floor(local_ms, SECOND_MS);
}

/* Not CST, which is Chicago's and Shanghai's, nor IST, which is Kolkata's and Dublin's. */
static const struct {
    const char *name;
    int hours;
} USUAL_ZONES[] = {{"UTC", 0},   {"GMT", 0},   {"WET", 0},  {"WEST", 1}, {"BST", 1},  {"CET", 1},
                   {"CEST", 2},  {"EET", 2},   {"EEST", 3}, {"MSK", 3},  {"JST", 9},  {"KST", 9},
                   {"AEST", 10}, {"AEDT", 11}, {"EDT", -4}, {"EST", -5}, {"CDT", -5}, {"MDT", -6},
                   {"MST", -7},  {"PDT", -7},  {"PST", -8}};

Stamp stamp_with_named_zone(Stamp stamp, GTimeZone *zone) {
    if (!*stamp.zone_name)
        return stamp;
    for (GTimeType type = G_TIME_TYPE_STANDARD; type <= G_TIME_TYPE_DAYLIGHT; type++) {
        int interval = g_time_zone_find_interval(zone, type, stamp.ms / SECOND_MS);
        if (interval >= 0 &&
            g_str_equal(g_time_zone_get_abbreviation(zone, interval), stamp.zone_name))
            return (Stamp){.kind = STAMP_ZONED, .ms = read_as(zone, type, stamp.ms)};
    }
    for (size_t i = 0; i < G_N_ELEMENTS(USUAL_ZONES); i++) {
        if (g_str_equal(USUAL_ZONES[i].name, stamp.zone_name))
            return (Stamp){.kind = STAMP_ZONED, .ms = stamp.ms - USUAL_ZONES[i].hours * HOUR_MS};
    }
    return stamp;
}

gint64 stamp_to_ms(Stamp stamp, GTimeZone *zone, gint64 previous_ms) {
    if (stamp.kind == STAMP_ZONED)
        return stamp.ms;
    gint64 daylight = read_as(zone, G_TIME_TYPE_DAYLIGHT, stamp.ms);
    gint64 standard = read_as(zone, G_TIME_TYPE_STANDARD, stamp.ms);
    gint64 first = MIN(daylight, standard), second = MAX(daylight, standard);
    return first < previous_ms && second >= previous_ms ? second : first;
}

Stamp stamp_with_zone_of(Stamp local, Stamp logged) {
    const gint64 step = 15 * MINUTE_MS, delay = 10 * SECOND_MS;
    if (local.kind != STAMP_LOCAL || logged.kind != STAMP_ZONED)
        return local;
    gint64 offset = clock_floor(logged.ms - local.ms, step);
    if (ABS(offset) > 14 * HOUR_MS || logged.ms - local.ms - offset > delay)
        return local;
    return (Stamp){.kind = STAMP_ZONED, .ms = local.ms + offset};
}
