#include "heap/paged.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/error.h"

enum { FEWEST_FRAMES = 4 };

/* Room in memory for one page. */
typedef struct {
    Paged *array; /* NULL while it is free */
    guint32 page;
    guint32 slot; /* its place in the file, from 1, or 0 */
} Frame;

struct Pager {
    guint8 *memory;
    gsize mapped_bytes;
    Frame *frames;
    guint32 frame_count, frames_used, oldest;
    GArray *free_frames, *free_slots;
    guint32 slots_used;
    const TemporaryFile *file;
    PagerFailure on_failure;
    gpointer data;
};

G_GNUC_NORETURN static void give_up(const Pager *pager, const GError *error) {
    pager->on_failure(pager->data, error);
    g_error("%s", error->message);
}

Pager *pager_new(guint64 memory_bytes, const TemporaryFile *file, PagerFailure on_failure,
                 gpointer data) {
    Pager *pager = g_new(Pager, 1);
    guint32 count = CLAMP(memory_bytes / (PAGED_BYTES + sizeof(Frame)), FEWEST_FRAMES, G_MAXINT32);
    *pager = (Pager){.mapped_bytes = (gsize)count * PAGED_BYTES,
                     .frames = g_try_new0(Frame, count),
                     .frame_count = count,
                     .free_frames = g_array_new(FALSE, FALSE, sizeof(guint32)),
                     .free_slots = g_array_new(FALSE, FALSE, sizeof(guint32)),
                     .file = file,
                     .on_failure = on_failure,
                     .data = data};
    pager->memory = mmap(NULL, pager->mapped_bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pager->memory == MAP_FAILED || !pager->frames)
        give_up(pager, g_error_new(JSTRATA_ERROR, ERROR_FAILED,
                                   "there is not enough memory; give a lower --max-memory"));
    /* Most accesses are random, and small pages would spend their time in the TLB. */
    madvise(pager->memory, pager->mapped_bytes, MADV_HUGEPAGE);
    return pager;
}

void pager_free(Pager *pager) {
    munmap(pager->memory, pager->mapped_bytes);
    temporary_file_empty(pager->file);
    g_array_unref(pager->free_frames);
    g_array_unref(pager->free_slots);
    g_free(pager->frames);
    g_free(pager);
}

static guint32 pop(GArray *list) {
    guint32 last = g_array_index(list, guint32, list->len - 1);
    g_array_set_size(list, list->len - 1);
    return last;
}

static guint8 *memory_of(const Pager *pager, guint32 frame) {
    return pager->memory + (gsize)frame * PAGED_BYTES;
}

static guint32 frame_at(const Pager *pager, guintptr entry) {
    return (entry - (guintptr)pager->memory) / PAGED_BYTES;
}

static guint64 offset_of(guint32 slot) {
    return (guint64)(slot - 1) * PAGED_BYTES;
}

static void evict(Pager *pager, guint32 index) {
    Frame *frame = &pager->frames[index];
    guintptr *entry = &frame->array->pages[frame->page];
    if (*entry & PAGE_WRITABLE) {
        GError *error = NULL;
        if (!frame->slot)
            frame->slot = pager->free_slots->len ? pop(pager->free_slots) : ++pager->slots_used;
        if (!temporary_file_write(pager->file, memory_of(pager, index), PAGED_BYTES,
                                  offset_of(frame->slot), &error))
            give_up(pager, error);
    }
    *entry = (guintptr)frame->slot << 2;
    frame->array = NULL;
}

static guint32 take_frame(Pager *pager) {
    if (pager->free_frames->len)
        return pop(pager->free_frames);
    if (pager->frames_used < pager->frame_count)
        return pager->frames_used++;
    guint32 frame = pager->oldest;
    pager->oldest = (frame + 1) % pager->frame_count;
    evict(pager, frame);
    return frame;
}

void pager_shrink(Pager *pager, guint64 memory_bytes) {
    guint32 count = MAX(memory_bytes / PAGED_BYTES, FEWEST_FRAMES);
    if (count >= pager->frames_used)
        return;
    g_array_set_size(pager->free_frames, 0);
    for (guint32 frame = 0; frame < pager->frames_used; frame++) {
        if (frame >= count && pager->frames[frame].array)
            evict(pager, frame);
        else if (frame < count && !pager->frames[frame].array)
            g_array_append_val(pager->free_frames, frame);
    }
    madvise(memory_of(pager, count), pager->mapped_bytes - (gsize)count * PAGED_BYTES,
            MADV_DONTNEED);
    pager->frame_count = pager->frames_used = count;
    pager->oldest = 0;
}

guintptr paged_fault(Paged *array, guint64 index, gboolean to_write) {
    Pager *pager = array->pager;
    guintptr *entry = &array->pages[index >> PAGED_SHIFT];
    if (!(*entry & PAGE_READABLE)) {
        guint32 slot = *entry >> 2, frame = take_frame(pager);
        guint8 *memory = memory_of(pager, frame);
        if (!slot)
            memset(memory, 0, PAGED_BYTES);
        else if (pread(pager->file->fd, memory, PAGED_BYTES, (off_t)offset_of(slot)) != PAGED_BYTES)
            give_up(pager, g_error_new(JSTRATA_ERROR, ERROR_FAILED,
                                       "cannot read a temporary file in %s: %s",
                                       pager->file->folder, g_strerror(errno)));
        pager->frames[frame] = (Frame){array, index >> PAGED_SHIFT, slot};
        *entry = (guintptr)memory | PAGE_READABLE;
    }
    return *entry |= to_write ? PAGE_WRITABLE : 0;
}

Paged *paged_new(Pager *pager, guint64 length) {
    Paged *array = g_new(Paged, 1);
    gsize page_count = (length >> PAGED_SHIFT) + 1;
    *array = (Paged){g_new0(guintptr, page_count), page_count, length, pager};
    return array;
}

void paged_grow(Paged *array) {
    array->pages = g_renew(guintptr, array->pages, array->page_count * 2);
    memset(array->pages + array->page_count, 0, array->page_count * sizeof *array->pages);
    array->page_count *= 2;
}

void paged_discard(Paged *array, guint64 index) {
    Pager *pager = array->pager;
    guintptr *entry = &array->pages[index >> PAGED_SHIFT];
    guint32 slot = *entry >> 2;
    if (*entry & PAGE_READABLE) {
        guint32 frame = frame_at(pager, *entry);
        slot = pager->frames[frame].slot;
        pager->frames[frame].array = NULL;
        g_array_append_val(pager->free_frames, frame);
    }
    if (slot)
        g_array_append_val(pager->free_slots, slot);
    *entry = 0;
}

void paged_free(Paged *array) {
    for (gsize page = array->page_count; page-- > 0;)
        paged_discard(array, (guint64)page << PAGED_SHIFT);
    g_free(array->pages);
    g_free(array);
}
