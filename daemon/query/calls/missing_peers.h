/* Short calls often have no peer, and the totals by peer are then too low. */
#pragma once

#include "query/selection/query.h"
#include "store/read/shape_totals.h"

/* Each service's time in the network, and the part of it that has no peer. */
typedef GHashTable MissingPeers;

MissingPeers *missing_peers_new(void);
void missing_peers_add(MissingPeers *missing, const Slice *slice);

/* {SERVICE: SENTENCE}, for the services that have some peers and lack many. */
json_t *missing_peers_notes(MissingPeers *missing);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MissingPeers, g_hash_table_unref)
