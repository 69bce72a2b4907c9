/* Arrays of 32-bit numbers that share a fixed amount of memory. When it is used up, the page that
 * has been in memory longest moves to a temporary file. */
#pragma once

#include "util/temporary_file.h"

typedef struct Pager Pager;

/* Called when the file cannot be used. No array is of use after that, so it must not return. */
typedef void (*PagerFailure)(gpointer data, const GError *error);

Pager *pager_new(guint64 memory_bytes, const TemporaryFile *file, PagerFailure on_failure,
                 gpointer data);
void pager_free(Pager *pager);

/* Gives back memory. */
void pager_shrink(Pager *pager, guint64 memory_bytes);

enum { PAGED_SHIFT = 10, PAGED_ITEMS = 1 << PAGED_SHIFT, PAGED_BYTES = PAGED_ITEMS * 4 };

/* A page's entry is its address with these flags, or else its place in the file above them. */
enum { PAGE_READABLE = 1, PAGE_WRITABLE = 2, PAGE_FLAGS = 3 };

typedef struct {
    guintptr *pages;
    gsize page_count;
    guint64 length;
    Pager *pager;
} Paged;

/* All its items are 0, and take no memory until they are used. */
Paged *paged_new(Pager *pager, guint64 length);
void paged_free(Paged *array);

/* Frees the page that holds an item. Its items become 0. */
void paged_discard(Paged *array, guint64 index);

/* For the functions below. */
guintptr paged_fault(Paged *array, guint64 index, gboolean to_write);
void paged_grow(Paged *array);

static inline guint32 paged_get(Paged *array, guint64 index) {
    guintptr page = array->pages[index >> PAGED_SHIFT];
    if (G_UNLIKELY(!(page & PAGE_READABLE)))
        page = paged_fault(array, index, FALSE);
    return ((const guint32 *)(page & ~(guintptr)PAGE_FLAGS))[index % PAGED_ITEMS];
}

static inline void paged_set(Paged *array, guint64 index, guint32 value) {
    guintptr page = array->pages[index >> PAGED_SHIFT];
    if (G_UNLIKELY(!(page & PAGE_WRITABLE)))
        page = paged_fault(array, index, TRUE);
    ((guint32 *)(page - PAGE_FLAGS))[index % PAGED_ITEMS] = value;
}

static inline void paged_push(Paged *array, guint32 value) {
    if (G_UNLIKELY(array->length >> PAGED_SHIFT == array->page_count))
        paged_grow(array);
    paged_set(array, array->length++, value);
}

static inline guint32 paged_pop(Paged *array) {
    return paged_get(array, --array->length);
}

/* Reads the item at *index, moves that on, and frees the pages behind it. */
static inline guint32 paged_consume(Paged *array, guint64 *index) {
    guint32 value = paged_get(array, (*index)++);
    if (G_UNLIKELY(*index % PAGED_ITEMS == 0))
        paged_discard(array, *index - 1);
    return value;
}

static inline Paged *paged_bits_new(Pager *pager, guint64 count) {
    return paged_new(pager, count / 32 + 1);
}

static inline gboolean paged_bit(Paged *bits, guint32 index) {
    return paged_get(bits, index / 32) >> index % 32 & 1;
}

static inline void paged_set_bit(Paged *bits, guint32 index) {
    paged_set(bits, index / 32, paged_get(bits, index / 32) | 1U << index % 32);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pager, pager_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Paged, paged_free)
