#include "export/push/alert.h"

#include "util/clock.h"

#define LINK_MARGIN_MS MINUTE_MS

const char *alert_get(const json_t *alert, const char *key) {
    return json_string_value(json_object_get(alert, key));
}

gboolean alert_is_closing(const json_t *alert) {
    return g_str_equal(alert_get(alert, "event"), "closed");
}

const char *alert_prefix(const json_t *alert) {
    if (!alert_is_closing(alert))
        return alert_get(alert, "previous_severity") ? "Now critical: " : "";
    return json_is_true(json_object_get(alert, "unresolved")) ? "No longer followed: " : "Ended: ";
}

char *alert_sentence(const json_t *alert) {
    return g_strdup_printf("%s%s in %s on %s: %s", alert_prefix(alert), alert_get(alert, "kind"),
                           alert_get(alert, "service"),
                           alert_get(alert, "host") ?: "an unknown host",
                           alert_get(alert, "summary"));
}

char *alert_escape_entities(const char *text) {
    GString *escaped = g_string_new(text);
    g_string_replace(escaped, "&", "&amp;", 0);
    g_string_replace(escaped, "<", "&lt;", 0);
    g_string_replace(escaped, ">", "&gt;", 0);
    return g_string_free(escaped, FALSE);
}

/* Chat services show `text`, and take <!channel> or <url|label> in it for markup. */
static void set_text(json_t *alert) {
    g_autofree char *sentence = alert_sentence(alert);
    g_autofree char *escaped = alert_escape_entities(sentence);
    g_autofree char *text = g_strjoin(" ", escaped, alert_get(alert, "link"), NULL);
    json_object_set_new(alert, "text", json_string(text));
}

static char *link_to(const char *ui_url, const JvmInfo *jvm, const Finding *finding) {
    if (!ui_url)
        return NULL;
    g_autofree char *service = g_uri_escape_string(jvm->service, NULL, FALSE);
    return g_strdup_printf("%s%s#service=%s&pid=%d&from=%" G_GINT64_FORMAT "&to=%" G_GINT64_FORMAT,
                           ui_url, g_str_has_suffix(ui_url, "/") ? "" : "/", service, jvm->pid,
                           finding->started_ms - LINK_MARGIN_MS, finding->seen_ms + LINK_MARGIN_MS);
}

json_t *alert_new(const char *ui_url, const JvmInfo *jvm, const Finding *finding) {
    g_autofree char *link = link_to(ui_url, jvm, finding);
    g_autofree char *episode = g_strconcat(jvm->identity, " ", finding->key, NULL);
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, episode, -1);
    json_t *alert = json_pack("{s:s, s:s%, s:s, s:s?, s:i}", "event",
                              finding->ended_ms ? "closed" : "opened", "id", id, (size_t)16,
                              "service", jvm->service, "host", jvm->host, "pid", jvm->pid);
    json_object_update_new(
        alert, json_pack("{s:s, s:s, s:n, s:I, s:o, s:b}", "kind", finding->kind, "severity",
                         finding->severity, "previous_severity", "started_ms",
                         (json_int_t)finding->started_ms, "ended_ms",
                         finding->ended_ms ? json_integer(finding->ended_ms) : json_null(),
                         "unresolved", finding->is_unresolved));
    json_object_update_new(
        alert, json_pack("{s:s, s:o?, s:s?, s:i}", "summary", finding->summary, "culprit",
                         json_deep_copy(json_object_get(finding->evidence, "culprit")), "link",
                         link, "dropped", 0));
    set_text(alert);
    return alert;
}

void alert_escalate(json_t *alert, const char *previous_severity) {
    json_object_set_new(alert, "previous_severity", json_string(previous_severity));
    set_text(alert);
}
