#include "query/profile/profile.h"

#include "query/profile/busy_dumps.h"
#include "query/profile/search.h"
#include "query/profile/traces.h"
#include "query/profile/transforms.h"
#include "query/selection/parameters.h"
#include "util/error.h"

static void clear_trace(gpointer trace) {
    g_free(((Trace *)trace)->locations);
}

static Unit unit_of(CaptureKind kind) {
    const char *unit = capture_kind_unit(kind);
    if (g_str_equal(unit, "ns"))
        return UNIT_NS;
    return g_str_equal(unit, "bytes") ? UNIT_BYTES : UNIT_COUNT;
}

static gboolean read_traces(Profile *profile, GHashTable *parameters, GError **error) {
    const char *capture = parameter_text(parameters, "capture");
    const char *detail = parameter_text(parameters, "detail");
    CaptureKind kind = CAPTURE_CPU;
    if (capture && !capture_kind_from_name(capture, &kind))
        return fail(
            error, ERROR_USAGE,
            "capture: \"%s\" is not one of cpu, allocation, exception, io, lock, method, wall",
            capture);
    if (detail && !capture)
        return fail(error, ERROR_USAGE, "detail picks among captured events, so it needs capture");
    profile->capture = capture ? capture_kind_name(kind) : NULL;
    profile->detail = g_strdup(detail);
    profile->unit = capture ? unit_of(kind) : UNIT_MS;

    /* There are no traces yet: this finds a wrong step before any work is done. */
    if (!transforms_apply(profile, profile->transform, error))
        return FALSE;

    const Selection *selections[] = {profile->selection, profile->selection->baseline};
    g_autoptr(GPtrArray) scans = g_ptr_array_new_with_free_func((GDestroyNotify)scan_free);
    for (Side side = 0; side < SIDE_COUNT && selections[side]; side++) {
        Scan *scan = scan_new(profile->dictionary, selections[side], ACTIVITIES_BUSY, error);
        if (!scan)
            return FALSE;
        g_ptr_array_add(scans, scan);
        if (!(capture ? traces_from_captures(profile, side, scan, kind, detail, error)
                      : traces_from_dumps(profile, side, scan, error)))
            return FALSE;
    }
    transforms_apply(profile, profile->transform, NULL);
    for (Side side = 0; !capture && !profile->has_dropped_traces && side < scans->len; side++)
        busy_dumps_measure(profile, side, scans->pdata[side]);
    return db_ok(dictionary_db(profile->dictionary), error);
}

/* Names every location, and makes neighbours of one class or package one. Recursion stays. */
static void group(Profile *profile) {
    if (profile->by == BY_APP)
        transforms_keep_application(profile);
    for (guint i = 0; i < locations_count(profile->locations); i++)
        location_name(profile->locations, locations_at(profile->locations, i), profile->by);
    for (guint i = 0; i < profile->traces->len; i++) {
        Trace *trace = profile_trace(profile, i);
        profile->bases[trace->side].total += trace->value;
        profile->bases[trace->side].samples += trace->samples;
        if (trace->shape.id)
            profile->bases[trace->side].activities[trace->shape.activity] += trace->value;
        if (trace->shape.taken_by == TAKEN_BY_MEMORY && trace->shape.activity == ACTIVITY_RUNNING)
            profile->bases[trace->side].running_from_memory += trace->value;
        if (profile->by < BY_CLASS)
            continue;
        guint kept = 1;
        for (guint d = 1; d < trace->depth; d++) {
            if (profile_name(profile, trace->locations[d]) !=
                profile_name(profile, trace->locations[kept - 1]))
                trace->locations[kept++] = trace->locations[d];
        }
        trace->depth = kept;
    }
}

void profile_count_and_drop(Profile *profile) {
    transforms_apply(profile, profile->transform, NULL);
    group(profile);
    profile->counter.count(profile, profile->counter.data);
    g_array_set_size(profile->traces, 0);
    profile->has_dropped_traces = TRUE;
}

static Profile *profile_new(Db *db, const Settings *settings, Selection *selection,
                            GHashTable *parameters, Grouping default_by, TraceCounter counter,
                            GError **error) {
    g_autoptr(Profile) profile = g_new0(Profile, 1);
    profile->counter = counter;
    profile->transform = g_strdup(parameter_text(parameters, "transform"));
    profile->selection = selection;
    profile->dictionary = dictionary_new(db);
    profile->locations = locations_new(profile->dictionary);
    profile->services = g_ptr_array_new();
    profile->unmatched_steps = g_ptr_array_new_with_free_func(g_free);
    profile->traces = g_array_new(FALSE, FALSE, sizeof(Trace));
    g_array_set_clear_func(profile->traces, clear_trace);

    int by = default_by;
    if (!parameter_choice(parameters, "by", GROUPING_NAMES, &by, error))
        return NULL;
    profile->by = by;
    profile->rules = rules_load(settings, error);
    if (!profile->rules || !read_traces(profile, parameters, error))
        return NULL;
    group(profile);
    return g_steal_pointer(&profile);
}

Profile *profile_of(Db *db, const Settings *settings, Selection *selection, GHashTable *parameters,
                    Grouping default_by, GError **error) {
    return profile_new(db, settings, selection, parameters, default_by, (TraceCounter){0}, error);
}

Profile *profile_read_counting(Db *db, const Settings *settings, GHashTable *parameters,
                               TraceCounter counter, GError **error) {
    Selection *selection = selection_parse(parameters, error);
    return selection ? profile_new(db, settings, selection, parameters, BY_METHOD, counter, error)
                     : NULL;
}

Profile *profile_read(Db *db, const Settings *settings, GHashTable *parameters, Grouping default_by,
                      GError **error) {
    Selection *selection = selection_parse(parameters, error);
    return selection ? profile_of(db, settings, selection, parameters, default_by, error) : NULL;
}

void profile_free(Profile *profile) {
    g_array_unref(profile->traces);
    g_ptr_array_unref(profile->services);
    g_ptr_array_unref(profile->unmatched_steps);
    locations_free(profile->locations);
    dictionary_free(profile->dictionary);
    g_clear_pointer(&profile->rules, rules_unref);
    selection_free(profile->selection);
    g_free(profile->transform);
    g_free(profile->detail);
    g_free(profile->search);
    g_free(profile);
}

GArray *profile_join_equal(const Profile *profile, const GArray *traces) {
    GArray *joined = g_array_sized_new(FALSE, FALSE, sizeof(Trace), traces->len);
    g_autofree guint64 *ids = g_new0(guint64, traces->len);
    g_autoptr(GHashTable) places = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < traces->len; i++) {
        const Trace *trace = &g_array_index(traces, Trace, i);
        for (guint d = 0; d < trace->depth; d++)
            ids[i] = node_id(ids[i], profile_name(profile, trace->locations[d]));
        gpointer place;
        if (g_hash_table_lookup_extended(places, &ids[i], NULL, &place)) {
            Trace *equal = &g_array_index(joined, Trace, GPOINTER_TO_UINT(place));
            equal->value += trace->value;
            equal->samples += trace->samples;
            equal->dump_thread_time += trace->dump_thread_time;
        } else {
            g_hash_table_insert(places, &ids[i], GUINT_TO_POINTER(joined->len));
            g_array_append_vals(joined, trace, 1);
        }
    }
    return joined;
}

char *profile_title(const Profile *profile) {
    GString *title = g_string_new(NULL);
    for (guint i = 0; i < profile->services->len; i++)
        g_string_append_printf(title, i ? ", %s" : "%s", (char *)profile->services->pdata[i]);
    if (!title->len)
        g_string_append(title, "No samples");
    if (profile->capture)
        g_string_append_printf(title, " (%s capture)", profile->capture);
    return g_string_free(title, FALSE);
}

gboolean profile_is_app(const Profile *profile, const Location *location) {
    if (location->placeholder)
        return FALSE;
    g_autoptr(Frame) frame = frame_new(location->method, location->file, location->line);
    g_autoptr(Stack) stack = stack_new(&frame, 1, FALSE);
    return rules_app_depth(profile->rules, stack, NULL) == 0;
}

gboolean *profile_search(const Profile *profile, const char *typed) {
    g_autofree char *text = search_text(typed);
    gboolean *found = g_new0(gboolean, locations_name_count(profile->locations) + 1);
    for (guint i = 0; i < locations_count(profile->locations); i++) {
        const Location *location = locations_at(profile->locations, i);
        const Name *name = profile_name(profile, location);
        /* A whole method also finds its class or package. */
        found[name->index] |= strcasestr(name->text, text) || strcasestr(name->text, typed) ||
                              (strchr(text, '.') && g_str_has_suffix(location->method, text));
    }
    return found;
}

void profile_keep_matches(Profile *profile, const char *typed) {
    g_autofree gboolean *found = profile_search(profile, typed);
    profile->search = g_strdup(typed);
    for (guint i = profile->traces->len; i-- > 0;) {
        const Trace *trace = profile_trace(profile, i);
        gboolean matches = FALSE;
        for (guint d = 0; d < trace->depth; d++)
            matches |= found[profile_name(profile, trace->locations[d])->index];
        if (!matches)
            g_array_remove_index_fast(profile->traces, i);
    }
}
