/* Posts findings as JSON, from a thread of its own. Every function may be called from any thread,
 * and only webhook_free() waits. curl_global_init() must have been called. */
#pragma once

#include "config/settings.h"
#include "model/finding.h"
#include "model/jvm.h"

typedef struct Webhook Webhook;

/* It sends nothing, and has no thread, until it is given a receiver. */
Webhook *webhook_new(void);

/* `ui_url` is where people reach the UI, without a token, or NULL. */
gboolean webhook_configure(Webhook *webhook, Settings *settings, const char *ui_url,
                           GError **error);

/* Call it when a finding opens, becomes critical or closes. Symptoms are not sent. */
void webhook_send(Webhook *webhook, const JvmInfo *jvm, const Finding *finding);

/* Gives what is queued up to two seconds to leave. */
void webhook_free(Webhook *webhook);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Webhook, webhook_free)
