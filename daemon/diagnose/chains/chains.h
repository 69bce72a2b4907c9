/* Follows one JVM's waits for sockets into the other JVMs of the host. The JVMs are sampled apart,
 * so it takes a few dumps: the caller says that it waits, and then the other says what it does. */
#pragma once

#include "diagnose/chains/serving.h"
#include "model/jvm.h"

typedef struct Chains Chains;

/* `neighbours` must outlast it. */
Chains *chains_new(Neighbours *neighbours);
void chains_free(Chains *chains);
void chains_set_jvm(Chains *chains, const JvmInfo *jvm);
gboolean chains_is_own(const Chains *chains, const char *identity);

/* Around the findings of each dump. */
void chains_begin_dump(Chains *chains, const Tracker *tracker, Episodes *episodes);
void chains_end_dump(Chains *chains, const Tracker *tracker, const Episodes *episodes);

/* While the JVM gives no dump, and when we stop watching it. */
void chains_miss_dump(Chains *chains, const Tracker *tracker, const Episodes *episodes,
                      gint64 time_ms);
void chains_leave(Chains *chains);

enum { MAX_HOPS = 4 };

typedef struct {
    const char *peer;
    const Neighbour *neighbour;
    const Serving *serving; /* NULL if nothing there explains the wait */
    gboolean is_certain;
} Hop;

/* It lasts until chains_end_dump(). */
typedef struct {
    Hop hops[MAX_HOPS];
    guint length;
    gboolean is_cycle; /* it comes back to threads that wait behind its first thread */
} Chain;

/* Groups of the threads that wait for one peer, themselves or behind another thread. */
const GPtrArray *chains_waiters(const Chains *chains);

Chain chains_follow(const Chains *chains, const Tracker *tracker, const TrackedThread *thread);

/* Says what each JVM of the chain did, and adds the last root to the evidence. */
void chain_tell(const Chain *chain, Report *report);

/* Whether this JVM is the one of a cycle that reports it. */
gboolean chains_leads_cycle(const Chains *chains, const Chain *chain);

/* Asks the JVM that the thread waits for to report its trouble now, as our finding's cause. */
void chains_ask_for_cause(Chains *chains, const Chain *chain);

/* Whether a neighbour has asked that of this thread's group. */
gboolean chains_needs_cause(const Chains *chains, const TrackedThread *thread);

/* Says who in other JVMs waits behind this thread, if anybody. */
void chains_tell_callers(const Chains *chains, const TrackedThread *root, Report *report);
