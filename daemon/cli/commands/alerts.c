#include <curl/curl.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/options.h"
#include "cli/output/table.h"
#include "export/push/alert_formats.h"
#include "export/push/receiver.h"
#include "util/clock.h"
#include "util/error.h"

static gboolean never(G_GNUC_UNUSED gpointer data) {
    return FALSE;
}

static json_t *test_alert(const Settings *settings) {
    g_autofree char *key = g_uuid_string_random();
    JvmInfo jvm = {
        .identity = "test", .service = "jstrata", .host = settings->host_name, .pid = getpid()};
    Finding finding = {.key = key,
                       .kind = "test",
                       .severity = "warning",
                       .started_ms = clock_now_ms(),
                       .seen_ms = clock_now_ms(),
                       .summary = "This is a test of jstrata's alerts. Nothing is wrong."};
    return alert_new(settings->public_url, &jvm, &finding);
}

static gboolean send_test(const Settings *settings, const Receiver *receiver, GError **error) {
    g_autoptr(json_t) alert = test_alert(settings);
    g_autoptr(json_t) bodies = alert_bodies(receiver->format, alert, receiver->routing_key);
    g_autoptr(GString) reply = g_string_new(NULL);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    long status = receiver_post(receiver, json_array_get(bodies, 0), never, NULL, reply);
    curl_global_cleanup();
    if (!status)
        return fail(error, ERROR_FAILED, "the webhook did not answer: %s; check its URL",
                    reply->str);
    print_text_line("HTTP %ld%s%s", status, reply->len ? ": " : "", g_strstrip(reply->str));
    return (status >= 200 && status < 300) ||
           fail(error, ERROR_FAILED,
                "the webhook refused the alert; check webhook-format, the URL and the secret");
}

gboolean command_alerts(int argc, char **argv, GError **error) {
    g_autofree char *config = NULL;
    const GOptionEntry entries[] = {OPTION_CONFIG(&config), {0}};
    const Usage usage = {
        "test", "Sends one alert to the webhook, and prints the answer.", 1, 1, {entries}};
    if (!options_parse(&usage, &argc, &argv, error))
        return FALSE;
    if (!g_str_equal(argv[1], "test"))
        return fail(error, ERROR_USAGE, "\"%s\" is not a command; write jstrata alerts test",
                    argv[1]);
    g_autoptr(Settings) settings = settings_load(config, error);
    g_autoptr(Receiver) receiver = settings ? receiver_load(settings, error) : NULL;
    return receiver && send_test(settings, receiver, error);
}
