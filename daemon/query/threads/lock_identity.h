/* Tells locks apart. An address changes with every GC, so a lock is known by its waiters: those
 * that were seen waiting for one address want the same lock. */
#pragma once

#include "store/read/scan.h"

/* A thread that waits for a lock, in the dumps of `mask`. */
typedef struct {
    const LockWait *wait;
    const Run *run;
    guint64 mask;
} Waiter;

/* The innermost frame that is not the JDK's own locking code, or NULL. */
const StoredFrame *lock_site(const StoredStack *stack);

typedef struct LockIdentities LockIdentities;

LockIdentities *lock_identities_new(Dictionary *dictionary);
void lock_identities_free(LockIdentities *identities);

/* Learns from one segment's array of Waiter. */
void lock_identities_learn(LockIdentities *identities, const GArray *waiters);

/* Call it once, after all segments. */
void lock_identities_settle(LockIdentities *identities);

/* The same pointer for all waiters of one lock. Locks that cannot be told apart share one. */
gconstpointer lock_identities_find(LockIdentities *identities, const Waiter *waiter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LockIdentities, lock_identities_free)
