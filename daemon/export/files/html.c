#include "export/files/formats.h"
#include "query/profile/tree.h"
#include "query/selection/values.h"
#include "util/embed.h"
#include "util/error.h"
#include "util/json_text.h"

#define PLACEHOLDER "__JSTRATA_REPORT__"

enum { REPORT_NODES = 20000 };

EMBED(report_page, "web/dist/report.html");

static gboolean append_tree(GString *out, const Profile *profile, gboolean inverted,
                            GError **error) {
    TreeOptions options = {.inverted = inverted,
                           .limit = REPORT_NODES,
                           .whole_heavy_path = TRUE,
                           .search = profile->search};
    g_autoptr(Tree) tree = tree_new(profile, &options, error);
    if (!tree)
        return FALSE;
    g_string_append(out, inverted ? ",\"inverted\":" : ",\"tree\":");
    tree_append_json(tree, out);
    return TRUE;
}

static json_t *list_activities(guint activities) {
    json_t *names = json_array();
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        if (activities & ACTIVITY_BIT(activity))
            json_array_append_new(names, json_string(activity_name(activity)));
    }
    return names;
}

static json_t *describe_side(const Selection *selection, const Coverage *coverage) {
    json_t *ids = json_array();
    for (guint i = 0; selection->jvm_ids && i < selection->jvm_ids->len; i++)
        json_array_append_new(ids, json_integer(g_array_index(selection->jvm_ids, gint64, i)));
    return json_pack("{ss? so so sI sI}", "service", selection->service, "pid",
                     value_int_if(selection->pid != 0, selection->pid), "jvm_ids", ids, "from_ms",
                     (json_int_t)coverage->from_ms, "to_ms", (json_int_t)coverage->to_ms);
}

static json_t *text_or_null(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static json_t *pattern_of(const GRegex *regex) {
    return text_or_null(regex ? g_regex_get_pattern(regex) : NULL);
}

/* Its reader did not choose the selection, and must be told all that is left out. */
static json_t *describe_filters(const Profile *profile) {
    const Selection *selection = profile->selection;
    json_t *filters = json_pack(
        "{so so so so so so so so}", "pool", text_or_null(selection->pool), "thread",
        pattern_of(selection->thread), "frame", pattern_of(selection->frame), "category",
        text_or_null(selection->category), "activities", list_activities(selection->activities),
        "detail", text_or_null(profile->detail), "search", text_or_null(profile->search),
        "transform", text_or_null(profile->transform));
    for (Fact fact = 0; fact < FACT_COUNT; fact++)
        json_object_set_new(filters, FACT_NAMES[fact], text_or_null(selection->facts[fact]));
    return filters;
}

static json_t *describe(const Profile *profile) {
    const Selection *selection = profile->selection;
    json_t *services = json_array();
    for (guint i = 0; i < profile->services->len; i++)
        json_array_append_new(services, json_string(profile->services->pdata[i]));
    g_autofree char *title = profile_title(profile);
    json_t *report = json_pack("{ss so so}", "title", title, "services", services, "filters",
                               describe_filters(profile));
    json_object_update_new(report,
                           describe_side(selection, &profile->bases[SIDE_SELECTION].coverage));
    if (selection->baseline)
        json_object_set_new(
            report, "baseline",
            describe_side(selection->baseline, &profile->bases[SIDE_BASELINE].coverage));
    return report;
}

gboolean html_write(const Profile *profile, GString *out, GError **error) {
    const char *placeholder = strstr(report_page, PLACEHOLDER);
    if (!placeholder)
        return fail(error, ERROR_FAILED, "this build's report page has no place for the data");
    g_autoptr(json_t) report = describe(profile);
    g_autoptr(GString) data = g_string_new(NULL);
    json_text_open(data, report);
    if (!append_tree(data, profile, FALSE, error) || !append_tree(data, profile, TRUE, error))
        return FALSE;
    g_string_append_c(data, '}');

    g_string_append_len(out, report_page, placeholder - report_page);
    /* Without a "<", no name can end the script element that holds the data. */
    for (const char *c = data->str; *c; c++) {
        if (*c == '<')
            g_string_append(out, "\\u003c");
        else
            g_string_append_c(out, *c);
    }
    g_string_append(out, placeholder + strlen(PLACEHOLDER));
    return TRUE;
}
