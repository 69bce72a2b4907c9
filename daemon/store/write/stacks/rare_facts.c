#include "store/write/stacks/rare_facts.h"

#include "store/read/rollups.h"
#include "util/hash.h"

typedef gint64 FactIds[FACT_COUNT];

static gboolean is_rare(const RareFacts *rare, gint64 id) {
    return id && rare->heavy && id_map_get(&rare->weights, id) < rare->heavy;
}

static guint count_calls(const RareFacts *rare, const GArray *calls) {
    g_auto(IdMap) different = {0};
    for (guint i = 0; i < calls->len; i++) {
        FactIds ids;
        memcpy(ids, g_array_index(calls, FactIds, i), sizeof ids);
        for (Fact fact = 0; fact < FACT_COUNT; fact++)
            ids[fact] = is_rare(rare, ids[fact]) ? -1 : ids[fact];
        id_map_put(&different, hash_bytes(0, ids, sizeof ids), 1);
    }
    return different.size;
}

RareFacts rare_facts_choose(Store *store, const GArray *entries, guint most_calls) {
    RareFacts rare = {0};
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(FactIds));
    g_auto(IdMap) listed = {0};
    gint64 heaviest = 0;
    for (guint i = 0; i < entries->len; i++) {
        const RollupEntry *entry = &g_array_index(entries, RollupEntry, i);
        ShapeRow shape = stack_reader_shape(store->stacks, entry->shape_id);
        const gint64 *ids = shape.attributes.fact_ids;
        for (Fact fact = 0; fact < FACT_COUNT; fact++) {
            if (!ids[fact])
                continue;
            gint64 weight = id_map_get(&rare.weights, ids[fact]) + MAX(entry->weight_ms, 1);
            id_map_put(&rare.weights, ids[fact], weight);
            heaviest = MAX(heaviest, weight);
        }
        if (!id_map_get(&listed, shape.attributes_id))
            g_array_append_vals(calls, ids, 1);
        id_map_put(&listed, shape.attributes_id, 1);
    }
    while (rare.heavy <= heaviest && count_calls(&rare, calls) > most_calls)
        rare.heavy += rare.heavy / 4 + 1;
    return rare;
}

void rare_facts_clear(RareFacts *rare) {
    id_map_clear(&rare->weights);
}

void rare_facts_replace(const RareFacts *rare, Store *store, Attributes *attributes) {
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (is_rare(rare, attributes->fact_ids[fact]))
            attributes->fact_ids[fact] = store_label(store, OTHER_FACT);
    }
}
