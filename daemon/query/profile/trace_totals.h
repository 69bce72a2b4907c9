/* What some of a profile's traces add up to, how sure that is, and how it is told in JSON. */
#pragma once

#include "query/profile/profile.h"
#include "util/json.h"

typedef struct {
    gint64 total[SIDE_COUNT], self[SIDE_COUNT], samples[SIDE_COUNT];
    gint64 folded[SIDE_COUNT]; /* the part of `total` that is in folded traces */
    double dump_thread_time[SIDE_COUNT];
    Batches batches[SIDE_COUNT];
    gint64 activities[ACTIVITY_COUNT]; /* of the selection's total */
    const Location *location;          /* the line with the most time */
    double location_value;
} TraceTotals;

/* `location` is the trace's frame that is being counted. `location_value` is a sum that the caller
 * keeps for that location in these totals, starting at 0. */
void trace_totals_add(TraceTotals *totals, const Trace *trace, const Location *location,
                      double *location_value, gboolean is_self);

/* Its part of the whole, on the side where that is greater. */
double trace_totals_weight(const Profile *profile, const TraceTotals *totals);

/* The selection's amount per JVM-second less the baseline's. */
double profile_change(const Profile *profile, const gint64 amounts[SIDE_COUNT]);

/* The keys that nodes and hot spots share, as jstrata-api(7) lists them. */
json_t *trace_totals_to_json(const Profile *profile, const TraceTotals *totals);

json_t *profile_summary(const Profile *profile);

/* Adds what the user should know before trusting the figures, as sentences to be freed. */
void profile_add_notes(const Profile *profile, GPtrArray *notes);

/* "ms", "bytes" or "count": the end of each amount's key. */
const char *profile_unit_name(const Profile *profile);

/* Sets the key `stem`, with the unit appended. */
void profile_set_amount(const Profile *profile, json_t *object, const char *stem, gint64 value);
