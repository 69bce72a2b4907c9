/* Reads of the JVM's memory, which changes meanwhile and may be hostile.
 *
 * A read that fails gives zeros and sets `has_failed`, and so do all later ones until
 * memory_begin(). A caller can thus follow a row of pointers and check once, before it uses or
 * keeps the result. Reads are counted, which bounds every loop that makes one. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint64_t Address;

enum { MEMORY_WINDOWS = 8, MEMORY_WINDOW_BYTES = 4096 };

typedef struct {
    Address start;
    size_t size;
    uint8_t bytes[MEMORY_WINDOW_BYTES];
} MemoryWindow;

typedef struct {
    int fd; /* /proc/PID/mem */
    bool has_failed;
    int64_t work_left;
    unsigned latest, oldest;
    MemoryWindow windows[MEMORY_WINDOWS]; /* fields that lie together cost one system call */
} Memory;

/* Gives a new allowance of work, of some seconds. */
void memory_allow_work(Memory *memory);

static inline bool memory_is_exhausted(const Memory *memory) {
    return memory->work_left <= 0;
}

/* Forgets what has been read, so that the next reads see the present. */
void memory_refresh(Memory *memory);

/* The same, and forgets a failure too. */
void memory_begin(Memory *memory);

/* For bytes that make no sense. Gives false. */
static inline bool memory_fail(Memory *memory) {
    memory->has_failed = true;
    return false;
}

/* Always asks the kernel. */
bool memory_copy(Memory *memory, Address address, void *bytes, size_t size);

/* Up to MEMORY_WINDOW_BYTES, which last until the next read; or NULL. */
const uint8_t *memory_view(Memory *memory, Address address, size_t size);

/* An unsigned number of 1, 2, 4 or 8 bytes. */
uint64_t memory_number(Memory *memory, Address address, size_t size);

static inline uint64_t memory_word(Memory *memory, Address address) {
    return memory_number(memory, address, sizeof(Address));
}

/* A C string, cut to fit. Gives `text`. */
char *memory_text(Memory *memory, Address address, char *text, size_t size);

static inline int64_t sign_extend(uint64_t value, size_t size) {
    unsigned spare = 64 - 8 * size;
    return (int64_t)(value << spare) >> spare;
}
