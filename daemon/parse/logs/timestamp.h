/* Times as they are printed in and around dumps. */
#pragma once

#include "util/span.h"

typedef struct {
    enum { STAMP_NONE, STAMP_LOCAL, STAMP_ZONED } kind;
    gint64 ms;         /* of a local one: what its digits would mean in UTC */
    char zone_name[8]; /* of a local one: the abbreviation that date(1) printed, or empty */
    gboolean lacks_seconds;
    gboolean lacks_date; /* `ms` is then since midnight */
} Stamp;

/* The first ISO 8601 time in the text. `where`, if not NULL, becomes its place. */
Stamp stamp_find(Span text, Span *where);

/* The first HH:MM:SS in the text. */
Stamp stamp_find_time_of_day(Span text);

/* A line that is nothing but a time: ISO 8601, what date(1) prints, or HTTP's Date header. */
Stamp stamp_of_line(Span line);

/* Makes it zoned if `zone` uses its zone_name, or that has one usual meaning. */
Stamp stamp_with_named_zone(Stamp stamp, GTimeZone *zone);

/* Where the clocks go back a local time happens twice: this is the first, unless that would be
 * before `previous_ms`. */
gint64 stamp_to_ms(Stamp stamp, GTimeZone *zone, gint64 previous_ms);

/* A local time with its zone, if `logged` is the same moment in a known zone. */
Stamp stamp_with_zone_of(Stamp local, Stamp logged);
