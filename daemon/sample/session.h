/* Everything that samples one JVM, put together: its sources, its loop, its history and its
 * scheduled operations. It belongs to that JVM's thread. */
#pragma once

#include "diagnose/chains/neighbours.h"
#include "export/push/webhook.h"
#include "jvm/discovery/discovery.h"
#include "sample/restrictions.h"
#include "sample/status.h"

typedef struct Session Session;

/* What a session needs of the daemon. It never changes, and must outlast the session. */
typedef struct {
    const Clock *clock;
    Broker *broker;
    guint permits; /* that the broker was started with */
    Writer *writer;
    Webhook *webhook;
    Restrictions *restrictions;
    Neighbours *neighbours;
} SessionContext;

/* The candidate and the status must outlast it; the settings, the next session_configure(). */
Session *session_new(const SessionContext *context, Candidate *candidate, SharedStatus *status,
                     const Settings *settings, Rules *rules);
void session_configure(Session *session, const Settings *settings, Rules *rules);

/* As loop_step(), loop_suspend() and loop_why_refused(). */
gint64 session_step(Session *session);
void session_suspend(Session *session, SamplingState state, const char *reason);
const char *session_why_refused(const Session *session);

/* Ends every wait for the JVM, now and later. Any thread may call it. */
void session_cancel(Session *session);

/* Frees it. If the JVM has exited, that is recorded, and a quarantine is returned if it is due. */
Pause *session_close(Session *session, gboolean jvm_has_exited);
