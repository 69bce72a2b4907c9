#include "export/push/receiver.h"

#include <string.h>

#include "util/clock.h"
#include "util/error.h"

#define TIMEOUT_MS (5 * SECOND_MS)

gboolean receiver_is_configured(const Settings *settings) {
    return settings->webhook_url || settings->webhook_secret_file;
}

static gboolean take_secret(Receiver *receiver, const char *line) {
    if (g_regex_match_simple("^https?://\\S+$", line, 0, 0)) {
        g_free(receiver->url);
        receiver->url = g_strdup(line);
    } else if (g_regex_match_simple("^[A-Za-z0-9_-]+:(?!//) *\\S\\PC*$", line, 0, 0)) {
        g_ptr_array_add(receiver->headers, g_strdup(line));
    } else if (receiver->format == WEBHOOK_PAGERDUTY && !receiver->routing_key &&
               g_regex_match_simple("^[A-Za-z0-9]+$", line, 0, 0)) {
        receiver->routing_key = g_strdup(line);
    } else {
        return !*line || *line == '#';
    }
    return TRUE;
}

static gboolean read_secrets(Receiver *receiver, const char *path, GError **error) {
    g_autofree char *text = NULL;
    gsize length;
    if (!g_file_get_contents(path, &text, &length, error))
        return FALSE;
    if (!g_utf8_validate_len(text, length, NULL))
        return fail(error, ERROR_REFUSED, "%s is not UTF-8 text: save it as that", path);
    g_auto(GStrv) lines =
        g_regex_split_simple("\\R", text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0), 0, 0);
    for (int i = 0; lines[i]; i++) {
        if (!take_secret(receiver, g_strstrip(lines[i])))
            return fail(error, ERROR_REFUSED,
                        "%s:%d: write a URL, a header such as \"Authorization: Bearer TOKEN\" or, "
                        "with webhook-format = pagerduty, one integration key",
                        path, i + 1);
    }
    return TRUE;
}

Receiver *receiver_load(const Settings *settings, GError **error) {
    g_autoptr(Receiver) receiver = g_new0(Receiver, 1);
    receiver->format = settings->webhook_format;
    receiver->url = g_strdup(settings->webhook_url);
    receiver->headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(receiver->headers, g_strdup("Content-Type: application/json"));
    if (settings->webhook_secret_file &&
        !read_secrets(receiver, settings->webhook_secret_file, error))
        return NULL;
    g_ptr_array_add(receiver->headers, NULL);
    if (!receiver->url)
        return fail_null(error, ERROR_REFUSED,
                         "alerts have nowhere to go: set webhook-url under [alerts] in %s",
                         settings_file(settings));
    if (receiver->format == WEBHOOK_PAGERDUTY && !receiver->routing_key)
        return fail_null(error, ERROR_REFUSED,
                         "PagerDuty needs an integration key: write it into the file that "
                         "webhook-secret-file names");
    return g_steal_pointer(&receiver);
}

long receiver_post(const Receiver *receiver, const json_t *body,
                   gboolean (*is_cancelled)(gpointer data), gpointer data, GString *reply) {
    char *text = json_dumps(body, JSON_COMPACT);
    Post request = {.url = receiver->url,
                    .headers = (const char *const *)receiver->headers->pdata,
                    .body = text,
                    .length = strlen(text),
                    .timeout_ms = TIMEOUT_MS,
                    .is_cancelled = is_cancelled,
                    .data = data};
    long status = post_send(&request, reply);
    free(text);
    return status;
}

void receiver_free(Receiver *receiver) {
    g_free(receiver->url);
    g_free(receiver->routing_key);
    g_ptr_array_unref(receiver->headers);
    g_free(receiver);
}
