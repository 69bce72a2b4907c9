/* The socket or file on which each thread waits, and the addresses on which the JVM listens. */
#pragma once

#include "jvm/calls/calls.h"
#include "jvm/metrics/meter.h"
#include "sample/waits/inquiry.h"

typedef struct Peers Peers;

/* Both must outlast it. */
Peers *peers_new(Calls *calls, const Meter *meter);
void peers_free(Peers *peers);

/* Asks the kernel about the threads of inquiry->dump. It adds a question for each thread whose
 * descriptor only the JVM's memory has. */
gboolean peers_ask(Peers *peers, Inquiry *inquiry, GError **error);

/* Fills the sockets and files of Thread.call, Dump.network and Dump.listens_on. Gives why some
 * peers are missing, as "REASON; FIX", or NULL. */
const char *peers_apply(Peers *peers, Inquiry *inquiry, const GArray *answers);
