#include "export/push/webhook.h"

#include "export/push/alert_formats.h"
#include "export/push/receiver.h"
#include "util/clock.h"
#include "util/thread.h"

enum { QUEUE_LIMIT = 100, ATTEMPTS = 5, BURST = 10 };

#define FIRST_RETRY_MS SECOND_MS
#define RETRY_FACTOR 3
#define RATE_MS (6 * SECOND_MS) /* after a burst, one message in this time */
#define SHUTDOWN_WAIT_MS (2 * SECOND_MS)

struct Webhook {
    GMutex mutex;
    GCond changed;
    GThread *thread;
    Settings *settings; /* NULL while there is no receiver */
    char *ui_url;
    GQueue queue;        /* of alerts */
    json_t *open;        /* the latest alert of each open finding, by its id */
    gint64 remind_at_ms; /* monotonic */
    guint dropped;
    gint64 stop_at_ms; /* monotonic; 0 until it is being freed */

    /* Its thread's alone. */
    gint64 allowed_at_ms;
    gboolean failing;
};

typedef enum { DELIVERED, REJECTED, WORTH_RETRYING } Outcome;

Webhook *webhook_new(void) {
    Webhook *webhook = g_new0(Webhook, 1);
    g_mutex_init(&webhook->mutex);
    g_cond_init(&webhook->changed);
    webhook->open = json_object();
    return webhook;
}

static gboolean is_out_of_time(gpointer data) {
    Webhook *webhook = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&webhook->mutex);
    return webhook->stop_at_ms && clock_monotonic_ms() >= webhook->stop_at_ms;
}

/* Waits until a monotonic time. FALSE says that the webhook is being freed before then. */
static gboolean wait_until(Webhook *webhook, gint64 time_ms) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&webhook->mutex);
    while (clock_monotonic_ms() < time_ms) {
        if (webhook->stop_at_ms)
            return FALSE;
        g_cond_wait_until(&webhook->changed, &webhook->mutex, time_ms * 1000);
    }
    return TRUE;
}

/* `trouble` gets the cause of a failure. */
static Outcome post(Webhook *webhook, const Receiver *receiver, const json_t *body,
                    GString *trouble) {
    long status = receiver_post(receiver, body, is_out_of_time, webhook, trouble);
    if (status >= 200 && status < 300)
        return DELIVERED;
    if (status)
        g_string_printf(trouble, "HTTP status %ld", status);
    return !status || status >= 500 || status == 408 || status == 429 ? WORTH_RETRYING : REJECTED;
}

/* `trouble` is NULL after a success. */
static void note_outcome(Webhook *webhook, const char *trouble) {
    if (trouble && !webhook->failing)
        g_warning("an alert did not reach the webhook: %s; try jstrata alerts test", trouble);
    else if (!trouble && webhook->failing)
        g_message("the webhook takes alerts again");
    webhook->failing = trouble != NULL;
}

static void deliver(Webhook *webhook, const Receiver *receiver, const json_t *body, int attempts) {
    g_autoptr(GString) trouble = g_string_new(NULL);
    Outcome outcome = post(webhook, receiver, body, trouble);
    gint64 delay_ms = FIRST_RETRY_MS;
    for (int attempt = 1; outcome == WORTH_RETRYING && attempt < attempts; attempt++) {
        if (!wait_until(webhook, clock_monotonic_ms() + delay_ms))
            break;
        delay_ms *= RETRY_FACTOR;
        outcome = post(webhook, receiver, body, trouble);
    }
    note_outcome(webhook, outcome == DELIVERED ? NULL : trouble->str);
}

static void send_alert(Webhook *webhook, const Receiver *receiver, const json_t *alert) {
    g_autoptr(json_t) bodies = alert_bodies(receiver->format, alert, receiver->routing_key);
    for (size_t i = 0; i < json_array_size(bodies); i++)
        deliver(webhook, receiver, json_array_get(bodies, i), ATTEMPTS);
}

/* The next reminder is its retry. */
static void send_reminder(Webhook *webhook, const Receiver *receiver, json_t *open) {
    g_autoptr(json_t) joined = json_array();
    const char *id;
    json_t *alert;
    json_object_foreach (open, id, alert) {
        g_autoptr(json_t) bodies = alert_bodies(receiver->format, alert, NULL);
        json_array_extend(joined, json_array_get(bodies, 0));
    }
    deliver(webhook, receiver, joined, 1);
}

/* One alert, or else a reminder of all that are open. */
typedef struct {
    Settings *settings;
    json_t *alert, *open;
} Job;

/* Waits for a job. It has no settings when the webhook is being freed and nothing is left. */
static Job take_job(Webhook *webhook) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&webhook->mutex);
    for (;;) {
        gboolean reminds = json_object_size(webhook->open) && !webhook->stop_at_ms &&
                           alert_format_needs_reminders(webhook->settings->webhook_format);
        if (reminds && clock_monotonic_ms() >= webhook->remind_at_ms) {
            webhook->remind_at_ms = clock_monotonic_ms() + ALERT_REMINDER_MS;
            return (Job){settings_ref(webhook->settings), .open = json_deep_copy(webhook->open)};
        }
        json_t *alert = g_queue_pop_head(&webhook->queue);
        if (alert) {
            json_object_set_new(alert, "dropped", json_integer(webhook->dropped));
            webhook->dropped = 0;
            return (Job){settings_ref(webhook->settings), .alert = alert};
        }
        if (webhook->stop_at_ms)
            return (Job){0};
        if (reminds)
            g_cond_wait_until(&webhook->changed, &webhook->mutex, webhook->remind_at_ms * 1000);
        else
            g_cond_wait(&webhook->changed, &webhook->mutex);
    }
}

/* The secret file is read each time, so that a new secret needs no reload. */
static void do_job(Webhook *webhook, Job job) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Receiver) receiver = receiver_load(job.settings, &error);
    if (!receiver)
        note_outcome(webhook, error->message);
    else if (job.alert)
        send_alert(webhook, receiver, job.alert);
    else
        send_reminder(webhook, receiver, job.open);
    settings_unref(job.settings);
    json_decref(job.alert);
    json_decref(job.open);
}

static gpointer run(gpointer data) {
    Webhook *webhook = data;
    while (wait_until(webhook, webhook->allowed_at_ms) && !is_out_of_time(webhook)) {
        Job job = take_job(webhook);
        if (!job.settings)
            break;
        gint64 full_burst_ms = clock_monotonic_ms() - (BURST - 1) * RATE_MS;
        webhook->allowed_at_ms = MAX(webhook->allowed_at_ms, full_burst_ms) + RATE_MS;
        do_job(webhook, job);
    }
    return NULL;
}

static void free_message(gpointer message) {
    json_decref(message);
}

gboolean webhook_configure(Webhook *webhook, Settings *settings, const char *ui_url,
                           GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&webhook->mutex);
    g_clear_pointer(&webhook->settings, settings_unref);
    g_free(webhook->ui_url);
    webhook->ui_url = g_strdup(ui_url);
    if (!receiver_is_configured(settings)) {
        g_queue_clear_full(&webhook->queue, free_message);
        json_object_clear(webhook->open);
        return TRUE;
    }
    g_autoptr(GError) mistake = NULL;
    g_autoptr(Receiver) receiver = receiver_load(settings, &mistake);
    if (!receiver)
        g_warning("alerts cannot be sent until this is fixed: %s", mistake->message);
    webhook->settings = settings_ref(settings);
    webhook->remind_at_ms = 0; /* it may be another receiver now */
    g_cond_signal(&webhook->changed);
    if (!webhook->thread) {
        webhook->allowed_at_ms = clock_monotonic_ms() - BURST * RATE_MS;
        webhook->thread = thread_start("webhook", run, webhook, error);
    }
    return webhook->thread != NULL;
}

static void follow(Webhook *webhook, json_t *alert) {
    const char *id = alert_get(alert, "id");
    if (alert_is_closing(alert)) {
        json_object_del(webhook->open, id);
        return;
    }
    const json_t *earlier = json_object_get(webhook->open, id);
    if (!json_object_size(webhook->open))
        webhook->remind_at_ms = clock_monotonic_ms() + ALERT_REMINDER_MS;
    json_t *latest = json_deep_copy(alert);
    if (earlier)
        alert_escalate(alert, alert_get(earlier, "severity"));
    json_object_set_new(webhook->open, id, latest);
}

void webhook_send(Webhook *webhook, const JvmInfo *jvm, const Finding *finding) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&webhook->mutex);
    if (!webhook->settings || finding->cause_key)
        return;
    if (webhook->queue.length >= QUEUE_LIMIT) {
        free_message(g_queue_pop_head(&webhook->queue));
        webhook->dropped++;
    }
    json_t *alert = alert_new(webhook->ui_url, jvm, finding);
    follow(webhook, alert);
    g_queue_push_tail(&webhook->queue, alert);
    g_cond_signal(&webhook->changed);
}

void webhook_free(Webhook *webhook) {
    g_mutex_lock(&webhook->mutex);
    webhook->stop_at_ms = clock_monotonic_ms() + SHUTDOWN_WAIT_MS;
    g_cond_signal(&webhook->changed);
    g_mutex_unlock(&webhook->mutex);
    if (webhook->thread)
        g_thread_join(webhook->thread);
    g_queue_clear_full(&webhook->queue, free_message);
    json_decref(webhook->open);
    g_clear_pointer(&webhook->settings, settings_unref);
    g_free(webhook->ui_url);
    g_cond_clear(&webhook->changed);
    g_mutex_clear(&webhook->mutex);
    g_free(webhook);
}
