/* An alert as each kind of receiver wants it. */
#pragma once

#include "config/settings.h"
#include "export/push/alert.h"

/* An array of the bodies to post, in order. It may be empty. Only PagerDuty needs the key. */
json_t *alert_bodies(WebhookFormat format, const json_t *alert, const char *routing_key);

/* Whether the receiver forgets an open alert unless it is sent again. The bodies of such a format
 * are arrays, and may be joined. */
gboolean alert_format_needs_reminders(WebhookFormat format);

#define ALERT_REMINDER_MS MINUTE_MS
