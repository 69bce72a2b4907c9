#include "export/push/alert_formats.h"

#include <string.h>

#include "util/clock.h"

#define LINK_LABEL "Open in jstrata"

/* Alertmanager ends an alert by itself after this long without a reminder. */
#define ALERTMANAGER_LIFE_MS (5 * ALERT_REMINDER_MS)

/* PagerDuty takes a summary of 1,024, and Slack a section of 3,000. */
enum { SENTENCE_BYTES = 1000, SLACK_BYTES = 2900 };

/* Takes the text. */
static char *shorten(char *text, gsize most_bytes) {
    if (strlen(text) > most_bytes)
        g_strlcpy(g_utf8_prev_char(text + most_bytes - strlen("…")), "…", sizeof "…");
    return text;
}

static char *sentence_of(const json_t *alert) {
    return shorten(alert_sentence(alert), SENTENCE_BYTES);
}

/* It has no text from a JVM, so it may stand where markup is read. */
static char *headline_of(const json_t *alert) {
    return g_strdup_printf("jstrata: %s%s (%s)", alert_prefix(alert), alert_get(alert, "kind"),
                           alert_get(alert, "severity"));
}

static json_t *slack_body(const json_t *alert) {
    g_autofree char *sentence = sentence_of(alert);
    g_autofree char *text = shorten(alert_escape_entities(sentence), SLACK_BYTES);
    g_autofree char *headline = headline_of(alert);
    g_autofree char *link = alert_escape_entities(alert_get(alert, "link"));
    g_autofree char *footer =
        *link ? g_strdup_printf("%s <%s|" LINK_LABEL ">", headline, link) : g_strdup(headline);
    return json_pack("{s:s, s:b, s:[{s:s, s:{s:s, s:s, s:b}}, {s:s, s:[{s:s, s:s}]}]}", "text",
                     text, "mrkdwn", FALSE, "blocks", "type", "section", "text", "type",
                     "plain_text", "text", text, "emoji", FALSE, "type", "context", "elements",
                     "type", "mrkdwn", "text", footer);
}

/* An embed takes 4,096 characters, and a backslash makes any punctuation plain. */
static json_t *discord_body(const json_t *alert) {
    g_autofree char *sentence = sentence_of(alert);
    g_autofree char *headline = headline_of(alert);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = sentence; *at; at++)
        g_string_append_printf(text, "%s%c", g_ascii_ispunct(*at) ? "\\" : "", *at);
    if (alert_get(alert, "link"))
        g_string_append_printf(text, "\n[" LINK_LABEL "](%s)", alert_get(alert, "link"));
    return json_pack("{s:s, s:[{s:s}], s:{s:[]}}", "content", headline, "embeds", "description",
                     text->str, "allowed_mentions", "parse");
}

/* An Adaptive Card. A TextBlock reads Markdown, but a TextRun does not. */
static json_t *teams_body(const json_t *alert) {
    g_autofree char *sentence = sentence_of(alert);
    g_autofree char *headline = headline_of(alert);
    json_t *card = json_pack("{s:s, s:s, s:[{s:s, s:s, s:s}, {s:s, s:[{s:s, s:s}]}]}", "type",
                             "AdaptiveCard", "version", "1.2", "body", "type", "TextBlock",
                             "weight", "Bolder", "text", headline, "type", "RichTextBlock",
                             "inlines", "type", "TextRun", "text", sentence);
    if (alert_get(alert, "link"))
        json_object_set_new(card, "actions",
                            json_pack("[{s:s, s:s, s:s}]", "type", "Action.OpenUrl", "title",
                                      LINK_LABEL, "url", alert_get(alert, "link")));
    return json_pack("{s:s, s:[{s:s, s:n, s:o}]}", "type", "message", "attachments", "contentType",
                     "application/vnd.microsoft.card.adaptive", "contentUrl", "content", card);
}

/* A message's own text has no way to escape <users/all>. A card's text is HTML. */
static json_t *google_chat_body(const json_t *alert) {
    g_autofree char *sentence = sentence_of(alert);
    g_autofree char *text = alert_escape_entities(sentence);
    g_autofree char *headline = headline_of(alert);
    json_t *widgets = json_pack("[{s:{s:s}}]", "textParagraph", "text", text);
    if (alert_get(alert, "link"))
        json_array_append_new(widgets, json_pack("{s:{s:[{s:s, s:{s:{s:s}}}]}}", "buttonList",
                                                 "buttons", "text", LINK_LABEL, "onClick",
                                                 "openLink", "url", alert_get(alert, "link")));
    return json_pack("{s:s, s:[{s:s, s:{s:[{s:o}]}}]}", "text", headline, "cardsV2", "cardId",
                     "alert", "card", "sections", "widgets", widgets);
}

static json_t *time_text(gint64 time_ms) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(time_ms / SECOND_MS);
    g_autofree char *seconds = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");
    return json_sprintf("%s.%03dZ", seconds, (int)(time_ms % SECOND_MS));
}

static gint64 started_ms(const json_t *alert) {
    return json_integer_value(json_object_get(alert, "started_ms"));
}

/* The labels are its identity. */
static json_t *alertmanager_alert(const json_t *alert, const char *severity, gint64 ends_ms) {
    json_t *labels = json_pack(
        "{s:s, s:s, s:s, s:s*, s:o, s:s, s:s}", "alertname", alert_get(alert, "kind"), "job",
        "jstrata", "service", alert_get(alert, "service"), "host", alert_get(alert, "host"), "pid",
        json_sprintf("%d", (int)json_integer_value(json_object_get(alert, "pid"))), "finding",
        alert_get(alert, "id"), "severity", severity);
    return json_pack("{s:o, s:{s:s}, s:o, s:o, s:s*}", "labels", labels, "annotations", "summary",
                     alert_get(alert, "summary"), "startsAt", time_text(started_ms(alert)),
                     "endsAt", time_text(MAX(ends_ms, started_ms(alert))), "generatorURL",
                     alert_get(alert, "link"));
}

static json_t *alertmanager_body(const json_t *alert) {
    gint64 ends_ms = alert_is_closing(alert)
                         ? json_integer_value(json_object_get(alert, "ended_ms"))
                         : clock_now_ms() + ALERTMANAGER_LIFE_MS;
    json_t *body =
        json_pack("[o]", alertmanager_alert(alert, alert_get(alert, "severity"), ends_ms));
    const char *previous = alert_get(alert, "previous_severity");
    if (previous)
        json_array_append_new(body, alertmanager_alert(alert, previous, clock_now_ms()));
    return body;
}

/* A second trigger with the same key pages nobody, so a critical finding has a key of its own. */
static json_t *pagerduty_event(const json_t *alert, const char *routing_key, const char *action,
                               gboolean is_critical) {
    return json_pack("{s:s, s:s, s:s+}", "routing_key", routing_key, "event_action", action,
                     "dedup_key", alert_get(alert, "id"), is_critical ? "-critical" : "");
}

static json_t *pagerduty_bodies(const json_t *alert, const char *routing_key) {
    /* Both, because the finding may have had the other severity before a restart. */
    if (alert_is_closing(alert))
        return json_pack("[o, o]", pagerduty_event(alert, routing_key, "resolve", TRUE),
                         pagerduty_event(alert, routing_key, "resolve", FALSE));
    const char *severity = alert_get(alert, "severity");
    json_t *event =
        pagerduty_event(alert, routing_key, "trigger", g_str_equal(severity, "critical"));
    g_autofree char *sentence = sentence_of(alert);
    json_object_set_new(event, "payload",
                        json_pack("{s:s, s:s, s:s, s:o, s:s, s:s}", "summary", sentence, "source",
                                  alert_get(alert, "host") ?: "jstrata", "severity", severity,
                                  "timestamp", time_text(started_ms(alert)), "component",
                                  alert_get(alert, "service"), "class", alert_get(alert, "kind")));
    if (alert_get(alert, "link"))
        json_object_set_new(
            event, "links",
            json_pack("[{s:s, s:s}]", "href", alert_get(alert, "link"), "text", LINK_LABEL));
    json_t *bodies = json_pack("[o]", event);
    if (alert_get(alert, "previous_severity"))
        json_array_append_new(bodies, pagerduty_event(alert, routing_key, "resolve", FALSE));
    return bodies;
}

/* The death of a JVM closes as it opens, which would resolve the alert before anyone saw it. And
 * what is no longer followed has not been resolved. */
static gboolean is_withheld(WebhookFormat format, const json_t *alert) {
    if (format == WEBHOOK_JSTRATA || !alert_is_closing(alert))
        return FALSE;
    return g_str_equal(alert_get(alert, "kind"), "jvm_died") ||
           (json_is_true(json_object_get(alert, "unresolved")) &&
            (format == WEBHOOK_ALERTMANAGER || format == WEBHOOK_PAGERDUTY));
}

json_t *alert_bodies(WebhookFormat format, const json_t *alert, const char *routing_key) {
    static json_t *(*const BODIES[])(const json_t *) = {
        [WEBHOOK_JSTRATA] = json_deep_copy,       [WEBHOOK_SLACK] = slack_body,
        [WEBHOOK_DISCORD] = discord_body,         [WEBHOOK_TEAMS] = teams_body,
        [WEBHOOK_GOOGLE_CHAT] = google_chat_body, [WEBHOOK_ALERTMANAGER] = alertmanager_body};
    if (is_withheld(format, alert))
        return json_array();
    return format == WEBHOOK_PAGERDUTY ? pagerduty_bodies(alert, routing_key)
                                       : json_pack("[o]", BODIES[format](alert));
}

gboolean alert_format_needs_reminders(WebhookFormat format) {
    return format == WEBHOOK_ALERTMANAGER;
}
