/* Where alerts go: the settings of [alerts], and what the secret file adds to them. */
#pragma once

#include "config/settings.h"
#include "export/push/post.h"
#include "util/json.h"

typedef struct {
    WebhookFormat format;
    char *url;
    char *routing_key;  /* PagerDuty's */
    GPtrArray *headers; /* ends with NULL */
} Receiver;

gboolean receiver_is_configured(const Settings *settings);

/* Reads the secret file. No error repeats what is in it. */
Receiver *receiver_load(const Settings *settings, GError **error);

/* As post_send(). */
long receiver_post(const Receiver *receiver, const json_t *body,
                   gboolean (*is_cancelled)(gpointer data), gpointer data, GString *reply);

void receiver_free(Receiver *receiver);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Receiver, receiver_free)
