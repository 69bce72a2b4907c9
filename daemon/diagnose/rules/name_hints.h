/* What names.c, verbs.c and jdk_waits.c say of one frame. To split a name into words is slow, and
 * new stacks are mostly made of old frames, so this is cached. */
#pragma once

#include "diagnose/rules/verbs.h"
#include "model/stack.h"

enum { HINTS_TAG_BITS = 40 };

/* One word, so that threads can share the cache without a lock. */
typedef union {
    struct {
        guint64 tag : HINTS_TAG_BITS; /* of the frame's hash */
        guint64 verb : 4;
        guint64 jdk_wait : 5; /* a Primitive */
        guint64 is_generated : 1, is_of_runtime : 1;
        guint64 is_main : 1, is_run : 1;
        guint64 is_functional : 1; /* named like the method of a Callable or a Function */
        guint64 is_utility : 1, is_wrapper : 1;
        guint64 is_listener : 1, is_housekeeper : 1, is_mailbox : 1; /* its class */
        guint64 decodes : 1, asks_for_next : 1, asks_pool : 1;
        guint64 must_return : 1; /* it initialises a class, or ends the JVM */
    };
    guint64 word;
} NameHints;

G_STATIC_ASSERT(sizeof(NameHints) == sizeof(guint64));

NameHints name_hints(const Frame *frame);
