#include "query/calls/missing_peers.h"

enum { LEAST_PERCENT = 20 };

typedef struct {
    gint64 all_ms, missing_ms;
} NetworkTime;

MissingPeers *missing_peers_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void missing_peers_add(MissingPeers *missing, const Slice *slice) {
    NetworkTime *time = g_hash_table_lookup(missing, slice->jvm->service);
    if (!time)
        g_hash_table_insert(missing, (gpointer)slice->jvm->service, time = g_new0(NetworkTime, 1));
    for (guint i = 0; i < slice->total_count; i++) {
        const ShapeTotal *total = &slice->totals[i];
        if (total->shape->activity != ACTIVITY_NETWORK)
            continue;
        time->all_ms += total->weight_ms;
        time->missing_ms += total->shape->facts[FACT_PEER] ? 0 : total->weight_ms;
    }
}

static void add_note(gpointer service, gpointer value, gpointer notes) {
    const NetworkTime *time = value;
    if (time->missing_ms == time->all_ms || time->missing_ms * 100 < time->all_ms * LEAST_PERCENT)
        return;
    json_object_set_new(
        notes, service,
        json_sprintf("%d%% of the network time of %s has no peer, so its figures are "
                     "too low. Short calls and new connections often have none.",
                     (int)(time->missing_ms * 100 / time->all_ms), (char *)service));
}

json_t *missing_peers_notes(MissingPeers *missing) {
    json_t *notes = json_object();
    g_hash_table_foreach(missing, add_note, notes);
    return notes;
}
