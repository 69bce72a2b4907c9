/* What a JVM tells those that wait for it: which of its threads are held up, and by whom. */
#pragma once

#include "diagnose/chains/neighbours.h"
#include "diagnose/report/episodes.h"

/* Groups of held threads that may serve another program, each with one root. */
GPtrArray *serving_groups(const Tracker *tracker);

/* Fills in the neighbour's `serving` and `otherwise`. */
void serving_describe(Neighbour *own, const Tracker *tracker, const GPtrArray *groups);

/* The same for a JVM that gives no dump, as this finding says. */
void serving_describe_silence(Neighbour *own, const Episode *finding);

/* Whether it may be what a wait of `waited_ms` leads to. `local` is that wait's end of the socket.
 */
typedef enum { MATCH_NONE, MATCH_PROBABLE, MATCH_CERTAIN } ServingMatch;
ServingMatch serving_match(const Serving *serving, const char *local, gint64 waited_ms);
