/* What the words of a method's name say that it does. They are the common words of Java code, and
 * name no library. */
#pragma once

#include "diagnose/rules/names.h"

typedef enum {
    VERB_UNKNOWN,
    VERB_ENTRY,    /* run, main: it only leads to the code that matters */
    VERB_LOOP,     /* mainLoop, processEvents: what called it was only setting it up */
    VERB_LISTEN,   /* poll, take, getNextTask: it waits for new work */
    VERB_WAIT,     /* read, await, sleep: it waits, and does not say for what */
    VERB_INVOKE,   /* execute, invoke */
    VERB_DISPATCH, /* process, handle */
    VERB_RESULT,   /* getResult, readReply: it waits for the answer to something */
    VERB_SEND,     /* send, fetch, query */
    VERB_CHANGE,   /* write, commit, close */
    VERB_CALLBACK, /* onMessage */
} Verb;

Verb verb_of(const char *method);

gboolean name_suggests_mailbox(const char *method);

/* Whether it is a stream's fill(), decode() or their like. */
gboolean name_suggests_decoding(const char *method);

/* Whether it is a nextThing(), or a bare get() or its like. */
gboolean name_asks_for_next(const char *method);

/* Whether it borrows a connection or another object from a pool. */
gboolean name_asks_pool(const char *method);

/* Whether the name of a class or a thread is that of a reader, a poller, a watcher or their like.
 */
gboolean name_suggests_listener(Span name);

/* Whether it is that of a cleaner, a timer, a monitor or their like. */
gboolean name_suggests_housekeeper(Span name);

/* Whether it is that of a class which only runs other tasks, as with a context or a policy. */
gboolean name_suggests_wrapper(Span class);

/* Whether the method is part of a future, a lock, a stream or a collection. The code that calls it
 * says more. */
gboolean name_suggests_utility(const char *method);
