#include "export/push/alert_formats.h"

#include <string.h>

#include "unit.h"

#define MARKUP "<!channel> <users/all> @everyone *b* [x](http://a)"

static json_t *make_alert(const char *kind, const char *summary, gint64 ended_ms,
                          gboolean is_unresolved) {
    JvmInfo jvm = {.identity = "boot:7:1", .service = "shop", .host = "web-1", .pid = 7};
    Finding finding = {"key",  kind,     "critical",    100000,
                       160000, ended_ms, is_unresolved, .summary = summary};
    return alert_new("http://ui", &jvm, &finding);
}

/* The text at a path such as "0/blocks/1/type". */
static const char *text_at(const json_t *value, const char *path) {
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*step, NULL, 10))
                                     : json_object_get(value, *step);
    return json_string_value(value);
}

#define START "stall in shop on web-1: "
#define ENTITIES START "&lt;!channel&gt; &lt;users/all&gt; @everyone *b* [x](http://a)"

static const struct {
    WebhookFormat format;
    const char *path, *text;
    gsize limit;
} PLACES[] = {
    {WEBHOOK_SLACK, "0/blocks/0/text/text", ENTITIES, 3000},
    {WEBHOOK_GOOGLE_CHAT, "0/cardsV2/0/card/sections/0/widgets/0/textParagraph/text", ENTITIES,
     32000},
    {WEBHOOK_GOOGLE_CHAT, "0/text", "jstrata: stall (critical)", 4096},
    {WEBHOOK_TEAMS, "0/attachments/0/content/body/1/inlines/0/text", START MARKUP, 28000},
    {WEBHOOK_PAGERDUTY, "0/payload/summary", START MARKUP, 1024},
    {WEBHOOK_DISCORD, "0/embeds/0/description",
     "stall in shop on web\\-1\\: \\<\\!channel\\> \\<users\\/all\\> \\@everyone \\*b\\* "
     "\\[x\\]\\(http\\:\\/\\/a\\)\n"
     "[Open in jstrata](http://ui/#service=shop&pid=7&from=40000&to=220000)",
     4096},
};

TEST(alert_formats, text_from_a_jvm_is_escaped_or_stands_where_no_markup_is_read) {
    g_autoptr(json_t) alert = make_alert("stall", MARKUP, 0, FALSE);
    for (size_t i = 0; i < G_N_ELEMENTS(PLACES); i++) {
        g_autoptr(json_t) bodies = alert_bodies(PLACES[i].format, alert, "key");
        g_assert_cmpstr(text_at(bodies, PLACES[i].path), ==, PLACES[i].text);
    }
}

TEST(alert_formats, a_long_summary_is_cut_to_the_receivers_limit) {
    static const char *const PIECES[] = {"&", "é", "a語", "&😀"};
    for (size_t piece = 0; piece < G_N_ELEMENTS(PIECES); piece++) {
        g_autoptr(GString) summary = g_string_new(NULL);
        while (summary->len < 40000)
            g_string_append(summary, PIECES[piece]);
        g_autoptr(json_t) alert = make_alert("stall", summary->str, 0, FALSE);
        for (size_t i = 0; i < G_N_ELEMENTS(PLACES); i++) {
            g_autoptr(json_t) bodies = alert_bodies(PLACES[i].format, alert, "key");
            g_assert_cmpuint(strlen(text_at(bodies, PLACES[i].path)), <=, PLACES[i].limit);
        }
    }
}

TEST(alert_formats, pagerduty_is_paged_anew_by_an_escalation_and_every_key_is_resolved) {
    g_autoptr(json_t) alert = make_alert("stall", "", 0, FALSE);
    g_autoptr(json_t) ended = make_alert("stall", "", 200000, FALSE);
    alert_escalate(alert, "warning");
    g_autoptr(json_t) opening = alert_bodies(WEBHOOK_PAGERDUTY, alert, "key");
    g_autoptr(json_t) closing = alert_bodies(WEBHOOK_PAGERDUTY, ended, "key");
    g_assert_cmpstr(text_at(opening, "0/event_action"), ==, "trigger");
    g_assert_cmpstr(text_at(opening, "1/event_action"), ==, "resolve");
    g_assert_cmpstr(text_at(opening, "0/dedup_key"), !=, text_at(opening, "1/dedup_key"));
    g_assert_cmpstr(text_at(closing, "0/event_action"), ==, "resolve");
    g_assert_cmpstr(text_at(closing, "0/dedup_key"), ==, text_at(opening, "0/dedup_key"));
    g_assert_cmpstr(text_at(closing, "1/dedup_key"), ==, text_at(opening, "1/dedup_key"));
}

TEST(alert_formats, a_death_or_a_problem_that_may_go_on_is_not_resolved) {
    g_autoptr(json_t) death = make_alert("jvm_died", "", 100000, FALSE);
    g_autoptr(json_t) unresolved = make_alert("stall", "", 200000, TRUE);
    for (WebhookFormat format = 0; format <= WEBHOOK_PAGERDUTY; format++) {
        g_autoptr(json_t) of_death = alert_bodies(format, death, "key");
        g_autoptr(json_t) of_unresolved = alert_bodies(format, unresolved, "key");
        g_assert_cmpuint(json_array_size(of_death), ==, format == WEBHOOK_JSTRATA);
        g_assert_cmpuint(json_array_size(of_unresolved), ==, format < WEBHOOK_ALERTMANAGER);
    }
}
