#include "query/findings.h"

#include "diagnose/findings/kinds.h"
#include "store/read/findings.h"
#include "util/error.h"

static gpointer id_of(const json_t *finding, const char *key) {
    return GSIZE_TO_POINTER(json_integer_value(json_object_get(finding, key)));
}

/* `waiting` holds the findings that are not placed yet, by id. */
static void place(json_t *ordered, json_t *finding, GHashTable *waiting, GHashTable *symptoms) {
    if (!g_hash_table_remove(waiting, id_of(finding, "finding_id")))
        return;
    json_array_append(ordered, finding);
    const json_t *own = g_hash_table_lookup(symptoms, id_of(finding, "finding_id"));
    for (size_t i = 0; i < json_array_size(own); i++)
        place(ordered, json_array_get(own, i), waiting, symptoms);
}

static json_t *first_cause(json_t *finding, GHashTable *waiting) {
    for (guint left = g_hash_table_size(waiting); left > 0; left--) {
        json_t *cause = g_hash_table_lookup(waiting, id_of(finding, "cause_id"));
        if (!cause)
            break;
        finding = cause;
    }
    return finding;
}

static void release(gpointer json) {
    json_decref(json);
}

/* A cause and its symptoms take the place of the first of them. */
static json_t *order_by_cause(const json_t *findings) {
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) symptoms = g_hash_table_new_full(NULL, NULL, NULL, release);
    json_t *ordered = json_array(), *finding;
    size_t i;
    json_array_foreach (findings, i, finding) {
        gpointer cause = id_of(finding, "cause_id");
        g_hash_table_insert(waiting, id_of(finding, "finding_id"), finding);
        if (!g_hash_table_contains(symptoms, cause))
            g_hash_table_insert(symptoms, cause, json_array());
        json_array_append(g_hash_table_lookup(symptoms, cause), finding);
    }
    json_array_foreach (findings, i, finding)
        place(ordered, first_cause(finding, waiting), waiting, symptoms);
    return ordered;
}

static json_t *read_findings(const Query *query, FindingFilter filter) {
    const Selection *selection = query->selection;
    g_autoptr(json_t) findings = findings_read(query->db, query_jvm_ids(query), selection->from_ms,
                                               selection->to_ms, filter);
    return order_by_cause(findings);
}

json_t *findings_in_brief(const Query *query, gint64 limit) {
    return read_findings(query, (FindingFilter){.limit = limit});
}

/* `list` stays NULL if the parameter is absent. `choices` ends with NULL. */
static gboolean read_list(const Query *query, const char *name, const char *const *choices,
                          char **list, GError **error) {
    const char *text = parameter_text(query->parameters, name);
    g_auto(GStrv) words = g_strsplit(text ?: "", ",", -1);
    for (char **word = words; *word; word++) {
        if (g_strv_contains(choices, g_strstrip(*word)))
            continue;
        g_autofree char *known = g_strjoinv(", ", (char **)choices);
        return fail(error, ERROR_USAGE, "%s: \"%s\" is not one of %s", name, *word, known);
    }
    *list = text ? g_strjoinv(",", words) : NULL;
    return TRUE;
}

json_t *query_findings(Query *query, GError **error) {
    static const char *const SEVERITIES[] = {"critical", "warning", "info", NULL};
    const char *known_kinds[KIND_COUNT + 1] = {0};
    memcpy(known_kinds, KIND_NAMES, sizeof KIND_NAMES);
    g_autofree char *kinds = NULL, *severities = NULL;
    gint64 id = 0, limit = FINDINGS_DEFAULT_LIMIT;
    if (!parameter_int(query->parameters, "finding-id", 1, G_MAXINT64, &id, error) ||
        !parameter_int(query->parameters, "limit", 1, 100000, &limit, error) ||
        !read_list(query, "kind", known_kinds, &kinds, error) ||
        !read_list(query, "severity", SEVERITIES, &severities, error))
        return NULL;
    FindingFilter filter = {id, kinds, severities, limit, TRUE};
    return query_result(query, read_findings(query, filter), error);
}
