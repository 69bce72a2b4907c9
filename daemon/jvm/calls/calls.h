/* Asks on which socket or file a JVM's threads wait. attach/broker/calls_protocol.h has the rest.
 */
#pragma once

#include "attach/broker/calls_protocol.h"
#include "jvm/broker/broker.h"

/* The reason and the fix for CALL_HIDDEN. */
extern const char CALLS_ARE_HIDDEN[];

/* For one thread at a time. Every error's message is "REASON; FIX". */
typedef struct Calls Calls;

/* Starts nothing yet. */
Calls *calls_open(Broker *broker, int pid, guint64 start_ticks);
void calls_close(Calls *calls);

/* Ends the worker, until the next question. */
void calls_stop(Calls *calls);
void calls_stop_if_idle(Calls *calls);

/* The inode of the JVM's network namespace, or 0. */
guint64 calls_network(Calls *calls, GError **error);

/* Fills in as many `facts` as there are questions. Their texts end, but may be any bytes. */
gboolean calls_of_threads(Calls *calls, const CallQuestion *questions, guint count,
                          CallFacts *facts, GError **error);

/* Keeps those of `inodes`, which are sorted guint32, that the JVM has open. */
gboolean calls_keep_own_sockets(Calls *calls, GArray *inodes, GError **error);

/* Asks about one thread, to learn whether the kernel answers. */
gboolean calls_try(Broker *broker, int pid, guint64 start_ticks, GError **error);
