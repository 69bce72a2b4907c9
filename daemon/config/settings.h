/* The configuration, as jstrata.conf(5) describes it. Reference-counted; once shared it is
 * read-only, and a reload makes a new one. Unset strings, lists and regexes are NULL. */
#pragma once

#include <glib.h>

/* The key `source`. */
typedef enum { SOURCE_CHOICE_AUTO, SOURCE_CHOICE_DUMP, SOURCE_CHOICE_MEMORY } SourceChoice;

/* A [service NAME] section, on top of [defaults]. */
typedef struct {
    char *name;    /* NULL in the defaults */
    GRegex *match; /* a JVM whose command line matches gets this name */
    gboolean sample;
    gboolean embedded; /* attach although the executable is not a Java launcher */
    SourceChoice source;
    gint64 interval_ms;
    double pause_budget; /* a share: 0.01 */
    gint64 max_pause_ms;
    gint64 stall_after_ms;
    char **app_packages;
    char *source_url;
    gboolean virtual_threads;
    gboolean read_requests;
    gint64 lock_owner_max_heap;   /* bytes; 0 forbids the one -l dump of a finding */
    gint64 histogram_every_ms;    /* 0: never */
    gint64 capture_on_finding_ms; /* how long to record; 0: never */
} ServiceSettings;

/* The costly operations that the key `allow` can name. */
typedef enum {
    ALLOW_HISTOGRAM = 1 << 0,
    ALLOW_HEAP_DUMP = 1 << 1,
    ALLOW_CAPTURE = 1 << 2,
} Allowed;

typedef enum {
    WEBHOOK_JSTRATA,
    WEBHOOK_SLACK,
    WEBHOOK_DISCORD,
    WEBHOOK_TEAMS,
    WEBHOOK_GOOGLE_CHAT,
    WEBHOOK_ALERTMANAGER,
    WEBHOOK_PAGERDUTY,
} WebhookFormat;

typedef struct {
    char *path; /* the file that was read, or NULL */

    /* [daemon] */
    char *host_name; /* never NULL */
    GRegex *include; /* on a JVM's service name or command line */
    GRegex *exclude;
    guint allow; /* of Allowed */
    char *rules_file;

    /* [http] */
    char *listen; /* "ADDR:PORT" or "none"; never NULL */
    char *token_file;
    char **allowed_hosts;
    char *tls_certificate;
    char *tls_key;
    char *public_url; /* where people reach the UI, for links */

    /* [store] */
    gint64 max_size; /* bytes */
    gint64 keep_samples_ms;
    gint64 keep_rollups_ms;

    /* [alerts] */
    char *webhook_url;
    WebhookFormat webhook_format;
    char *webhook_secret_file;

    /* [clickhouse] */
    char *clickhouse_url;
    char *clickhouse_database; /* never NULL */
    char *clickhouse_credentials_file;
    char *clickhouse_ca_file;
    gint64 clickhouse_batch_ms;

    ServiceSettings defaults;
    GPtrArray *services; /* of ServiceSettings, in the file's order */
} Settings;

/* Reads `path`. With NULL it reads the system's file, or gives the defaults if there is none. */
Settings *settings_load(const char *path, GError **error);

/* The file in which to change a setting. It may not exist yet. */
const char *settings_file(const Settings *settings);

/* The defaults, without a host name, and a further section with the defaults. */
Settings *settings_new(void);
ServiceSettings *settings_add_service(Settings *settings, const char *name);

/* Applies a flag, which wins over every section: settings_override(s, "interval", "1s", &e).
 * A NULL value changes nothing. */
gboolean settings_override(Settings *settings, const char *key, const char *value, GError **error);

/* The service's section, or the defaults. */
const ServiceSettings *settings_for_service(const Settings *settings, const char *service);

Settings *settings_ref(Settings *settings);
void settings_unref(Settings *settings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_unref)
