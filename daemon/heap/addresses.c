#include "heap/addresses.h"

void addresses_add(Addresses *addresses, guint64 address) {
    guint64 position = address_position(address);
    AddressWord *word = addresses_word(addresses, position);
    if (G_UNLIKELY(!word)) {
        guint32 block = ++addresses->block_count;
        if ((block & (block - 1)) == 0)
            addresses->blocks = g_renew(AddressWord *, addresses->blocks, (gsize)block * 2);
        addresses->blocks[block] = g_new0(AddressWord, BLOCK_WORDS);
        id_index_put(&addresses->block_by_key, position >> BLOCK_SHIFT, block);
        word = addresses_word(addresses, position);
    }
    addresses->count += !(word->used >> position % 32 & 1);
    addresses->bits |= address;
    word->used |= 1U << position % 32;
}

static int compare_ids(const void *a, const void *b) {
    guint64 left = ((const IdSlot *)a)->id, right = ((const IdSlot *)b)->id;
    return (left > right) - (left < right);
}

void addresses_number(Addresses *addresses) {
    const IdIndex *map = &addresses->block_by_key;
    g_autoptr(GArray) blocks = g_array_sized_new(FALSE, FALSE, sizeof(IdSlot), map->count);
    for (gsize i = 0; map->slots && i <= map->mask; i++) {
        if (map->slots[i].value)
            g_array_append_val(blocks, map->slots[i]);
    }
    g_array_sort(blocks, compare_ids);
    guint32 ranks = 0;
    for (guint i = 0; i < blocks->len; i++) {
        AddressWord *words = addresses->blocks[g_array_index(blocks, IdSlot, i).value];
        for (int j = 0; j < BLOCK_WORDS; j++) {
            words[j].ranks_before = ranks;
            ranks += count_bits(words[j].used);
        }
    }
}

guint addresses_gap(const Addresses *addresses, guint64 address, guint most) {
    for (guint gap = 8; gap <= most; gap += 8) {
        if (addresses_rank(addresses, address + gap))
            return gap;
    }
    return 0;
}

void addresses_clear(Addresses *addresses) {
    for (guint32 block = 1; block <= addresses->block_count; block++)
        g_free(addresses->blocks[block]);
    g_free(addresses->blocks);
    id_index_clear(&addresses->block_by_key);
}
