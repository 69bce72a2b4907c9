#include "query/profile/hotspots.h"

#include <math.h>

#include "query/profile/tree.h"
#include "query/selection/parameters.h"

enum { MOST_BACKTRACES = 100 };

typedef enum { SORT_SELF, SORT_TOTAL, SORT_CHANGE } Sort;
static const char *const SORT_NAMES[] = {"self", "total", "change", NULL};

typedef struct {
    const Name *name; /* NULL while nothing has been counted */
    TraceTotals totals;
    guint64 counted; /* the number of the latest trace, so that recursion counts once */
    double rank;
    GArray *on_top; /* of Trace, where backtraces are wanted */
} Hotspot;

typedef struct {
    GArray *spots;       /* of Hotspot, by name */
    GArray *line_values; /* of double, by location */
} Tally;

struct Hotspots {
    int sort; /* a Sort, or -1 for the default */
    gint64 limit, backtraces;
    const char *method, *search;
    Tally all, callers, callees;
    guint64 traces; /* counted so far */
};

static void clear_spot(gpointer spot) {
    g_clear_pointer(&((Hotspot *)spot)->on_top, g_array_unref);
}

static Tally tally_new(void) {
    Tally tally = {g_array_new(FALSE, TRUE, sizeof(Hotspot)),
                   g_array_new(FALSE, TRUE, sizeof(double))};
    g_array_set_clear_func(tally.spots, clear_spot);
    return tally;
}

static void tally_grow(Tally *tally, const Locations *locations) {
    g_array_set_size(tally->spots, locations_name_count(locations));
    g_array_set_size(tally->line_values, locations_count(locations));
}

static void tally_clear(Tally *tally) {
    g_array_unref(tally->spots);
    g_array_unref(tally->line_values);
}

Hotspots *hotspots_new(GHashTable *parameters, gint64 default_limit, GError **error) {
    g_autoptr(Hotspots) hotspots = g_new(Hotspots, 1);
    *hotspots = (Hotspots){.sort = -1,
                           .limit = default_limit,
                           .method = parameter_text(parameters, "method"),
                           .search = parameter_text(parameters, "search"),
                           .all = tally_new(),
                           .callers = tally_new(),
                           .callees = tally_new()};
    if (!parameter_choice(parameters, "sort", SORT_NAMES, &hotspots->sort, error) ||
        !parameter_int(parameters, "limit", 1, MOST_ROWS, &hotspots->limit, error) ||
        !parameter_int(parameters, "backtraces", 0, MOST_BACKTRACES, &hotspots->backtraces, error))
        return NULL;
    return g_steal_pointer(&hotspots);
}

void hotspots_free(Hotspots *hotspots) {
    tally_clear(&hotspots->all);
    tally_clear(&hotspots->callers);
    tally_clear(&hotspots->callees);
    g_free(hotspots);
}

/* Counting */

/* Count a trace from its innermost frame outward, so that a call on top is the one counted. */
static Hotspot *count_frame(const Profile *profile, Tally *tally, const Trace *trace,
                            guint64 number, guint depth, gboolean is_self) {
    const Location *location = trace->locations[depth];
    const Name *name = profile_name(profile, location);
    Hotspot *spot = &g_array_index(tally->spots, Hotspot, name->index);
    if (spot->counted != number)
        trace_totals_add(&spot->totals, trace, location,
                         &g_array_index(tally->line_values, double, location->index), is_self);
    spot->name = name;
    spot->counted = number;
    return spot;
}

/* In either list, self time is that of the called one. */
static void count_neighbours(const Profile *profile, Hotspots *hotspots, const Trace *trace) {
    for (guint called = trace->depth - 1; called > 0; called--) {
        gboolean is_self = called == trace->depth - 1;
        if (g_str_equal(profile_name(profile, trace->locations[called])->text, hotspots->method))
            count_frame(profile, &hotspots->callers, trace, hotspots->traces, called - 1, is_self);
        if (g_str_equal(profile_name(profile, trace->locations[called - 1])->text,
                        hotspots->method))
            count_frame(profile, &hotspots->callees, trace, hotspots->traces, called, is_self);
    }
}

static void count_traces(const Profile *profile, gpointer data) {
    Hotspots *hotspots = data;
    Tally *all = &hotspots->all;
    tally_grow(all, profile->locations);
    if (hotspots->method) {
        tally_grow(&hotspots->callers, profile->locations);
        tally_grow(&hotspots->callees, profile->locations);
    }
    for (guint i = 0; i < profile->traces->len; i++) {
        Trace *trace = profile_trace(profile, i);
        guint64 number = ++hotspots->traces;
        Hotspot *top = count_frame(profile, all, trace, number, trace->depth - 1, TRUE);
        for (guint depth = trace->depth - 1; depth-- > 0;)
            count_frame(profile, all, trace, number, depth, FALSE);
        if (hotspots->method)
            count_neighbours(profile, hotspots, trace);
        if (!hotspots->backtraces || trace->side != SIDE_SELECTION)
            continue;
        if (!top->on_top)
            top->on_top = g_array_new(FALSE, FALSE, sizeof(Trace));
        g_array_append_vals(top->on_top, trace, 1);
    }
}

/* Backtraces need the traces themselves. */
TraceCounter hotspots_counter(Hotspots *hotspots) {
    return (TraceCounter){hotspots->backtraces ? NULL : count_traces, hotspots};
}

/* Ranking */

static int higher_first(gconstpointer left, gconstpointer right) {
    const Hotspot *a = *(Hotspot *const *)left, *b = *(Hotspot *const *)right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    gint64 difference = b->totals.total[SIDE_SELECTION] - a->totals.total[SIDE_SELECTION];
    if (difference)
        return difference > 0 ? 1 : -1;
    return strcmp(a->name->text, b->name->text);
}

/* `wanted` is by name, and NULL for all. */
static GPtrArray *rank(const Profile *profile, GArray *spots, Sort sort, const gboolean *wanted) {
    GPtrArray *ranking = g_ptr_array_new();
    for (guint i = 0; i < spots->len; i++) {
        Hotspot *spot = &g_array_index(spots, Hotspot, i);
        if (!spot->name || (wanted && !wanted[i]))
            continue;
        if (sort == SORT_CHANGE)
            spot->rank = fabs(profile_change(profile, spot->totals.self));
        else
            spot->rank = (double)(sort == SORT_SELF ? spot->totals.self
                                                    : spot->totals.total)[SIDE_SELECTION];
        g_ptr_array_add(ranking, spot);
    }
    g_ptr_array_sort(ranking, higher_first);
    return ranking;
}

static json_t *list_neighbours(const Profile *profile, GArray *spots) {
    g_autoptr(GPtrArray) ranking = rank(profile, spots, SORT_TOTAL, NULL);
    json_t *list = json_array();
    for (guint i = 0; i < ranking->len; i++)
        json_array_append_new(
            list, trace_totals_to_json(profile, &((Hotspot *)ranking->pdata[i])->totals));
    return list;
}

/* Backtraces */

static int heavier_trace_first(gconstpointer left, gconstpointer right) {
    const Trace *a = left, *b = right;
    return (a->value < b->value) - (a->value > b->value);
}

static json_t *backtrace_to_json(const Profile *profile, const Trace *trace) {
    json_t *frames = json_array();
    for (guint depth = trace->depth - 1; depth-- > 0;)
        json_array_append_new(frames,
                              json_string(profile_name(profile, trace->locations[depth])->text));
    json_t *object = json_pack("{sI so}", "samples", (json_int_t)trace->samples, "frames", frames);
    profile_set_amount(profile, object, "total", trace->value);
    return object;
}

static json_t *list_backtraces(const Profile *profile, const Hotspot *spot, gint64 limit) {
    json_t *list = json_array();
    if (!spot->on_top)
        return list;
    g_autoptr(GArray) paths = profile_join_equal(profile, spot->on_top);
    g_array_sort(paths, heavier_trace_first);
    for (guint i = 0; i < paths->len && i < limit; i++)
        json_array_append_new(list, backtrace_to_json(profile, &g_array_index(paths, Trace, i)));
    return list;
}

static gboolean *find_exactly(const GArray *spots, const char *text) {
    gboolean *wanted = g_new0(gboolean, spots->len + 1);
    for (guint i = 0; i < spots->len; i++) {
        const Name *name = g_array_index(spots, Hotspot, i).name;
        wanted[i] = name && g_str_equal(name->text, text);
    }
    return wanted;
}

json_t *hotspots_list(Hotspots *hotspots, const Profile *profile) {
    count_traces(profile, hotspots);
    Sort sort = hotspots->sort >= 0         ? hotspots->sort
                : profile_compares(profile) ? SORT_CHANGE
                                            : SORT_SELF;
    const char *method = hotspots->method, *search = hotspots->search;
    GArray *spots = hotspots->all.spots;
    g_autofree gboolean *wanted = NULL;
    if (method || search)
        wanted = method ? find_exactly(spots, method) : profile_search(profile, search);
    g_autoptr(GPtrArray) ranking = rank(profile, spots, sort, wanted);

    json_t *answer = profile_summary(profile);
    json_t *list = json_array();
    json_object_set_new(answer, "count", json_integer(ranking->len));
    json_object_set_new(answer, "hotspots", list);
    for (guint i = 0; i < ranking->len && i < hotspots->limit; i++) {
        const Hotspot *spot = ranking->pdata[i];
        json_t *row = trace_totals_to_json(profile, &spot->totals);
        if (hotspots->backtraces)
            json_object_set_new(row, "backtraces",
                                list_backtraces(profile, spot, hotspots->backtraces));
        json_array_append_new(list, row);
    }
    if (method) {
        json_object_set_new(answer, "callers", list_neighbours(profile, hotspots->callers.spots));
        json_object_set_new(answer, "callees", list_neighbours(profile, hotspots->callees.spots));
    }
    return answer;
}
