/* Numbers a dump's objects from 1, in the order of their addresses. That number is an object's
 * rank. It takes about one bit for each 8 bytes of heap, where a hash table would take 16 bytes
 * for each object. */
#pragma once

#include "parse/hprof/id_index.h"

enum { BLOCK_SHIFT = 12, BLOCK_WORDS = (1 << BLOCK_SHIFT) / 32 };

/* 32 possible addresses. */
typedef struct {
    guint32 used, ranks_before;
} AddressWord;

/* Start it at zero, add every address, and call addresses_number(). */
typedef struct {
    IdIndex block_by_key;
    AddressWord **blocks; /* from 1 */
    guint32 block_count;
    guint64 count;
    guint64 bits; /* all addresses, joined with OR */
} Addresses;

void addresses_add(Addresses *addresses, guint64 address);
void addresses_number(Addresses *addresses);
void addresses_clear(Addresses *addresses);

static inline guint64 addresses_bytes(const Addresses *addresses) {
    return (guint64)addresses->block_count * BLOCK_WORDS * sizeof(AddressWord);
}

/* Addresses are multiples of 8. Ids that are not addresses get blocks of their own. */
static inline guint64 address_position(guint64 address) {
    return address >> 3 | address << 61;
}

static inline AddressWord *addresses_word(const Addresses *addresses, guint64 position) {
    guint32 block = id_index_get(&addresses->block_by_key, position >> BLOCK_SHIFT);
    return block ? &addresses->blocks[block][position / 32 % BLOCK_WORDS] : NULL;
}

/* Without a flag for the CPU, __builtin_popcount() is a call, which takes 4% of an analysis. */
static inline guint32 count_bits(guint32 bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* 0 if no object is there. */
static inline guint32 addresses_rank(const Addresses *addresses, guint64 address) {
    guint64 position = address_position(address);
    const AddressWord *word = addresses_word(addresses, position);
    if (!word || !(word->used >> position % 32 & 1))
        return 0;
    return word->ranks_before + count_bits(word->used << (31 - position % 32));
}

/* The distance to the next object, or 0 if that is more than `most`. */
guint addresses_gap(const Addresses *addresses, guint64 address, guint most);
