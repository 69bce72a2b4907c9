/* One HTTP POST. curl_global_init() must have been called. */
#pragma once

#include <glib.h>

typedef struct {
    const char *url;            /* http or https, which the settings have checked */
    const char *const *headers; /* ends with NULL */
    const char *body;
    gsize length;
    const char *credentials; /* "user:password", or NULL */
    const char *ca_file;     /* NULL for the system's authorities */
    gint64 timeout_ms;
    gboolean (*is_cancelled)(gpointer data); /* asked about once a second */
    gpointer data;
} Post;

/* Gives the HTTP status, or 0 when there was no whole answer. `reply` gets the start of the answer,
 * or else the cause. It never holds the URL, which is often a secret. */
long post_send(const Post *post, GString *reply);
