/* What the diagnoses of one host's JVMs tell each other, so that a wait for a socket can be
 * followed into the JVM at its far end. Any thread may use the list, and a Neighbour never changes.
 */
#pragma once

#include "model/dump.h"
#include "util/json.h"

/* Threads that serve other programs and are held up, all behind one root. */
typedef struct {
    gint64 root_id;
    guint threads;
    GPtrArray *clients;          /* the far ends of their connections, where those are known */
    gboolean in_request;         /* otherwise they only may be serving anybody */
    gboolean fill_pool;          /* so that a new request must queue */
    gboolean are_roots;          /* each waits by itself, and not behind another thread */
    gint64 newest_ms;            /* the shortest of their waits */
    char *text;                  /* what they and the root do, to follow "In pricing, " */
    json_t *root;                /* as a finding's culprit */
    char *peer, *local;          /* the socket on which the root waits in turn, or NULL */
    char *cause_jvm, *cause_key; /* the finding that explains them, or NULL */
} Serving;

/* Threads that wait for one of a neighbour's roots. */
typedef struct {
    char *jvm;            /* that neighbour's identity */
    gint64 root_id;       /* 0 until the neighbour has said what its threads do */
    char *text;           /* who waits, and on which address */
    gboolean needs_cause; /* they are about to become a finding */
} Awaiting;

typedef struct {
    char *identity, *service;
    int pid;
    Dump *dump; /* the latest, for its addresses */
    gint64 time_ms;
    GArray *awaiting;     /* of Awaiting */
    GPtrArray *open_keys; /* of its findings */

    /* Only while another JVM waits for it. */
    GArray *serving; /* of Serving, the largest first */
    char *otherwise; /* what its threads do, for a wait that none of those explains; or NULL */
} Neighbour;

Neighbour *neighbour_new(const char *identity, const char *service, int pid, Dump *dump);
void neighbour_unref(Neighbour *neighbour);

/* Whether a connection to `peer`, made by the JVM of `from`, ends in this neighbour. */
gboolean neighbour_is_at(const Neighbour *neighbour, const char *peer, const Dump *from);

typedef struct Neighbours Neighbours;

Neighbours *neighbours_new(void);
void neighbours_free(Neighbours *neighbours);

/* Takes it, in place of that JVM's last one. */
void neighbours_put(Neighbours *neighbours, Neighbour *neighbour);
void neighbours_remove(Neighbours *neighbours, const char *identity);

gboolean neighbours_any_awaits(Neighbours *neighbours);

/* References to those that have been heard of lately. */
GPtrArray *neighbours_list(Neighbours *neighbours, gint64 now_ms);
