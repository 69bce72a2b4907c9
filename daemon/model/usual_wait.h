/* What is known of one place where the threads of one pool wait. It outlives the JVM. */
#pragma once

#include "model/stack.h"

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
    Stack *stack;      /* only while a change of `learned` is on its way to the store */
} UsualWait;

static inline void usual_wait_free(gpointer data) {
    UsualWait *wait = data;
    g_free(wait->pool);
    g_clear_pointer(&wait->stack, stack_unref);
    g_free(wait);
}
