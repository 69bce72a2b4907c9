#include "query/selection/selection.h"

#include "query/selection/parameters.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

#define DEFAULT_WINDOW_MS (2 * MINUTE_MS)

/* The parameters that a selection and its baseline each have. */
typedef struct {
    const char *service, *pid, *jvm_id, *from, *to;
} Names;

static const Names OWN = {"service", "pid", "jvm-id", "from", "to"};
static const Names BASELINE = {"baseline-service", "baseline-pid", "baseline-jvm-id",
                               "baseline-from", "baseline-to"};

static gboolean names_jvms(GHashTable *parameters, const Names *names) {
    return parameter_text(parameters, names->service) || parameter_text(parameters, names->pid) ||
           parameter_text(parameters, names->jvm_id);
}

static gboolean names_range(GHashTable *parameters, const Names *names) {
    return parameter_text(parameters, names->from) || parameter_text(parameters, names->to);
}

static gboolean read_jvms(Selection *selection, GHashTable *parameters, const Names *names,
                          GError **error) {
    selection->service = g_strdup(parameter_text(parameters, names->service));
    const char *list = parameter_text(parameters, names->jvm_id);
    if (list) {
        selection->jvm_ids = g_array_new(FALSE, FALSE, sizeof(gint64));
        g_auto(GStrv) words = g_strsplit(list, ",", -1);
        for (char **word = words; *word; word++) {
            gint64 id;
            if (!g_ascii_string_to_signed(g_strstrip(*word), 10, 1, G_MAXINT64, &id, NULL))
                return fail(error, ERROR_USAGE, "%s: \"%s\" is not an id of the jvms view",
                            names->jvm_id, *word);
            g_array_append_val(selection->jvm_ids, id);
        }
    }
    return parameter_int(parameters, names->pid, 1, G_MAXINT, &selection->pid, error);
}

static gboolean read_activities(Selection *selection, const char *list, GError **error) {
    g_auto(GStrv) words = g_strsplit(list ? list : "", ",", -1);
    for (char **word = words; *word; word++) {
        Activity activity;
        if (g_str_equal(g_strstrip(*word), "all"))
            selection->activities = ACTIVITIES_ALL;
        else if (activity_from_name(*word, &activity))
            selection->activities |= ACTIVITY_BIT(activity);
        else
            return fail(error, ERROR_USAGE,
                        "activity: \"%s\" is not one of running, blocked, waiting, network, disk, "
                        "sleeping, idle, all",
                        *word);
    }
    return TRUE;
}

static gboolean read_filters(Selection *selection, GHashTable *parameters, GError **error) {
    selection->pool = g_strdup(parameter_text(parameters, "pool"));
    selection->category = g_strdup(parameter_text(parameters, "category"));
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        selection->facts[fact] = g_strdup(parameter_text(parameters, FACT_NAMES[fact]));
    return parameter_regex(parameters, "thread", 0, &selection->thread, error) &&
           parameter_regex(parameters, "frame", 0, &selection->frame, error) &&
           read_activities(selection, parameter_text(parameters, "activity"), error);
}

static gboolean read_time(GHashTable *parameters, const char *name, gint64 now_ms, gint64 *time_ms,
                          GError **error) {
    const char *text = parameter_text(parameters, name);
    if (!text || parse_time(text, now_ms, time_ms, error))
        return TRUE;
    g_prefix_error(error, "%s: ", name);
    return FALSE;
}

static gboolean read_range(Selection *selection, GHashTable *parameters, const Names *names,
                           gint64 now_ms, GError **error) {
    if (!read_time(parameters, names->from, now_ms, &selection->from_ms, error) ||
        !read_time(parameters, names->to, now_ms, &selection->to_ms, error))
        return FALSE;
    /* At 03:12, "from 03:10 to 03:15" does not mean yesterday's 03:15. */
    gint64 coming_ms = selection->to_ms;
    if (selection->to_ms < selection->from_ms &&
        read_time(parameters, names->to, now_ms + DAY_MS / 2, &coming_ms, NULL) &&
        coming_ms - selection->to_ms > DAY_MS / 2)
        selection->to_ms = coming_ms;
    if (selection->from_ms <= selection->to_ms)
        return TRUE;
    return fail(error, ERROR_USAGE, "%s (%s) is later than %s (%s)", names->from,
                format_time(selection->from_ms).text, names->to,
                format_time(selection->to_ms).text);
}

static gboolean read_window(Selection *selection, GHashTable *parameters, gint64 now_ms,
                            GError **error) {
    if (names_range(parameters, &OWN))
        return fail(error, ERROR_USAGE, "give either from and to, or at and window");
    gint64 window_ms = DEFAULT_WINDOW_MS;
    if (!parameter_duration(parameters, "window", &window_ms, error) ||
        !read_time(parameters, "at", now_ms, &selection->at_ms, error))
        return FALSE;
    gboolean centred = parameter_text(parameters, "at") != NULL;
    gint64 from_ms = centred ? selection->at_ms - window_ms / 2 : now_ms - window_ms;
    selection->from_ms = MAX(from_ms, TIME_EARLIEST);
    selection->to_ms = MIN(from_ms + window_ms, TIME_LATEST);
    return TRUE;
}

static gboolean read_baseline(Selection *selection, GHashTable *parameters, gint64 now_ms,
                              GError **error) {
    gboolean own_jvms = names_jvms(parameters, &BASELINE);
    gboolean own_range = names_range(parameters, &BASELINE);
    if (!own_jvms && !own_range)
        return TRUE;
    Selection *baseline = selection->baseline = selection_new();
    if (!read_jvms(baseline, parameters, own_jvms ? &BASELINE : &OWN, error) ||
        !read_filters(baseline, parameters, error) ||
        !read_range(baseline, parameters, &BASELINE, now_ms, error))
        return FALSE;
    if (own_range) {
        if (!parameter_text(parameters, BASELINE.to) && baseline->from_ms < selection->from_ms)
            baseline->to_ms = selection->from_ms;
    } else if (!baseline->pid && !baseline->jvm_ids) {
        baseline->from_ms = selection->from_ms;
        baseline->to_ms = selection->to_ms;
    }
    return TRUE;
}

Selection *selection_parse(GHashTable *parameters, GError **error) {
    g_autoptr(Selection) selection = selection_new();
    gint64 now_ms = clock_now_ms();
    gboolean windowed = parameter_text(parameters, "at") || parameter_text(parameters, "window");
    if (!read_jvms(selection, parameters, &OWN, error) ||
        !read_filters(selection, parameters, error) ||
        !(windowed ? read_window(selection, parameters, now_ms, error)
                   : read_range(selection, parameters, &OWN, now_ms, error)) ||
        !read_baseline(selection, parameters, now_ms, error))
        return NULL;
    return g_steal_pointer(&selection);
}
