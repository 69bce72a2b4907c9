#include "attach/reader/hotspot/memory.h"

#include <string.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    LOOK_BEHIND = 64,
    LOOK_AHEAD = 256,
    /* Work is counted in looks at a window, which take some nanoseconds each. */
    CALL_WORK = 100,
    BYTES_PER_WORK = 64,
    ALLOWED_WORK = 200 * 1000 * 1000,
};

void memory_allow_work(Memory *memory) {
    memory->work_left = ALLOWED_WORK;
    memory_begin(memory);
}

void memory_refresh(Memory *memory) {
    for (int i = 0; i < MEMORY_WINDOWS; i++)
        memory->windows[i].size = 0;
}

void memory_begin(Memory *memory) {
    memory->has_failed = memory_is_exhausted(memory);
    memory_refresh(memory);
}

bool memory_copy(Memory *memory, Address address, void *bytes, size_t size) {
    memory->work_left -= CALL_WORK + (int64_t)(size / BYTES_PER_WORK);
    if (memory->has_failed || memory_is_exhausted(memory) || address < PAGE_BYTES ||
        address > INT64_MAX - size ||
        pread(memory->fd, bytes, size, (off_t)address) != (ssize_t)size)
        return memory_fail(memory);
    return true;
}

/* It touches no page but those that were asked for. */
static const uint8_t *fill_window(Memory *memory, Address address, size_t size) {
    size_t before = size + LOOK_BEHIND <= MEMORY_WINDOW_BYTES ? address % LOOK_BEHIND : 0;
    size_t rest_of_page = PAGE_BYTES - address % PAGE_BYTES;
    size = before + MAX(size, MIN(rest_of_page, LOOK_AHEAD));

    memory->latest = memory->oldest;
    memory->oldest = (memory->oldest + 1) % MEMORY_WINDOWS;
    MemoryWindow *window = &memory->windows[memory->latest];
    window->start = address - before;
    window->size = memory_copy(memory, window->start, window->bytes, size) ? size : 0;
    return window->size ? window->bytes + before : NULL;
}

const uint8_t *memory_view(Memory *memory, Address address, size_t size) {
    if (memory->has_failed || --memory->work_left <= 0 || size > MEMORY_WINDOW_BYTES) {
        memory_fail(memory);
        return NULL;
    }
    for (unsigned i = 0; i < MEMORY_WINDOWS; i++) {
        unsigned index = (memory->latest - i) % MEMORY_WINDOWS;
        const MemoryWindow *window = &memory->windows[index];
        uint64_t offset = address - window->start;
        if (offset < window->size && size <= window->size - offset) {
            memory->latest = index;
            return window->bytes + offset;
        }
    }
    return fill_window(memory, address, size);
}

uint64_t memory_number(Memory *memory, Address address, size_t size) {
    const uint8_t *bytes = memory_view(memory, address, size);
    uint64_t number = 0;
    if (bytes)
        memcpy(&number, bytes, MIN(size, sizeof number));
    return GUINT64_FROM_LE(number);
}

char *memory_text(Memory *memory, Address address, char *text, size_t size) {
    size_t length = 0;
    while (length + 1 < size && (text[length] = (char)memory_number(memory, address + length, 1)))
        length++;
    text[length] = '\0';
    return text;
}
