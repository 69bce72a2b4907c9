#include "config/keys.h"

#include <string.h>

#include "util/error.h"
#include "util/units.h"

#define GLOBAL(field) offsetof(Settings, field)
#define SERVICE(field) offsetof(ServiceSettings, field)

const Key KEYS[] = {
    {"daemon", "host-name", VALUE_TEXT, GLOBAL(host_name), "", NULL},
    {"daemon", "include", VALUE_REGEX, GLOBAL(include), "", NULL},
    {"daemon", "exclude", VALUE_REGEX, GLOBAL(exclude), "", NULL},
    {"daemon", "allow", VALUE_ALLOWED, GLOBAL(allow), "", NULL},
    {"daemon", "rules-file", VALUE_PATH, GLOBAL(rules_file), "", NULL},

    {"http", "listen", VALUE_ADDRESS, GLOBAL(listen), "127.0.0.1:7470", NULL},
    {"http", "token-file", VALUE_PATH, GLOBAL(token_file), "", NULL},
    {"http", "allowed-hosts", VALUE_LIST, GLOBAL(allowed_hosts), "", NULL},
    {"http", "tls-certificate", VALUE_PATH, GLOBAL(tls_certificate), "", NULL},
    {"http", "tls-key", VALUE_PATH, GLOBAL(tls_key), "", NULL},
    {"http", "public-url", VALUE_URL, GLOBAL(public_url), "", NULL},

    {"store", "max-size", VALUE_SIZE, GLOBAL(max_size), "4GiB", "1MiB"},
    {"store", "keep-samples", VALUE_DURATION, GLOBAL(keep_samples_ms), "14d", "1s"},
    {"store", "keep-rollups", VALUE_DURATION, GLOBAL(keep_rollups_ms), "400d", "1s"},

    {"alerts", "webhook-url", VALUE_URL, GLOBAL(webhook_url), "", NULL},
    {"alerts", "webhook-format", VALUE_WEBHOOK_FORMAT, GLOBAL(webhook_format), "jstrata", NULL},
    {"alerts", "webhook-secret-file", VALUE_PATH, GLOBAL(webhook_secret_file), "", NULL},

    {"clickhouse", "url", VALUE_URL, GLOBAL(clickhouse_url), "", NULL},
    {"clickhouse", "database", VALUE_NAME, GLOBAL(clickhouse_database), "jstrata", NULL},
    {"clickhouse", "credentials-file", VALUE_PATH, GLOBAL(clickhouse_credentials_file), "", NULL},
    {"clickhouse", "ca-file", VALUE_PATH, GLOBAL(clickhouse_ca_file), "", NULL},
    {"clickhouse", "batch-interval", VALUE_DURATION, GLOBAL(clickhouse_batch_ms), "30s", "100ms"},

    {"defaults", "sample", VALUE_SWITCH, SERVICE(sample), "true", NULL},
    {"defaults", "embedded", VALUE_SWITCH, SERVICE(embedded), "false", NULL},
    {"defaults", "source", VALUE_SOURCE, SERVICE(source), "auto", NULL},
    {"defaults", "interval", VALUE_DURATION, SERVICE(interval_ms), "1s", "10ms"},
    {"defaults", "pause-budget", VALUE_SHARE, SERVICE(pause_budget), "1%", NULL},
    {"defaults", "max-pause", VALUE_DURATION, SERVICE(max_pause_ms), "250ms", "1ms"},
    {"defaults", "stall-after", VALUE_DURATION, SERVICE(stall_after_ms), "30s", "100ms"},
    {"defaults", "app-packages", VALUE_LIST, SERVICE(app_packages), "", NULL},
    {"defaults", "source-url", VALUE_TEXT, SERVICE(source_url), "", NULL},
    {"defaults", "virtual-threads", VALUE_SWITCH, SERVICE(virtual_threads), "false", NULL},
    {"defaults", "read-requests", VALUE_SWITCH, SERVICE(read_requests), "false", NULL},
    {"defaults", "lock-owner-max-heap", VALUE_SIZE, SERVICE(lock_owner_max_heap), "0", "1MiB"},
    {"defaults", "histogram-every", VALUE_DURATION, SERVICE(histogram_every_ms), "0", "1s"},
    {"defaults", "capture-on-finding", VALUE_DURATION, SERVICE(capture_on_finding_ms), "0", "1s"},

    {"service", "match", VALUE_REGEX, SERVICE(match), "", NULL},
    {0},
};

gboolean key_is_per_service(const Key *key) {
    return g_str_equal(key->section, SECTION_DEFAULTS) ||
           g_str_equal(key->section, SECTION_SERVICE);
}

static gboolean set_quantity(const Key *key, const char *value, gint64 *field, GError **error) {
    gboolean (*parse)(const char *, gint64 *, GError **) =
        key->type == VALUE_SIZE ? parse_size : parse_duration;
    gint64 least = 0, quantity = 0;
    parse(key->least, &least, NULL);
    if (!g_str_equal(value, "0") && !parse(value, &quantity, error))
        return FALSE;
    if (quantity < least && (quantity || !g_str_equal(key->initial, "0")))
        return fail(error, ERROR_USAGE, "%s is too small: the least is %s", value, key->least);
    *field = quantity;
    return TRUE;
}

static gboolean set_share(const char *value, double *field, GError **error) {
    if (!parse_percent(value, field, error))
        return FALSE;
    return (*field > 0 && *field <= 1) ||
           fail(error, ERROR_USAGE, "%s is out of range: use more than 0%% and at most 100%%",
                value);
}

static gboolean set_switch(const char *value, gboolean *field, GError **error) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(WORDS); i++) {
        if (g_ascii_strcasecmp(value, WORDS[i]) == 0) {
            *field = i % 2 == 1;
            return TRUE;
        }
    }
    return fail(error, ERROR_USAGE, "\"%s\" is neither true nor false", value);
}

static char **split_list(const char *value) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_auto(GStrv) words = g_strsplit_set(value, ",; \t", -1);
    for (char **word = words; *word; word++) {
        if (**word)
            g_strv_builder_add(builder, *word);
    }
    return g_strv_builder_end(builder);
}

static gboolean set_allowed(const char *value, guint *field, GError **error) {
    g_auto(GStrv) words = split_list(value);
    *field = 0;
    for (char **word = words; *word; word++) {
        if (g_str_equal(*word, "histogram"))
            *field |= ALLOW_HISTOGRAM;
        else if (g_str_equal(*word, "heap-dump"))
            *field |= ALLOW_HEAP_DUMP;
        else if (g_str_equal(*word, "capture"))
            *field |= ALLOW_CAPTURE;
        else
            return fail(error, ERROR_USAGE, "\"%s\" is not histogram, heap-dump or capture", *word);
    }
    return TRUE;
}

static gboolean set_source(const char *value, SourceChoice *field, GError **error) {
    static const char *const WORDS[] = {"auto", "dump", "memory"};
    for (*field = 0; *field < G_N_ELEMENTS(WORDS); ++*field)
        if (g_str_equal(value, WORDS[*field]))
            return TRUE;
    return fail(error, ERROR_USAGE, "\"%s\" is not auto, dump or memory", value);
}

static gboolean set_webhook_format(const char *value, WebhookFormat *field, GError **error) {
    static const char *const NAMES[] = {"jstrata",     "slack",        "discord",   "teams",
                                        "google-chat", "alertmanager", "pagerduty", NULL};
    for (*field = 0; NAMES[*field]; (*field)++) {
        if (g_ascii_strcasecmp(value, NAMES[*field]) == 0)
            return TRUE;
    }
    g_autofree char *names = g_strjoinv(", ", (char **)NAMES);
    return fail(error, ERROR_USAGE, "\"%s\" is not one of %s", value, names);
}

static gboolean set_regex(const char *value, GRegex **field, GError **error) {
    g_autoptr(GError) cause = NULL;
    /* As a regex it would match nothing, and so exclude nothing. */
    if (g_regex_match_simple("^[\\w.-]+( *, *[\\w.-]+)+$", value, 0, 0))
        return fail(error, ERROR_USAGE,
                    "this is a regex, not a list: write a|b for either, or \\, for a comma");
    *field = *value ? g_regex_new(value, 0, 0, &cause) : NULL;
    return !cause || fail(error, ERROR_USAGE, "%s", cause->message);
}

static gboolean is_address(const char *value) {
    const char *colon = strrchr(value, ':');
    return g_str_equal(value, "none") ||
           (colon && colon > value && !strchr(value, '/') &&
            g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL));
}

static gboolean check_text(ValueType type, const char *value, GError **error) {
    /* A URL may hold a secret, so it is not repeated. */
    if (type == VALUE_URL && *value && !g_regex_match_simple("^https?://\\S+$", value, 0, 0))
        return fail(error, ERROR_USAGE, "write a URL that begins with http:// or https://");
    if (type == VALUE_NAME && !g_regex_match_simple("^[A-Za-z_][A-Za-z0-9_]*$", value, 0, 0))
        return fail(error, ERROR_USAGE, "\"%s\" is not a name of letters, digits and _", value);
    if (type == VALUE_ADDRESS && !is_address(value))
        return fail(error, ERROR_USAGE,
                    "\"%s\" is not an address: write it like 127.0.0.1:7470 or [::1]:7470, or none",
                    value);
    return TRUE;
}

static gboolean set_text(ValueType type, const char *value, const char *directory, char **field,
                         GError **error) {
    if (!check_text(type, value, error))
        return FALSE;
    if (*value)
        *field = type == VALUE_PATH && directory && !g_path_is_absolute(value)
                     ? g_build_filename(directory, value, NULL)
                     : g_strdup(value);
    return TRUE;
}

gboolean key_set(const Key *key, gpointer owner, const char *value, const char *directory,
                 GError **error) {
    gpointer field = G_STRUCT_MEMBER_P(owner, key->offset);
    key_clear(key, owner);
    switch (key->type) {
    case VALUE_DURATION:
    case VALUE_SIZE:
        return set_quantity(key, value, field, error);
    case VALUE_SHARE:
        return set_share(value, field, error);
    case VALUE_SWITCH:
        return set_switch(value, field, error);
    case VALUE_SOURCE:
        return set_source(value, field, error);
    case VALUE_ALLOWED:
        return set_allowed(value, field, error);
    case VALUE_WEBHOOK_FORMAT:
        return set_webhook_format(value, field, error);
    case VALUE_REGEX:
        return set_regex(value, field, error);
    case VALUE_LIST:
        *(char ***)field = *value ? split_list(value) : NULL;
        return TRUE;
    default:
        return set_text(key->type, value, directory, field, error);
    }
}

void key_clear(const Key *key, gpointer owner) {
    gpointer field = G_STRUCT_MEMBER_P(owner, key->offset);
    switch (key->type) {
    case VALUE_REGEX:
        g_clear_pointer((GRegex **)field, g_regex_unref);
        break;
    case VALUE_LIST:
        g_clear_pointer((char ***)field, g_strfreev);
        break;
    case VALUE_TEXT:
    case VALUE_PATH:
    case VALUE_URL:
    case VALUE_NAME:
    case VALUE_ADDRESS:
        g_clear_pointer((char **)field, g_free);
        break;
    default:
        break;
    }
}
