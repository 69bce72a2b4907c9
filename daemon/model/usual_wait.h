/* What is known of one place where the threads of one pool wait. It is kept for each service. */
#pragma once

#include <glib.h>

/* The store keeps these values. */
typedef enum {
    LEARNED_WORK = -1, /* it looks idle, but a finding showed that it is not */
    LEARNED_NOTHING,
    LEARNED_HOME, /* the threads wait for work there */
} Learned;

typedef struct {
    guint64 stack_hash;
    char *pool;
    Learned learned;
    guint visits;      /* stays there that were seen to end */
    gint64 longest_ms; /* of those stays */
    gint64 seen_ms;
} UsualWait;

static inline void usual_wait_free(gpointer data) {
    UsualWait *wait = data;
    g_free(wait->pool);
    g_free(wait);
}
