#include "query/profile/transforms.h"

#include "util/error.h"

enum { MOST_STEPS = 100 };

typedef struct {
    Profile *profile;
    const char *argument;
    gboolean *marked; /* by location */
    Grouping by;      /* of a subtree, with its id */
    guint64 id;
} Step;

/* Marks: the locations that a step is about. */

static gboolean is_named(const Step *step, Location *location) {
    return location_is_named(step->profile->locations, location, step->argument);
}

static gboolean is_in_package(const Step *step, Location *location) {
    return g_str_has_prefix(location->method, step->argument) &&
           location->method[strlen(step->argument)] == '.';
}

static gboolean is_library(const Step *step, Location *location) {
    return !profile_is_app(step->profile, location);
}

/* Edits: each changes a trace in place, and a depth of 0 removes it. */

static gboolean is_marked(const Step *step, const Location *location) {
    return step->marked[location->index];
}

static guint first_marked(const Step *step, const Trace *trace) {
    guint d = 0;
    while (d < trace->depth && !is_marked(step, trace->locations[d]))
        d++;
    return d;
}

static void cut_callers(Trace *trace, guint count) {
    trace->depth -= count;
    memmove(trace->locations, trace->locations + count, trace->depth * sizeof *trace->locations);
}

static void focus(const Step *step, Trace *trace) {
    cut_callers(trace, first_marked(step, trace));
}

static void keep_callers(const Step *step, Trace *trace) {
    while (trace->depth && !is_marked(step, trace->locations[trace->depth - 1]))
        trace->depth--;
}

static void drop(const Step *step, Trace *trace) {
    if (first_marked(step, trace) < trace->depth)
        trace->depth = 0;
}

static void remove_marked(const Step *step, Trace *trace, const char *if_none_is_left) {
    guint kept = 0;
    for (guint d = 0; d < trace->depth; d++) {
        if (!is_marked(step, trace->locations[d]))
            trace->locations[kept++] = trace->locations[d];
    }
    if (!kept)
        trace->locations[kept++] = locations_placeholder(step->profile->locations, if_none_is_left);
    trace->depth = kept;
}

static void merge(const Step *step, Trace *trace) {
    remove_marked(step, trace, "[no caller]");
}

/* Makes each run of marked locations one: `placeholder`, or else its outermost. */
static void fold_into(const Step *step, Trace *trace, Location *placeholder) {
    guint kept = 0;
    gboolean in_run = FALSE;
    for (guint d = 0; d < trace->depth; d++) {
        gboolean marked = is_marked(step, trace->locations[d]);
        if (!marked || !in_run)
            trace->locations[kept++] = marked && placeholder ? placeholder : trace->locations[d];
        in_run = marked;
    }
    trace->depth = kept;
}

static void fold_package(const Step *step, Trace *trace) {
    if (first_marked(step, trace) == trace->depth)
        return;
    g_autofree char *text = g_strconcat(step->argument, ".*", NULL);
    fold_into(step, trace, locations_placeholder(step->profile->locations, text));
}

static void fold_libraries(const Step *step, Trace *trace) {
    fold_into(step, trace, NULL);
}

static void keep_subtree(const Step *step, Trace *trace) {
    guint64 id = 0;
    const Name *previous = NULL;
    guint d = 0;
    for (; d < trace->depth; d++) {
        const Name *name = location_name(step->profile->locations, trace->locations[d], step->by);
        if (d > 0 && name == previous && step->by >= BY_CLASS)
            continue;
        previous = name;
        id = node_id(id, name);
        if (id == step->id)
            break;
    }
    cut_callers(trace, d);
}

/* Steps */

typedef struct {
    const char *prefix; /* ends with a colon if an argument follows */
    gboolean (*marks)(const Step *step, Location *location);
    void (*edit)(const Step *step, Trace *trace);
} Transform;

static const Transform TRANSFORMS[] = {
    {"focus:", is_named, focus},
    {"callers:", is_named, keep_callers},
    {"subtree:", NULL, keep_subtree},
    {"merge:", is_named, merge},
    {"drop:", is_named, drop},
    {"fold:", is_in_package, fold_package},
    {"fold-libraries", is_library, fold_libraries},
};

static const Transform *find_transform(const char *text) {
    for (size_t i = 0; i < G_N_ELEMENTS(TRANSFORMS); i++) {
        const char *prefix = TRANSFORMS[i].prefix;
        if (g_str_has_prefix(text, prefix) &&
            g_str_has_suffix(prefix, ":") == (text[strlen(prefix)] != '\0'))
            return &TRANSFORMS[i];
    }
    return NULL;
}

gboolean node_id_parse(const char *text, guint64 *id, GError **error) {
    return g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, id, NULL) ||
           fail(error, ERROR_USAGE, "\"%s\" is not the id of a node", text);
}

static gboolean read_subtree(Step *step, GError **error) {
    for (step->by = 0; step->by < GROUPING_COUNT; step->by++) {
        g_autofree char *prefix = g_strconcat(GROUPING_NAMES[step->by], ":", NULL);
        if (g_str_has_prefix(step->argument, prefix))
            return node_id_parse(step->argument + strlen(prefix), &step->id, error);
    }
    return fail(error, ERROR_USAGE, "transform: write a subtree like subtree:method:ID");
}

void transforms_keep_application(Profile *profile) {
    guint count = locations_count(profile->locations);
    g_autofree gboolean *marked = g_new0(gboolean, count + 1);
    Step step = {.profile = profile, .marked = marked};
    for (guint i = 0; i < count; i++)
        marked[i] = is_library(&step, locations_at(profile->locations, i));
    for (guint i = 0; i < profile->traces->len; i++)
        remove_marked(&step, profile_trace(profile, i), "[no application frame]");
}

static gboolean apply_step(Profile *profile, const char *text, GError **error) {
    const Transform *transform = find_transform(text);
    if (!transform || !g_utf8_validate(text, -1, NULL))
        return fail(error, ERROR_USAGE,
                    "transform: \"%s\" is not one of focus:NAME, callers:NAME, subtree:BY:ID, "
                    "merge:NAME, drop:NAME, fold:PACKAGE, fold-libraries",
                    text);
    g_autofree char *argument = g_strdup(text + strlen(transform->prefix));
    if (transform->edit == fold_package && g_str_has_suffix(argument, ".*"))
        argument[strlen(argument) - 2] = '\0';
    g_autofree gboolean *marked = g_new0(gboolean, locations_count(profile->locations) + 1);
    Step step = {.profile = profile, .argument = argument, .marked = marked};
    if (!transform->marks && !read_subtree(&step, error))
        return FALSE;
    if (step.by == BY_APP)
        transforms_keep_application(profile);
    gboolean marks_any = FALSE;
    for (guint i = 0; transform->marks && i < locations_count(profile->locations); i++)
        marks_any |= marked[i] = transform->marks(&step, locations_at(profile->locations, i));
    if (transform->marks && *argument && !marks_any && profile->traces->len)
        g_ptr_array_add(profile->unmatched_steps, g_strdup(text));

    for (guint i = profile->traces->len; i-- > 0;) {
        transform->edit(&step, profile_trace(profile, i));
        if (!profile_trace(profile, i)->depth)
            g_array_remove_index_fast(profile->traces, i);
    }
    return TRUE;
}

gboolean transforms_apply(Profile *profile, const char *steps, GError **error) {
    g_auto(GStrv) list = g_strsplit(steps ? steps : "", ";", -1);
    if (g_strv_length(list) > MOST_STEPS)
        return fail(error, ERROR_USAGE, "transform: the limit is %d steps", MOST_STEPS);
    /* Each call knows all the frames that the earlier ones knew. */
    g_ptr_array_set_size(profile->unmatched_steps, 0);
    for (char **step = list; *step; step++) {
        if (*g_strstrip(*step) && !apply_step(profile, *step, error))
            return FALSE;
    }
    return TRUE;
}
