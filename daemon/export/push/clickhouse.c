#include "export/push/clickhouse.h"

#include "export/push/clickhouse_batch.h"
#include "export/push/post.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/gzip.h"
#include "util/thread.h"

#define TIMEOUT_MS MINUTE_MS
#define SHUTDOWN_WAIT_MS (4 * SECOND_MS)
enum { MOST_KNOWN_STACKS = 100000, HTTP_OK = 200 };

/* Enough of a message for ClickHouse's error code, without the details that vary. */
enum { CAUSE_BYTES = 20 };

struct Forwarder {
    char *store_path;
    Writer *writer;
    GThread *thread;

    /* Its thread's alone */
    GHashTable *known_stacks;
    char *cause; /* of the last round's failure, or NULL */

    GMutex mutex; /* guards the rest */
    GCond changed;
    Settings *settings;
    gint64 stop_at_ms; /* monotonic; 0 until it is being freed */
};

typedef struct {
    Claim claim;
    Batch *batch;
    gint64 lost_segments;
} Delivery;

Forwarder *forwarder_new(const char *store_path, Writer *writer) {
    Forwarder *forwarder = g_new0(Forwarder, 1);
    forwarder->store_path = g_strdup(store_path);
    forwarder->writer = writer;
    forwarder->known_stacks = g_hash_table_new(NULL, NULL);
    return forwarder;
}

static gboolean is_out_of_time(gpointer data) {
    Forwarder *forwarder = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&forwarder->mutex);
    return forwarder->stop_at_ms && clock_monotonic_ms() >= forwarder->stop_at_ms;
}

/* Read for each insert, so that a new password needs no reload. */
static gboolean read_credentials(const char *path, char **credentials, GError **error) {
    if (!path)
        return TRUE;
    g_autofree char *text = NULL;
    gsize length;
    if (!g_file_get_contents(path, &text, &length, error))
        return FALSE;
    if (g_utf8_validate_len(text, length, NULL))
        *credentials = g_strstrip(g_strdup(text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0)));
    return (*credentials && strchr(*credentials, ':') && !strpbrk(*credentials, "\r\n")) ||
           fail(error, ERROR_REFUSED, "%s must hold one line of UTF-8, USER:PASSWORD", path);
}

/* A Distributed table answers only once the shards have the rows. Tables that have not been
 * upgraded still take the columns that they have. */
static char *insert_url(const Settings *settings, BatchTable table) {
    g_autofree char *database = g_uri_escape_string(settings->clickhouse_database, NULL, FALSE);
    return g_strdup_printf(
        "%s%sdatabase=%s&insert_distributed_sync=1&input_format_skip_unknown_fields=1"
        "&query=INSERT+INTO+%s+FORMAT+JSONEachRow",
        settings->clickhouse_url, strchr(settings->clickhouse_url, '?') ? "&" : "?", database,
        BATCH_TABLE_NAMES[table]);
}

static gboolean insert(Forwarder *forwarder, const Settings *settings, BatchTable table,
                       const GString *rows, GError **error) {
    g_autofree char *credentials = NULL;
    g_autoptr(GString) body = g_string_new(NULL);
    if (!read_credentials(settings->clickhouse_credentials_file, &credentials, error) ||
        !gzip_append(body, rows, error))
        return FALSE;
    g_autofree char *url = insert_url(settings, table);
    Post post = {
        .url = url,
        .headers = (const char *[]){"Content-Type: text/plain", "Content-Encoding: gzip", NULL},
        .body = body->str,
        .length = body->len,
        .credentials = credentials,
        .ca_file = settings->clickhouse_ca_file,
        .timeout_ms = TIMEOUT_MS,
        .is_cancelled = is_out_of_time,
        .data = forwarder,
    };
    g_autoptr(GString) reply = g_string_new(NULL);
    long status = post_send(&post, reply);
    if (!status)
        return fail(error, ERROR_FAILED, "%s", reply->str);
    /* An insert has no answer. One with text may come from a login page or another server. */
    if (status == HTTP_OK && !reply->len)
        return TRUE;
    return fail(error, ERROR_FAILED, "HTTP %ld%s: %s", status,
                status == HTTP_OK ? ", but not the answer to an insert" : "",
                g_strstrip(reply->str));
}

static void claim(Store *store, gpointer data) {
    ((Delivery *)data)->claim = outbox_claim(store_db(store));
}

static void acknowledge(Store *store, gpointer data) {
    Delivery *delivery = data;
    delivery->lost_segments =
        outbox_acknowledge(store_db(store), &delivery->claim, delivery->batch->tick_positions,
                           delivery->batch->missing_segments);
}

static void report_loss(Forwarder *forwarder, gint64 segments) {
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT " segments of up to 60 dumps expired before they could "
                        "be forwarded, and are missing from ClickHouse",
                        segments);
    g_warning("%s; raise max-size or keep-samples to outlast such an outage", text);
    writer_add_event(forwarder->writer, NULL, clock_now_ms(), 0, "forwarding_loss", text);
}

static gboolean forward_batch(Forwarder *forwarder, const Settings *settings, gboolean *has_more,
                              GError **error) {
    Delivery delivery = {0};
    *has_more = FALSE;
    if (!writer_call(forwarder->writer, claim, &delivery, error))
        return FALSE;
    if (delivery.claim.is_empty)
        return TRUE;
    g_autoptr(Db) db = db_open_reader(forwarder->store_path, error);
    if (!db)
        return FALSE;
    g_autoptr(Batch) batch = delivery.batch =
        batch_read(db, &delivery.claim, settings->host_name, forwarder->known_stacks);
    if (!db_ok(db, error))
        return FALSE;
    for (BatchTable table = 0; table < TABLE_COUNT; table++) {
        if (batch->rows[table]->len &&
            !insert(forwarder, settings, table, batch->rows[table], error))
            return FALSE;
    }
    if (!writer_call(forwarder->writer, acknowledge, &delivery, error))
        return FALSE;
    if (delivery.lost_segments)
        report_loss(forwarder, delivery.lost_segments);
    *has_more = delivery.claim.has_more || batch->tick_positions->len;
    return TRUE;
}

static void catch_up(Forwarder *forwarder, const Settings *settings) {
    g_autoptr(GError) error = NULL;
    for (gboolean has_more = TRUE; has_more && !is_out_of_time(forwarder);) {
        if (!forward_batch(forwarder, settings, &has_more, &error) ||
            g_hash_table_size(forwarder->known_stacks) > MOST_KNOWN_STACKS)
            g_hash_table_remove_all(forwarder->known_stacks);
    }
    g_autofree char *earlier = forwarder->cause;
    forwarder->cause = error ? g_strndup(error->message, CAUSE_BYTES) : NULL;
    if (error && g_strcmp0(forwarder->cause, earlier) != 0)
        g_warning("cannot forward to ClickHouse, and will catch up later: %s (see "
                  "jstrata-fleet(7))",
                  error->message);
    else if (!error && earlier)
        g_message("forwarding to ClickHouse has caught up");
}

/* Waits for the next round, and gives its settings. */
static Settings *next_round(Forwarder *forwarder, gboolean *is_last) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&forwarder->mutex);
    /* Jittered, so that a fleet that was started together does not insert together. */
    double wait_us =
        (double)forwarder->settings->clickhouse_batch_ms * g_random_double_range(900, 1100);
    if (!forwarder->stop_at_ms)
        g_cond_wait_until(&forwarder->changed, &forwarder->mutex,
                          monotonic_us(&SYSTEM_CLOCK) + (gint64)wait_us);
    *is_last = forwarder->stop_at_ms != 0;
    return settings_ref(forwarder->settings);
}

static gpointer run(gpointer data) {
    Forwarder *forwarder = data;
    g_autoptr(Settings) previous = NULL;
    for (gboolean is_last = FALSE; !is_last;) {
        g_autoptr(Settings) settings = next_round(forwarder, &is_last);
        /* A reload may name another server, or change the stacks' application frames. */
        if (previous && settings != previous)
            g_hash_table_remove_all(forwarder->known_stacks);
        g_clear_pointer(&previous, settings_unref);
        previous = settings_ref(settings);
        if (settings->clickhouse_url)
            catch_up(forwarder, settings);
    }
    return NULL;
}

gboolean forwarder_configure(Forwarder *forwarder, Settings *settings, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&forwarder->mutex);
    settings_ref(settings);
    g_clear_pointer(&forwarder->settings, settings_unref);
    forwarder->settings = settings;
    g_cond_signal(&forwarder->changed);
    if (settings->clickhouse_url && !forwarder->thread)
        forwarder->thread = thread_start("forwarder", run, forwarder, error);
    return !settings->clickhouse_url || forwarder->thread;
}

void forwarder_free(Forwarder *forwarder) {
    g_mutex_lock(&forwarder->mutex);
    forwarder->stop_at_ms = clock_monotonic_ms() + SHUTDOWN_WAIT_MS;
    g_cond_signal(&forwarder->changed);
    g_mutex_unlock(&forwarder->mutex);
    g_clear_pointer(&forwarder->thread, g_thread_join);
    g_clear_pointer(&forwarder->settings, settings_unref);
    g_hash_table_unref(forwarder->known_stacks);
    g_free(forwarder->cause);
    g_free(forwarder->store_path);
    g_free(forwarder);
}
