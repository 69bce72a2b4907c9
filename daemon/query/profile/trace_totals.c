#include "query/profile/trace_totals.h"

#include <math.h>

#include "store/format/layout.h"

#define Z_95 1.96
#define NS_PER_MS 1e6

enum { FEW_SAMPLES = 30 };

void trace_totals_add(TraceTotals *totals, const Trace *trace, const Location *location,
                      double *location_value, gboolean is_self) {
    batches_add(&totals->batches[trace->side], &trace->batches);
    totals->total[trace->side] += trace->value;
    totals->samples[trace->side] += trace->samples;
    totals->dump_thread_time[trace->side] += trace->dump_thread_time;
    if (trace->is_folded)
        totals->folded[trace->side] += trace->value;
    if (is_self)
        totals->self[trace->side] += trace->value;
    if (trace->shape.id && trace->side == SIDE_SELECTION)
        totals->activities[trace->shape.activity] += trace->value;
    /* A deploy moves lines, so the baseline's only count where the selection has none. */
    *location_value += (double)trace->value * (trace->side == SIDE_SELECTION ? 1 : 1e-12);
    if (!totals->location || *location_value > totals->location_value) {
        totals->location = location;
        totals->location_value = *location_value;
    }
}

/* Estimates */

static double share_of(const Profile *profile, Side side, gint64 value) {
    gint64 whole = profile->bases[side].total;
    return whole ? (double)value / (double)whole : 0;
}

double trace_totals_weight(const Profile *profile, const TraceTotals *totals) {
    return MAX(share_of(profile, SIDE_SELECTION, totals->total[SIDE_SELECTION]),
               share_of(profile, SIDE_BASELINE, totals->total[SIDE_BASELINE]));
}

/* Half of Wilson's interval, which unlike the textbook one is never zero on few samples. */
static double share_error(double share, const Basis *basis) {
    double samples = MIN(basis->busy_samples, (double)basis->samples);
    if (samples <= 0)
        return 1;
    double spread = Z_95 * Z_95 / samples;
    return sqrt(spread * share * (1 - share) + spread * spread / 4) / (1 + spread);
}

static double rate_of(const Profile *profile, Side side, gint64 value) {
    gint64 jvm_ms = profile->bases[side].coverage.jvm_ms;
    double shown = profile->unit == UNIT_NS ? (double)value / NS_PER_MS : (double)value;
    return jvm_ms ? shown * SECOND_MS / (double)jvm_ms : 0;
}

double profile_change(const Profile *profile, const gint64 amounts[SIDE_COUNT]) {
    return rate_of(profile, SIDE_SELECTION, amounts[SIDE_SELECTION]) -
           rate_of(profile, SIDE_BASELINE, amounts[SIDE_BASELINE]);
}

/* The rate of all traces together in the dumps that show the totals', so that a burst of other work
 * elsewhere makes it no less certain. */
static double rate_in_same_dumps(const Profile *profile, const TraceTotals *totals, Side side) {
    const Basis *basis = &profile->bases[side];
    if (!basis->knows_dump_thread_time)
        return rate_of(profile, side, basis->selected);
    return totals->total[side]
               ? SECOND_MS * totals->dump_thread_time[side] / (double)totals->total[side]
               : 0;
}

static Spread spread_of(const Profile *profile, const TraceTotals *totals, Side side) {
    Spread spread = batches_spread(&totals->batches[side], &profile->bases[side].jvm_ms);
    spread.variance *= (double)SECOND_MS * SECOND_MS;
    return spread;
}

/* How far the two rates may differ by chance if nothing has changed. Captured events come by
 * chance. For dumps it is measured, within two limits. Below is the variance of threads that each
 * move alone. Above is twice that of threads that all move as one: a hang fills few batches, and so
 * would pass for chance however many dumps saw it. */
static double change_error(const Profile *profile, const TraceTotals *totals) {
    double rate = 0, whole = 0, highest = 0, samples = 0, inverse = 0;
    gboolean both_seen = TRUE;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Basis *basis = &profile->bases[side];
        double own_rate = rate_of(profile, side, totals->total[side]);
        highest = MAX(highest, own_rate);
        both_seen &= basis->effective_samples > 0;
        rate += basis->effective_samples * own_rate;
        whole = MAX(whole, rate_in_same_dumps(profile, totals, side));
        samples += basis->effective_samples;
        inverse += 1 / MAX(basis->effective_samples, 1);
    }
    if (!both_seen)
        return highest;
    rate /= samples;
    if (profile->capture)
        return Z_95 * sqrt(rate * whole * inverse);
    const double one_thread = SECOND_MS;
    double as_one = rate * MAX(whole - rate, one_thread) * inverse;
    double alone = as_one / MAX(whole / one_thread, 1);
    return MIN(spread_error(spread_of(profile, totals, SIDE_SELECTION),
                            spread_of(profile, totals, SIDE_BASELINE), alone),
               Z_95 * sqrt(2 * as_one));
}

/* How much of a change folding explains: the lower side's other folded traces may all have had this
 * frame too. */
static double folding_error(const Profile *profile, const TraceTotals *totals, double change) {
    if (g_str_equal(totals->location->method, FOLDED_METHOD))
        return fabs(change);
    Side lower = change > 0 ? SIDE_BASELINE : SIDE_SELECTION;
    return rate_of(profile, lower, profile->bases[lower].folded - totals->folded[lower]);
}

/* JSON */

const char *profile_unit_name(const Profile *profile) {
    static const char *const NAMES[] = {
        [UNIT_MS] = "ms", [UNIT_NS] = "ms", [UNIT_BYTES] = "bytes", [UNIT_COUNT] = "count"};
    return NAMES[profile->unit];
}

void profile_set_amount(const Profile *profile, json_t *object, const char *stem, gint64 value) {
    g_autofree char *key = g_strconcat(stem, "_", profile_unit_name(profile), NULL);
    json_object_set_new(object, key,
                        profile->unit == UNIT_NS ? json_real((double)value / NS_PER_MS)
                                                 : json_integer(value));
}

static json_t *activities_to_json(const gint64 activities[ACTIVITY_COUNT]) {
    json_t *object = json_object();
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        if (activities[activity])
            json_object_set_new(object, activity_name(activity),
                                json_integer(activities[activity]));
    }
    return object;
}

/* A side without dumps or captures has no rate, which is not a rate of 0. */
static void add_comparison(const Profile *profile, const TraceTotals *totals, json_t *object) {
    static const char *const RATES[] = {
        [SIDE_SELECTION] = "rate", [SIDE_BASELINE] = "baseline_rate"};
    profile_set_amount(profile, object, "baseline_total", totals->total[SIDE_BASELINE]);
    profile_set_amount(profile, object, "baseline_self", totals->self[SIDE_BASELINE]);
    json_object_set_new(object, "baseline_samples", json_integer(totals->samples[SIDE_BASELINE]));
    gboolean both_seen = TRUE;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        if (profile->bases[side].coverage.jvm_ms)
            json_object_set_new(object, RATES[side],
                                json_real(rate_of(profile, side, totals->total[side])));
        else
            both_seen = FALSE;
    }
    if (!both_seen)
        return;
    double change = profile_change(profile, totals->total);
    double bound = change_error(profile, totals) + folding_error(profile, totals, change);
    const char *direction = change > 0 ? "more" : "less";
    json_object_update_new(object,
                           json_pack("{sf sf sf ss}", "change", change, "self_change",
                                     profile_change(profile, totals->self), "change_error", bound,
                                     "verdict", fabs(change) <= bound ? "noise" : direction));
}

json_t *trace_totals_to_json(const Profile *profile, const TraceTotals *totals) {
    const Location *location = totals->location;
    json_t *object =
        json_pack("{ss ss? ss? so? sb}", "name", profile_name(profile, location)->text, "method",
                  location->placeholder ? NULL : location->method, "file", location->file, "line",
                  location->line > 0 ? json_integer(location->line) : NULL, "app",
                  profile_is_app(profile, location));
    profile_set_amount(profile, object, "total", totals->total[SIDE_SELECTION]);
    profile_set_amount(profile, object, "self", totals->self[SIDE_SELECTION]);
    double share = share_of(profile, SIDE_SELECTION, totals->total[SIDE_SELECTION]);
    json_object_set_new(object, "samples", json_integer(totals->samples[SIDE_SELECTION]));
    json_object_set_new(object, "share", json_real(share));
    json_object_set_new(object, "share_error",
                        json_real(share_error(share, &profile->bases[SIDE_SELECTION])));
    json_object_set_new(object, "activities", activities_to_json(totals->activities));
    if (profile_compares(profile))
        add_comparison(profile, totals, object);
    return object;
}

static json_t *basis_to_json(const Profile *profile, Side side) {
    const Basis *basis = &profile->bases[side];
    json_t *object =
        json_pack("{sI so sI sI sf sb sb sb}", "samples", (json_int_t)basis->samples, "activities",
                  activities_to_json(basis->activities), "dumps", (json_int_t)basis->coverage.dumps,
                  "jvm_ms", (json_int_t)basis->coverage.jvm_ms, "effective_samples",
                  basis->effective_samples, "coarse", basis->coverage.coarse, "incomplete",
                  basis->coverage.incomplete, "folded", basis->coverage.folded);
    json_object_set_new(object, "memory_share", json_real(basis_memory_share(basis)));
    profile_set_amount(profile, object, "total", basis->total);
    profile_set_amount(profile, object, "selected", basis->selected);
    return object;
}

static void add_notes(const Profile *profile, Side side, GPtrArray *notes) {
    const Basis *basis = &profile->bases[side];
    const char *subject = side == SIDE_BASELINE ? "The baseline" : "The selection";
    const char *samples = profile->capture ? "captured events" : "dumps";
    const char *expiry = coverage_note(&basis->coverage);
    if (expiry)
        g_ptr_array_add(notes,
                        g_strconcat(side == SIDE_BASELINE ? "Baseline: " : "", expiry, NULL));
    const char *folding = coverage_folding_note(&basis->coverage);
    if (folding)
        g_ptr_array_add(notes,
                        g_strconcat(side == SIDE_BASELINE ? "Baseline: " : "", folding, NULL));
    if (basis->effective_samples <= 0 && !basis->selected)
        g_ptr_array_add(notes, g_strdup_printf("%s has no %s.", subject, samples));
    else if (basis->busy_samples < FEW_SAMPLES)
        g_ptr_array_add(notes, g_strdup_printf("%s rests on few %s (in effect %.0f), so its "
                                               "figures are rough.",
                                               subject, samples, basis->busy_samples));
    else if (basis->samples > 0 && basis->samples < FEW_SAMPLES)
        g_ptr_array_add(notes, g_strdup_printf("%s has few samples (%d), so its shares are rough.",
                                               subject, (int)basis->samples));
}

void profile_add_notes(const Profile *profile, GPtrArray *notes) {
    add_notes(profile, SIDE_SELECTION, notes);
    if (profile_compares(profile))
        add_notes(profile, SIDE_BASELINE, notes);
    if (profile_compares(profile) &&
        (profile->bases[SIDE_SELECTION].folded || profile->bases[SIDE_BASELINE].folded))
        g_ptr_array_add(notes, g_strdup("A change that the folding could explain is shown as "
                                        "noise, so a real change can be hidden."));
    if (profile->capture && selection_has_facts(profile->selection))
        g_ptr_array_add(notes, g_strdup("The filters on peer, path, statement and request do not "
                                        "apply to captured events."));
    for (guint i = 0; i < profile->unmatched_steps->len; i++)
        g_ptr_array_add(
            notes,
            g_strdup_printf("%s matches no frame here; a name must be whole, with its package.",
                            (char *)profile->unmatched_steps->pdata[i]));
}

json_t *profile_summary(const Profile *profile) {
    json_t *summary =
        json_pack("{ss ss}", "unit", profile_unit_name(profile), "by", GROUPING_NAMES[profile->by]);
    json_object_update_new(summary, basis_to_json(profile, SIDE_SELECTION));
    if (profile_compares(profile))
        json_object_set_new(summary, "baseline", basis_to_json(profile, SIDE_BASELINE));
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    profile_add_notes(profile, notes);
    json_t *list = json_array();
    for (guint i = 0; i < notes->len; i++)
        json_array_append_new(list, json_string(notes->pdata[i]));
    json_object_set_new(summary, "notes", list);
    return summary;
}
