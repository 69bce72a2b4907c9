/* From a 64-bit identifier to a number. It is asked once for each object and reference of a dump,
 * where a GHashTable would take most of the time. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 id;
    guint32 value; /* 0 marks a free slot */
} IdSlot;

/* Start it at zero. */
typedef struct {
    IdSlot *slots;
    gsize mask, count;
    guint64 seed; /* so that no file can choose ids that all want one slot */
} IdIndex;

static inline IdSlot *id_index_slot(const IdIndex *map, guint64 id) {
    gsize at = (id ^ id >> 32 ^ map->seed) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) >> 32;
    while (map->slots[at & map->mask].value && map->slots[at & map->mask].id != id)
        at++;
    return &map->slots[at & map->mask];
}

/* 0 if it is absent. */
static inline guint32 id_index_get(const IdIndex *map, guint64 id) {
    return map->slots ? id_index_slot(map, id)->value : 0;
}

/* `value` is not 0. */
void id_index_put(IdIndex *map, guint64 id, guint32 value);
void id_index_clear(IdIndex *map);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdIndex, id_index_clear)
