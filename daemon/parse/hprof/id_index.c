#include "parse/hprof/id_index.h"

static void grow(IdIndex *map) {
    IdIndex old = *map;
    map->mask = old.slots ? old.mask * 2 + 1 : 15;
    if (!old.slots)
        map->seed = (guint64)g_random_int() << 32 | g_random_int();
    map->slots = g_new0(IdSlot, map->mask + 1);
    for (gsize i = 0; old.slots && i <= old.mask; i++) {
        if (old.slots[i].value)
            *id_index_slot(map, old.slots[i].id) = old.slots[i];
    }
    g_free(old.slots);
}

void id_index_put(IdIndex *map, guint64 id, guint32 value) {
    if (map->count >= map->mask / 2)
        grow(map);
    IdSlot *slot = id_index_slot(map, id);
    map->count += !slot->value;
    *slot = (IdSlot){id, value};
}

void id_index_clear(IdIndex *map) {
    g_free(map->slots);
    *map = (IdIndex){0};
}
